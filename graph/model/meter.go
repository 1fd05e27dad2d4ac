package model

import "context"

type meterKey struct{}

// WithMeter has a function told of the cost that an answer's size does not show. It must not block.
func WithMeter(ctx context.Context, meter func(cost int)) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

func charge(ctx context.Context, cost int) {
	if meter, ok := ctx.Value(meterKey{}).(func(int)); ok {
		meter(cost)
	}
}
