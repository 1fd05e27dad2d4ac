package deprecation

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// lookBack is how long before the announcement a read still gives a row, whatever its rhythm.
const lookBack = 90 * impact.OneDay

type Status string

// The statuses, as the API spells them, in the order of the matrix.
const (
	NotStarted Status = "NOT_STARTED"
	UsingBoth  Status = "USING_BOTH"
	Excepted   Status = "EXCEPTED"
	Moved      Status = "MOVED"
	Quiet      Status = "QUIET"
)

var statusOrder = []Status{NotStarted, UsingBoth, Excepted, Moved, Quiet}

// Matrix is a deprecation as of a time.
type Matrix struct {
	*Deprecation
	AsOf impact.Instant
	// JudgedUntil is the last covered time up to then, and Always if the logs cover none.
	JudgedUntil impact.Instant
	// Rows has those who are left first, the highest tier first.
	Rows []*Row

	matrixInputs
}

// matrixInputs are what a matrix of any time is made from.
type matrixInputs struct {
	// warehouse is nil if the old is not known, or is in none that has logs.
	warehouse *impact.Warehouse
	covered   impact.Spans
	users     []*impact.DirectUser
	ids       map[string]bool
	// onReplacement has each entity's dependencies on the replacement. One through a view is the view's, and not its reader's.
	onReplacement map[*impact.Entity][]impact.Dependency
	longestCycle  impact.Instant
	// watchedSince is when each source's declarations of the old begin. The logs are the source with no name.
	watchedSince map[string]impact.Instant
}

// Row is one direct consumer of the old.
type Row struct {
	*impact.DirectUser
	Status Status
	// Certain is not set when it is left only on evidence that does not settle whether it uses the old,
	// or is quiet and may be back at a quarter's end.
	Certain bool
	// Tier is the highest among its own and those that it passes the old, or since moving the new, on to.
	// It is 0 where nobody has said.
	Tier    int
	Uses    lineage.Uses
	Columns []string
	MoveBy  impact.Instant
	// These are Always where there is none.
	LastOld, LastNew, NextRun impact.Instant
	Rhythm                    rhythm.Rhythm
	// Newcomer is set when it first used the old after the announcement.
	Newcomer  bool
	Exception *Exception

	old trail
}

// Left reports whether it would break, or may, if the old were removed.
func (r *Row) Left() bool { return r.Status != Moved && r.Status != Quiet }

