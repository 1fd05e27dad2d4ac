package impact

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Input is a dataset that something reads directly.
type Input struct {
	Dataset *Dataset
	// Columns are those that the evidence singles out, in the dataset's order.
	Columns []InputColumn
	// AnyColumn is set when every column is or may be used, and AllColumns when a star makes that certain.
	AnyColumn, AllColumns bool
	Declared              bool
	// ThroughView is set when only a warehouse's list of base objects shows the read.
	ThroughView bool
	Unobserved  bool
	Runs        int64
	// LastRead is Always when there is no execution in the window.
	LastRead Instant
}

type InputColumn struct {
	Column  *Column
	Uses    lineage.Uses
	Certain bool
}

// Inflow is an edge into a subject, with the subject's executions of it in a window.
type Inflow struct {
	*Edge
	certain, declared bool
	runs              []run
}

type run struct {
	*Activity
	tally
}

// Inflows gives the edges into a dataset, a workload or a principal that hold in a window. Bare writes are left out.
func (g *Graph) Inflows(ctx context.Context, s Subject, window Span) ([]Inflow, error) {
	var nodes []Node
	if d := s.Place.Dataset; d != nil {
		nodes = g.NodesOf(d)
	} else {
		nodes = Index(g, newDirectory).Get(s.ID()).readings
	}
	var flows []Inflow
	var activities [][]*Activity
	for _, n := range nodes {
		var own []*Activity
		reading := g.ReadingAt(n)
		if reading != nil {
			own = slices.DeleteFunc(slices.Clone(reading.Activities), func(a *Activity) bool {
				return a.Workload != s.Workload && a.Principal != s.Principal
			})
		}
		for e := range g.Edges(n, Upstream) {
			live, certain := g.State(e, window.End())
			if !live || (reading != nil && e.OnlyFromOrigin()) {
				continue
			}
			basis := g.BasisOf(e)
			if reading == nil {
				own = basis.Activities
			}
			declared := basis != nil && (reading != nil || len(basis.Sightings) > 0)
			flows, activities = append(flows, Inflow{Edge: e, certain: certain, declared: declared}), append(activities, own)
		}
	}
	counts, err := g.counterOf(ctx, window, slices.Concat(activities...))
	if err != nil {
		return nil, err
	}
	for i := range flows {
		flows[i].runs = counts.inWindow(activities[i])
	}
	return slices.DeleteFunc(flows, func(f Inflow) bool { return f.To >= g.firstReading && !f.declared && len(f.runs) == 0 }), nil
}

func (g *Graph) counterOf(ctx context.Context, window Span, activities []*Activity) (*counter, error) {
	return g.newCounter(ctx, window, func(visit func(*Activity)) {
		for _, a := range lists.Unique(slices.Clone(activities)) {
			visit(a)
		}
	})
}

func (c *counter) inWindow(activities []*Activity) (runs []run) {
	for _, a := range activities {
		if t := c.count(a); t.runs > 0 {
			runs = append(runs, run{a, t})
		}
	}
	return runs
}

// Inputs lists what a dataset is made from, or what a workload or principal reads, by namespace and name.
func (g *Graph) Inputs(ctx context.Context, s Subject, window Span) ([]*Input, error) {
	flows, err := g.Inflows(ctx, s, window)
	if err != nil {
		return nil, err
	}
	type read struct {
		*Dataset
		*Activity
	}
	inputs, columns, counted := map[*Dataset]*Input{}, map[*Column]InputColumn{}, map[read]bool{}
	for _, f := range flows {
		from := g.places[f.From]
		input := lists.Ensure(&inputs, from.Dataset, func() *Input { return &Input{Dataset: from.Dataset, ThroughView: true, LastRead: Always} })
		input.Declared = input.Declared || f.declared
		input.ThroughView = input.ThroughView && f.Flags&ThroughView != 0
		if c := from.Column; c != nil {
			columns[c] = InputColumn{c, columns[c].Uses | f.Uses, columns[c].Certain || f.certain}
		} else if f.From == from.Dataset.Any() {
			input.AnyColumn, input.AllColumns = true, input.AllColumns || f.certain
		}
		for _, r := range f.runs {
			if reading := g.ReadingAt(f.To); reading != nil && f.Flags&Upkeep == 0 && !r.IsUpkeep() {
				input.Unobserved = input.Unobserved || r.readsUndeclared(reading, 1<<f.Table, window.Since)
			}
			if key := (read{from.Dataset, r.Activity}); !counted[key] {
				counted[key] = true
				input.Runs += r.runs
				input.LastRead = max(input.LastRead, r.last)
			}
		}
	}
	for _, c := range slices.SortedFunc(maps.Values(columns), func(a, b InputColumn) int { return compareColumns(a.Column, b.Column) }) {
		input := inputs[c.Column.Dataset]
		input.Columns = append(input.Columns, c)
	}
	return slices.SortedFunc(maps.Values(inputs), func(a, b *Input) int { return CompareDatasets(a.Dataset, b.Dataset) }), nil
}

// Associates lists the principals that a workload ran under in a window, or the workloads that ran under a principal, by name.
func (g *Graph) Associates(ctx context.Context, s Subject, window Span) ([]Subject, error) {
	var activities []*Activity
	if s.Workload != nil {
		activities = slices.Clone(g.activities[s.Workload])
	}
	for _, n := range Index(g, newDirectory).Get(s.ID()).readings {
		for _, a := range g.ReadingAt(n).Activities {
			if a.Workload == s.Workload || a.Principal == s.Principal {
				activities = append(activities, a)
			}
		}
	}
	counts, err := g.counterOf(ctx, window, activities)
	if err != nil {
		return nil, err
	}
	var others []Subject
	for _, r := range counts.inWindow(activities) {
		if s.Workload != nil {
			others = append(others, Subject{Principal: r.Principal})
		} else {
			others = append(others, Subject{Workload: r.Workload})
		}
	}
	slices.SortFunc(others, CompareSubjects)
	return slices.Compact(others), nil
}

func CompareSubjects(a, b Subject) int {
	return cmp.Or(strings.Compare(a.FullName(), b.FullName()), strings.Compare(a.ID(), b.ID()))
}
