package migration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration/framework"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

type place struct {
	file string
	line int
	// digest stands for the statement.
	digest string
}

// replay runs statements against a catalog. A table's or an object's Origin is its place in the schema, from 1.
// A new table gets one beyond those, and a new object has none.
type replay struct {
	dialect     *dialect.Dialect
	platform    *platform.Platform
	schema      Schema
	before, now *catalog.Catalog
	states      map[int]*tableState
	lastOrigin  int
	// names is keyed by the last part of a table's name.
	names map[string][]catalog.Name
	// places says where each object was made or removed, and sources has the statements that made the new ones.
	places  map[*catalog.Object]place
	sources map[*catalog.Object]string
	// madeTypes, madeSchemas and madeRoles hold the bare names of those that the migration has made.
	madeTypes, madeSchemas, madeRoles map[string]bool

	// database is the only one that the schema has, if there is just one.
	database string
	session  analyzer.Session
	// pathSet is unset while the search path is only assumed.
	pathSet, inTransaction bool
	// branched is set once DDL has been met in a branch of a block. With skipsBranches, that is not carried out.
	branched, skipsBranches bool
	// running are the routines that have been called and have not returned.
	running []*catalog.Object
	at      place

	notes        []change.Change
	problems     []change.Problem
	unknownDrops []unknownDrop
}

// unknownDrop is a name that was dropped IF EXISTS without being known. That is a problem unless the migration goes on to make it.
type unknownDrop struct {
	name catalog.Name
	at   place
	err  error
}

func newReplay(d *dialect.Dialect, schema Schema) *replay {
	r := &replay{dialect: d, platform: platform.For(d.Name), schema: schema, before: &catalog.Catalog{}, now: &catalog.Catalog{}, states: map[int]*tableState{},
		lastOrigin: len(schema.Tables), names: map[string][]catalog.Name{}, places: map[*catalog.Object]place{}, sources: map[*catalog.Object]string{},
		madeTypes: map[string]bool{}, madeSchemas: map[string]bool{}, madeRoles: map[string]bool{}}
	databases := map[string]bool{}
	for i, t := range schema.Tables {
		t.Origin = i + 1
		r.before.Put(t)
		r.now.Put(t)
		r.index(t.Name)
		if len(t.Name) == 3 {
			databases[t.Name[0]], r.database = true, t.Name[0]
		}
	}
	if len(databases) > 1 {
		r.database = ""
	}
	for i, known := range schema.Objects {
		o := *known
		o.Origin = i + 1
		r.before.Add(&o)
		r.now.Add(&o)
	}
	return r
}

// isDump reports whether the statements are a dump's, which rest on no ingested schema.
func (r *replay) isDump() bool { return r.schema.Lookup == nil }

func (r *replay) startSession() {
	r.session, r.pathSet, r.inTransaction = analyzer.Session{Database: r.database}, false, false
	if schema := r.platform.MigrationSchema; schema != "" {
		r.session.SearchPath = []string{schema}
	}
}

func (r *replay) report(code change.Code, format string, args ...any) {
	problem := change.Problem{Code: code, Message: fmt.Sprintf(format, args...), File: r.at.file, Line: r.at.line, Digest: r.at.digest}
	r.problems = lists.AddNew(r.problems, problem)
}

func (r *replay) notUnderstood(problem string) {
	r.report(change.NotUnderstood, "This statement was not understood, so it may affect anyone: %s.", problem)
}

func (at place) locate(c change.Change) change.Change {
	c.File, c.Line, c.Digest = at.file, at.line, at.digest
	return c
}

func (r *replay) note(c change.Change) { r.notes = append(r.notes, r.at.locate(c)) }

// event notes a change to a table that was there before the migration.
func (r *replay) event(t *catalog.Table, c change.Change) {
	state := r.state(t)
	if !slices.ContainsFunc(state.events, func(e change.Change) bool {
		return e.FindingCode() == c.FindingCode() && e.Column == c.Column && e.Object == c.Object && e.To == c.To
	}) {
		state.events = append(state.events, r.at.locate(c))
	}
}

// isBookkeeping reports whether a table is a migration tool's own. It is replayed like any other, and has no consumer but its tool.
func isBookkeeping(table catalog.Name) bool { return framework.IsBookkeeping(strings.Join(table, ".")) }

func (r *replay) run(file, text string) {
	for _, piece := range sql.Split(text, r.dialect) {
		s := r.classify(piece.Text)
		r.at = place{file, piece.Line + scan(piece.Text, r.dialect).firstLine(), change.Digest(piece.Text)}
		if decode.GarbledScript(piece.Text, r.dialect.Name) {
			r.notUnderstood(decode.ErrName.Error())
		} else if r.check(s.Command) {
			r.noteMade(s)
			r.checkTransaction(s)
			r.execute(s, false)
		}
	}
}

