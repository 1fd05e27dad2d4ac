// Package pgjudge composes random schemas and workloads, and finds out on a real PostgreSQL who notices a change to them.
// Its tests hold Downwind's answers to what the server did.
//
// An estate is made of features, which are the sections of testdata/features/*.txtar. Each is a text/template that
// picks tables and columns, often those that other features have picked too. Picker lists what it can call.
// It gives SQL, with a semicolon and a line break after each statement. First comes its schema, and then any of these parts:
//
//	-- later          DDL that is always in the log
//	-- undone         DDL that is in the log and never commits
//	-- as NAME        a session, under a role of its own; "admin" is a superuser
//	-- refused NAME   a session whose last statement fails
//	-- elsewhere      a session in another database
//	-- harmful KIND   a migration that may hurt somebody; the server decides whether it does
//	-- harmless KIND  a migration that is built to hurt nobody
//
// The sections of testdata/migrations.txtar have only the last two, and pick among the tables that are there.
//
// A COPY FROM STDIN is followed on its line by << and its one row.
package pgjudge

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Template is a feature or a migration, before its tables and columns are picked.
type Template struct {
	Name string
	text string
}

// ReadTemplates reads each section of the archives that match a pattern.
func ReadTemplates(t testing.TB, pattern string) []Template {
	paths, err := filepath.Glob(pattern)
	testenv.Check(t, err)
	var templates []Template
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		testenv.Check(t, err)
		for _, section := range archive.Files {
			templates = append(templates, Template{section.Name, string(section.Data)})
		}
	}
	if templates == nil {
		t.Fatalf("no templates match %s", pattern)
	}
	return templates
}

// Shard gives a seed its share of the templates. Seeds 0 to shards-1 have each template once between them, and so on.
func Shard(templates []Template, seed, shards int) []Template {
	var shard []Template
	for place, i := range rand.New(rand.NewPCG(uint64(seed/shards), 0)).Perm(len(templates)) {
		if place%shards == seed%shards {
			shard = append(shard, templates[i])
		}
	}
	return shard
}

// Feature is a template with its picks made.
type Feature struct {
	Name string
	// SQL is all of it, to show.
	SQL      string
	Sessions []*Session
	// Migrations are the changes to its own objects that it offers.
	Migrations []Migration

	schema, later []string
	undone        [][]string
	elsewhere     []string
	// written holds the columns that it only writes, as TABLE.COLUMN.
	written map[string]bool
}

// OnlyWrites reports whether the feature does nothing with a column but write it.
func (f *Feature) OnlyWrites(c Column) bool { return f.written[c.Table.Name+"."+c.Name] }

// Session is what one role runs.
type Session struct {
	Role       string
	Statements []string
	Feature    *Feature

	refused bool
}

type Migration struct {
	Kind string
	SQL  string
	// Harmless is set when it was built to hurt nobody.
	Harmless bool
}

type Estate struct {
	Features []*Feature

	random *rand.Rand
	// shared are the tables that any feature may pick.
	shared []*Table
	// taken holds the columns that features have picked.
	taken  map[string]bool
	serial int
	// built is set once no table can be added.
	built bool
}

func (e *Estate) clone() *Estate {
	return &Estate{slices.Clone(e.Features), e.random, slices.Clone(e.shared), maps.Clone(e.taken), e.serial, e.built}
}

func (e *Estate) Sessions() []*Session {
	return lists.FlatMap(e.Features, func(f *Feature) []*Session { return f.Sessions })
}

// Mentioning gives the SQL of the features that hold all of some words, each under its name.
func (e *Estate) Mentioning(words ...string) string {
	var out strings.Builder
	for _, f := range e.Features {
		if lists.All(words, func(word string) bool { return HasWord(f.SQL, word) }) {
			fmt.Fprintf(&out, "==== %s\n%s\n", f.Name, f.SQL)
		}
	}
	return out.String()
}

// HasWord reports whether a text holds a name, and not only as a part of a longer one.
func HasWord(text, name string) bool {
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`).MatchString(text)
}

var partHead = regexp.MustCompile(`(?m)^-- (later|undone|as|refused|elsewhere|harmful|harmless)\b *(.*)\n`)

// render makes a template's picks. With apart, it picks no table that another feature has.
func (e *Estate) render(t testing.TB, from Template, apart bool) *Feature {
	p := &Picker{estate: e, apart: apart, picked: map[string]bool{}, written: map[string]bool{}}
	parsed, err := template.New(from.Name).Funcs(p.functions()).Parse(from.text)
	testenv.Check(t, err)
	var out strings.Builder
	testenv.Check(t, parsed.Execute(&out, nil))
	text := p.schema.String() + strings.TrimSpace(out.String()) + "\n" + p.sessions.String()
	f := &Feature{Name: from.Name, written: p.written}
	heads, bodies := partHead.FindAllStringSubmatch(text, -1), partHead.Split(text, -1)
	f.schema, f.SQL = statements(bodies[0]), bodies[0]
	for i, head := range heads {
		part, name, body := head[1], head[2], bodies[i+1]
		switch part {
		case "harmful", "harmless":
			f.Migrations = append(f.Migrations, Migration{strings.TrimSpace(from.Name + ": " + name), strings.TrimSpace(body) + "\n", part == "harmless"})
			continue
		case "later":
			f.later = append(f.later, statements(body)...)
		case "undone":
			f.undone = append(f.undone, statements(body))
		case "elsewhere":
			f.elsewhere = append(f.elsewhere, statements(body)...)
		default:
			if !strings.Contains(name, "_") {
				name = p.Name(name)
			}
			f.Sessions = append(f.Sessions, &Session{name, statements(body), f, part == "refused"})
		}
		f.SQL += "-- " + part + " " + name + "\n" + body
	}
	return f
}

// statements cuts SQL at the semicolons that end a line, outside $$ quotes.
func statements(text string) []string {
	var all []string
	var open string
	for line := range strings.Lines(text) {
		open += line
		if statement, ends := strings.CutSuffix(strings.TrimSpace(open), ";"); ends && strings.Count(open, "$$")%2 == 0 {
			all, open = append(all, statement), ""
		}
	}
	return all
}
