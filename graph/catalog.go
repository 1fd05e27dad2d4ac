package graph

import (
	"context"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/impact"
)

func (resolver) Search(ctx context.Context, query string, kinds []model.SearchKind, namespace *string, first *int, after *string) (*model.SearchConnection, error) {
	return ask(ctx, func(v model.View) (*model.SearchConnection, error) {
		return v.Search(query, kinds, namespace, first, after)
	})
}

func (resolver) Namespaces(ctx context.Context) ([]*model.Namespace, error) {
	return ask(ctx, func(v model.View) ([]*model.Namespace, error) { return v.Namespaces(), nil })
}

func (resolver) Node(ctx context.Context, id string) (model.Node, error) {
	return ask(ctx, func(v model.View) (model.Node, error) { return v.Node(id) })
}

func (resolver) Subgraph(ctx context.Context, id string, upstream, downstream, maxNodes, maxNeighbors int, known []string, window *model.Window) (*model.Subgraph, error) {
	bounds := impact.Bounds{Upstream: upstream, Downstream: downstream, Nodes: maxNodes, Neighbors: maxNeighbors}
	return ask(ctx, func(v model.View) (*model.Subgraph, error) { return v.Subgraph(ctx, id, bounds, known, window) })
}

// Workloads and principals also come from kept reports, which have no snapshot, so their lists are resolved here.
type (
	workloadResolver  struct{}
	principalResolver struct{}
)

func (resolver) Workload() generated.WorkloadResolver { return workloadResolver{} }

func (resolver) Principal() generated.PrincipalResolver { return principalResolver{} }

func (workloadResolver) Inputs(ctx context.Context, w *model.Workload, window *model.Window, first *int, after *string) (*model.InputConnection, error) {
	return ask(ctx, func(v model.View) (*model.InputConnection, error) { return v.Inputs(ctx, w.ID, window, first, after) })
}

func (workloadResolver) Principals(ctx context.Context, w *model.Workload, window *model.Window, first *int, after *string) (*model.PrincipalConnection, error) {
	return ask(ctx, func(v model.View) (*model.PrincipalConnection, error) {
		return v.Principals(ctx, w.ID, window, first, after)
	})
}

func (principalResolver) Inputs(ctx context.Context, p *model.Principal, window *model.Window, first *int, after *string) (*model.InputConnection, error) {
	return ask(ctx, func(v model.View) (*model.InputConnection, error) { return v.Inputs(ctx, p.ID, window, first, after) })
}

func (principalResolver) Workloads(ctx context.Context, p *model.Principal, window *model.Window, first *int, after *string) (*model.WorkloadConnection, error) {
	return ask(ctx, func(v model.View) (*model.WorkloadConnection, error) {
		return v.Workloads(ctx, p.ID, window, first, after)
	})
}
