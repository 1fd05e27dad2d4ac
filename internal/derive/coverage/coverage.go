// Package coverage works out for which times each warehouse's logs are known to be whole.
//
// In: what was pulled, what people have stated, and the activities' daily counts. Out: for each warehouse and database,
// the spans that are vouched for and the holes in them. A statement that the logs themselves contradict gives a hole.
package coverage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// longestSilence is how long logs may show nothing before a gap calls them missing, and not merely unvouched for.
const longestSilence = 3 * impact.OneDay

type warehouseLogs struct {
	*impact.Warehouse
	facts      []*lineage.Coverage
	statements []lineage.CoverageStatement
	counts     *counts
	// expired is the time before which executions have been deleted, or nil.
	expired *lineage.Expired
	// sampled is set when the configuration says that no log of it is whole.
	sampled  bool
	platform *platform.Platform
}

type Input struct {
	Logs         *evidence.Logs
	Declarations *evidence.Declarations
	// Journal has what people have stated, and JournalChanged is set when it is longer than it was.
	Journal        lineage.Journal
	JournalChanged bool
	Tables         *tables.Layer
}

type Stage struct {
	// Warehouses is keyed by the digest of a namespace, as are the rest. They have no doubts yet.
	Warehouses keyed.Results[*impact.Warehouse]

	activities keyed.Index[*evidence.Activity]
	counts     map[keyed.Key]*counts
	// databases counts the datasets of each, by namespace.
	databases  map[keyed.Key]map[database]int
	statements keyed.Results[[]lineage.CoverageStatement]
}

// database is the first part of some names. Of a name of two parts, that may be a schema instead.
type database struct {
	name    string
	certain bool
}

func (s *Stage) Update(in Input) {
	known := in.Tables.Tables(nil)
	s.statements.Set(statementsIn(in, known.Estate))
	changed := slices.Concat(s.countDatabases(in.Tables), s.statements.Keys(), in.Declarations.ByWarehouse.Changed)
	// stale has the time of which each warehouse's executions must be counted again.
	stale := map[keyed.Key]impact.Span{}
	changes := in.Logs.Activities.Changes()
	for _, c := range changes {
		key := digest.Of(cmp.Or(c.New, c.Old).Warehouse)
		stale[key], changed = widened(stale[key], c.Old, c.New), append(changed, key)
	}
	keyed.File(&s.activities, changes, func(a *evidence.Activity, give func(keyed.Key, *evidence.Activity)) {
		give(digest.Of(a.Warehouse), a)
	}).Commit()

	slices.Sort(changed)
	warehouses := map[keyed.Key]*impact.Warehouse{}
	for _, key := range slices.Compact(changed) {
		activities := s.activities.Get(nil, key)
		w := gatherLogs(activities, in.Declarations.ByWarehouse.Get(nil, key), known)
		if w == nil {
			warehouses[key] = nil
			delete(s.counts, key)
			continue
		}
		s.counts = lists.Put(s.counts, key, s.counts[key].recounted(activities, stale[key], w))
		w.counts, w.Executions, w.statements = s.counts[key], s.counts[key].executions(), s.statements.Get(nil, key)
		databases := map[string]bool{}
		for d := range s.databases[key] {
			databases[d.name] = databases[d.name] || d.certain
		}
		w.finish(databases)
		warehouses[key] = w.Warehouse
	}
	s.Warehouses.Set(warehouses)
}

func statementsIn(in Input, estate *tables.Estate) map[keyed.Key][]lineage.CoverageStatement {
	statements := map[keyed.Key][]lineage.CoverageStatement{}
	for i := 0; in.JournalChanged && i < len(in.Journal); i++ {
		var stated lineage.CoverageStatement
		if entry := in.Journal[i]; entry.Kind == lineage.CoverageEntry && json.Unmarshal(entry.Body, &stated) == nil {
			key := digest.Of(estate.Namespace(stated.Warehouse))
			statements[key] = append(statements[key], stated)
		}
	}
	return statements
}

// countDatabases gives the namespaces that have gained or lost one.
func (s *Stage) countDatabases(all *tables.Layer) (changed []keyed.Key) {
	net := map[keyed.Key]map[database]int{}
	keyed.Tally(all.Families.Changes(), func(f tables.Family, sign int) {
		for _, t := range f.Tables {
			if key, d := digest.Of(t.Namespace), (database{certain: len(t.Parts) > 2}); t.InGraph() && !t.Dropped && !t.Platform.InsideTool {
				if len(t.Parts) > 1 {
					d.name = t.Parts[0].Key
				}
				net[key] = lists.Count(net[key], d, sign)
			}
		}
	})
	for key, counts := range net {
		for d, n := range counts {
			if before := s.databases[key][d]; before == 0 || before+n == 0 {
				changed = append(changed, key)
			}
			s.databases = lists.Put(s.databases, key, lists.Count(s.databases[key], d, n))
		}
	}
	return changed
}

