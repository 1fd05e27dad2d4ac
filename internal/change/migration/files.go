// Package migration finds the net effect of SQL: of a migration on the known schema, or of one dump against another.
// The statements are carried out by package catalog. This package says what the difference means, and whom it may hurt.
package migration

import (
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration/framework"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// Schema is what a migration is applied to. The zero value knows nothing.
type Schema struct {
	Tables  []catalog.Table
	Objects []*catalog.Object
	// Lookup finds a table that goes by another name too, or says why there is none of this name.
	Lookup func(name catalog.Name) (catalog.Name, error)
	// Query gives the statement that defines a table or view, and Source that of a routine, trigger or policy.
	// Each gives an empty text if it is not known.
	Query  func(table catalog.Name) Text
	Source func(*catalog.Object) Text
	// Stored gives a statement as it would be stored, so that it compares with those that are.
	Stored func(sql string) Text
}

// Text is a statement. If its literals were left out, Digest stands for them.
type Text struct{ SQL, Digest string }

var (
	// downSection and upSection start the parts of a file that undo and make a change, as migration tools mark them.
	downSection = regexp.MustCompile(`(?im)^[ \t]*(#[ \t]*)?--+[ \t]*(\+goose[ \t]+down|\+migrate[ \t]+down|migrate:down|create above / drop below|` +
		`//[ \t]*@undo|!downs|down[ \t]+migration[ \t\r]*$)`)
	upSection = regexp.MustCompile(`(?im)^[ \t]*(#[ \t]*)?--+[ \t]*(\+goose[ \t]+up|\+migrate[ \t]+up|migrate:up|!ups|up[ \t]+migration[ \t\r]*$)`)
	// playHeading is a comment in Play's evolutions, and in no dialect.
	playHeading = regexp.MustCompile(`(?m)^#[ \t]*---.*`)

	// inclusion is psql's or SnowSQL's command to run another file.
	inclusion = regexp.MustCompile(`(?m)^[ \t]*(\\(ir?|include|include_relative|gexec|copy)|!(source|load))\b.*`)
	// unwritten is what Django leaves for a step in Python.
	unwritten = regexp.MustCompile(`(?im)^[ \t]*--.*\bcannot be written as SQL\b.*`)
)

// forward blanks the parts of a file that undo it. Every line keeps its number.
func forward(text string) string {
	for {
		down := downSection.FindStringIndex(text)
		if down == nil {
			return playHeading.ReplaceAllString(text, "")
		}
		end := len(text)
		if up := upSection.FindStringIndex(text[down[1]:]); up != nil {
			end = down[1] + up[0]
		}
		text = text[:down[0]] + strings.Repeat("\n", strings.Count(text[down[0]:end], "\n")) + text[end:]
	}
}

// Apply gives the net effect of some files, run in order. A rollback file counts only if there are no others.
func Apply(files []change.File, d *dialect.Dialect, schema Schema) change.Set {
	if ups := lists.Filter(files, func(f change.File) bool { return !framework.IsRollback(f.Name) }); ups != nil {
		files = ups
	}
	r := newReplay(d, schema)
	set := r.runFiles(files)
	if r.branched {
		without := newReplay(d, schema)
		without.skipsBranches = true
		set.Problems = append(set.Problems, lostUnlessBranchesRun(set, without.runFiles(files))...)
	}
	return set
}

// lostUnlessBranchesRun reports the names that a migration takes away, and gives back only in a branch that may not run.
func lostUnlessBranchesRun(with, without change.Set) (problems []change.Problem) {
	for _, c := range without.Changes {
		if c.Kind.LosesName() && !slices.ContainsFunc(with.Changes, func(other change.Change) bool {
			return other.Kind.LosesName() && other.Dataset == c.Dataset && (other.Column == "" || other.Column == c.Column)
		}) {
			problems = append(problems, change.Problem{Code: change.NotUnderstood, File: c.File, Line: c.Line,
				Message: strings.TrimSuffix(c.Dataset+"."+c.Column, ".") + " is gone unless a branch runs, and whether that does is not known."})
		}
	}
	return problems
}

func (r *replay) runFiles(files []change.File) change.Set {
	for _, file := range files {
		text := r.withoutUnclosed(file.Name, forward(file.Content))
		r.startSession()
		r.run(file.Name, text)
		r.reportEach(file.Name, text, inclusion, "This runs SQL that is not here, so it may affect anyone: review that file in its place.")
		r.reportEach(file.Name, text, unwritten, "This step cannot be written as SQL, so it may affect anyone. "+
			"Read its code and waive it, or run it on a copy with statements logged, and review those.")
	}
	return r.netEffect()
}

func (r *replay) reportEach(file, text string, what *regexp.Regexp, message string) {
	for _, at := range what.FindAllStringIndex(text, -1) {
		// Two such lines can be alike in all but their place.
		r.at = place{file, 1 + strings.Count(text[:at[0]], "\n"), change.Digest(file, text[:at[1]])}
		r.report(change.NotUnderstood, "%s", message)
	}
}

// withoutUnclosed reports a quote or comment that is never closed, and gives the whole statements before it.
func (r *replay) withoutUnclosed(file, text string) string {
	s := lexer.Run(text, r.dialect)
	if !s.Cut {
		return text
	}
	start, end := 0, 0
	if n := len(s.Tokens); n > 1 && s.Tokens[n-2].Cut {
		start = int(s.Tokens[n-2].Start)
	} else if len(s.Comments) > 0 {
		start = len(text) - len(s.Comments[len(s.Comments)-1])
	}
	for _, t := range s.Tokens {
		if t.Text == ";" {
			end = int(t.End)
		}
	}
	r.at = place{file, 1 + strings.Count(text[:start], "\n"), change.Digest(text[end:])}
	r.report(change.NotUnderstood, "A quote or comment that starts here is never closed, so the rest of the file was not read.")
	return text[:end]
}
