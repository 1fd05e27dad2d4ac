package deprecation

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
)

// plan is what a deprecation says will go, when, and in favor of what. A place that is not known has no Dataset.
type plan struct {
	old, replacement impact.Place
	removal          impact.Instant
}

// takes reports whether the removal takes a place with it.
func (p plan) takes(place impact.Place) bool {
	return place.Dataset != nil && place.Dataset == p.old.Dataset && (p.old.Column == nil || p.old.Column == place.Column)
}

// outlasts says how a plan would go on after another has removed what it rests on.
func (p plan) outlasts(other plan) error {
	switch {
	case p.removal.Day() <= other.removal.Day():
		return nil
	case other.takes(p.old):
		return impact.Refuse("%s cannot stay until %s, since its table is removed on %s", p.old.FullName(), p.removal.Date(), other.removal.Date())
	case other.takes(p.replacement):
		return impact.Refuse("%s cannot replace %s, which stays until %s, since it is itself removed on %s",
			p.replacement.FullName(), p.old.FullName(), p.removal.Date(), other.removal.Date())
	}
	return nil
}

// checkAgainstOthers refuses a plan that contradicts another. A date that is only dbt's proposal contradicts nothing.
func (b *Book) checkAgainstOthers(p plan) error {
	var all, dated []plan
	for _, d := range b.All {
		if d.Old.Dataset == nil || d.Old == p.old || d.removedAt() != impact.Forever {
			continue
		}
		other := plan{d.Old, d.New, d.RemovalDate(impact.Forever)}
		all = append(all, other)
		if !d.Undated {
			dated = append(dated, other)
		}
	}
	reached := lists.Reach(p.replacement, func(place impact.Place) []impact.Place {
		taking := lists.Filter(all, func(other plan) bool { return other.takes(place) })
		return lists.Map(taking, func(other plan) impact.Place { return other.replacement })
	})
	if slices.ContainsFunc(reached, p.takes) {
		return impact.Refuse("%s cannot replace %s: their replacements would go round in a circle", p.replacement.FullName(), p.old.FullName())
	}
	for _, other := range dated {
		if err := cmp.Or(p.outlasts(other), other.outlasts(p)); err != nil {
			return err
		}
	}
	return nil
}
