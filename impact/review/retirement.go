package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/change"
)

// retirement is what a deprecation makes of a removal.
type retirement struct {
	// early is set before the announced date. noticed is set from it on, if the notice was long enough.
	early, noticed bool
	// cleared is set when its removal gate is open, so that reads from before the window hide nobody.
	cleared bool
}

// citeDeprecation notes the deprecation of what a finding changes. For a removal it also clears the consumers
// that the window still shows, and that have moved since.
func (r *reviewer) citeDeprecation(f *Finding) {
	if f.dataset == nil || f.Column != "" && f.column == nil {
		return
	}
	d := r.deprecations.Covering(impact.Place{Dataset: f.dataset, Column: f.column})
	if d == nil {
		return
	}
	m := d.Matrix(r.window.Until)
	date, count := m.RemovalDate(m.AsOf), m.Count()
	note := fmt.Sprintf("%s deprecated %s, for removal on %s", d.Owner, d.Name(), date.Date())
	if replacement := d.ReplacementName(); replacement != "" {
		note += ", in favor of " + replacement
	}
	f.Notes = append(f.Notes, fmt.Sprintf("%s. %d of its %d direct consumers have yet to move.", note, count.Left, len(m.Rows)))
	if !slices.Contains([]change.Kind{change.ColumnRemoved, change.ColumnRenamed, change.DatasetRemoved, change.DatasetRenamed}, f.Kind) {
		return
	}
	gate := m.Removal()
	f.early, f.cleared = !d.Undated && m.AsOf.Day() < date.Day(), gate.State == deprecation.GateOpen
	f.noticed = !d.Undated && !f.early && !slices.ContainsFunc(m.Warnings(), func(w deprecation.Warning) bool { return w.Code == deprecation.ShortNotice })
	if f.early {
		f.Notes = append(f.Notes, "This removal comes before the date that was announced.")
	}
	if gate.State == deprecation.GateUnknown || gate.Overridden {
		f.Notes = append(f.Notes, fmt.Sprintf("Its removal gate is %s. %s", gate.State, strings.Join(gate.Reasons, " ")))
	}
	f.clearMoved(m)
}

// clearMoved leaves alone upkeep, which still breaks, and whatever the change itself creates.
func (f *Finding) clearMoved(m *deprecation.Matrix) {
	gone := map[*impact.Entity]bool{}
	for _, row := range m.Rows {
		if m.Gone(row) {
			gone[row.Entity] = true
		}
	}
	for i, a := range f.Affected {
		if !a.Proposed() && !a.Upkeep() && (len(gone) == len(m.Rows) || gone[a.Entity()] && a.Depth() == 1) {
			f.Affected[i].Effect, f.Affected[i].Reason = Unaffected, "It has stopped using this, by the deprecation's matrix."
		}
	}
	slices.SortStableFunc(f.Affected, func(a, b Affected) int { return falseFirst(a.Effect == Unaffected, b.Effect == Unaffected) })
}
