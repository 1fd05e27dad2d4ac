package model

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/lineage"
)

// refusal gives the engine's refusals their code.
func refusal(err error) error {
	if refused, ok := errors.AsType[impact.Refusal](err); ok {
		return badInput("%s", refused)
	}
	return err
}

// record keeps an entry, and gives a view that has it.
func (v View) record(ctx context.Context, to Recorder, entry lineage.Entry) (View, error) {
	if err := to.Record(ctx, entry); err != nil {
		return v, err
	}
	return NewRequest(ctx, v.request.snapshots, time.Now()).View()
}

func (v View) recordDeprecation(ctx context.Context, to Recorder, entry lineage.Entry) (*Deprecation, error) {
	var about struct{ Target impact.Ref }
	if err := json.Unmarshal(entry.Body, &about); err != nil {
		return nil, err
	}
	v, err := v.record(ctx, to, entry)
	if err != nil {
		return nil, err
	}
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	return v.newDeprecation(book.Named(about.Target)), nil
}

// Deprecate resolves Mutation.deprecate.
func (v View) Deprecate(ctx context.Context, to Recorder, in DeprecateInput) (*Deprecation, error) {
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	entry, err := book.Deprecate(deprecation.Proposal{Name: in.Name, Namespace: valueOf(in.Namespace), ReplacedBy: valueOf(in.Replacement),
		Terms: deprecation.Terms{Owner: in.Owner, Reason: in.Reason, Effect: valueOf(in.Effect), AnnouncedAt: valueOf(in.AnnouncedAt),
			UsableFrom: valueOf(in.UsableFrom), RemoveOn: in.RemoveOn.UTC(), CutOverOn: valueOf(in.CutOverOn).UTC(),
			MoveBy: convert(in.MoveBy, func(t *TierDateInput) deprecation.TierDate {
				return deprecation.TierDate{Tier: t.Tier, Date: t.Date.UTC()}
			})},
	}, valueOf(in.Author))
	if err != nil {
		return nil, refusal(err)
	}
	return v.recordDeprecation(ctx, to, entry)
}

// draft finds a deprecation that must exist, and makes an entry about it.
func (v View) draft(name string, namespace *string, write func(*deprecation.Deprecation) (lineage.Entry, error)) (*Deprecation, lineage.Entry, error) {
	d, err := v.Deprecation(name, namespace)
	if err != nil {
		return nil, lineage.Entry{}, err
	}
	if d == nil {
		return nil, lineage.Entry{}, &Error{CodeNotFound, name + " is not deprecated"}
	}
	entry, err := write(d.deprecation)
	return d, entry, refusal(err)
}

func (v View) amend(ctx context.Context, to Recorder, name string, namespace *string,
	write func(*deprecation.Deprecation) (lineage.Entry, error)) (*Deprecation, error) {
	_, entry, err := v.draft(name, namespace, write)
	if err != nil {
		return nil, err
	}
	return v.recordDeprecation(ctx, to, entry)
}

// ExtendDeprecation resolves Mutation.extendDeprecation.
func (v View) ExtendDeprecation(ctx context.Context, to Recorder, in ExtendDeprecationInput) (*Deprecation, error) {
	return v.amend(ctx, to, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Extend(deprecation.Decision{RemoveOn: in.RemoveOn.UTC(), Owner: in.Owner, Reason: in.Reason, DecidedAt: valueOf(in.DecidedAt)}, valueOf(in.Author))
	})
}

// GrantException resolves Mutation.grantException.
func (v View) GrantException(ctx context.Context, to Recorder, in GrantExceptionInput) (*Deprecation, error) {
	return v.amend(ctx, to, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Except(in.Consumer, deprecation.Exception{Reason: in.Reason, ExpiresAt: in.ExpiresAt.UTC(), GrantedAt: valueOf(in.GrantedAt)}, valueOf(in.Author))
	})
}

// OverrideRemoval resolves Mutation.overrideRemoval.
func (v View) OverrideRemoval(ctx context.Context, to Recorder, in OverrideRemovalInput) (*Deprecation, error) {
	return v.amend(ctx, to, in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Override(deprecation.Decision{Fault: deprecation.Fault(in.Fault), Owner: in.Owner, Reason: in.Reason, DecidedAt: valueOf(in.DecidedAt)},
			valueOf(in.Author))
	})
}

// CancelDeprecation resolves Mutation.cancelDeprecation.
func (v View) CancelDeprecation(ctx context.Context, to Recorder, in CancelDeprecationInput) (*DeprecationDecision, error) {
	d, entry, err := v.draft(in.Name, in.Namespace, func(d *deprecation.Deprecation) (lineage.Entry, error) {
		return d.Cancel(deprecation.Decision{Owner: in.Owner, Reason: in.Reason}, valueOf(in.Author))
	})
	if err != nil {
		return nil, err
	}
	decision := deprecation.Decision{Author: entry.Author}
	if err := json.Unmarshal(entry.Body, &decision); err != nil {
		return nil, err
	}
	return d.newDecision(decision), to.Record(ctx, entry)
}
