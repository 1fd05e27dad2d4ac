package bind

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Statement is a text of SQL bound to tables, with its temporary ones folded away.
type Statement struct {
	ID                  digest.Sum
	Text                flow.Text
	Namespace, Database string
	Reads               []flow.Link
	Steps               []Step
	// Result is the flow of a declared text's last query, with no target.
	Result *flow.Flow
	Doubts []flow.Doubt

	// Parsed is set when all of it was, so that a column which it does not read is not read.
	Parsed  bool
	Exports bool
	// OnlyDefines is set when it makes a view or a clone, and so reads nothing whatever a warehouse lists.
	OnlyDefines bool
	// Failed is set when it failed after it was bound, and Traced when all that it ran inside is logged too.
	Failed, Traced bool
	// SetsPath is set when it leaves the session another search path, and SetsDefaultPath when it gives later sessions one.
	SetsPath, SetsDefaultPath bool

	// UnderInnerStar are the tables for which a warehouse lists more columns than are used.
	UnderInnerStar []tables.ID
	// BaseTables are those that a warehouse says were read, once it has seen through the views that it can.
	BaseTables []tables.ID
	// Compared is set when a warehouse lists what it read, and Disagreements is where the SQL alone showed something else.
	Compared      bool
	Disagreements []impact.Disagreement
	// Policies and Locations are what its access rows say of the tables besides.
	Policies  []Policy
	Locations []Location

	// pieces are set for a declared script.
	pieces []piece

	// Calls, RowChanges and Sequences are how it sets off objects. Ran has the ids of those, once package objects has followed it.
	Calls      []flow.Call
	RowChanges []RowChange
	Sequences  []catalog.Name
	Ran        []digest.Sum
	// RowFields are the fields of NEW and OLD that a trigger's body uses, and RowSets the flows into those that it assigns.
	RowFields []string
	RowSets   []*flow.Flow
	// FedBy are the shapes that filled the temporary tables that it uses, if it writes a lasting table.
	FedBy []uint64
}

// Policy is a row access policy that the warehouse enforced on a table.
type Policy struct {
	Table tables.ID
	Name  string
}

type Location struct {
	Table tables.ID
	Path  string
}

// RowChange is what a statement does to a table's rows, as far as that sets off triggers and rests on keys.
type RowChange struct {
	Table  tables.ID
	Events catalog.Events
	// Columns are those that an UPDATE sets. They are nil for any.
	Columns  []string
	Conflict *analyzer.Conflict
}

// Step is one statement's effect on lasting tables: its DDL, and then its writes.
type Step struct {
	Changes []Change
	Flows   []*flow.Flow
	Line    int
}

// DDL is a change as a catalog takes it.
type DDL = catalog.Change

// Change is DDL whose names are bound. Its Columns are spelled as a source would spell them.
type Change struct {
	DDL
	// Table and To are zero in a change to a schema, to a database, or to objects that are on no table.
	Table, To tables.ID
	Namespace string
	Temporary bool
	// Copied has the columns of To, if that is a temporary table of which only some are known.
	Copied []lineage.Column
	// Routine is the code of one that it makes.
	Routine *Routine
}

// Routine is the code of a function, procedure, task, trigger or policy, which reads columns with no statement in any log.
type Routine struct {
	Body *Statement
	// Table is the one that a trigger or policy was put on.
	Table tables.ID
}

// Repeats reports whether two changes are one. A swap is recorded from each side.
func (c Change) Repeats(other Change) bool {
	same := c.Table == other.Table && c.To == other.To && slices.Equal(c.Container, other.Container)
	mirrored := c.Kind == lineage.ChangeSwap && c.Table == other.To && c.To == other.Table && slices.Equal(c.Container, other.ToContainer)
	return c.Kind == other.Kind && (same || mirrored) && slices.Equal(c.Columns, other.Columns)
}

func (s *Statement) Flows() (flows []*flow.Flow) {
	if len(s.Steps) == 1 {
		return slices.Clip(s.Steps[0].Flows)
	}
	return lists.FlatMap(s.Steps, func(step Step) []*flow.Flow { return step.Flows })
}

// SoleFlow gives what a query, or a statement with one write, makes its result from.
// For one that was not parsed, that is whatever it may read.
func (s *Statement) SoleFlow() flow.Flow {
	if flows := s.Flows(); len(flows) > 0 {
		return *flows[len(flows)-1]
	}
	if s.Result != nil {
		return *s.Result
	}
	return flow.Flow{Links: s.Reads}
}

func (s *Statement) HasDDL() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return len(step.Changes) > 0 })
}

// CarriesLineage reports whether it has DDL, or moves data between tables. The inserts and updates of single rows,
// which are most of an application's log, do not.
func (s *Statement) CarriesLineage() bool {
	return s.HasDDL() || slices.ContainsFunc(s.Flows(), func(f *flow.Flow) bool { return len(f.Links) > 0 || f.Replaces })
}

// MapFlows gives the statement with other flows in its steps: itself if none is another, and else a copy.
func (s *Statement) MapFlows(change func(*flow.Flow) *flow.Flow) *Statement {
	next := s
	for i, step := range s.Steps {
		if flows := lists.Changed(step.Flows, change); !slices.Equal(flows, step.Flows) {
			if next == s {
				next = new(*s)
				next.Steps = slices.Clone(s.Steps)
			}
			next.Steps[i].Flows = flows
		}
	}
	return next
}

func (s Step) isEmpty() bool { return len(s.Changes)+len(s.Flows) == 0 }

// after gives what is left of a step whose transaction had an outcome. What it read, it did read.
func (s Step) after(outcome session.Outcome) Step {
	switch {
	case outcome == session.Committed || len(s.Changes) == 0:
		return s
	case outcome == session.RolledBack:
		return Step{}
	}
	s.Changes = slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool {
		return c.Kind.Moves() || c.Kind == lineage.ChangeRenameColumn || c.Kind == lineage.ChangeRenameObject
	})
	return s.endingNothing()
}

// endingNothing weakens a step that may not have taken effect, so that it only adds to what is known.
func (s Step) endingNothing() Step {
	s.Changes = slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool {
		return c.Kind == lineage.ChangeDrop || c.Kind == lineage.ChangeDropColumn || c.Kind == lineage.ChangeTruncate
	})
	for i := range s.Changes {
		c := &s.Changes[i]
		c.Conditional, c.Drops, c.Objects = true, nil, slices.Clone(c.Objects)
		for j := range c.Objects {
			// It stands beside the routine that it may have replaced.
			if c.Routine != nil {
				c.Objects[j].Signature += "?"
			}
		}
	}
	return s
}

func (s *Statement) addDoubt(code impact.GapCode, detail string) {
	s.Doubts = flow.AddDoubts(s.Doubts, flow.Doubt{Code: code, Detail: detail})
}
