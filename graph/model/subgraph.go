package model

import (
	"context"

	"github.com/downwind-data/downwind/impact"
)

const (
	maxSubgraphDepth = 100
	maxSubgraphNodes = 1000
	maxKnownNodes    = 10_000
)

// Subgraph resolves Query.subgraph. Ids in known that the snapshot lacks are passed over.
func (v View) Subgraph(ctx context.Context, id string, bounds impact.Bounds, known []string, window *Window) (*Subgraph, error) {
	switch {
	case min(bounds.Upstream, bounds.Downstream) < 0 || max(bounds.Upstream, bounds.Downstream) > maxSubgraphDepth:
		return nil, badInput("`upstream` and `downstream` must be from 0 to %d", maxSubgraphDepth)
	case min(bounds.Nodes, bounds.Neighbors) < 1 || max(bounds.Nodes, bounds.Neighbors) > maxSubgraphNodes:
		return nil, badInput("`maxNodes` and `maxNeighbors` must be from 1 to %d; expand a node for more", maxSubgraphNodes)
	case len(known) > maxKnownNodes:
		return nil, badInput("`known` can have at most %d ids", maxKnownNodes)
	}
	v, err := v.during(window)
	if err != nil {
		return nil, err
	}
	origin, err := v.subject(id)
	if err != nil {
		return nil, err
	}
	bounds.Known = map[impact.Subject]bool{}
	for _, id := range known {
		if s, ok := v.graph.Subject(id); ok {
			bounds.Known[s] = true
		}
	}
	sub, err := v.graph.Subgraph(ctx, origin, bounds, v.window)
	if err != nil {
		return nil, err
	}
	return &Subgraph{Nodes: convert(sub.Vertices, v.newSubgraphNode), Edges: convert(sub.Arcs, newSubgraphEdge),
		Cut: sub.BeyondUpstream+sub.BeyondDownstream > 0, BeyondUpstream: sub.BeyondUpstream, BeyondDownstream: sub.BeyondDownstream}, nil
}

func (v View) newSubgraphNode(x *impact.Vertex) *SubgraphNode {
	node := &SubgraphNode{ID: x.ID(), Node: v.newNode(x.Subject), Side: SubgraphSideDownstream, Depth: x.Depth,
		Certainty: certainty(x.Certain), Reach: reach(x.Values),
		HiddenUpstream: x.HiddenUpstream, HiddenDownstream: x.HiddenDownstream, HiddenEnds: x.HiddenEnds}
	if x.Depth == 0 {
		node.Side = SubgraphSideOrigin
	} else if x.Side == impact.Upstream {
		node.Side = SubgraphSideUpstream
	}
	if c := x.Consumer; c != nil {
		node.Unobserved, node.Exports, node.Upkeep, node.QueryCount = optional(string(c.Unobserved)), c.Exports, c.Upkeep(), int(c.Runs)
	}
	return node
}

func newSubgraphEdge(a *impact.Arc) *SubgraphEdge {
	return &SubgraphEdge{From: a.From.ID(), To: a.To.ID(), Uses: a.Uses.Names(), Certainty: certainty(a.Certain), Reach: reach(a.Values),
		Jobs: convert(a.Jobs, newWorkload)}
}

func reach(values bool) string {
	if values {
		return "VALUES"
	}
	return "ROWS"
}
