package model

import (
	"context"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

func (v View) book() (*deprecation.Book, error) {
	return once(v, question{"book", v.graph, v.window.Now}, func() (*deprecation.Book, error) { return deprecation.Open(v.graph, v.window.Now) })
}

type Deprecation struct {
	*deprecation.Deprecation
	Replacement                       string
	AnnouncedAt, UsableFrom, RemoveOn time.Time

	view View
}

func (v View) newDeprecation(d *deprecation.Deprecation) *Deprecation {
	if d == nil {
		return nil
	}
	return &Deprecation{d, d.ReplacementName(), d.AnnouncedAt.UTC(), d.UsableFrom.UTC(), d.RemovalDate(impact.Forever).Time(), v}
}

func (Queries) Deprecation(ctx context.Context, name string, namespace *string) (*Deprecation, error) {
	return viewOf(ctx).findDeprecation(name, namespace)
}

func (v View) findDeprecation(name string, namespace *string) (*Deprecation, error) {
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	d, err := book.Find(name, conv.Value(namespace))
	return v.newDeprecation(d), err
}

func (Queries) Deprecations(ctx context.Context, first *int, after *string) (*DeprecationConnection, error) {
	p, err := paginate(viewOf(ctx), first, after, []any{"deprecations"}, func(v View) ([]*deprecation.Deprecation, error) {
		book, err := v.book()
		return conv.Value(book).All, err
	})
	return &DeprecationConnection{Nodes: lists.Map(p.items, p.newDeprecation), TotalCount: p.total, PageInfo: p.info}, err
}

func (v View) deprecationOf(place impact.Place) (*Deprecation, error) {
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	return v.newDeprecation(book.Covering(place)), nil
}

func (d *Dataset) Deprecation() (*Deprecation, error) {
	return d.view.deprecationOf(impact.Place{Dataset: d.Dataset})
}

func (c *Column) Deprecation() (*Deprecation, error) {
	return c.view.deprecationOf(impact.Place{Dataset: c.Column.Dataset, Column: c.Column})
}

func (d *Deprecation) Target() Node {
	if d.Old.Dataset == nil {
		return nil
	}
	return d.view.newPlace(d.Old)
}

type DeprecationDecision struct {
	deprecation.Decision
	Left []deprecation.Party
}

func (d *Deprecation) newDecision(decision deprecation.Decision) *DeprecationDecision {
	return &DeprecationDecision{decision, d.LeftAt(decision)}
}

func (d *Deprecation) Extensions() []*DeprecationDecision {
	return lists.Map(d.Deprecation.Extensions, d.newDecision)
}

func (d *Deprecation) Overrides() []*DeprecationDecision {
	return lists.Map(d.Deprecation.Overrides, d.newDecision)
}

func instantOr(t *time.Time, otherwise impact.Instant) impact.Instant {
	if t == nil {
		return otherwise
	}
	return impact.At(*t)
}

func (d *Deprecation) matrix(asOf *time.Time) *deprecation.Matrix {
	at := instantOr(asOf, d.view.window.Now)
	m, _ := once(d.view, question{"matrix", d.Deprecation, at}, func() (*deprecation.Matrix, error) { return d.Matrix(at), nil })
	return m
}

// pageOfMatrix cuts a page from a list of the matrix that the cursor pinned.
func pageOfMatrix[T any](d *Deprecation, list string, asOf *time.Time, first *int, after *string,
	items func(*deprecation.Matrix) []T) (m *deprecation.Matrix, p page[T], err error) {
	p, err = paginate(d.view, first, after, []any{list, d.Namespace(), d.Name(), instantOr(asOf, impact.Forever)}, func(v View) ([]T, error) {
		book, err := v.book()
		if err != nil {
			return nil, err
		}
		pinned := book.Named(d.Deprecation.Target)
		if pinned == nil {
			return nil, errCursorExpired
		}
		m = v.newDeprecation(pinned).matrix(asOf)
		return items(m), nil
	})
	return m, p, err
}

func (d *Deprecation) Migrations(ctx context.Context, asOf *time.Time, first *int, after *string) (*MigrationConnection, error) {
	m, p, err := pageOfMatrix(d, "migrations", asOf, first, after, func(m *deprecation.Matrix) []*deprecation.Row { return m.Rows })
	if err != nil {
		return nil, err
	}
	answer, err := m.Consumers(ctx, p.items)
	if err != nil {
		return nil, err
	}
	batch := &pathBatch{view: p.View, answer: answer, consumers: answer.Consumers}
	nodes := make([]*Migration, len(p.items))
	for i, row := range p.items {
		nodes[i] = &Migration{Consumer: batch.newConsumer(answer.Consumers[i]), Status: string(row.Status), Certainty: certainty(row.Certain),
			Contacts: lists.Map(row.Contacts(), newContact), Tier: conv.Optional(row.Tier), Uses: row.Uses.Names(), Columns: append([]string{}, row.Columns...),
			MoveBy: row.MoveBy.Time(), Overdue: m.Overdue(row), LastReadOld: optionalTime(row.LastOld), LastReadNew: optionalTime(row.LastNew),
			Rhythm: conv.Optional(string(row.Rhythm.Kind)), NextRun: optionalTime(row.NextRun), NewSinceAnnouncement: row.Newcomer, Exception: row.Exception}
	}
	return &MigrationConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, nil
}

func (d *Deprecation) Notices(asOf *time.Time, first *int, after *string) (*DeprecationNoticeConnection, error) {
	_, p, err := pageOfMatrix(d, "notices", asOf, first, after, (*deprecation.Matrix).Notices)
	return &DeprecationNoticeConnection{TotalCount: p.total, PageInfo: p.info, Nodes: lists.Map(p.items, func(n *deprecation.Notice) *DeprecationNotice {
		return &DeprecationNotice{Owner: newContact(n.Owner), MoveBy: n.MoveBy.Time(), Subject: n.Subject, Body: n.Body,
			Consumers: lists.Map(n.Rows, func(r *deprecation.Row) string { return r.Name })}
	})}, err
}

func newCounts(c deprecation.Count) *MigrationCounts {
	return &MigrationCounts{AsOf: c.At.Time(), Left: c.Left, NotStarted: c.ByStatus[deprecation.NotStarted], UsingBoth: c.ByStatus[deprecation.UsingBoth],
		Excepted: c.ByStatus[deprecation.Excepted], Moved: c.ByStatus[deprecation.Moved], Quiet: c.ByStatus[deprecation.Quiet]}
}

func (d *Deprecation) Stage(asOf *time.Time) deprecation.Stage {
	return d.matrix(asOf).Stage()
}

func (d *Deprecation) JudgedUntil(asOf *time.Time) *time.Time {
	return optionalTime(d.matrix(asOf).JudgedUntil)
}

func (d *Deprecation) CutOver(asOf *time.Time) deprecation.Gate { return d.matrix(asOf).CutOver() }

func (d *Deprecation) Removal(ctx context.Context, asOf *time.Time) (deprecation.Gate, error) {
	return review.RemovalGate(ctx, d.view.graph, d.matrix(asOf), d.view.window.Now)
}

func (d *Deprecation) Counts(asOf *time.Time) *MigrationCounts {
	return newCounts(d.matrix(asOf).Count())
}

func (d *Deprecation) BurnDown(asOf *time.Time) []*MigrationCounts {
	return lists.Map(d.matrix(asOf).BurnDown(), newCounts)
}

func (d *Deprecation) Milestones(asOf *time.Time) []*Milestone {
	return lists.Map(d.matrix(asOf).Milestones(), func(m deprecation.Milestone) *Milestone {
		return &Milestone{Kind: string(m.Kind), Tier: conv.Optional(m.Tier), Date: m.Date.Time(), Reached: m.Reached}
	})
}

func (d *Deprecation) Warnings(asOf *time.Time) []deprecation.Warning {
	return d.matrix(asOf).Warnings()
}

func (d *Deprecation) Coverage(asOf *time.Time) *report.Coverage {
	return newCoverage(d.matrix(asOf).Gaps())
}

// newContact is nil where there is nobody to tell.
func newContact(o lineage.Owner) *report.Owner {
	if o.Name == "" {
		return nil
	}
	return new(report.OwnerOf(o))
}
