package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

var (
	// neededByReaders are the statements of a dump, besides its relations, whose loss or change can reach a reader.
	neededByReaders = pattern(`create (or replace )?(secure |constraint )?(function|procedure|aggregate|operator|cast|type|domain|trigger|rule|extension)`,
		`create (or replace )?(\w+ )*policy`, `alter table .* attach partition`)
	// newToReaders are those whose coming can.
	newToReaders = pattern(`create (or replace )?(policy|rule)`, `alter table .* (enable|force) row level security`)
)

// other is a statement of a dump that is compared only word by word.
type other struct {
	words []string
	at    place
	// needed and limits say which of the two patterns it matches.
	needed, limits bool
}

func othersOf(files []change.File, d *dialect.Dialect) (others []other) {
	for _, file := range files {
		for _, piece := range sql.Split(file.Content, d) {
			s := scan(piece.Text, d)
			outline := s.outline()
			o := other{needed: neededByReaders.MatchString(outline), limits: newToReaders.MatchString(outline)}
			if !o.needed && !o.limits {
				continue
			}
			for _, t := range s.tokens {
				if t.Kind != lexer.Symbol || t.Text != ";" {
					o.words = append(o.words, cmp.Or(t.Text, s.text[t.Start:t.End]))
				}
			}
			o.at = place{file.Name, piece.Line + s.firstLine(), change.Digest(o.words...)}
			others = append(others, o)
		}
	}
	return others
}

// growsInto reports whether an enum only gains values in another statement.
func (o other) growsInto(after other) bool {
	rest := o.words
	for _, word := range after.words {
		if len(rest) > 0 && rest[0] == word {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

// compareOthers reports what differs between two dumps outside their tables and views. What hangs on
// a relation that only one of them has comes and goes with that.
func compareOthers(baseFiles, headFiles []change.File, d *dialect.Dialect, alone []string) (problems []change.Problem) {
	base, head := othersOf(baseFiles, d), othersOf(headFiles, d)
	inBase, inHead := map[string]bool{}, map[string]bool{}
	var fresh []string
	for _, o := range base {
		inBase[o.at.digest] = true
	}
	for _, o := range head {
		if inHead[o.at.digest] = true; !inBase[o.at.digest] {
			fresh = append(fresh, o.at.digest)
		}
	}
	report := func(o other, what string) {
		// A waiver must not outlast another edit of the same statement.
		problems = append(problems, change.Problem{Code: change.NotUnderstood, File: o.at.file, Line: o.at.line, Digest: change.Digest(o.at.digest, change.Digest(fresh...)),
			Message: "This " + strings.ToUpper(strings.Join(o.words[:2], " ")) + " " + what + ", and whom that affects is not known."})
	}
	hangs := func(o other) bool {
		on := slices.IndexFunc(o.words, func(word string) bool { return word == "on" || word == "table" })
		return on >= 0 && slices.ContainsFunc(o.words[on:min(on+5, len(o.words))], func(word string) bool {
			return slices.Contains(alone, strings.ToLower(strings.Trim(word, `"`)))
		})
	}
	for _, o := range base {
		if o.needed && !inHead[o.at.digest] && !hangs(o) && (!slices.Contains(o.words, "enum") || !slices.ContainsFunc(head, o.growsInto)) {
			report(o, "is changed or gone")
		}
	}
	for _, o := range head {
		if o.limits && !inBase[o.at.digest] && !hangs(o) {
			report(o, "is new")
		}
	}
	return problems
}
