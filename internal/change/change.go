// Package change is the vocabulary of change review: what a proposal does, before anyone asks whom it hurts.
// Each format that can be reviewed has a folder below it, and Format is their contract.
//
// The types here are also GraphQL's inputs, so their JSON keys are part of the API.
package change

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

type Kind string

const (
	ColumnAdded    Kind = "COLUMN_ADDED"
	ColumnRemoved  Kind = "COLUMN_REMOVED"
	ColumnRenamed  Kind = "COLUMN_RENAMED"
	TypeChanged    Kind = "TYPE_CHANGED"
	GrainChanged   Kind = "GRAIN_CHANGED"
	MeaningChanged Kind = "MEANING_CHANGED"
	DatasetAdded   Kind = "DATASET_ADDED"
	DatasetRemoved Kind = "DATASET_REMOVED"
	DatasetRenamed Kind = "DATASET_RENAMED"
	DataRestated   Kind = "DATA_RESTATED"
	PromiseChanged Kind = "PROMISE_CHANGED"
)

func (k Kind) Removes() bool { return k == ColumnRemoved || k == DatasetRemoved }
func (k Kind) Renames() bool { return k == ColumnRenamed || k == DatasetRenamed }

// LosesName reports whether a column or dataset can no longer be found under the name that it had.
func (k Kind) LosesName() bool { return k.Removes() || k.Renames() }

type Change struct {
	Kind Kind `json:"kind"`
	// Code says more than Kind does. It is empty where the kind, and the types if any, say it all.
	Code      Code   `json:"code,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Dataset   string `json:"dataset"`
	Column    string `json:"column,omitempty"`
	// From and To are a name, a type, SQL or words, before and after.
	From  string   `json:"from,omitempty"`
	To    string   `json:"to,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Node is the dbt node that builds the dataset. dbt rebuilds its children, and they follow its name.
	Node string `json:"node,omitempty"`
	// Contract is the Name of the contract that governs the dataset.
	Contract string `json:"contract,omitempty"`
	// Digest stands for whatever else makes it this change and no other, so that a waiver fits only it.
	Digest string `json:"digest,omitempty"`
	// File is where the change is written. A change with one is known to be real, even if its dataset is not known.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Repeats is set for a change of grain that provably keeps every old row, and only repeats some.
	Repeats bool `json:"repeats,omitempty"`
	// Message says what changes in a sentence, where the code's own words would not.
	Message string `json:"message,omitempty"`
	// Advice is the safe path, or the test that would catch the harm. Without any, the code's own is given.
	Advice []string `json:"advice,omitempty"`
	// Object names the constraint, index or other part of the dataset that changes.
	Object string `json:"object,omitempty"`
	// ChecksRows is set when the warehouse refuses the change if some stored row does not fit.
	ChecksRows bool `json:"checksRows,omitempty"`
	// Hurts are the statements that it hurts by what they do.
	Hurts []Hurt `json:"hurts,omitempty"`
}

func (c Change) FindingCode() Code { return cmp.Or(c.Code, Code(c.Kind)) }

// Definition is a consumer that the proposal creates, updates or removes.
type Definition struct {
	// Dataset is what it builds, and Node its id in dbt. Either may be empty.
	Dataset string `json:"dataset,omitempty"`
	Node    string `json:"node,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	// SQL is its query after the change. Without that, Reads is all that it reads.
	SQL   string `json:"sql,omitempty"`
	Reads []Read `json:"reads,omitempty"`
}

// Read is a dataset that a definition reads. With no Columns, it may read any.
type Read struct {
	Dataset string   `json:"dataset"`
	Columns []string `json:"columns,omitempty"`
}

// Contract is what a proposal does to the version and dates of a data contract or a public dbt model.
type Contract struct {
	Name string `json:"name"`
	// Raised is set when the proposal gives it a new major version, or retires a version.
	Raised bool `json:"raised,omitempty"`
	// Announced is set when notice was given before the proposal, and has run out.
	Announced bool `json:"announced,omitempty"`
	// EndsAt is when the old shape stops being served. Without one, that is at once.
	EndsAt *time.Time `json:"endsAt,omitempty"`
	// Deprecates is set when the proposal sets or advances EndsAt, so that the notice counts even if nothing breaks yet.
	Deprecates bool   `json:"deprecates,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
}

// Problem is a part of a proposal that could not be read, and so may do anything.
type Problem struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Digest stands for the text that was not read.
	Digest string `json:"digest,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// Upgrade says who must be changed first.
type Upgrade string

const (
	AnyOrder       Upgrade = "ANY_ORDER"
	ConsumersFirst Upgrade = "CONSUMERS_FIRST"
	ProducersFirst Upgrade = "PRODUCERS_FIRST"
	Together       Upgrade = "TOGETHER"
)

// With gives the order that satisfies two. An empty one asks for nothing.
func (u Upgrade) With(other Upgrade) Upgrade {
	switch {
	case u == "" || u == AnyOrder && other != "":
		return other
	case other == "" || other == AnyOrder || other == u:
		return u
	}
	return Together
}

type Set struct {
	Changes     []Change     `json:"changes,omitzero"`
	Definitions []Definition `json:"definitions,omitempty"`
	Contracts   []Contract   `json:"contracts,omitempty"`
	Problems    []Problem    `json:"problems,omitempty"`
	// Upgrade is set where a format's own rules decide it.
	Upgrade Upgrade `json:"upgrade,omitempty"`
}

func (s *Set) Add(other Set) {
	s.Changes = append(s.Changes, other.Changes...)
	s.Definitions = append(s.Definitions, other.Definitions...)
	s.Contracts = append(s.Contracts, other.Contracts...)
	s.Problems = append(s.Problems, other.Problems...)
	s.Upgrade = s.Upgrade.With(other.Upgrade)
}

// Digest gives a short id for some texts, whatever their layout.
func Digest(texts ...string) string {
	var h xxh3.Hasher
	for _, text := range texts {
		_, _ = h.WriteString(strings.Join(strings.Fields(text), " ") + "\x00")
	}
	return fmt.Sprintf("%016x", h.Sum64())
}

// File is a file's content, and the name to show for it.
type File struct {
	Name    string `json:"name"`
	Content string `json:"content"`
}

// Head gives the start of its content, up to some number of bytes.
func (f File) Head(size int) []byte { return []byte(f.Content[:min(len(f.Content), size)]) }

func (f File) IsJSON() bool { return strings.IndexAny(strings.TrimSpace(f.Content), `{["`) == 0 }
