package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

const earlyNote = "This removal comes before the date that was announced."

// noteDeprecation notes the deprecation of what a finding changes, and who has moved off it.
func (r *reviewer) noteDeprecation(f *Finding) {
	if f.dataset == nil || f.Column != "" && f.column == nil {
		return
	}
	d := r.deprecations.Covering(impact.Place{Dataset: f.dataset, Column: f.column})
	if d == nil {
		return
	}
	m := d.Matrix(r.window.Until)
	date := m.RemovalDate(m.AsOf)
	note := fmt.Sprintf("%s deprecated %s, for removal on %s", d.Owner, d.Name(), date.Date())
	if replacement := d.ReplacementName(); replacement != "" {
		note += ", in favor of " + replacement
	}
	f.Notes = append(f.Notes, fmt.Sprintf("%s. %d of its %d direct consumers have yet to move.", note, m.Count().Left, len(m.Rows)))
	f.deprecated, f.moved = true, m.Movers()
	if !f.Kind.LosesName() {
		return
	}
	f.early = !d.Undated && m.AsOf.Day() < date.Day()
	f.noticed = !d.Undated && !f.early && !slices.ContainsFunc(m.Warnings(), func(w deprecation.Warning) bool { return w.Code == deprecation.ShortNotice })
	if f.early {
		f.Notes = append(f.Notes, earlyNote)
	}
	if override := m.OverrideInForce(); override != "" {
		f.Notes = append(f.Notes, override)
	}
}

// RemovalGate opens only if reviewing the drop, as of the matrix's time, is safe.
func RemovalGate(ctx context.Context, g *impact.Graph, m *deprecation.Matrix, now impact.Instant) (deprecation.Gate, error) {
	if m.Old.Dataset == nil {
		return m.Removal(nil, nil), nil
	}
	drop := change.Change{Kind: change.DatasetRemoved, Dataset: m.Old.Dataset.Name}
	if m.Old.Column != nil {
		drop.Kind, drop.Column = change.ColumnRemoved, m.Old.Column.Key
	}
	window := impact.Window{Span: impact.Span{Since: m.AsOf - impact.DefaultWindow, Until: m.AsOf}, Now: now}
	answer, err := Run(ctx, g, window, Request{Namespace: m.Namespace(), Set: change.Set{Changes: []change.Change{drop}}})
	if _, unnamed := errors.AsType[*impact.NameError](err); unnamed {
		return m.Removal(nil, []string{fmt.Sprintf("The drop could not be reviewed: %v.", err)}), nil
	} else if err != nil {
		return deprecation.Gate{}, err
	}
	switch answer.Outcome {
	case Safe:
		return m.Removal(nil, nil), nil
	case Unknown:
		return m.Removal(nil, answer.reasons()), nil
	}
	return m.Removal(answer.reasons(), nil), nil
}

// reasons says why a review of a drop is not safe.
func (r *Review) reasons() []string {
	var hurt, reasons []string
	for _, f := range r.Findings {
		for _, a := range f.Affected {
			if a.hurt() {
				hurt = append(hurt, fmt.Sprintf("%s (%s)", a.Entity().Name, a.Effect))
			}
		}
		if f.early {
			reasons = append(reasons, earlyNote)
		} else if f.dataset == nil {
			reasons = append(reasons, f.Message)
		}
	}
	if hurt != nil {
		return append([]string{fmt.Sprintf("Reviewing the drop gives %s, for %s.", r.Outcome, lists.Abridge(hurt, namesShown))}, reasons...)
	}
	if r.Outcome == Unknown {
		reasons = append(reasons, impact.BlockingMessages(r.Gaps)...)
	}
	return append([]string{fmt.Sprintf("Reviewing the drop gives %s.", r.Outcome)}, reasons...)
}
