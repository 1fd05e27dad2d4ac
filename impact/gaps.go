package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Gap is something that an answer could not see, and how to close it.
type Gap struct {
	Code    GapCode
	Message string
}

// GapCode names a kind of gap. The codes are part of the API.
type GapCode string

// The kinds of gap. docs/rules.md describes each.
const (
	GapNoLogs         GapCode = "NO_LOGS"
	GapLogsIncomplete GapCode = "LOGS_INCOMPLETE"
	GapRejected       GapCode = "REJECTED_RECORDS"
	GapUnreadable     GapCode = "UNREADABLE_STATEMENTS"
	GapUndefinedView  GapCode = "UNDEFINED_VIEWS"
	GapHiddenRoutine  GapCode = "UNDEFINED_ROUTINES"
	GapTwin           GapCode = "LIKELY_TWIN"
	GapUsedBefore     GapCode = "USED_BEFORE_WINDOW"
	GapBacklog        GapCode = "EVIDENCE_NOT_LINKED"

	GapAssumed        GapCode = "COVERAGE_ASSUMED"
	GapCaveat         GapCode = "LOG_CAVEAT"
	GapUnparsed       GapCode = "UNPARSED_STATEMENTS"
	GapUndefinedTable GapCode = "UNDEFINED_TABLES"
	GapExported       GapCode = "EXPORTED"
	GapOmitsFilters   GapCode = "FILTERS_NOT_STATED"
	GapTableLevel     GapCode = "TABLE_LEVEL_LINEAGE"
	GapDepthLimit     GapCode = "DEPTH_LIMIT"
	GapDeclaration    GapCode = "DECLARATION_NOT_APPLIED"
	GapRecent         GapCode = "NEWER_EVIDENCE"
)

// Blocking reports whether such a gap may hide a first consumer, and so rules out NoUseSeen.
func (c GapCode) Blocking() bool {
	switch c {
	case GapNoLogs, GapLogsIncomplete, GapRejected, GapUnreadable, GapUndefinedView, GapHiddenRoutine, GapTwin, GapUsedBefore, GapBacklog:
		return true
	}
	return false
}

func (g *Graph) impactGaps(a *Impact, earlier []show, omitters nameSample) []Gap {
	datasets := []*Dataset{a.Origin.Dataset}
	var exporters nameSample
	for _, c := range a.Consumers {
		switch {
		case c.Upkeep():
		case c.Dataset != nil:
			datasets = append(datasets, c.Dataset)
		case c.Exports:
			exporters.add(c.Workload.Name)
		}
	}
	namespaces := map[string]bool{}
	for _, d := range datasets {
		if !d.Modelled || d == a.Origin.Dataset {
			namespaces[d.Namespace] = true
		}
	}

	var gaps []Gap
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		gaps = append(gaps, g.warehouses[namespace].gaps(namespace, a.Origin, a.Window)...)
	}
	gaps = append(gaps, twinGaps(datasets)...)
	gaps = append(gaps, usedBeforeGaps(earlier)...)
	gaps = append(gaps, g.ProvisionalGaps()...)
	if exporters.any() {
		gaps = append(gaps, Gap{GapExported, fmt.Sprintf(
			"Sight ends at the exports by %s. Ask their owners what reads the copies.", exporters.String())})
	}
	if omitters.any() {
		gaps = append(gaps, Gap{GapOmitsFilters, fmt.Sprintf(
			"The lineage of %s leaves out filters and joins, so a column that it names may also decide the output's rows. "+
				"Ingest its SQL or its query logs.", omitters.String())})
	}
	slices.SortStableFunc(gaps, func(x, y Gap) int { return trueFirst(x.Code.Blocking(), y.Code.Blocking()) })
	return gaps
}

// ProvisionalGaps says, where it is so, that the store holds evidence which the graph has not taken in fully.
func (g *Graph) ProvisionalGaps() []Gap {
	switch g.Pending {
	case Recent:
		return []Gap{{GapRecent, "The newest evidence is still being linked: its logs are not counted, " +
			"and lineage that it replaces still shows. Ask again in a few minutes."}}
	case Backlog:
		return []Gap{{GapBacklog, "Logs or declarations have been stored and are not linked yet, so this answer lacks them. Ask again in a few minutes."}}
	}
	return nil
}

func usedBeforeGaps(earlier []show) []Gap {
	if len(earlier) == 0 {
		return nil
	}
	var readers nameSample
	last := Always
	for _, read := range earlier {
		readers.add(read.activity.Workload.Name)
		last = max(last, read.last)
	}
	return []Gap{{GapUsedBefore, fmt.Sprintf(
		"It was named or exported before the window by %s, last on %s. Widen the window to see them.",
		readers.String(), last.Time().Format("2006-01-02"))}}
}

func twinGaps(datasets []*Dataset) []Gap {
	var twins []Twin
	for _, d := range datasets {
		for _, other := range d.Twins {
			twins = append(twins, Twin{d, other})
		}
	}
	slices.SortFunc(twins, func(a, b Twin) int {
		return cmp.Or(cmp.Compare(a.Dataset.node, b.Dataset.node), cmp.Compare(a.Other.node, b.Other.node))
	})
	var gaps []Gap
	reported := map[string]bool{}
	for _, twin := range twins {
		// One alias of a namespace settles all the twins in it.
		if alias := twin.Alias(); !reported[alias] {
			reported[alias] = true
			gaps = append(gaps, Gap{GapTwin, fmt.Sprintf(
				"%s in %s may be the same dataset as %s in %s, whose consumers are not counted here. If so, add to the configuration: %s",
				twin.Dataset.Name, twin.Dataset.Namespace, twin.Other.Name, twin.Other.Namespace, alias)})
		}
	}
	return gaps
}

// nameSample names the first few of a set in a message, and counts the rest.
type nameSample struct{ names map[string]struct{} }

func (s *nameSample) add(name string) {
	if s.names == nil {
		s.names = map[string]struct{}{}
	}
	s.names[name] = struct{}{}
}

func (s *nameSample) any() bool { return len(s.names) > 0 }

func (s *nameSample) String() string {
	var first []string
	for name := range s.names {
		if i, _ := slices.BinarySearch(first, name); i < namesShown {
			first = slices.Insert(first[:min(len(first), namesShown-1)], i, name)
		}
	}
	return firstFew(first, len(s.names))
}

const namesShown = 3

// firstFew words a list, given at least the items to be shown.
func firstFew(items []string, total int) string {
	if total > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:namesShown], ", "), total-namesShown)
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
