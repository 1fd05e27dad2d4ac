// Package lineage is Downwind's vocabulary: names, and the facts that sources report.
//
// A fact holds what one record says, spelled as it was said. Whatever needs a second record or the
// configuration is derived later. Facts are stored as JSON, so their keys are part of the store's
// format: add keys, and never rename one or change its meaning.
//
// Names of datasets and columns follow SQL's convention on platforms that have SQL. A part in double
// quotes or backticks is exact, and any other is folded by the platform's rule. A source that reads
// a catalog, where names are exact but bare, marks them with Exact.
package lineage

import "time"

// Fact is something that a source reports: an *Execution, a *Session or a *Declaration.
type Fact interface{ isFact() }

func (*Execution) isFact()   {}
func (*Session) isFact()     {}
func (*Declaration) isFact() {}

// Span is the time from From, inclusive, to To, exclusive.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Owner is whom to ask about a dataset or a consumer.
type Owner struct {
	Name    string `json:"name"`
	Contact string `json:"contact,omitempty"`
}

type Column struct {
	Name        string `json:"name"`
	Type        string `json:"type,omitempty"`
	Description string `json:"description,omitempty"`
	// Nullable is nil where the source does not say.
	Nullable   *bool `json:"nullable,omitempty"`
	HasDefault bool  `json:"hasDefault,omitempty"`
	// ID stays through a rename, where a table's format gives columns one.
	ID string `json:"id,omitempty"`
}

type ChangeKind string

const (
	// ChangeCreate makes a table or view, in place of any other of that name.
	ChangeCreate ChangeKind = "create"
	// ChangeClone makes a table with the columns and rows of another.
	ChangeClone ChangeKind = "clone"
	// ChangeLike makes an empty table with the columns of another.
	ChangeLike         ChangeKind = "like"
	ChangeDrop         ChangeKind = "drop"
	ChangeUndrop       ChangeKind = "undrop"
	ChangeTruncate     ChangeKind = "truncate"
	ChangeRename       ChangeKind = "rename"
	ChangeSwap         ChangeKind = "swap"
	ChangeAddColumn    ChangeKind = "addColumn"
	ChangeDropColumn   ChangeKind = "dropColumn"
	ChangeRenameColumn ChangeKind = "renameColumn"
	// ChangeAlterColumn changes a column's type, nullability or default.
	ChangeAlterColumn ChangeKind = "alterColumn"
	ChangeAddKey      ChangeKind = "addKey"
	ChangeDropKey     ChangeKind = "dropKey"
	// ChangeAttach makes a table a partition or child of another.
	ChangeAttach ChangeKind = "attach"
	// ChangePublish adds a table to a publication or share.
	ChangePublish ChangeKind = "publish"
	// ChangeObjects only makes or drops constraints, indexes, triggers and the like.
	ChangeObjects      ChangeKind = "objects"
	ChangeRenameObject ChangeKind = "renameObject"
)

// Creates reports whether a change of this kind makes a table or a view.
func (k ChangeKind) Creates() bool { return k == ChangeCreate || k == ChangeClone || k == ChangeLike }

// Moves reports whether a change of this kind gives data another name.
func (k ChangeKind) Moves() bool { return k == ChangeRename || k == ChangeSwap }