func (r *replay) noteMade(s statement) {
	switch name := last(s.Name()); {
	case s.Verb != "create" || name == "":
	case s.Object == "type" || s.Object == "domain":
		r.madeTypes[name] = true
	case s.Object == "schema":
		r.madeSchemas[name] = true
	case s.Object == "role" || s.Object == "user":
		if r.madeRoles[name] && !s.IfNotExists {
			r.refuse(catalog.Name{name}, "the role %s already exists", name)
		}
		r.madeRoles[name] = true
	}
}

// execute carries out a statement, or with body the statements of the routine that it defines.
func (r *replay) execute(s statement, body bool) {
	result := sql.Analyze(s.text, r.dialect, r.session, r)
	inBlock, writes := body || s.Kind == ast.Block, false
	for i := range result.Statements {
		analysed := &result.Statements[i]
		if inBody := analysed.Routine != nil; inBody != body {
			// PostgreSQL binds a new routine's body at once if it is in SQL, and any other when it runs.
			kind := analysed.RoutineKind
			if inBody && (s.Language == "sql" && kind != catalog.Task || kind == catalog.Policy || kind == catalog.Trigger) {
				r.checkReads(analysed, s)
			}
			continue
		}
		if problem := unread(analysed); problem != "" {
			r.notUnderstood(problem)
			return
		}
		text := s
		if inBlock {
			text.Command = ast.Command{}
		}
		r.runStatement(analysed, result.CatalogChanges(i), text)
		writes = writes || len(analysed.Writes) > 0
	}
	if writes {
		r.followKeys(s, inBlock)
	}
}

func unread(s *analyzer.Statement) string {
	if s.Holes && (len(s.Writes) > 0 || len(s.Changes) > 0) {
		return "a name in it is built at run time"
	}
	for _, gap := range s.Gaps {
		switch gap.Code {
		// Names and calls are looked up in the catalog.
		case analyzer.GapAmbiguousColumn, analyzer.GapUnknownColumn, analyzer.GapUnknownSchema, analyzer.GapRoutineCall:
		default:
			return gap.Message
		}
	}
	return ""
}

func (r *replay) runStatement(s *analyzer.Statement, changes []catalog.Change, text statement) {
	for _, effect := range s.Effects {
		switch effect.Kind {
		case ast.SearchPath:
			r.session.SearchPath, r.pathSet = effect.Path, effect.Path != nil
		case ast.UseDatabase:
			r.session.Database = effect.Name
		}
	}
	if s.Guarded && changes != nil {
		r.branched = true
		if r.skipsBranches {
			return
		}
	}
	r.checkReads(s, text)
	for i, c := range changes {
		r.runChange(s, &s.Changes[i], c, text)
	}
	for _, write := range s.Writes {
		r.write(s, write)
	}
	// What a definition calls does not run yet.
	if len(s.Changes) == 0 || !s.Changes[0].View && slices.ContainsFunc(s.Writes, func(w analyzer.Write) bool { return w.Kind == analyzer.WriteCreate }) {
		for _, call := range s.Calls {
			r.call(call, len(s.Writes) == 0)
		}
	}
}

func (r *replay) routines(name catalog.Name) []*catalog.Object {
	return lists.Filter(r.now.Named(last(name)), func(o *catalog.Object) bool {
		return (o.Kind == catalog.Function || o.Kind == catalog.Procedure) && catalog.EndsWith(o.FullName(), name)
	})
}

// call runs each routine of a name. One that no schema has is taken for an extension's, if it only gives a value to write.
func (r *replay) call(call analyzer.Call, forEffect bool) {
	routines := r.routines(call.Name)
	if len(routines) == 0 && !call.Builtin && !isHousekeeping(last(call.Name)) && (forEffect || call.Procedure) {
		r.notUnderstood("the body of " + strings.Join(call.Name, ".") + " is not known")
	}
	for _, o := range routines {
		r.runBody(o)
	}
}

func (r *replay) runBody(o *catalog.Object) {
	const deepest = 16
	if slices.Contains(r.running, o) {
		return
	}
	body := r.classify(r.source(o).SQL)
	switch {
	case len(r.running) >= deepest:
		r.notUnderstood("it calls routines too deeply to follow")
		return
	case body.Verb == "" || body.Language == "c" || body.Language == "internal":
		r.notUnderstood("the body of " + o.Name + " is not known")
		return
	}
	r.running = append(r.running, o)
	defer func() { r.running = r.running[:len(r.running)-1] }()
	if o.Table != nil || r.check(body.Body...) {
		r.execute(body, true)
	}
}

// source gives the statement that defines a routine, trigger or policy.
func (r *replay) source(o *catalog.Object) Text {
	switch {
	case r.sources[o] != "":
		return Text{SQL: r.sources[o]}
	case o.Origin > 0 && o.Origin <= len(r.schema.Objects) && r.schema.Source != nil:
		return r.schema.Source(r.schema.Objects[o.Origin-1])
	}
	return Text{}
}
