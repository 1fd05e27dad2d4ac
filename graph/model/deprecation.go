package model

import (
	"context"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/lineage"
)

// once works an answer out once in a request. The key's type tells one kind of answer from another.
func once[Key comparable, T any](v View, key Key, answer func() (T, error)) (T, error) {
	known, _ := v.request.impacts.LoadOrStore(key, sync.OnceValues(answer))
	return known.(func() (T, error))()
}

func (v View) book() (*deprecation.Book, error) {
	type bookOf struct {
		graph *impact.Graph
		now   impact.Instant
	}
	return once(v, bookOf{v.graph, v.window.Now}, func() (*deprecation.Book, error) { return deprecation.Open(v.graph, v.window.Now) })
}

// Deprecation is the GraphQL type of that name.
type Deprecation struct {
	Name, Namespace, Owner, Reason, Author string
	Replacement, Effect                    *string
	FromDbt                                bool
	AnnouncedAt, UsableFrom, RemoveOn      time.Time

	view        View
	deprecation *deprecation.Deprecation
}

func (v View) newDeprecation(d *deprecation.Deprecation) *Deprecation {
	if d == nil {
		return nil
	}
	return &Deprecation{Name: d.Name(), Namespace: d.Namespace(), Owner: d.Owner, Reason: d.Reason, Author: d.Author,
		Replacement: optional(d.ReplacementName()), Effect: optional(d.Effect), FromDbt: d.FromDbt, AnnouncedAt: d.AnnouncedAt.UTC(),
		UsableFrom: d.UsableFrom.UTC(), RemoveOn: d.RemovalDate(impact.Forever).Time(), view: v, deprecation: d}
}

// Deprecation resolves Query.deprecation.
func (v View) Deprecation(name string, namespace *string) (*Deprecation, error) {
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	d, err := book.Find(name, valueOf(namespace))
	return v.newDeprecation(d), err
}

// Deprecations resolves Query.deprecations.
func (v View) Deprecations(first *int, after *string) (*DeprecationConnection, error) {
	p, err := paginate(v, first, after, []any{"deprecations"}, func(v View) ([]*deprecation.Deprecation, error) {
		book, err := v.book()
		if err != nil {
			return nil, err
		}
		return book.All, nil
	})
	return &DeprecationConnection{Nodes: convert(p.items, p.newDeprecation), TotalCount: p.total, PageInfo: p.info}, err
}

func (v View) deprecationOf(place impact.Place) (*Deprecation, error) {
	book, err := v.book()
	if err != nil {
		return nil, err
	}
	return v.newDeprecation(book.Covering(place)), nil
}

// Deprecation resolves the field.
func (d *Dataset) Deprecation() (*Deprecation, error) {
	return d.view.deprecationOf(impact.Place{Dataset: d.dataset})
}

// Deprecation resolves the field.
func (c *Column) Deprecation() (*Deprecation, error) {
	return c.view.deprecationOf(impact.Place{Dataset: c.column.Dataset, Column: c.column})
}

// Target resolves the field.
func (d *Deprecation) Target() Node {
	if d.deprecation.Old.Dataset == nil {
		return nil
	}
	return d.view.newPlace(d.deprecation.Old)
}

func newRecordedConsumer(p deprecation.Party) *RecordedConsumer {
	return &RecordedConsumer{ID: p.ID, Kind: p.Kind, Name: p.Name}
}

func (d *Deprecation) newDecision(decision deprecation.Decision) *DeprecationDecision {
	return &DeprecationDecision{DecidedAt: decision.DecidedAt, Owner: decision.Owner, Reason: decision.Reason, Author: decision.Author,
		Previous: optional(decision.Previous), RemoveOn: optional(decision.RemoveOn), Fault: optional(RemovalFault(decision.Fault)),
		Left: convert(d.deprecation.LeftAt(decision), newRecordedConsumer)}
}

func newException(e deprecation.Exception) *DeprecationException {
	return &DeprecationException{Consumer: newRecordedConsumer(e.Consumer), Reason: e.Reason, GrantedAt: e.GrantedAt, ExpiresAt: e.ExpiresAt,
		Author: e.Author}
}

// Extensions resolves the field.
func (d *Deprecation) Extensions() []*DeprecationDecision {
	return convert(d.deprecation.Extensions, d.newDecision)
}

// Overrides resolves the field.
func (d *Deprecation) Overrides() []*DeprecationDecision {
	return convert(d.deprecation.Overrides, d.newDecision)
}

// Exceptions resolves the field.
func (d *Deprecation) Exceptions() []*DeprecationException {
	return convert(d.deprecation.Exceptions, newException)
}

func instantOr(t *time.Time, otherwise impact.Instant) impact.Instant {
	if t == nil {
		return otherwise
	}
	return impact.At(*t)
}

func (d *Deprecation) matrix(asOf *time.Time) *deprecation.Matrix {
	type matrixOf struct {
		deprecation *deprecation.Deprecation
		asOf        impact.Instant
	}
	key := matrixOf{d.deprecation, instantOr(asOf, d.view.window.Now)}
	m, _ := once(d.view, key, func() (*deprecation.Matrix, error) { return key.deprecation.Matrix(key.asOf), nil })
	return m
}

