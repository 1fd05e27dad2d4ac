package store

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"
)

// Zone is the one in which a record's time was read, where that had none of its own.
type Zone struct {
	// Supplied is set for such a record.
	Supplied bool
	// Offset is in seconds east of UTC.
	Offset int32
}

func (z Zone) value() driver.Value {
	if !z.Supplied {
		return nil
	}
	return z.Offset
}

// hash tells a record from one of another hour that was misread as having its time. UTC adds nothing, as in format 1.
func (z Zone) hash(h *hasher) *hasher {
	if z.Offset != 0 {
		h.numbers(uint64(z.Offset))
	}
	return h
}

// zoned is a table whose records can be read in more than one zone.
type zoned struct {
	table, time string
	// rows has each row of the table with its place and an id.
	rows string
	// same are the columns that two readings of a record share. An id may be made from the time, and is not one.
	same []string
}

var (
	zonedExecutions = zoned{"executions", "started",
		"SELECT e.rowid AS place, key_of(reference) AS id, * FROM executions e JOIN (SELECT * EXCLUDE warehouse FROM traits) ON number = traits",
		[]string{"warehouse", "source", "principal", "session", "shape", "literals", "access"}}
	zonedDeclarations = zoned{"declarations", "declared", "SELECT rowid AS place, record AS id, * FROM declarations",
		[]string{"source", "content", "run_id", "run_state"}}
)

// keepOneZone leaves one reading of each new record that was also read in another zone: the new one if the user named
// its zone, and otherwise the old. records gives the Records of the new rows, by their ids.
func (c *commit) keepOneZone(m zoned, records map[uint64][]int) error {
	if len(records) == 0 {
		return nil
	}
	sameRecord := fmt.Sprintf("a.%s + to_seconds(a.zone_offset) = b.%[1]s + to_seconds(b.zone_offset) AND a.zone_offset <> b.zone_offset", m.time)
	for _, column := range m.same {
		sameRecord += fmt.Sprintf(" AND a.%s IS NOT DISTINCT FROM b.%[1]s", column)
	}
	loser := "a"
	if c.batch.ZoneNamed {
		loser = "b"
	}
	// No two zones are over 26 hours apart.
	deleted, err := collect(c.ctx, c.conn, itself[uint64], fmt.Sprintf(`
		CREATE OR REPLACE TEMP TABLE losers AS
		WITH a AS (FROM (%[1]s) WHERE revision = %[5]d AND zone_offset IS NOT NULL),
		b AS (
			FROM (%[1]s) WHERE revision < %[5]d AND zone_offset IS NOT NULL
			AND %[2]s BETWEEN (SELECT min(%[2]s) - INTERVAL 26 HOUR FROM a) AND (SELECT max(%[2]s) + INTERVAL 26 HOUR FROM a))
		SELECT DISTINCT %[3]s.place, %[3]s.id FROM a JOIN b ON %[4]s;
		SELECT id FROM losers`, m.rows, m.time, loser, sameRecord, c.revision))
	if err != nil || len(deleted) == 0 {
		return err
	}
	if err := c.exec("DELETE FROM " + m.table + " WHERE rowid IN (SELECT place FROM losers)"); err != nil {
		return err
	}
	if c.batch.ZoneNamed {
		// A roll-up follows only new rows, so this makes the next one start afresh.
		c.logged = true
		return c.setMeta("mended_at", strconv.FormatInt(c.revision, 10))
	}
	repeats := map[int]bool{}
	for _, id := range deleted {
		for _, record := range records[id] {
			repeats[record] = true
		}
	}
	c.fresh = slices.DeleteFunc(c.fresh, func(record int) bool { return repeats[record] })
	return nil
}
