package store

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"hash/maphash"
	"slices"
	"sort"
	"strings"
	"time"
	"unique"
	"unsafe"

	"github.com/downwind-data/downwind/internal/lists"
)

// RowGroup is how many rows DuckDB keeps together. A commit of so many executions is compressed
// once and written straight to the file. Smaller ones go through the log, and are compressed again
// at each checkpoint until their group is full.
const RowGroup = 122_880

// record is a row of the table of executions. One that equals a stored one is a repeat.
type record struct {
	started, sequence, runs          int64
	parent, root, literals           uint64
	reference, session, tag, comment string
	traitsNumber                     uint32
	zoneOffset                       int32
}

const recordColumns = "epoch_us(started), sequence, runs, parent_key, root_key, literals, reference, session, tag, comment, traits"

func (r *record) fields() []any {
	return []any{&r.started, &r.sequence, &r.runs, &r.parent, &r.root, &r.literals, &r.reference, &r.session, &r.tag, &r.comment, &r.traitsNumber}
}

// packed holds executions in a fraction of their memory.
type packed struct {
	rows []packedRow
	// texts has one copy of each session, tag and comment.
	texts     map[string]string
	textBytes int
	senders   map[sender]unique.Handle[sender]
}

type packedRow struct {
	record
	traits traits
	// number is the caller's Record.
	number   int
	zoneless bool
}

// Pack empties Executions into a compact form that commits all the same, and keeps none of their memory alive.
func (b *Batch) Pack() {
	p := &b.packed
	for i := range b.Executions {
		e := &b.Executions[i]
		p.textBytes += len(e.ID)
		if len(p.rows) == cap(p.rows) {
			// Most batches are tiny or full, and append would copy a full one five times over.
			p.rows = slices.Grow(p.rows, min(7*len(p.rows), max(RowGroup-len(p.rows), len(p.rows)/8)))
		}
		p.rows = append(p.rows, packedRow{traits: p.traitsOf(e), number: e.Record, zoneless: e.Zone.Supplied, record: record{
			started: e.At.UnixMicro(), sequence: e.Sequence, runs: max(e.Runs, 1), zoneOffset: e.Zone.Offset,
			parent: keyOf(e.ParentID), root: keyOf(e.RootID), literals: e.Literals,
			reference: strings.Clone(text(e.ID)), session: p.share(e.Session), tag: p.share(e.Tag), comment: p.share(e.Comment),
		}})
	}
	clear(b.Executions)
	b.Executions = b.Executions[:0]
}

// Packed gives the number of packed executions, and about how much memory they take.
func (b *Batch) Packed() (rows, bytes int) {
	p := &b.packed
	return len(p.rows), len(p.rows)*int(unsafe.Sizeof(packedRow{})) + p.textBytes
}

func (p *packed) share(s string) string {
	if s == "" {
		return ""
	}
	shared, ok := p.texts[s]
	if !ok {
		const overhead = 80
		s = strings.Clone(s)
		shared = text(s)
		p.texts = lists.Put(p.texts, s, shared)
		p.textBytes += len(s) + overhead
	}
	return shared
}

// executions stores records in order of time, by which they compress and are found.
func (c *commit) executions() error {
	rows := c.batch.packed.rows
	if len(rows) == 0 {
		return nil
	}
	slices.SortFunc(rows, func(a, b packedRow) int { return cmp.Or(cmp.Compare(a.started, b.started), a.number-b.number) })
	if err := c.numberTraits(); err != nil {
		return err
	}
	fresh, err := c.unstoredRecords()
	if err != nil {
		return err
	}
	c.fresh, c.logged = slices.Grow(c.fresh, len(fresh)), len(fresh) > 0
	revision, zoneless := driver.Value(c.revision), map[uint64][]int{}
	err = appendRows(c.tx, "executions", fresh, func(row []driver.Value, item **packedRow) []driver.Value {
		e := *item
		if e.zoneless {
			zoneless[keyOf(e.reference)] = append(zoneless[keyOf(e.reference)], e.number)
		}
		c.fresh = append(c.fresh, e.number)
		return append(row, revision, e.traits.sender.Value().warehouse, time.UnixMicro(e.started).UTC(), e.reference, e.traitsNumber,
			e.session, e.sequence, e.tag, e.comment, e.parent, e.root, e.literals, e.runs, Zone{e.zoneless, e.zoneOffset}.value())
	})
	if err != nil {
		return err
	}
	return c.keepOneZone(zonedExecutions, zoneless)
}

// unstoredRecords gives those that are not stored, once each. It takes them in order of time.
func (c *commit) unstoredRecords() ([]*packedRow, error) {
	rows := c.batch.packed.rows
	seed, seen := maphash.MakeSeed(), make(map[uint64]struct{}, len(rows))
	err := c.eachPossibleRepeat(func(stored *record) { seen[maphash.Comparable(seed, *stored)] = struct{}{} })
	fresh := make([]*packedRow, 0, len(rows))
	for i := range rows {
		before := len(seen)
		seen[maphash.Comparable(seed, rows[i].record)] = struct{}{}
		if len(seen) > before {
			fresh = append(fresh, &rows[i])
		}
	}
	return fresh, err
}

// eachPossibleRepeat visits the stored records that have the time and the traits of one in the batch.
func (c *commit) eachPossibleRepeat(visit func(*record)) error {
	rows, kinds := c.batch.packed.rows, map[[2]string]bool{}
	for s := range c.batch.packed.senders {
		kinds[[2]string{s.warehouse, s.source}] = true
	}
	var alike []string
	for kind := range kinds {
		alike = append(alike, "(warehouse = "+quoted(kind[0])+" AND source = "+quoted(kind[1])+")")
	}
	// A log that is read in order overlaps what is stored of its kind only at one end.
	var overlap Span
	err := c.conn.QueryRowContext(c.ctx, fmt.Sprintf(`
		SELECT coalesce(epoch_us(min(started)), 0), coalesce(epoch_us(max(started)) + 1, 0) FROM executions
		WHERE %s AND traits IN (SELECT number FROM traits WHERE %s)`,
		Span{rows[0].started, rows[len(rows)-1].started + 1}.condition(), strings.Join(alike, " OR "))).Scan(&overlap.Since, &overlap.Until)
	if err != nil || overlap == (Span{}) {
		return err
	}
	place := func(at int64) int { return sort.Search(len(rows), func(i int) bool { return rows[i].started >= at }) }
	err = stage(c.tx, "arrivals", "micros BIGINT, traits UINTEGER", rows[place(overlap.Since):place(overlap.Until)],
		func(row []driver.Value, e *packedRow) []driver.Value { return append(row, e.started, e.traitsNumber) })
	if err != nil {
		return err
	}
	var stored record
	return each(c.ctx, c.conn, fmt.Sprintf(`
		SELECT %s, coalesce(zone_offset, 0) FROM executions WHERE %s AND rowid IN (
			SELECT e.rowid FROM executions e SEMI JOIN arrivals a ON epoch_us(started) = micros AND e.traits = a.traits WHERE %[2]s)`,
		recordColumns, overlap.condition()), nil, append(stored.fields(), &stored.zoneOffset), func() { visit(&stored) })
}