// Matrix judges each consumer as of a time. A time that is still to come is taken for now.
func (d *Deprecation) Matrix(asOf impact.Instant) *Matrix {
	m := d.judgeAll(d.inputs(), min(asOf, d.book.now))
	if len(m.Rows) == 0 {
		return m
	}
	window := m.window(m.AsOf - impact.DefaultWindow)
	byOld, byNew := d.book.graph.TiersServed(d.Old, window), map[*impact.Entity]int{}
	if d.New.Dataset != nil {
		byNew = d.book.graph.TiersServed(d.New, window)
	}
	for _, row := range m.Rows {
		tier := byOld[row.Entity]
		if tier == 0 && row.LastNew >= row.LastOld {
			tier = byNew[row.Entity]
		}
		if tier > 0 && (row.Tier == 0 || tier < row.Tier) {
			row.Tier = tier
		}
		row.MoveBy = d.moveBy(row.Tier, m.AsOf)
		row.describeUse(m.AsOf)
	}
	slices.SortFunc(m.Rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(a.group(), b.group()), cmp.Compare(cmp.Or(a.Tier, math.MaxInt), cmp.Or(b.Tier, math.MaxInt)),
			cmp.Compare(slices.Index(statusOrder, a.Status), slices.Index(statusOrder, b.Status)),
			strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	return m
}

func (r *Row) group() int {
	if r.Left() {
		return 0
	}
	return slices.Index(statusOrder, r.Status)
}

func (d *Deprecation) inputs() matrixInputs {
	p := matrixInputs{ids: map[string]bool{}, onReplacement: map[*impact.Entity][]impact.Dependency{},
		watchedSince: map[string]impact.Instant{"": impact.Forever}, longestCycle: length(d.book.policy.ReportingCycle())}
	if d.Old.Dataset == nil {
		return p
	}
	g := d.book.graph
	p.users = g.DirectUsers(d.Old)
	if d.New.Dataset != nil {
		for _, user := range g.DirectUsers(d.New) {
			p.onReplacement[user.Entity] = slices.DeleteFunc(user.Dependencies, func(t impact.Dependency) bool { return t.Hidden })
		}
	}
	p.warehouse, p.covered = g.Warehouse(d.Old.Dataset.Namespace), g.CoveredFor(d.Old.Dataset)
	if p.warehouse != nil && len(p.warehouse.Covered()) > 0 {
		p.watchedSince[""] = p.warehouse.Covered()[0].Since
	}
	for _, user := range p.users {
		p.ids[user.ID] = true
		for _, dependency := range user.Dependencies {
			if dependency.Activity != nil || len(dependency.Basis.Sightings) == 0 {
				continue
			}
			first := dependency.Basis.Sightings[0]
			if since, seen := p.watchedSince[first.Source]; !seen || first.At < since {
				p.watchedSince[first.Source] = first.At
			}
		}
	}
	return p
}

// judgeAll gives the rows their statuses and no more, in no order.
func (d *Deprecation) judgeAll(p matrixInputs, asOf impact.Instant) *Matrix {
	m := &Matrix{Deprecation: d, AsOf: asOf, JudgedUntil: impact.Always, matrixInputs: p}
	for _, span := range p.covered {
		if span.Since < asOf {
			m.JudgedUntil = min(span.Until, asOf)
		}
	}
	for _, user := range p.users {
		row := m.newRow(user)
		if row == nil {
			continue
		}
		if e := m.exceptionFor(user); e != nil && row.Left() && asOf < impact.At(e.ExpiresAt) {
			row.Status, row.Exception = Excepted, e
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

// newRow gives nil for a consumer that had not begun, or had left well before the announcement.
func (m *Matrix) newRow(user *impact.DirectUser) *Row {
	old := newTrail(user.Dependencies, m.AsOf, false)
	if !old.exists() {
		return nil
	}
	fresh := newTrail(m.onReplacement[user.Entity], m.AsOf, true)
	// A table that has been dropped will not be filled again.
	gone := user.Dataset != nil && user.Dataset.Dropped && !slices.ContainsFunc(user.Dependencies, func(t impact.Dependency) bool {
		return t.Basis == nil || t.Basis.Live.Contains(m.AsOf-1)
	})
	usesOld, usesNew := !gone && (m.stillUsed(old, fresh) || m.mayReturn(old)), fresh.exists() && m.stillUsed(fresh, old)
	announced := impact.At(m.AnnouncedAt)
	reach := max(lookBack, 2*impact.Instant(old.slowest())*impact.OneDay+leastInterval)
	if max(old.last, old.ended) < min(announced, m.AsOf)-reach && (!usesOld || old.slowest() == 0 && !m.mayReturn(old)) && !m.mayCloseQuarters(old) {
		return nil
	}

	row := &Row{DirectUser: user, Status: Quiet, Certain: true, Tier: user.Tier, old: old,
		LastOld: old.last, LastNew: fresh.last, NextRun: impact.Always, Rhythm: old.pace()}
	switch {
	case usesOld && usesNew:
		row.Status = UsingBoth
	case usesOld:
		row.Status = NotStarted
	case usesNew:
		row.Status = Moved
	}
	if usesOld && slices.ContainsFunc(user.Dependencies, func(t impact.Dependency) bool { return !t.Certain || t.Activity == nil }) {
		sure := newTrail(user.Dependencies, m.AsOf, true)
		row.Certain = sure.exists() && (m.stillUsed(sure, fresh) || m.mayReturn(sure))
	}
	row.Certain = row.Certain && (row.Left() || m.Gone(row))
	if usesNew && fresh.pace().Recurs() && fresh.last > old.last {
		row.Rhythm = fresh.pace()
	}
	if row.Rhythm.Recurs() && row.Status != Quiet {
		row.NextRun = impact.Instant(row.Rhythm.Next(max(m.AsOf.Day()-1, max(old.last, fresh.last).Day()))) * impact.OneDay
	}
	// Whoever turns up within a cycle of its source's start may have been there all along.
	row.Newcomer = old.first > announced && old.first-m.watchedSince[old.source] > impact.Instant(max(1, old.slowest()))*impact.OneDay
	return row
}

func (r *Row) describeUse(asOf impact.Instant) {
	for _, dependency := range r.Dependencies {
		if dependency.Activity != nil && len(dependency.DaysBefore(asOf)) == 0 {
			continue
		}
		if dependency.Activity == nil && (len(dependency.Basis.Live) == 0 || dependency.Basis.Live[0].Since >= asOf) {
			continue
		}
		r.Uses |= dependency.Uses
		for _, c := range dependency.Columns {
			r.Columns = append(r.Columns, c.Name)
		}
	}
	r.Columns = lists.Distinct(r.Columns)
}

func (m *Matrix) window(since impact.Instant) impact.Window {
	return impact.Window{Span: impact.Span{Since: since, Until: m.AsOf}, Now: m.book.now}
}

// Consumers describes some rows as consumers, in their order, counting reads from the matrix's start.
func (m *Matrix) Consumers(ctx context.Context, rows []*Row) (*impact.Impact, error) {
	users := lists.Map(rows, func(r *Row) *impact.DirectUser { return r.DirectUser })
	return m.book.graph.AsConsumers(ctx, m.Old, users, m.window(min(impact.At(m.AnnouncedAt), m.AsOf)-lookBack))
}

// Left lists the rows that have yet to move.
func (m *Matrix) Left() []*Row { return lists.Filter(m.Rows, (*Row).Left) }

func (m *Matrix) parties() []Party {
	return lists.Map(m.Left(), func(r *Row) Party { return partyOf(r.DirectUser) })
}

// Gone reports whether a row has left the old, with no sign that it may be back at a quarter's end.
func (m *Matrix) Gone(r *Row) bool {
	return r.Status == Moved || r.Status == Quiet && !m.mayCloseQuarters(r.old)
}

// Overdue reports whether a row is left past its date, with no exception.
func (m *Matrix) Overdue(r *Row) bool {
	return r.Left() && r.Status != Excepted && !m.Undated && m.AsOf >= r.MoveBy+impact.OneDay
}
