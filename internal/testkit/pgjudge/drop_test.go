package pgjudge_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/testkit/pgjudge"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// TestDrops drops each column of each estate on a real server, and holds the answer about it to what happened.
// TEST_ROUNDS=7 makes over 2,000 drops, and -run TestDrops/seed/7 then repeats one estate.
func TestDrops(t *testing.T) {
	var total tally
	eachEstate(t, func(t *testing.T, db estate) { judgeDrops(t, db, &total) })
	t.Log(&total)
	if quiet, cleared := total.counts["drops that nobody noticed"], total.counts["drops that nobody noticed, NO_USE_SEEN"]; cleared*100 < quiet*95 {
		t.Errorf("only %d of the %d drops that nobody noticed were NO_USE_SEEN", cleared, quiet)
	}
}

// TestDropsBehindUnknownSQL has estates of its own, since SQL that cannot be known rightly leaves no column of its database clear.
func TestDropsBehindUnknownSQL(t *testing.T) {
	for seed, feature := range pgjudge.ReadTemplates(t, "testdata/unknown.txtar") {
		t.Run(feature.Name, func(t *testing.T) {
			t.Parallel()
			judgeDrops(t, start(t, seed, []pgjudge.Template{feature}), &tally{})
		})
	}
}

func judgeDrops(t *testing.T, db estate, total *tally) {
	var drops []pgjudge.Drop
	for _, column := range db.Columns() {
		drops = append(drops, db.Drop(column))
	}
	if !slices.ContainsFunc(drops, func(drop pgjudge.Drop) bool { return drop.Effects != nil }) {
		t.Fatal("no session noticed any drop, so nothing is judged")
	}
	g, window := db.graph(t)
	faults := map[string][]string{}
	for _, drop := range drops {
		name := drop.Column.Table.Full() + "." + drop.Column.String()
		total.add("drops", 1)
		total.add("dependencies in pg_depend", len(drop.Dependents))
		column, err := g.Column(pgjudge.DatabaseName+"."+name, "")
		if err != nil {
			t.Errorf("%v\n%s", err, db.Mentioning(drop.Column.Table.Name, drop.Column.Name))
			continue
		}
		found, err := g.Impact(t.Context(), impact.Place{Dataset: column.Dataset, Column: column}, window)
		testenv.Check(t, err)
		a := answer{found}
		switch {
		case drop.Refusal != nil:
			total.add("drops that the server refused", 1)
		case drop.Noticed():
			total.add("drops that failed a statement or changed a result", 1)
		case a.Verdict == impact.NoUseSeen:
			total.add("drops that nobody noticed, NO_USE_SEEN", 1)
		default:
			t.Logf("nobody noticed %s, which is %v", name, a)
		}
		if !drop.Noticed() {
			total.add("drops that nobody noticed", 1)
		} else if a.blocked() {
			total.add("noticed drops with a blocking gap", 1)
		}
		if problems := a.problems(drop); problems != nil {
			total.add("wrong answers", 1)
			features := db.Mentioning(drop.Column.Table.Name, drop.Column.Name)
			faults[features] = append(faults[features], fmt.Sprintf("%s is %v\n  %s", name, a, strings.Join(problems, "\n  ")))
		}
	}
	for _, features := range slices.Sorted(maps.Keys(faults)) {
		t.Errorf("WRONG %s\n%s", strings.Join(faults[features], "\nWRONG "), features)
	}
}

type answer struct{ *impact.Impact }

func (a answer) String() string {
	var names []string
	for _, c := range a.Consumers {
		names = append(names, c.Entity().Name)
	}
	for _, gap := range a.Gaps {
		if gap.Code.Blocking() {
			names = append(names, string(gap.Code))
		}
	}
	return fmt.Sprintf("%s [%s]", a.Verdict, strings.Join(names, "; "))
}

func (a answer) blocked() bool {
	return slices.ContainsFunc(a.Gaps, func(gap impact.Gap) bool { return gap.Code.Blocking() })
}

func (a answer) namesObject(name string) bool {
	return slices.ContainsFunc(a.Consumers, func(c *impact.Consumer) bool { return pgjudge.HasWord(c.Entity().Name, name) })
}

func (a answer) namesRole(role string) bool {
	return slices.ContainsFunc(a.Consumers, func(c *impact.Consumer) bool {
		return slices.ContainsFunc(c.Principals(), func(p *impact.Principal) bool { return p.Name == role })
	})
}

// problems lists what the answer should have said of a drop.
func (a answer) problems(drop pgjudge.Drop) (problems []string) {
	problem := func(format string, arguments ...any) { problems = append(problems, fmt.Sprintf(format, arguments...)) }
	for _, d := range drop.Dependents {
		if !a.namesObject(d.Name) {
			problem("%s %s depends on it, and is not named", d.Kind, d.Name)
		}
	}
	if drop.HasDefault && !a.Origin.Column.HasDefault {
		problem("its default is not known")
	}
	if drop.Refusal != nil && drop.Dependents == nil && !a.blocked() &&
		!slices.ContainsFunc(a.Consumers, func(c *impact.Consumer) bool { return namedIn(drop.Refusal.Message+" "+drop.Refusal.Detail, c) }) {
		problem("the server refuses for an object that is not named: %s: %s", drop.Refusal.Message, drop.Refusal.Detail)
	}
	for _, name := range drop.Publications {
		if a.Verdict == impact.NoUseSeen || !a.namesObject(name) && !a.blocked() {
			problem("publication %s sends something else", name)
		}
	}
	for _, e := range drop.Effects {
		if a.Verdict == impact.NoUseSeen && (!e.Fails() || !e.Feature.OnlyWrites(drop.Column)) {
			problem("%s (%s) noticed, so it is in use: %v -> %v", e.Role, e.Feature.Name, e.Before, e.After)
		} else if !a.namesRole(e.Role) && !a.blocked() && !throughDependent(drop, e) {
			problem("%s (%s) is not named: %v -> %v", e.Role, e.Feature.Name, e.Before, e.After)
		}
	}
	return problems
}

func namedIn(message string, c *impact.Consumer) bool {
	return slices.ContainsFunc(strings.FieldsFunc(c.Entity().Name, func(r rune) bool { return strings.ContainsRune(" .()", r) }),
		func(word string) bool { return strings.Contains(word, "_") && pgjudge.HasWord(message, word) })
}

// throughDependent reports whether a session is concerned only through an object that went with the column, which must be named anyway:
// it reads another part of a view that is gone, or the rows that others now write differently.
func throughDependent(drop pgjudge.Drop, e pgjudge.Effect) bool {
	const undefinedTable = "42P01"
	if e.Fails() && e.After.Failure.Code == undefinedTable {
		return slices.ContainsFunc(drop.Dependents, func(d pgjudge.Dependent) bool { return d.Kind == "rule" })
	}
	return !e.Direct && drop.Dependents != nil
}
