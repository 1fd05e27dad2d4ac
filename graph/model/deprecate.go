package model

import (
	"context"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

// record keeps an entry, and gives a view that has it.
func (v View) record(ctx context.Context, entry lineage.Entry) (View, error) {
	if err := v.request.backend.Record(ctx, entry); err != nil {
		return v, err
	}
	return NewRequest(ctx, v.request.backend, v.request.caller, v.request.spent).view()
}

func (v View) recordDeprecation(ctx context.Context, entry lineage.Entry) (*Deprecation, error) {
	var about struct{ Target impact.Ref }
	if err := json.Unmarshal(entry.Body, &about); err != nil {
		return nil, err
	}
	v, err := v.record(ctx, entry)
	if err != nil {
		return nil, err
	}
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	return v.newDeprecation(book.Named(about.Target)), nil
}

func (Mutations) Deprecate(ctx context.Context, in DeprecateInput) (*Deprecation, error) {
	v := viewOf(ctx)
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	entry, err := book.Deprecate(deprecation.Proposal{Name: in.Name, Namespace: conv.Value(in.Namespace), ReplacedBy: conv.Value(in.Replacement),
		Overwrite: conv.Value(in.Overwrite),
		Terms: deprecation.Terms{Owner: in.Owner, Reason: in.Reason, Effect: conv.Value(in.Effect), AnnouncedAt: conv.Value(in.AnnouncedAt),
			UsableFrom: conv.Value(in.UsableFrom), RemoveOn: in.RemoveOn.UTC(), CutOverOn: conv.Value(in.CutOverOn).UTC(),
			MoveBy: lists.Map(in.MoveBy, func(t *TierDateInput) deprecation.TierDate {
				return deprecation.TierDate{Tier: t.Tier, Date: t.Date.UTC()}
			})},
	}, v.author(in.Author))
	if err != nil {
		return nil, err
	}
	return v.recordDeprecation(ctx, entry)
}

// draftDecision finds a deprecation that must exist, and makes an entry about it.
func (v View) draftDecision(name string, namespace *string, write func(*deprecation.Deprecation) (lineage.Entry, error)) (*Deprecation, lineage.Entry, error) {
	d, err := v.findDeprecation(name, namespace)
	if err != nil {
		return nil, lineage.Entry{}, err
	}
	if d == nil {
		return nil, lineage.Entry{}, notFound("%s is not deprecated", name)
	}
	entry, err := write(d.Deprecation)
	return d, entry, err
}

func (v View) decide(ctx context.Context, name string, namespace *string,
	write func(*deprecation.Deprecation) (lineage.Entry, error)) (*Deprecation, error) {
	_, entry, err := v.draftDecision(name, namespace, write)
	if err != nil {
		return nil, err
	}
	return v.recordDeprecation(ctx, entry)
}

func (Mutations) ExtendDeprecation(ctx context.Context, in ExtendDeprecationInput) (*Deprecation, error) {
	v := viewOf(ctx)
	return v.decide(ctx, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Extend(deprecation.Decision{RemoveOn: in.RemoveOn.UTC(), Owner: in.Owner, Reason: in.Reason, DecidedAt: conv.Value(in.DecidedAt)}, v.author(in.Author))
	})
}

func (Mutations) GrantException(ctx context.Context, in GrantExceptionInput) (*Deprecation, error) {
	v := viewOf(ctx)
	return v.decide(ctx, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Except(in.Consumer, deprecation.Exception{Reason: in.Reason, ExpiresAt: in.ExpiresAt.UTC(), GrantedAt: conv.Value(in.GrantedAt)}, v.author(in.Author))
	})
}

func (Mutations) OverrideRemoval(ctx context.Context, in OverrideRemovalInput) (*Deprecation, error) {
	v := viewOf(ctx)
	return v.decide(ctx, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Override(deprecation.Decision{Fault: in.Fault, Owner: in.Owner, Reason: in.Reason, DecidedAt: conv.Value(in.DecidedAt)},
			v.author(in.Author))
	})
}

func (Mutations) CancelDeprecation(ctx context.Context, in CancelDeprecationInput) (*DeprecationDecision, error) {
	v := viewOf(ctx)
	d, entry, err := v.draftDecision(in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Cancel(deprecation.Decision{Owner: in.Owner, Reason: in.Reason}, v.author(in.Author))
	})
	if err != nil {
		return nil, err
	}
	decision := deprecation.Decision{Author: entry.Author}
	if err := json.Unmarshal(entry.Body, &decision); err != nil {
		return nil, err
	}
	return d.newDecision(decision), v.request.backend.Record(ctx, entry)
}
