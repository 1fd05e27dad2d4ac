package coverage

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type recordedCoverage struct {
	pulled, flawed impact.Spans
	// claims are the spans that people have stated, each as it was given. stated is what still stands of them.
	claims []coverageClaim
	stated impact.Spans
	// retracted is all the time that was ever withdrawn or forgotten.
	retracted impact.Spans
	holes     holeSet
	// settled gives, by name, when holes were filled or waived.
	settled map[string]impact.Spans
}

type coverageClaim struct {
	impact.Span
	// ofDatabase is set when a person spoke of this very database. With files, its name may only be that of a dump.
	ofDatabase bool
}

func coverageSpan(s lineage.Span) impact.Span {
	return impact.Span{Since: impact.At(s.From), Until: impact.At(s.To)}
}

// concerns reports whether something said of one database, or with no name of all, bears on another.
func (w *warehouseLogs) concerns(said, database string) bool {
	return said == "" || said == database || (!w.platform.OwnDatabaseOnly && lineage.SameName(said, database))
}

func (w *warehouseLogs) recorded(database string) *recordedCoverage {
	facts := lists.Filter(w.facts, func(c *lineage.Coverage) bool { return w.concerns(c.Database, database) })
	r := &recordedCoverage{flawed: flawedSpans(facts), holes: holeSet{}, settled: map[string]impact.Spans{}}
	var withFiles impact.Spans
	for _, fact := range facts {
		switch span := coverageSpan(fact.Span); {
		case fact.Fills != "":
			r.settled[fact.Fills] = append(r.settled[fact.Fills], span)
		case fact.Vouches() && fact.Pulled:
			r.pulled = append(r.pulled, span)
		case fact.Vouches():
			withFiles, r.claims = append(withFiles, span), append(r.claims, coverageClaim{Span: span})
		}
	}
	r.addHoles(facts)
	r.pulled = impact.Union(r.pulled...)

	var byEntry, withdrawn impact.Spans
	waived := map[string]impact.Spans{}
	for _, s := range w.statements {
		if !w.concerns(s.Database, database) {
			continue
		}
		switch spans := (impact.Spans{coverageSpan(s.Span)}); {
		case s.Forgotten:
			byEntry, withdrawn = byEntry.Minus(spans), withdrawn.Minus(spans)
			for name := range waived {
				waived[name] = waived[name].Minus(spans)
			}
			r.retract(spans, withFiles)
		case s.Waives != "" && s.Withdrawn:
			waived[s.Waives] = waived[s.Waives].Minus(spans)
		case s.Waives != "":
			waived[s.Waives] = impact.Union(append(spans, waived[s.Waives]...)...)
		case s.Withdrawn:
			byEntry, withdrawn = byEntry.Minus(spans), impact.Union(append(spans, withdrawn...)...)
			r.retract(spans, withFiles)
		default:
			// The store cuts what was stated with files when their executions expire, and leaves the journal alone.
			if spans[0].Since = max(spans[0].Since, w.horizon()); spans[0].Since < spans[0].Until {
				r.claims = append(r.claims, coverageClaim{spans[0], s.Database != ""})
				byEntry = impact.Union(append(spans, byEntry...)...)
			}
		}
	}
	r.stated = impact.Union(append(impact.Union(withFiles...).Minus(withdrawn), byEntry...)...)
	for name, spans := range waived {
		r.settled[name] = append(r.settled[name], spans...)
	}
	// Pulls leave a span each, and many databases may share all of this.
	for name, spans := range r.settled {
		r.settled[name] = impact.Union(spans...)
	}
	for key, hole := range r.holes {
		hole.Spans = slices.Clip(impact.Union(hole.Spans...))
		r.holes[key] = hole
	}
	return r
}

// retract takes some time out of the claims that entries made, which follow those made with files.
func (r *recordedCoverage) retract(spans, withFiles impact.Spans) {
	r.retracted = impact.Union(append(r.retracted, spans...)...)
	byEntry := slices.Clone(r.claims[len(withFiles):])
	r.claims = r.claims[:len(withFiles)]
	for _, claim := range byEntry {
		for _, left := range spans.Missing(claim.Span) {
			r.claims = append(r.claims, coverageClaim{left, claim.ofDatabase})
		}
	}
}

