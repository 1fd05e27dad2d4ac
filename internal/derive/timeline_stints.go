package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	// fewVariants is the most sets of constants that a statement can have had, for each to count as a change
	// even though it was used only once.
	fewVariants = 3
	// maxRivals bounds the search for the statement that a new one replaced.
	maxRivals = 64
)

// post is a piece of work that statements take turns at: rebuilding a table, or one workload's adding to it.
type post struct {
	// target is what the statement itself writes, and nil for a temporary table.
	destination, target *table
	author              *impact.Workload
	amends              bool
}

// variant is a shape with one set of constants.
type variant struct{ shape, literals uint64 }

// stint is a time for which one variant did a post's work.
type stint struct {
	variant
	activity *activity
	first    store.Spell
	last     impact.Instant
	// spells counts the hours in which it ran, and pause is the longest time between two of them.
	spells   int
	pause    impact.Instant
	replaced bool
}

type roster struct {
	post
	stints []*stint
	newest map[variant]*stint
	// variants counts each shape's sets of constants.
	variants map[uint64]int
}

// stints finds, from the runs of logged writes, when one statement took the place of another.
type stints struct {
	rosters []*roster
	byPost  map[post]*roster
}

// add takes spells in order of time.
func (s *stints) add(a *activity, spell store.Spell) {
	flows := a.flows()
	for _, destination := range a.destinations {
		p := post{destination: destination, author: a.node.Workload}
		if len(flows) > 0 {
			f := flows[len(flows)-1]
			// A scratch table may have another name at each run.
			if p.amends = f.amends; !f.target.hidden {
				p.target = f.target
			}
			if f.replaces && len(flows) == 1 && p.target != nil && !slices.Contains(f.sourceTables(), f.target) {
				p.author = nil
			}
		}
		if s.byPost[p] == nil {
			r := &roster{post: p, newest: map[variant]*stint{}, variants: map[uint64]int{}}
			s.byPost, s.rosters = with(s.byPost, p, r), append(s.rosters, r)
		}
		s.byPost[p].add(a, spell)
	}
}

func (r *roster) add(a *activity, spell store.Spell) {
	v, at := variant{a.Shape, spell.Literals}, impact.Instant(spell.First)
	current := r.newest[v]
	if current == nil {
		r.variants[v.shape]++
	}
	if current == nil || r.interrupted(current, at) {
		current = &stint{variant: v, activity: a, first: spell, last: at}
		r.newest[v], r.stints = current, append(r.stints, current)
	}
	current.spells++
	current.pause, current.last = max(current.pause, at-current.last), max(current.last, impact.Instant(spell.Last))
}

// interrupted reports whether another statement had taken over before this one came back, as in a rollback.
func (r *roster) interrupted(s *stint, at impact.Instant) bool {
	rival := r.stints[len(r.stints)-1]
	if r.author == nil {
		return rival != s
	}
	return impact.Instant(rival.first.First) > s.last && s.spells > 1 && at-s.last > s.pause*3/2
}

func (s *stints) eachRewrite(visit func(*table, impact.Rewrite)) {
	for _, r := range s.rosters {
		for i, now := range r.stints {
			before := r.predecessor(i)
			if before == nil {
				continue
			}
			before.replaced = true
			// Constants that differ at every run, such as a batch's id, are no change to the statement.
			if before.shape == now.shape && before.spells == 1 && now.spells == 1 && r.variants[now.shape] > fewVariants {
				continue
			}
			visit(r.destination, impact.Rewrite{Act: now.activity.act(now.first), Before: before.activity.node.SQL,
				Dialect: now.activity.text.Dialect, Constants: before.literals != now.literals})
		}
	}
}

// predecessor gives the stint that had ended when another began, and whose work that one took on.
// One with the same shape is likeliest, and then the one that ran first.
func (r *roster) predecessor(i int) *stint {
	now := r.stints[i]
	if r.author == nil && i > 0 {
		return r.stints[i-1]
	}
	var found *stint
	for _, s := range r.stints[max(0, i-maxRivals):i] {
		if s.replaced || s.variant == now.variant || s.last+sameRun > impact.Instant(now.first.First) || !sharesWork(s.activity, now.activity) {
			continue
		}
		if found == nil || (found.shape != now.shape && (s.shape == now.shape || s.last > found.last+sameRun)) {
			found = s
		}
	}
	return found
}

// sharesWork reports whether two statements fill some of the same columns, or where that is not known, read a table in common.
func sharesWork(a, b *activity) bool {
	if x, y := a.flows(), b.flows(); len(x) > 0 && len(y) > 0 {
		return x[len(x)-1].doesTheWorkOf(y[len(y)-1])
	}
	return slices.ContainsFunc(a.reads, func(l link) bool { return slices.ContainsFunc(b.reads, func(m link) bool { return l.from == m.from }) })
}
