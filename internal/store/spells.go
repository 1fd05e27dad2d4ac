package store

import "context"

// Spell is an activity's executions in one hour that had the same literals.
type Spell struct {
	Activity, Literals uint64
	// First and Last are in microseconds from 1970. Reference is the first execution's.
	First, Last int64
	Runs        int64
	Reference   string
}

// EachSpell visits the spells of some activities, oldest first.
func (s *Store) EachSpell(ctx context.Context, activities []uint64, visit func(Spell)) error {
	if len(activities) == 0 {
		return nil
	}
	var spell Spell
	return each(ctx, s.db, `
		SELECT activity, coalesce(literals, 0), epoch_us(min(started)) AS first, epoch_us(max(started)), sum(runs)::BIGINT,
			arg_min(reference, (started, reference)) AS earliest
		FROM derived.log WHERE activity IN `+idSet+`
		GROUP BY activity, literals, date_trunc('hour', started) ORDER BY first, min(sequence), earliest, activity`,
		[]any{activities}, []any{&spell.Activity, &spell.Literals, &spell.First, &spell.Last, &spell.Runs, &spell.Reference},
		func() error {
			visit(spell)
			return nil
		})
}