// gatherLogs gives nil for a namespace that has no logs, and of which none are said to exist.
func gatherLogs(activities []*evidence.Activity, declarations []*evidence.Declaration, known *tables.Tables) *warehouseLogs {
	w := &warehouseLogs{Warehouse: &impact.Warehouse{}}
	for _, d := range declarations {
		if d.Coverage != nil {
			w.Namespace, w.facts = known.Estate.Namespace(d.Coverage.Warehouse), append(w.facts, d.Coverage)
		} else {
			// Declarations are in order, so the last horizon is the latest.
			w.Namespace, w.expired = known.Estate.Namespace(d.Expired.Warehouse), d.Expired
		}
	}
	if activities != nil {
		w.Namespace = activities[0].Warehouse
	} else if declarations == nil {
		return nil
	}
	configured := known.Estate.Configured[w.Namespace]
	w.sampled, w.platform = configured.Sampled, known.Platform(w.Namespace)
	w.Delay = impact.Instant(cmp.Or(configured.LogDelay, w.platform.Delay) / time.Microsecond)
	return w
}

func (w *warehouseLogs) horizon() impact.Instant {
	if w.expired == nil {
		return impact.Always
	}
	return impact.At(w.expired.Before)
}

// finish works out the coverage of each database. Those marked are certainly databases.
func (w *warehouseLogs) finish(databases map[string]bool) {
	w.Assumed, w.Sampled = joinDays(w.counts.days), joinDays(w.counts.sampledDays)
	if w.expired != nil && w.expired.Unbroken && len(w.Assumed) > 0 && w.Assumed[0].Since-w.horizon() < longestSilence {
		w.Assumed[0].Since = w.horizon()
	}

	particular := map[string]bool{}
	for _, fact := range w.facts {
		particular[lineage.NameKey(fact.Database)] = true
	}
	for _, s := range w.statements {
		particular[lineage.NameKey(s.Database)] = true
	}
	if w.expired != nil {
		for database := range w.expired.OnceCovered {
			particular[lineage.NameKey(database)] = true
		}
	}
	general := w.recorded("")
	w.General, w.Databases = w.judge(general, ""), map[string]*impact.Coverage{}
	w.General.Expired = w.onceCovered("").Minus(general.retracted)
	for database, certain := range databases {
		recorded, c := general, w.General
		if database != "" && particular[lineage.NameKey(database)] {
			recorded = w.recorded(database)
		}
		if w.platform.OwnDatabaseOnly && certain {
			c = w.judge(recorded, database)
		} else if recorded != general {
			c = w.judge(recorded, "")
		}
		if c != w.General {
			c.Expired = w.onceCovered(database).Minus(recorded.retracted)
		}
		w.Databases[database] = c
	}

	w.Stated = impact.Spans{{Since: impact.Always, Until: impact.Forever}}
	seen := map[*impact.Coverage]bool{}
	for _, c := range w.Databases {
		if !seen[c] {
			seen[c], w.Stated = true, w.Stated.Within(c.Whole())
		}
	}
	if len(seen) == 0 {
		w.Stated = w.General.Whole()
	}
}

// onceCovered gives the time for which a database's logs were whole before they expired.
func (w *warehouseLogs) onceCovered(database string) impact.Spans {
	if w.expired == nil {
		return nil
	}
	listed, ok := w.expired.OnceCovered[database]
	if !ok {
		listed = w.expired.OnceCovered[""]
	}
	return lists.Map(listed, coverageSpan)
}

// judge sets what was recorded against the executions: those of one database, or with no name, all.
func (w *warehouseLogs) judge(r *recordedCoverage, database string) *impact.Coverage {
	c := &impact.Coverage{Flawed: r.flawed}
	holes := maps.Clone(r.holes)
	var accepted, absent []impact.Span
	for _, claim := range r.claims {
		if database != "" && !claim.ofDatabase && !w.counts.shows(database, claim.Span) {
			absent = append(absent, claim.Span)
			continue
		}
		accepted = append(accepted, claim.Span)
		// A pull has checked how the warehouse logs, which says more than its statements can.
		for _, hole := range w.counts.contradictions(database, claim.Span) {
			hole.Spans = hole.Spans.Within(r.stated).Minus(r.pulled)
			holes.add(hole)
		}
	}
	if !w.sampled {
		c.Vouched = impact.Union(append(r.stated.Within(impact.Union(accepted...)), r.pulled...)...)
		c.Absent = r.stated.Within(impact.Union(absent...))
	}
	if w.expired != nil {
		holes.add(impact.Hole{Code: impact.GapCaveat, Spans: c.Vouched.Missing(impact.Span{Since: impact.Always, Until: w.horizon()}),
			Text: "executions before " + w.horizon().Time().Format(time.DateOnly) +
				" have expired, but for DDL, lineage and each workload's last reads. To ask about that time, " +
				"raise retention in the configuration, and ingest its logs again with --covers."})
	}
	c.Holes = holes.without(r.settled)
	return c
}

func joinDays(days map[int32]impact.DayCount) impact.Spans {
	var spans impact.Spans
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if last := len(spans) - 1; last >= 0 && days[day].Earliest-spans[last].Until < longestSilence {
			spans[last].Until = days[day].Latest + 1
		} else {
			spans = append(spans, impact.Span{Since: days[day].Earliest, Until: days[day].Latest + 1})
		}
	}
	return spans
}
