package pgjudge

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/downwind-data/downwind/internal/lists"
)

// Migrations gives those that the estate's features offer, those of some templates, and some made of two or three of the others.
func (d *Database) Migrations(templates []Template) []Migration {
	all := lists.FlatMap(d.Features, func(f *Feature) []Migration { return f.Migrations })
	for _, template := range templates {
		scratch := d.clone()
		f := scratch.render(d.t, template, false)
		d.serial = scratch.serial
		// One that needs more tables than the estate has is left out.
		if f.schema == nil {
			all = append(all, f.Migrations...)
		}
	}
	const singlesForEach = 5
	for range len(all) / singlesForEach {
		all = append(all, d.combine(all))
	}
	return all
}

// combine puts harmless steps around another, sometimes in a transaction. Two steps may clash, so none is called harmless.
func (d *Database) combine(singles []Migration) Migration {
	steps := []Migration{singles[d.random.IntN(len(singles))]}
	for _, i := range d.random.Perm(len(singles)) {
		if singles[i].Harmless && len(steps) < 3 {
			steps = append(steps, singles[i])
		}
	}
	combined := Migration{Kind: "several steps"}
	for _, i := range d.random.Perm(len(steps)) {
		combined.SQL += steps[i].SQL
	}
	if d.random.IntN(2) == 0 && !strings.Contains(combined.SQL, "concurrently") && !strings.Contains(combined.SQL, "begin;") {
		combined.SQL = "begin;\n" + combined.SQL + "commit;\n"
	}
	return combined
}

func (d *Database) Apply(m Migration) Trial {
	steps := append(inTrial(statements(m.SQL)), "reset search_path")
	return d.trial(func() *pgconn.PgError { return d.try(steps...).Failure })
}
