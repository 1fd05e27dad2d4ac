package model

import (
	"cmp"
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/subgraph"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

const (
	maxSubgraphDepth = 100
	maxSubgraphNodes = 1000
	maxKnownNodes    = 10_000
)

// Subgraph passes over the ids in known that the snapshot lacks.
func (Queries) Subgraph(ctx context.Context, id string, upstream, downstream, maxNodes, maxNeighbors int, known []string, upkeep bool, window *Window) (*Subgraph, error) {
	switch {
	case min(upstream, downstream) < 0 || max(upstream, downstream) > maxSubgraphDepth:
		return nil, badInput("`upstream` and `downstream` must be from 0 to %d", maxSubgraphDepth)
	case min(maxNodes, maxNeighbors) < 1 || max(maxNodes, maxNeighbors) > maxSubgraphNodes:
		return nil, badInput("`maxNodes` and `maxNeighbors` must be from 1 to %d; expand a node for more", maxSubgraphNodes)
	case len(known) > maxKnownNodes:
		return nil, badInput("`known` can have at most %d ids", maxKnownNodes)
	}
	v, err := viewOf(ctx).during(window)
	if err != nil {
		return nil, err
	}
	origin, err := v.subject(id)
	if err != nil {
		return nil, err
	}
	bounds := subgraph.Bounds{Upstream: upstream, Downstream: downstream, Nodes: maxNodes, Neighbors: maxNeighbors, WithoutUpkeep: !upkeep,
		Known: map[impact.Subject]bool{}}
	for _, id := range known {
		if s, ok := v.graph.Subject(id); ok {
			bounds.Known[s] = true
		}
	}
	sub, err := subgraph.Around(ctx, v.graph, origin, bounds, v.window)
	if err != nil {
		return nil, err
	}
	return &Subgraph{Nodes: lists.Map(sub.Vertices, v.newSubgraphNode), Edges: lists.Map(sub.Arcs, newSubgraphEdge),
		Cut: sub.BeyondUpstream+sub.BeyondDownstream > 0, BeyondUpstream: sub.BeyondUpstream, BeyondDownstream: sub.BeyondDownstream}, nil
}

func (Queries) EdgeEvidence(ctx context.Context, from, to string, window *Window, last *int) ([]*Evidence, error) {
	v, err := viewOf(ctx).during(window)
	if err != nil {
		return nil, err
	}
	start, startErr := v.subject(from)
	end, endErr := v.subject(to)
	switch count := *cmp.Or(last, new(defaultEvidence)); {
	case startErr != nil || endErr != nil:
		return nil, cmp.Or(startErr, endErr)
	case count < 0 || count > maxEvidence:
		return nil, badInput("`last` must be from 0 to %d", maxEvidence)
	case start.Place.Dataset == nil:
		return nil, badInput("`from` must be a column or a dataset")
	default:
		found, err := v.graph.EvidenceBetween(ctx, start.Place, end, v.window, count)
		return lists.Map(found, newEvidence), err
	}
}

func (v View) newSubgraphNode(x *subgraph.Vertex) *SubgraphNode {
	node := &SubgraphNode{ID: x.ID(), Node: v.newNode(x.Subject), Side: SubgraphSideDownstream, Depth: x.Depth,
		Certainty: certainty(x.Certain), Reach: reach(x.Values),
		HiddenUpstream: x.HiddenUpstream, HiddenDownstream: x.HiddenDownstream, HiddenEnds: x.HiddenEnds}
	if x.Depth == 0 {
		node.Side = SubgraphSideOrigin
	} else if x.Side == impact.Upstream {
		node.Side = SubgraphSideUpstream
	}
	if c := x.Consumer; c != nil {
		node.Unobserved, node.Exports, node.Upkeep, node.QueryCount = conv.Optional(string(c.Unobserved)), c.Exports, c.Upkeep(), int(c.Runs)
	}
	return node
}

func newSubgraphEdge(a *subgraph.Arc) *SubgraphEdge {
	return &SubgraphEdge{From: a.From.ID(), To: a.To.ID(), Uses: a.Uses.Names(), Certainty: certainty(a.Certain), Reach: reach(a.Values),
		Jobs: lists.Map(a.Jobs, newWorkload)}
}
