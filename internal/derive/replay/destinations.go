package replay

import (
	"cmp"

	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

// Destinations gives the lasting tables that one login's writes end up in.
type Destinations struct {
	byActivity map[uint64][]tables.ID
	// byFeeder is keyed by the shape of a statement that only filled a temporary table on the way.
	byFeeder map[uint64][]tables.ID
}

func (d Destinations) Of(a *evidence.Activity) []tables.ID {
	return lists.AddNew(d.byActivity[a.ID], d.byFeeder[a.Shape]...)
}

// destination is a lasting table in which the replay found an activity's write to end up.
type destination struct {
	login, activity keyed.Key
	table           tables.ID
}

func (e destination) Compare(other destination) int {
	return cmp.Or(e.activity.Compare(other.activity), e.table.Compare(other.table))
}

// loggedWrite is an activity that writes or has DDL. It leaves out the days, which change with each run.
type loggedWrite struct {
	id        uint64
	statement *bind.Statement
}

func (w loggedWrite) Compare(other loggedWrite) int { return cmp.Compare(w.id, other.id) }

// findDestinations completes what the replay found with the targets of plain loads.
func (s *Stage) findDestinations(groups []keyed.Change[Result]) {
	keyed.File(&s.ends, groups, func(r Result, give func(keyed.Key, destination)) {
		for _, e := range r.ends {
			give(e.login, e)
		}
	})
	s.Destinations.Update(func(login keyed.Key, l *keyed.Lookups) (d Destinations) {
		known := s.Tables.Tables(l)
		add := func(to *map[uint64][]tables.ID, key uint64, written ...tables.ID) {
			*to = lists.Put(*to, key, lists.AddNew((*to)[key], written...))
		}
		for _, e := range s.ends.Get(nil, login) {
			add(&d.byActivity, uint64(e.activity), e.table)
		}
		for _, w := range s.writes.Get(nil, login) {
			for _, f := range w.statement.Flows() {
				if !known.Get(f.Target).Hidden {
					add(&d.byActivity, w.id, f.Target)
				}
			}
			for _, shape := range w.statement.FedBy {
				add(&d.byFeeder, shape, d.byActivity[w.id]...)
			}
		}
		return d
	}, s.ends.Commit(), s.writes.Changed)
}
