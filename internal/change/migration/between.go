package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// This file finds the net effect of the migration that would turn one dump into another.

type Dump struct {
	*replay
	// statements are those of the files as they are written, and byDigest finds one of them.
	statements []dumpStatement
	byDigest   map[string]dumpStatement
}

type dumpStatement struct {
	ast.Command
	tokens
	at place
}

func NewDump(d *dialect.Dialect) *Dump {
	return &Dump{replay: newReplay(d, Schema{}), byDigest: map[string]dumpStatement{}}
}

// AddFile notes each statement of a file and where it is, whether or not it defines anything.
func (d *Dump) AddFile(file change.File) {
	for _, piece := range sql.Split(file.Content, d.dialect) {
		t := scan(piece.Text, d.dialect)
		w := dumpStatement{parser.Command(piece.Text, d.dialect), t, place{file.Name, piece.Line + t.firstLine(), change.Digest(t.words()...)}}
		d.statements, d.byDigest[w.at.digest] = append(d.statements, w), w
	}
}

// Define carries out the DDL that was found in a file.
func (d *Dump) Define(file string, script *lineage.Script) {
	for _, part := range script.Parts {
		d.database = part.Database
		d.startSession()
		for _, piece := range sql.Split(part.SQL, d.dialect) {
			d.at = cmp.Or(d.byDigest[change.Digest(scan(piece.Text, d.dialect).words()...)].at, place{file: file, line: 1})
			s, result := d.classify(piece.Text), sql.Analyze(piece.Text, d.dialect, d.session, d.replay)
			for i := range result.Statements {
				if analysed := &result.Statements[i]; analysed.Routine == nil {
					d.runStatement(analysed, result.CatalogChanges(i), s)
				}
			}
		}
	}
}

func (d *Dump) Empty() bool { return d.lastOrigin == 0 }

func Between(base, head *Dump) (set change.Set) {
	r := join(base, head)
	r.compareOthers(base, head)
	for _, t := range r.before.Tables() {
		set.Add(r.compareTable(t, base, head))
	}
	for _, t := range r.now.Tables() {
		set.Add(r.effectOfName(t))
	}
	set.Changes = r.withObjects(r.withoutInherited(set.Changes))
	// What hangs on a table that only one dump has comes and goes with that.
	set.Problems = append(set.Problems, slices.DeleteFunc(r.problems, func(p change.Problem) bool { return p.Code == change.UnknownName })...)
	return set
}

// sourceOf gives the statement that made an object, unless that made its table too.
func (d *Dump) sourceOf(o *catalog.Object) string {
	if t := d.now.Table(o.Table); t != nil && d.state(t).sql == d.sources[o] && !o.Kind.IsRoutine() {
		return ""
	}
	return d.sources[o]
}

// identity is the same for two objects that are written alike.
func (d *Dump) identity(o *catalog.Object) string {
	fields, _ := json.Marshal(o) // An object is plain data.
	return string(fields) + change.Digest(scan(d.sourceOf(o), d.dialect).words()...)
}

// join gives a replay that has gone from one dump to the other.
func join(base, head *Dump) *replay {
	schema := Schema{Objects: base.now.Objects(), Source: func(o *catalog.Object) Text { return Text{SQL: base.sourceOf(o)} }}
	schema.Tables = lists.Map(base.now.LiveTables(), conv.Value)
	r := newReplay(base.dialect, schema)
	r.startSession()
	r.now = &catalog.Catalog{}
	for _, t := range head.now.LiveTables() {
		made, state := *t, *head.state(t)
		state.before = r.before.Table(r.beforeName(t.Name))
		if state.before != nil {
			made.Name, made.Origin, state.added = state.before.Name, state.before.Origin, map[string]bool{}
			for _, c := range t.Columns {
				state.added[c.Name] = state.before.Index(c.Name) < 0
			}
		} else {
			r.lastOrigin++
			made.Origin = r.lastOrigin
		}
		state.events = nil
		r.now.Put(made)
		r.index(made.Name)
		r.states[made.Origin] = &state
	}
	unchanged := map[string]*catalog.Object{}
	for i, o := range r.before.Objects() {
		unchanged[base.identity(schema.Objects[i])], r.places[o] = o, base.places[schema.Objects[i]]
	}
	for _, o := range head.now.Objects() {
		if same := unchanged[head.identity(o)]; same != nil {
			r.now.Add(same)
			continue
		}
		made := *o
		made.Table = r.full(o.Table)
		r.now.Add(&made)
		at := head.places[o]
		at.line += head.byDigest[at.digest].lineOf(o.Column)
		r.places[&made], r.sources[&made] = at, head.sourceOf(o)
	}
	return r
}

// beforeName finds a table of the head in the base, where only one of the two may name its database.
func (r *replay) beforeName(name catalog.Name) catalog.Name {
	for _, known := range r.namesakes(name) {
		if r.before.Table(name) == nil && r.before.Table(known) != nil {
			return known
		}
	}
	return name
}

func (r *replay) compareTable(t *catalog.Table, base, head *Dump) change.Set {
	name, old, now := r.shown(t.Name), base.state(base.now.Table(t.Name)), live(r.now, t.Name)
	if now == nil {
		at := old.places[""]
		return change.Set{Changes: []change.Change{{Kind: change.DatasetRemoved, Dataset: name, File: at.file, Line: at.line}},
			Definitions: []change.Definition{{Dataset: name, Removed: true}}}
	}
	var set change.Set
	state := r.state(now)
	before := relation{t, shape(r.before, t), base.query(base.now.Table(t.Name)), base.replay}
	after := relation{now, shape(r.now, now), Text{}, head.replay}
	if state.fromQuery {
		after.text.SQL = state.sql
		if after.text != before.text {
			set.Definitions = []change.Definition{{Dataset: name, SQL: state.sql}}
		}
	}
	set.Changes = slices.Concat(compare(before, after), r.otherClauses(t, now, old.sql, state.sql), state.events)
	for i := range set.Changes {
		c := &set.Changes[i]
		c.Dataset = name
		if c.File == "" {
			at := state.places[""]
			c.File, c.Line = at.file, at.line+head.byDigest[at.digest].lineOf(c.Column)
		}
	}
	return set
}

// lineOf counts the lines from the start of a CREATE to where it first names a column after the table's own name.
func (w dumpStatement) lineOf(column string) int {
	for i, t := range w.all {
		if i > 0 && t.IsName() && w.word(i+1) != "(" && lineage.SameName(w.value(i), column) {
			return strings.Count(w.text[w.all[0].Start:t.Start], "\n")
		}
	}
	return 0
}