// pageOfMatrix cuts a page from a list of the matrix that the cursor pinned.
func pageOfMatrix[T any](d *Deprecation, list string, asOf *time.Time, first *int, after *string,
	items func(*deprecation.Matrix) []T) (m *deprecation.Matrix, p page[T], err error) {
	p, err = paginate(d.view, first, after, []any{list, d.Namespace, d.Name, instantOr(asOf, impact.Forever)}, func(v View) ([]T, error) {
		book, err := v.book()
		if err != nil {
			return nil, err
		}
		pinned := book.Named(d.deprecation.Target)
		if pinned == nil {
			return nil, errCursorExpired
		}
		m = v.newDeprecation(pinned).matrix(asOf)
		return items(m), nil
	})
	return m, p, err
}

// Migrations resolves the field.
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
		nodes[i] = &Migration{Consumer: batch.newConsumer(answer.Consumers[i]), Status: MigrationStatus(row.Status), Certainty: certainty(row.Certain),
			Contacts: convert(row.Contacts(), newContact), Tier: optional(row.Tier), Uses: row.Uses.Names(), Columns: append([]string{}, row.Columns...),
			MoveBy: row.MoveBy.Time(), Overdue: m.Overdue(row), LastReadOld: optionalTime(row.LastOld), LastReadNew: optionalTime(row.LastNew),
			Rhythm: optional(string(row.Rhythm.Kind)), NextRun: optionalTime(row.NextRun), NewSinceAnnouncement: row.Newcomer}
		if row.Exception != nil {
			nodes[i].Exception = newException(*row.Exception)
		}
	}
	return &MigrationConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, nil
}

func newContact(o lineage.Owner) *Owner {
	if o.Name == "" {
		return nil
	}
	return &Owner{Name: o.Name, Contact: optional(o.Contact)}
}

// Notices resolves the field.
func (d *Deprecation) Notices(asOf *time.Time, first *int, after *string) (*DeprecationNoticeConnection, error) {
	_, p, err := pageOfMatrix(d, "notices", asOf, first, after, (*deprecation.Matrix).Notices)
	return &DeprecationNoticeConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(n *deprecation.Notice) *DeprecationNotice {
		return &DeprecationNotice{Owner: newContact(n.Owner), MoveBy: n.MoveBy.Time(), Subject: n.Subject, Body: n.Body,
			Consumers: convert(n.Rows, func(r *deprecation.Row) string { return r.Name })}
	})}, err
}

func newGate(g deprecation.Gate) *Gate {
	return &Gate{State: GateState(g.State), Reasons: g.Reasons, Overridden: g.Overridden}
}

func newCounts(c deprecation.Count) *MigrationCounts {
	return &MigrationCounts{AsOf: c.At.Time(), Left: c.Left, NotStarted: c.ByStatus[deprecation.NotStarted], UsingBoth: c.ByStatus[deprecation.UsingBoth],
		Excepted: c.ByStatus[deprecation.Excepted], Moved: c.ByStatus[deprecation.Moved], Quiet: c.ByStatus[deprecation.Quiet]}
}

// Stage resolves the field.
func (d *Deprecation) Stage(asOf *time.Time) deprecation.Stage {
	return d.matrix(asOf).Stage()
}

// JudgedUntil resolves the field.
func (d *Deprecation) JudgedUntil(asOf *time.Time) *time.Time {
	return optionalTime(d.matrix(asOf).JudgedUntil)
}

// CutOver resolves the field.
func (d *Deprecation) CutOver(asOf *time.Time) *Gate { return newGate(d.matrix(asOf).CutOver()) }

// Removal resolves the field.
func (d *Deprecation) Removal(asOf *time.Time) *Gate { return newGate(d.matrix(asOf).Removal()) }

// Counts resolves the field.
func (d *Deprecation) Counts(asOf *time.Time) *MigrationCounts {
	return newCounts(d.matrix(asOf).Count())
}

// BurnDown resolves the field.
func (d *Deprecation) BurnDown(asOf *time.Time) []*MigrationCounts {
	return convert(d.matrix(asOf).BurnDown(), newCounts)
}

// Milestones resolves the field.
func (d *Deprecation) Milestones(asOf *time.Time) []*Milestone {
	return convert(d.matrix(asOf).Milestones(), func(m deprecation.Milestone) *Milestone {
		return &Milestone{Kind: MilestoneKind(m.Kind), Tier: optional(m.Tier), Date: m.Date.Time(), Reached: m.Reached}
	})
}

// Warnings resolves the field.
func (d *Deprecation) Warnings(asOf *time.Time) []*DeprecationWarning {
	return convert(d.matrix(asOf).Warnings(), func(w deprecation.Warning) *DeprecationWarning {
		return &DeprecationWarning{Code: w.Code, Message: w.Message}
	})
}

// Coverage resolves the field.
func (d *Deprecation) Coverage(asOf *time.Time) *Coverage { return newCoverage(d.matrix(asOf).Gaps()) }
