package graph

import (
	"context"

	"github.com/downwind-data/downwind/graph/model"
)

func (r resolver) Review(ctx context.Context, input model.ReviewInput, window *model.Window) (*model.Review, error) {
	return ask(ctx, func(v model.View) (*model.Review, error) { return v.Review(ctx, input, window, r.backend.NoticeDays()) })
}
