package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/internal/lists"
)

// Gap is something that an answer could not see, and how to close it.
type Gap struct {
	Code    GapCode
	Message string
}

// findGaps says what the answer could not see of the nodes that its walk visited.
func (a *Impact) findGaps(visits []visit, withoutFilters nameSample) {
	g := a.g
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
	logged := map[string][]*Dataset{}
	for _, d := range datasets {
		if !d.InsideTool || d == a.Origin.Dataset {
			logged[d.Namespace] = append(logged[d.Namespace], d)
		}
	}

	var gaps []Gap
	affected := sync.OnceValue(func() map[string][]Place { return g.placesOf(visits) })
	doubts := g.newDoubtSurvey(a.Window, func(namespace string) []Place { return affected()[namespace] })
	for _, namespace := range slices.Sorted(maps.Keys(logged)) {
		gaps = append(gaps, g.coverageGaps(namespace, logged[namespace], a.Window)...)
		gaps = append(gaps, doubts.gaps(namespace)...)
	}
	gaps = append(gaps, g.twinGaps(datasets)...)
	gaps = append(gaps, a.usedBeforeGaps()...)
	gaps = append(gaps, g.fetchedGaps(a.Origin, a.Window)...)
	gaps = append(gaps, g.waitingGaps()...)
	if exporters.any() {
		gaps = append(gaps, Gap{GapExported, fmt.Sprintf(
			"Sight ends at the exports by %s. Ask their owners what reads the copies.", exporters.String())})
	}
	if withoutFilters.any() {
		gaps = append(gaps, Gap{GapOmitsFilters, fmt.Sprintf(
			"The lineage of %s leaves out filters and joins, so a column that it names may also decide the output's rows. "+
				"Ingest its SQL or its query logs.", withoutFilters.String())})
	}
	slices.SortStableFunc(gaps, func(x, y Gap) int { return TrueFirst(x.Code.Blocking(), y.Code.Blocking()) })
	a.Gaps, a.Doubts, a.RestsOn = gaps, doubts.open, doubts.restsOn
}

// Gaps says what a namespace's logs could not show of a window.
func (g *Graph) Gaps(namespace string, window Window) []Gap {
	return slices.Concat(g.coverageGaps(namespace, nil, window), g.newDoubtSurvey(window, nil).gaps(namespace), g.waitingGaps())
}

// LogGaps says what the logs could not show of a dataset's reads, whatever its statements were.
func (g *Graph) LogGaps(d *Dataset, window Window) []Gap {
	return append(g.coverageGaps(d.Namespace, []*Dataset{d}, window), g.waitingGaps()...)
}

// DirectGaps says what could hide a direct consumer of a place in a window.
func (g *Graph) DirectGaps(origin Place, window Window) []Gap {
	d := origin.Dataset
	doubts := g.newDoubtSurvey(window, func(string) []Place { return []Place{origin} })
	return slices.Concat(g.coverageGaps(d.Namespace, []*Dataset{d}, window), doubts.gaps(d.Namespace), g.twinGaps([]*Dataset{d}), g.waitingGaps())
}

// AnyBlocking reports whether some of the gaps may hide a first consumer.
func AnyBlocking(gaps []Gap) bool {
	return slices.ContainsFunc(gaps, func(gap Gap) bool { return gap.Code.Blocking() })
}

// placesOf gives, by namespace, the columns that a walk visited, and the datasets that it affects as a whole.
// Whatever reads those of non-production work is no concern of production's.
func (g *Graph) placesOf(visits []visit) map[string][]Place {
	places := map[string][]Place{}
	for _, v := range visits {
		p := g.places[v.node]
		// A dataset that is affected as a whole stands for its columns.
		if v.node == p.Dataset.Any() || (p.Column != nil && v.edge == noEdge && v.parent >= 0) || (p.Dataset.Upkeep && v.depth > 0) {
			continue
		}
		places[p.Dataset.Namespace] = append(places[p.Dataset.Namespace], p)
	}
	return places
}

// waitingGaps says, where it is so, that the store holds evidence which the graph lacks.
func (g *Graph) waitingGaps() []Gap {
	switch g.Waiting {
	case Recent:
		return []Gap{{GapRecent, "Evidence keeps arriving, and this answer lacks that of the last few seconds."}}
	case Backlog:
		return []Gap{{GapBacklog, "Logs or declarations have been stored and are not linked yet, so this answer lacks them. Ask again in a moment."}}
	}
	return nil
}

func (g *Graph) twinGaps(datasets []*Dataset) []Gap {
	var twins []Twin
	for _, d := range datasets {
		for _, other := range g.twins[d] {
			twins = append(twins, Twin{d, other})
		}
	}
	slices.SortFunc(twins, func(a, b Twin) int {
		return cmp.Or(CompareDatasets(a.Dataset, b.Dataset), CompareDatasets(a.Other, b.Other))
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
type nameSample struct{ names map[string]bool }

func (s *nameSample) add(name string) { s.names = lists.Put(s.names, name, true) }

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

// BlockingMessages says what the gaps are that may hide a consumer.
func BlockingMessages(gaps []Gap) []string {
	return lists.Map(lists.Filter(gaps, func(g Gap) bool { return g.Code.Blocking() }), func(g Gap) string { return g.Message })
}
