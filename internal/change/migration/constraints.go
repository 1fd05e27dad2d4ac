package migration

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

var (
	primaryName = regexp.MustCompile(`(?i)(^|_)(pkey|pk|primary)(_|$)`)
	uniqueName  = regexp.MustCompile(`(?i)(^|_)(key|uq|uk|ux|uniq|unique|uidx)\d*(_|$)`)
	otherName   = regexp.MustCompile(`(?i)(^|_)(fkey|fk|foreign|check|chk|ck|excl|not_null)\d*(_|$)`)
)

// dropKey has only a constraint's name to go by, unless the migration made it: the names of keys are not ingested.
func (r *replay) dropKey(o *object, c analyzer.Change) {
	o.places[""] = cmp.Or(o.places[""], r.at)
	key := o.keyNames[strings.ToLower(c.Constraint)]
	if c.Keys != nil {
		key = c.Keys[0]
	}
	if key == nil && o.newConstraints[strings.ToLower(c.Constraint)] {
		return
	}
	if key == nil && otherName.MatchString(c.Constraint) {
		r.event(o, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: c.Constraint})
		return
	}
	for _, candidate := range o.Keys {
		if key == nil && strings.Contains(strings.ToLower(c.Constraint), strings.ToLower(strings.Join(candidate, "_"))) {
			key = candidate
		}
	}
	named := c.Constraint == "" || primaryName.MatchString(c.Constraint) || uniqueName.MatchString(c.Constraint)
	if key == nil && named && len(o.Keys) == 1 {
		key = o.Keys[0]
	}
	switch i := slices.IndexFunc(o.Keys, func(other []string) bool { return slices.Equal(other, key) }); {
	case i >= 0:
		o.Keys = slices.Delete(o.Keys, i, i+1)
	case named || key != nil:
		r.event(o, change.Change{Kind: change.GrainChanged, Code: change.KeyDropped, From: cmp.Or(strings.Join(key, ", "), c.Constraint, "the primary key")})
	default:
		r.event(o, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: c.Constraint,
			Notes: []string{"Its name does not say whether it is a key. If it is, review it with --grain too."}})
	}
}

// addConstraint notes a new constraint, or takes back the dropping of one with its name.
func (o *object) addConstraint(name string) {
	events := len(o.events)
	o.events = slices.DeleteFunc(o.events, func(c change.Change) bool {
		return c.Code == change.ConstraintDropped && strings.EqualFold(c.From, name)
	})
	o.newConstraints[name] = len(o.events) == events
}

// indexWord matches what Rails, Alembic, Django, Prisma and PostgreSQL put in an index's name beside its table and columns.
var indexWord = regexp.MustCompile(`^(index|ix|idx|on|and|key|uq|uk|ux|uniq|unique|uidx|[0-9a-f]{8})$`)

// dropIndex drops the key that an index's name spells out, since the names of indexes are not ingested.
func (r *replay) dropIndex(name string) (problem string) {
	const mostWords = 32
	for _, o := range r.all {
		if key := o.keyNames[name]; key != nil {
			r.dropKey(o, analyzer.Change{Keys: [][]string{key}})
			return ""
		}
	}
	plain := func(words []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(words), indexWord.MatchString), "_")
	}
	words := strings.SplitN(name, "_", mostWords)
	for start := range min(2, len(words)) {
		for end := len(words) - 1; end > start; end-- {
			o := r.known([]string{r.dialect.Unquoted.Apply(strings.Join(words[start:end], "_"))})
			if o == nil {
				continue
			}
			for _, key := range o.Keys {
				if plain(words[end:]) == plain(strings.Split(strings.ToLower(strings.Join(key, "_")), "_")) {
					r.dropKey(o, analyzer.Change{Keys: [][]string{key}})
					return ""
				}
			}
		}
	}
	if uniqueName.MatchString(name) || primaryName.MatchString(name) {
		return "its name suggests a unique index, and the table of an index is not known; state the change with --grain"
	}
	return ""
}
