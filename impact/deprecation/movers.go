package deprecation

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Movers are the consumers that the evidence shows to have left the old. The zero value has none.
type Movers struct {
	matrix *Matrix
	// rows has each row of the matrix, and nil for one that has not left.
	rows map[*impact.Entity]*Row
}

// Movers gives those who use the replacement instead, and those who have fallen silent.
func (m *Matrix) Movers() Movers {
	movers := Movers{m, map[*impact.Entity]*Row{}}
	for _, row := range m.Rows {
		movers.rows[row.Entity] = nil
		if row.Status == Moved || row.Status == Quiet && m.fellSilent(row.old) {
			movers.rows[row.Entity] = row
		}
	}
	return movers
}

// fellSilent reports whether the notice has run out, and covered logs show no read of a trail for over a month.
func (m *Matrix) fellSilent(t trail) bool {
	return !m.Undated && m.AsOf.Day() >= m.RemovalDate(m.AsOf).Day() && t.lastRead != impact.Always &&
		m.silence(t.lastRead) >= monthOfSilence && !m.mayCloseQuarters(t)
}

func (m Movers) Has(e *impact.Entity) bool { return m.rows[e] != nil }

// Left reports whether a dataset has moved off the lineage with some basis.
func (m Movers) Left(d *impact.Dataset, basis *impact.Basis) bool {
	row := m.rows[&d.Entity]
	return row != nil && slices.ContainsFunc(row.Dependencies, func(t impact.Dependency) bool { return t.Basis == basis })
}

// Stopped reports whether a statement is no longer run. The matrix follows only reads, so a write is judged by itself.
func (m Movers) Stopped(a *impact.Activity) bool {
	if a == nil || m.matrix == nil {
		return false
	}
	row, listed := m.rows[&a.Workload.Entity]
	switch {
	case listed && row == nil:
		return false
	case listed && slices.ContainsFunc(row.Dependencies, func(t impact.Dependency) bool { return t.Activity == a }):
		return true
	}
	matrix := m.matrix
	own := newTrail([]impact.Dependency{{Activity: a}}, matrix.AsOf, false)
	return !matrix.mayReturn(own) && !matrix.stillUsed(own, newTrail(nil, matrix.AsOf, false)) && (listed || matrix.fellSilent(own))
}

// editors are the tools in which a person types a query. psql and SnowSQL are not among them, since cron runs those too.
var editors = []string{"snowsight", "pgadmin", "dbeaver", "datagrip", "tableplus", "rstudio"}

// byPerson reports whether something shows that a person, and no program, ran a statement.
func byPerson(a *impact.Activity) bool {
	w := a.Workload
	return w.Kind == lineage.KindReader && !w.Built && !a.Exports &&
		(w.Personal || !a.Principal.Service && (slices.Contains(editors, w.Tool) || strings.Contains(a.Principal.Name, "@")))
}
