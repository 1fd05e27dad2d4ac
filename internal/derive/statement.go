package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// statement is a text of SQL bound to tables, with its temporary ones folded away.
type statement struct {
	text  *impact.Text
	reads []link
	steps []step
	// result is the flow of its last query, with no target.
	result  *flow
	exports bool
	// sound is set when all of it was parsed, so that a column which it does not read is not read.
	sound bool
	// narrowed are the tables under an inner star, for which a warehouse lists more columns than are used.
	narrowed []*table
	// bases are the objects that a warehouse says were read, once it has seen through the views that it can.
	bases []*table
	// defines is set when it makes a view or a clone, and so reads nothing whatever a warehouse lists.
	defines  bool
	doubts   []doubt
	routines []*routine
	// calls are the routines that it runs, and rowFields the fields of NEW and OLD that a trigger's body uses.
	calls     []call
	rowFields []string
	// temporary is the session's temporary tables as it leaves them.
	temporary     map[string]*table
	usesTemporary []*table
	// fedBy are the shapes that filled those, if it writes a lasting table.
	fedBy []uint64
}

// step is one statement's effect on lasting tables: its DDL, and then its writes.
type step struct {
	changes []change
	flows   []*flow
	line    int
}

type change struct {
	kind      lineage.ChangeKind
	table, to *table
	// A change to a schema or database has container, toContainer and namespace in place of tables.
	container, toContainer []string
	namespace              string

	view, conditional, temporary bool
	columns                      []lineage.Column
	// complete is set when columns is the whole list, in order.
	complete bool
	keys     [][]string
	// newName is the new name of a column, or the name of a publication.
	newName string
}

type doubt struct {
	code   impact.GapCode
	detail string
}

func (s *statement) texts() []*impact.Text {
	if s.text == nil {
		return nil
	}
	return []*impact.Text{s.text}
}

func (s *statement) flows() []*flow {
	var flows []*flow
	for _, step := range s.steps {
		flows = append(flows, step.flows...)
	}
	return flows
}

func (s *statement) addDoubt(code impact.GapCode, detail string) {
	if d := (doubt{code, detail}); !slices.Contains(s.doubts, d) {
		s.doubts = append(s.doubts, d)
	}
}
