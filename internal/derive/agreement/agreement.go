// Package agreement counts how often the analyzer and a warehouse agree on what a statement read.
//
// In: the bound statements, each of which has been compared with its access rows. Out: for each warehouse, how many were,
// and those on which the two differ. No answer rests on it, since an access row corrects its statement in any case.
package agreement

import (
	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lists"
)

type Stage struct {
	// compared is keyed by namespace, and disputed by unit.
	compared map[string]int
	disputed keyed.Results[disputed]
}

type disputed struct {
	namespace string
	*impact.DisputedStatement
}

func (s *Stage) Update(statements *keyed.Results[bind.Logged]) {
	changes := statements.Changes()
	keyed.Tally(changes, func(logged bind.Logged, sign int) {
		if logged.Compared {
			s.compared = lists.Count(s.compared, logged.Namespace, sign)
		}
	})
	s.disputed.Set(keyed.Split(nil, changes, func(logged bind.Logged, give func(keyed.Key, disputed)) {
		if logged.Disagreements != nil {
			statement := &impact.DisputedStatement{SQL: logged.Text.SQL, Runs: runsOf(logged), Disagreements: logged.Disagreements}
			give(logged.ID, disputed{logged.Namespace, statement})
		}
	}))
}

func runsOf(logged bind.Logged) (runs int64) {
	for _, a := range logged.Activities {
		for _, day := range a.Days {
			runs += day.Runs
		}
	}
	return runs
}

func (s *Stage) Of(namespace string) impact.Agreement {
	agreement := impact.Agreement{Compared: s.compared[namespace]}
	for _, d := range s.disputed.All() {
		if d.namespace == namespace {
			agreement.Disputed = append(agreement.Disputed, d.DisputedStatement)
		}
	}
	return agreement
}
