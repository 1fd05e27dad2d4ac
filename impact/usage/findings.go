package usage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// State compares a finding with the periods before.
type State string

// The states, as the API spells them.
const (
	StateNew        State = "NEW"
	StateContinuing State = "CONTINUING"
	StateGone       State = "GONE"
)

// longestCycle is how long a workload that came once, at a month's turn, may yet prove to be quarterly.
const longestCycle = 100 * impact.OneDay

// Finding is one workload's unobserved reads under one principal, at any time up to the window's end.
// Its Runs are those in the window, and its Datasets too unless it has none there.
type Finding struct {
	impact.UnobservedWorkload
	ID string
	// State is empty for one that belongs to earlier periods.
	State     State
	Upkeep    bool
	FirstSeen impact.Instant
	Reads     []impact.Read
	// Later are the reads that began after the window.
	Later []impact.Read
	// EverRead lists what it has read without declaring it, later too, by name.
	EverRead []*impact.Dataset
}

// Findings lists all that there have ever been, most important first.
func (s *Survey) Findings() []*Finding {
	type key struct {
		pair
		upkeep bool
	}
	var findings lists.Ordered[key, *Finding]
	attributed := map[*impact.Principal]bool{}
	for _, r := range s.reads {
		if r.Runs > 0 && r.Workload.Kind != lineage.KindReader {
			attributed[r.Principal] = true
		}
		datasets := r.Undeclared(s.window.Span)
		if len(datasets) == 0 {
			continue
		}
		f := findings.Ensure(key{pair{r.Principal, r.Workload}, r.IsUpkeep()}, func() *Finding {
			return &Finding{ID: impact.FindingID(r.Principal, r.Workload), Upkeep: r.IsUpkeep(), FirstSeen: impact.Forever,
				UnobservedWorkload: impact.UnobservedWorkload{Principal: r.Principal, Workload: r.Workload, LastSeen: impact.Always}}
		})
		f.add(r, datasets)
	}
	for _, r := range s.graph.ReadsAfter(s.window.Until) {
		if f := findings.Get(key{pair{r.Principal, r.Workload}, r.IsUpkeep()}); f != nil {
			f.Later = append(f.Later, r)
		}
	}
	for _, f := range findings.All {
		s.finish(f, attributed[f.Principal])
	}
	impact.SortUnobserved(findings.All, func(f *Finding) *impact.UnobservedWorkload { return &f.UnobservedWorkload })
	return findings.All
}

func (f *Finding) add(r impact.Read, datasets []*impact.Dataset) {
	f.Reads, f.Activities, f.EverRead = append(f.Reads, r), append(f.Activities, r.Activity), append(f.EverRead, datasets...)
	f.FirstSeen, f.LastSeen = min(f.FirstSeen, r.Days[0].Earliest), max(f.LastSeen, r.Last)
	if r.Runs > 0 {
		f.Runs += r.Runs
		f.Datasets = append(f.Datasets, datasets...)
	}
}

// Current lists its reads in the window, or all of them if it has none there.
func (f *Finding) Current() []impact.Read {
	return slices.DeleteFunc(slices.Clone(f.Reads), func(r impact.Read) bool { return r.Runs == 0 && f.Runs > 0 })
}

func (s *Survey) finish(f *Finding, sharesAccount bool) {
	if f.Runs == 0 {
		f.Datasets = slices.Clone(f.EverRead)
	}
	for _, r := range f.Later {
		f.EverRead = append(f.EverRead, r.Undeclared(s.window.Span)...)
	}
	f.EverRead, f.Datasets = impact.DistinctDatasets(f.EverRead), impact.DistinctDatasets(f.Datasets)
	f.Exports = slices.ContainsFunc(f.Current(), func(r impact.Read) bool { return r.Exports || r.Reading.Exports })
	f.Reason = impact.ReasonFor(f.Workload, sharesAccount)
	f.Rhythm = f.RhythmAt(s.window.Until)
	f.State = s.stateOf(f)
}

// stateOf calls a recurring workload gone once, in the first period without a read by whose end the logs
// show that it missed two runs. It is new again if it comes back after that.
func (s *Survey) stateOf(f *Finding) State {
	since, until := s.window.Since, s.window.Until
	if f.FirstSeen >= since {
		return StateNew
	}
	seen := s.covered[f.Principal.Namespace].HasDays
	wasGone := !f.RanIn(impact.Span{Since: since - (until - since), Until: since}) && f.RhythmAt(since).Lapsed(since.Day(), seen)
	switch {
	case f.Runs > 0 && wasGone:
		return StateNew
	case f.Runs > 0:
		return StateContinuing
	case wasGone:
		return ""
	case f.Rhythm.Lapsed(until.Day(), seen):
		return StateGone
	case f.Rhythm.Recurs():
		return StateContinuing
	}
	scheduled := f.Exports || (f.Service() && (f.Workload.Named || len(s.graph.AttributedTo(f.Principal)) == 0))
	if scheduled && f.Rhythm.MayClosePeriod() && until-f.LastSeen < longestCycle {
		return StateContinuing
	}
	return ""
}

// RanIn reports whether it read in a span of a day or more.
func (f *Finding) RanIn(span impact.Span) bool {
	return slices.ContainsFunc(f.Activities, func(a *impact.Activity) bool { return len(a.DaysIn(span)) > 0 })
}

// Typical gives the current read that ran most, and of equals the newest.
func (f *Finding) Typical() impact.Read {
	return slices.MaxFunc(f.Current(), func(a, b impact.Read) int {
		return cmp.Or(cmp.Compare(a.Runs, b.Runs), cmp.Compare(a.Last, b.Last), strings.Compare(b.SQL, a.SQL))
	})
}
