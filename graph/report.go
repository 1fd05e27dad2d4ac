package graph

import (
	"context"
	"time"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/graph/model"
)

func (r resolver) Report(ctx context.Context, window *model.Window, owner *string, upkeep *bool) (*model.Report, error) {
	return ask(ctx, func(v model.View) (*model.Report, error) { return v.Report(ctx, r.backend, window, owner, upkeep) })
}

func (r resolver) KeptReports(ctx context.Context, first *int, after *string) (*model.KeptReportConnection, error) {
	return ask(ctx, func(v model.View) (*model.KeptReportConnection, error) {
		return v.KeptReports(ctx, r.backend, first, after)
	})
}

func (r resolver) KeptReport(ctx context.Context, id string) (*model.Report, error) {
	return ask(ctx, func(v model.View) (*model.Report, error) { return v.KeptReport(ctx, r.backend, id) })
}

func (resolver) Accounts(ctx context.Context, window *model.Window, first *int, after *string) (*model.AccountConnection, error) {
	return ask(ctx, func(v model.View) (*model.AccountConnection, error) { return v.Accounts(ctx, window, first, after) })
}

func (resolver) UnusedColumns(ctx context.Context, window *model.Window, namespace *string, first *int, after *string) (*model.UnusedColumnsConnection, error) {
	return ask(ctx, func(v model.View) (*model.UnusedColumnsConnection, error) {
		return v.UnusedColumns(window, namespace, first, after)
	})
}

func (resolver) Journal(ctx context.Context, kind, subject *string, first *int, after *string) (*model.JournalEntryConnection, error) {
	return ask(ctx, func(v model.View) (*model.JournalEntryConnection, error) {
		return v.Journal(kind, subject, first, after)
	})
}

func (r resolver) Mutation() generated.MutationResolver { return r }

// change gives each mutation a snapshot of its own, which holds what those before it recorded.
func change[T any](ctx context.Context, backend Backend, mutation func(model.View) (T, error)) (result T, err error) {
	view, err := model.NewRequest(ctx, backend, time.Now()).View()
	if err != nil {
		return result, err
	}
	return mutation(view)
}

func (r resolver) DeclareConsumers(ctx context.Context, consumers []*model.ConsumerInput, author *string) ([]*model.JournalEntry, error) {
	return change(ctx, r.backend, func(v model.View) ([]*model.JournalEntry, error) {
		return v.DeclareConsumers(ctx, r.backend, consumers, authorOf(ctx, author))
	})
}

func (r resolver) WithdrawConsumer(ctx context.Context, name string, author *string) (*model.JournalEntry, error) {
	return change(ctx, r.backend, func(v model.View) (*model.JournalEntry, error) {
		return v.WithdrawConsumer(ctx, r.backend, name, authorOf(ctx, author))
	})
}

func (r resolver) Acknowledge(ctx context.Context, finding, note string, expires time.Time, author *string) (*model.JournalEntry, error) {
	return change(ctx, r.backend, func(v model.View) (*model.JournalEntry, error) {
		return v.Acknowledge(ctx, r.backend, finding, note, expires, authorOf(ctx, author))
	})
}

func (r resolver) WithdrawAcknowledgement(ctx context.Context, finding string, author *string) (*model.JournalEntry, error) {
	return change(ctx, r.backend, func(v model.View) (*model.JournalEntry, error) {
		return v.WithdrawAcknowledgement(ctx, r.backend, finding, authorOf(ctx, author))
	})
}
