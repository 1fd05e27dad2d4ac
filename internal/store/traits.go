package store

import (
	"database/sql/driver"
	"slices"
	"unique"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// traits are what many log records have in common. A record has only their number.
type traits struct {
	sender                            unique.Handle[sender]
	shape, access                     uint64
	rank                              uint32
	failed, refused, wrapper, sampled bool
}

type sender struct{ warehouse, source, principal, role, client, database, schema string }

func (p *packed) traitsOf(e *Execution) traits {
	s := sender{text(e.Warehouse), text(e.Source), text(e.Principal), text(e.Role), text(e.Client), text(e.Database), text(e.Schema)}
	handle, known := p.senders[s]
	if !known {
		handle = unique.Make(s)
		p.senders = lists.Put(p.senders, handle.Value(), handle)
	}
	return traits{sender: handle, shape: e.Shape.ID, access: e.AccessID, rank: shapeRank(e.Shape),
		failed: e.Failed, refused: e.Refused, wrapper: e.Wrapper, sampled: e.Sampled}
}

// shapeRank prefers a whole text to a cut one, and then a longer one.
func shapeRank(s lineage.Shape) uint32 {
	if s.Cut || s.ID == 0 {
		return uint32(len(s.Text))
	}
	return 1<<31 | uint32(len(s.Text))
}

func (t tx) eachTraits(condition string, visit func(number uint32, of traits)) error {
	var number uint32
	var s sender
	var of traits
	fields := []any{&number, &s.warehouse, &s.source, &s.principal, &s.role, &s.client, &s.database, &s.schema,
		&of.shape, &of.rank, &of.access, &of.failed, &of.refused, &of.wrapper, &of.sampled}
	return each(t.ctx, t.conn, "FROM traits WHERE "+condition, nil, fields, func() {
		of.sender = unique.Make(s)
		visit(number, of)
	})
}

// numberTraits gives each record its traits' number. It stores the traits that are new, with their shapes and accesses.
func (c *commit) numberTraits() error {
	if c.cache.traits == nil || len(c.cache.traits) > maxCached {
		c.cache.traits = map[traits]uint32{}
	}
	var unknown []traits
	rows, numbers := c.batch.packed.rows, c.cache.traits
	for i := range rows {
		var known bool
		if rows[i].traitsNumber, known = numbers[rows[i].traits]; !known {
			numbers[rows[i].traits], unknown = 0, append(unknown, rows[i].traits)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	if err := inTurn(func() error { return c.findTraits(unknown) }, func() error { return c.addTraits(unknown) }); err != nil {
		return err
	}
	for i := range rows {
		if rows[i].traitsNumber == 0 {
			rows[i].traitsNumber = numbers[rows[i].traits]
		}
	}
	return nil
}

// findTraits caches the stored traits that have the same shape and access as one of the unknown.
func (c *commit) findTraits(unknown []traits) error {
	err := stageList(c.tx, "sought", "UBIGINT", lists.Map(unknown, func(t traits) uint64 { return t.shape ^ t.access }))
	if err == nil && c.cache.lastTraits == 0 {
		err = c.conn.QueryRowContext(c.ctx, "SELECT coalesce(max(number), 0) FROM traits").Scan(&c.cache.lastTraits)
	}
	if err != nil {
		return err
	}
	return c.eachTraits("xor(shape, access) IN (FROM sought)", func(number uint32, of traits) { c.cache.traits[of] = number })
}

// addTraits stores the unknown traits that findTraits gave no number.
func (c *commit) addTraits(unknown []traits) error {
	named := map[uint64]bool{}
	fresh := slices.DeleteFunc(unknown, func(t traits) bool { return c.cache.traits[t] != 0 })
	err := appendRows(c.tx, "traits", fresh, func(row []driver.Value, t *traits) []driver.Value {
		c.cache.lastTraits++
		c.cache.traits[*t], named[t.shape], named[t.access] = c.cache.lastTraits, true, true
		s := t.sender.Value()
		return append(row, c.cache.lastTraits, s.warehouse, s.source, s.principal, s.role, s.client, s.database, s.schema,
			t.shape, t.rank, t.access, t.failed, t.refused, t.wrapper, t.sampled)
	})
	if err == nil {
		err = c.addShapes("shapes", c.revision, lists.Filter(c.batch.Shapes, func(s lineage.Shape) bool { return named[s.ID] }))
	}
	if err != nil {
		return err
	}
	return c.addDocuments("accesses", c.revision, lists.Filter(c.batch.Accesses, func(d Document) bool { return named[d.ID] }))
}
