package impact

import (
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// JobFlow is what one declared workload says that it reads and writes, each by namespace and name.
type JobFlow struct {
	Job             *Workload
	Inputs, Outputs []*Dataset
}

// JobFlows lists the declared workloads, by namespace and name, with their lineage at a time.
func (g *Graph) JobFlows(at Instant) []JobFlow {
	type sets struct{ inputs, outputs map[*Dataset]bool }
	byJob := map[*Workload]sets{}
	var flows []JobFlow
	for _, a := range Index(g, newDirectory).All {
		if w := a.Workload; w != nil && w.Kind != lineage.KindReader {
			byJob[w], flows = sets{map[*Dataset]bool{}, map[*Dataset]bool{}}, append(flows, JobFlow{Job: w})
		}
	}
	for i := range g.edges {
		e := &g.edges[i]
		basis := g.BasisOf(e)
		if basis == nil || !basis.Live.Contains(at) {
			continue
		}
		if r := g.ReadingAt(e.To); r != nil {
			if job, ok := byJob[r.Consumer]; ok && e.Uses != lineage.UseWrite {
				job.inputs[g.places[e.From].Dataset] = true
			}
		} else if job, ok := byJob[basis.Job]; ok {
			job.inputs[g.places[e.From].Dataset], job.outputs[g.places[e.To].Dataset] = true, true
		}
	}
	inOrder := func(set map[*Dataset]bool) []*Dataset {
		return slices.SortedFunc(maps.Keys(set), CompareDatasets)
	}
	for i, flow := range flows {
		job := byJob[flow.Job]
		// No edge leads to the output of a job that reads nothing.
		for d, until := range flow.Job.Declares {
			if d != nil && until > at && !job.inputs[d] {
				job.outputs[d] = true
			}
		}
		flows[i].Inputs, flows[i].Outputs = inOrder(job.inputs), inOrder(job.outputs)
	}
	return flows
}

// ColumnNeighbors gives the columns that are computed straight from one at a time, or that it is computed
// from, in the graph's order. tableLevel is set when lineage that names no columns may hide others.
func (g *Graph) ColumnNeighbors(c *Column, direction Direction, at Instant) (columns []*Column, tableLevel bool) {
	all := c.Dataset.Any()
	if direction == Upstream {
		all = c.Dataset.Whole()
	}
	links := g.adjacency(direction)
	for _, i := range slices.Concat(links.of(c.node), links.of(all)) {
		e := &g.edges[i]
		if live, _ := g.State(e, at); !live || e.To >= g.firstReading || e.Flags&RowsOnly != 0 {
			continue
		}
		if g.places[e.From].Column == nil || g.places[e.To].Column == nil {
			tableLevel = true
		} else {
			columns = append(columns, g.places[e.End(direction)].Column)
		}
	}
	slices.SortFunc(columns, compareColumns)
	return slices.Compact(columns), tableLevel
}