// flawedSpans gives the time of rejected records, less what the same file, or logs that were vouched for, later gave with none.
func flawedSpans(facts []*lineage.Coverage) impact.Spans {
	flawed, sound := map[string]impact.Spans{}, map[string]impact.Spans{}
	for _, fact := range facts {
		switch {
		case fact.File == "" && !fact.Vouches():
		case fact.Flawed:
			flawed[fact.File] = append(flawed[fact.File], coverageSpan(fact.Span))
		default:
			sound[fact.File] = append(sound[fact.File], coverageSpan(fact.Span))
		}
	}
	var left impact.Spans
	for file, spans := range flawed {
		left = append(left, spans.Minus(impact.Union(slices.Concat(sound[file], sound[""])...))...)
	}
	return impact.Union(left...)
}

var holeCodes = map[lineage.HoleKind]impact.GapCode{lineage.HoleCaveat: impact.GapCaveat, lineage.HoleElsewhere: impact.GapNotLogged}

// addHoles takes the holes that sources reported. A file shows only the moment at which logging changed, so a hole
// with an open end lasts until the next change of that name, or until a pull found everything to be logged.
func (r *recordedCoverage) addHoles(facts []*lineage.Coverage) {
	always := coverageSpan(lineage.AllTime)
	var checks []impact.Instant
	starts, ends := map[string][]impact.Instant{}, map[string][]impact.Instant{}
	for _, fact := range facts {
		switch span := coverageSpan(fact.Span); {
		case fact.Ends != "":
			ends[fact.Ends] = append(ends[fact.Ends], span.Since)
		case fact.Hole != nil && span.Until == always.Until:
			starts[fact.Hole.Name] = append(starts[fact.Hole.Name], span.Since)
		case fact.Vouches() && fact.Pulled:
			checks = append(checks, span.Until)
		}
	}
	for _, fact := range facts {
		span := coverageSpan(fact.Span)
		if fact.Caveat != "" {
			r.holes.add(impact.Hole{Code: impact.GapCaveat, Text: fact.Caveat, Spans: impact.Spans{span}})
		}
		hole := fact.Hole
		if hole == nil {
			continue
		}
		bounds := ends[hole.Name]
		if hole.Kind == lineage.HoleUnlogged && (span.Since == always.Since || span.Until == always.Until) {
			bounds = slices.Concat(bounds, checks)
		}
		switch {
		case span == always:
		case span.Until == always.Until:
			later := lists.Filter(bounds, func(at impact.Instant) bool { return at > span.Since })
			span.Until = slices.Min(append(later, span.Until))
		case span.Since == always.Since:
			earlier := lists.Filter(slices.Concat(bounds, starts[hole.Name]), func(at impact.Instant) bool { return at < span.Until })
			span.Since = slices.Max(append(earlier, span.Since))
		}
		r.holes.add(impact.Hole{Code: cmp.Or(holeCodes[hole.Kind], impact.GapLogsIncomplete), Name: hole.Name, Text: hole.Text, Spans: impact.Spans{span}})
	}
}

// holeSet joins the holes of one name, and the caveats of one text.
type holeSet map[holeKey]impact.Hole

type holeKey struct {
	code impact.GapCode
	name string
}

// add keeps the first text given for a name.
func (h holeSet) add(hole impact.Hole) {
	key := holeKey{hole.Code, cmp.Or(hole.Name, hole.Text)}
	if held, ok := h[key]; ok {
		held.Spans = append(held.Spans, hole.Spans...)
		hole = held
	}
	if len(hole.Spans) > 0 {
		h[key] = hole
	}
}

// without lists the holes in order, less the times at which they are settled.
func (h holeSet) without(settled map[string]impact.Spans) []impact.Hole {
	var holes []impact.Hole
	for _, hole := range h {
		if hole.Spans = impact.Union(hole.Spans...).Minus(settled[hole.Name]); len(hole.Spans) > 0 {
			holes = append(holes, hole)
		}
	}
	slices.SortFunc(holes, func(a, b impact.Hole) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Text, b.Text))
	})
	return holes
}
