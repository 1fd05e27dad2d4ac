package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// longestSilence is how long logs may show nothing and still be assumed to cover the time.
const longestSilence = 3 * impact.OneDay

// coverage says, for each namespace with logs, what they cover and which statements in them are in doubt.
func (b *build) coverage(declarations []declaration) []*impact.Warehouse {
	warehouses := map[string]*impact.Warehouse{}
	get := func(namespace string) *impact.Warehouse {
		if warehouses[namespace] == nil {
			configured := b.warehouses[namespace]
			delay := cmp.Or(configured.LogDelay, b.names.platform(namespace).Delay)
			warehouses[namespace] = &impact.Warehouse{Namespace: namespace, Delay: impact.Instant(delay / time.Microsecond)}
		}
		return warehouses[namespace]
	}
	type reading struct {
		*impact.Warehouse
		file string
	}
	flawed, sound := map[reading][]impact.Span{}, map[reading][]impact.Span{}
	horizons := map[*impact.Warehouse]horizon{}
	for _, d := range declarations {
		if e := d.Expired; e != nil && e.Warehouse != "" {
			// Declarations are in order, so the last horizon is the latest.
			horizons[get(b.namespace(e.Warehouse))] = horizon{impact.At(e.Before), e.Unbroken}
		}
		if d.Coverage == nil {
			continue
		}
		w, span := get(b.namespace(d.Coverage.Warehouse)), impact.Span{Since: impact.At(d.Coverage.From), Until: impact.At(d.Coverage.To)}
		if !b.warehouses[w.Namespace].Sampled && d.Coverage.File == "" {
			w.Stated = append(w.Stated, span)
		}
		if key := (reading{w, d.Coverage.File}); d.Coverage.Flawed {
			flawed[key] = append(flawed[key], span)
		} else {
			sound[key] = append(sound[key], span)
		}
		if d.Coverage.Caveat != "" {
			w.Caveats = append(w.Caveats, impact.Caveat{Span: span, Text: d.Coverage.Caveat})
		}
	}
	for key, spans := range flawed {
		mended := impact.Union(slices.Concat(sound[key], sound[reading{key.Warehouse, ""}])...)
		for _, span := range spans {
			key.Flawed = append(key.Flawed, mended.Missing(span)...)
		}
	}
	for _, w := range warehouses {
		w.Stated, w.Flawed = impact.Union(w.Stated...), impact.Union(w.Flawed...)
	}

	type daySpans = map[int32]impact.Span
	seen, sampled := map[*impact.Warehouse]daySpans{}, map[*impact.Warehouse]daySpans{}
	for _, r := range b.records {
		if len(r.days) == 0 {
			continue
		}
		w := get(r.Warehouse)
		for _, day := range r.days {
			w.Executions += day.Runs
			if h, expired := horizons[w]; expired && day.Earliest < h.at {
				continue
			}
			if r.Sampled || b.warehouses[r.Warehouse].Sampled {
				sampled[w] = noteDay(sampled[w], w, day)
			} else {
				seen[w] = noteDay(seen[w], w, day)
			}
		}
	}
	for _, w := range warehouses {
		w.Assumed, w.Sampled = bridge(seen[w]), bridge(sampled[w])
	}
	for w, h := range horizons {
		h.mark(w)
	}
	hidden := b.redshiftDoubts()
	for _, a := range b.activities {
		for _, d := range append(b.doubtsOf(a), hidden[a]...) {
			w := warehouses[a.Warehouse]
			w.Doubts = append(w.Doubts, impact.Doubt{Activity: a.node, Code: d.code, Detail: d.detail, Columns: a.columnsOf(d)})
		}
	}
	return slices.Collect(maps.Values(warehouses))
}

// horizon is the time before which a warehouse's executions have expired. The few that are left from
// before it are no ground to assume anything, and the store has cut what was stated.
type horizon struct {
	at impact.Instant
	// unbroken is set when the logs were assumed to run on through it.
	unbroken bool
}

func (h horizon) mark(w *impact.Warehouse) {
	if h.unbroken && len(w.Assumed) > 0 && w.Assumed[0].Since-h.at < longestSilence {
		w.Assumed[0].Since = h.at
	}
	for _, span := range w.Stated.Missing(impact.Span{Since: impact.Always, Until: h.at}) {
		w.Caveats = append(w.Caveats, impact.Caveat{Span: span, Text: "executions before " + h.at.Time().Format(time.DateOnly) +
			" have expired, but for DDL, lineage and each workload's last reads. To ask about that time, " +
			"raise retention in the configuration, and ingest its logs again with --covers."})
	}
}

// noteDay widens a day's span to an activity's executions.
// One inside a stated span gives no ground to assume anything beyond it.
func noteDay(days map[int32]impact.Span, w *impact.Warehouse, day impact.DayCount) map[int32]impact.Span {
	for _, at := range [2]impact.Instant{day.Earliest, day.Latest} {
		span, ok := days[at.Day()]
		if !ok {
			span = impact.Span{Since: at, Until: at}
		}
		if !w.Stated.Contains(at) {
			days = with(days, at.Day(), impact.Span{Since: min(span.Since, at), Until: max(span.Until, at+1)})
		}
	}
	return days
}

func bridge(days map[int32]impact.Span) impact.Spans {
	var spans impact.Spans
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if last := len(spans) - 1; last >= 0 && days[day].Since-spans[last].Until < longestSilence {
			spans[last].Until = days[day].Until
		} else {
			spans = append(spans, days[day])
		}
	}
	return spans
}

func (b *build) doubtsOf(a *activity) []doubt {
	if a.node.Upkeep {
		return nil
	}
	doubts := slices.Clone(a.doubts)
	// PostgreSQL never withholds a statement's text, so there an empty one is just that.
	if a.Shape == 0 && len(a.Accesses) == 0 && !strings.HasPrefix(a.Source, "postgres") {
		doubts = append(doubts, doubt{impact.GapUnreadable, "the log has no SQL for them"})
	}
	for _, l := range a.reads {
		switch t := l.from; {
		case l.extent != rowsAlone || t.dataset == nil || b.links.fed[t]:
		case a.bases != nil && !slices.Contains(a.bases, t):
		// A warehouse gives a materialized view or a stream as its own base.
		case t.view || t.properties[lineage.DynamicProperty] != "":
			doubts = append(doubts, doubt{impact.GapUndefinedView, t.dataset.Name})
		case !t.defined && !t.declared && a.bases == nil:
			doubts = append(doubts, doubt{impact.GapUndefinedTable, t.dataset.Name})
		}
	}
	return doubts
}

// columnsOf gives the columns that an activity names in the undefined table of a doubt.
func (a *activity) columnsOf(d doubt) []string {
	var columns []string
	for _, l := range a.reads {
		if d.code == impact.GapUndefinedTable && l.extent == oneColumn && l.from.dataset != nil && l.from.dataset.Name == d.detail {
			columns = append(columns, l.column.text())
		}
	}
	return columns
}
