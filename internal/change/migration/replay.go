// Package migration finds the net effect of DDL: of a migration on the known schema, or of one dump against another.
package migration

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// Relation is a table or view as it is before a migration.
type Relation struct {
	change.Table
	// Name is what findings call it, and Parts are that name's folded parts.
	Name           string
	Parts          []string
	Complete, View bool
	// SQL is the statement that defines it, if it is made from a query and that is known.
	SQL string
}

// Schema is what a migration is applied to.
type Schema interface {
	// Relation finds a relation by any end of its name. The error says why there is none.
	Relation(name []string) (*Relation, error)
	// Within lists the relations of a schema or database.
	Within(container []string, isSchema bool) []*Relation
}

// AmbiguousError is a Schema's answer for a name that fits several relations.
type AmbiguousError struct{ Cause error }

func (e AmbiguousError) Error() string { return e.Cause.Error() }

func ambiguous(err error) bool { return errors.As(err, new(AmbiguousError)) }

type place struct {
	file string
	line int
	// digest stands for the statement.
	digest string
}

// object is a relation as the statements so far have left it.
type object struct {
	Relation
	// origin is the relation whose data it holds. It is nil for one that the migration made.
	origin *Relation
	// was maps each column that holds an origin's data to its first name.
	was map[string]string
	// places says where each column was last changed, and under "" where the relation was.
	places map[string]place
	// keyNames maps the names of constraints and indexes to the keys that they make.
	keyNames map[string][]string
	// newConstraints holds the names of those that the migration has added.
	newConstraints map[string]bool
	// unfilled is set for a materialized view that is left WITH NO DATA.
	unfilled bool
	// events are the changes that leave no mark on its shape.
	events []change.Change
}

type replay struct {
	dialect *dialect.Dialect
	schema  Schema
	session analyzer.Session
	// live is keyed by the last part of a name. all also has the objects that were dropped, in order of first mention.
	live     map[string][]*object
	all      []*object
	loaded   map[string]bool
	at       place
	problems []change.Problem
	doubts   []doubt
}

func newReplay(d *dialect.Dialect, schema Schema) *replay {
	return &replay{dialect: d, schema: schema, live: map[string][]*object{}, loaded: map[string]bool{}}
}

// downSection starts the part of a file that undoes it, as goose, sql-migrate, dbmate, tern and MyBatis mark it.
var downSection = regexp.MustCompile(`(?im)^\s*--+\s*(\+goose\s+down|\+migrate\s+down|migrate:down|create above / drop below|//\s*@undo|!downs)\b`)

// inclusion is psql's or SnowSQL's command to run another file.
var inclusion = regexp.MustCompile(`(?m)^[ \t]*(\\(ir?|include|include_relative|gexec)|!(source|load))\b.*`)

// Apply gives the net effect of some files, run in order.
func Apply(files []change.File, d *dialect.Dialect, schema Schema) change.Set {
	r := newReplay(d, schema)
	for _, file := range files {
		text := file.Content
		if down := downSection.FindStringIndex(text); down != nil {
			text = text[:down[0]]
		}
		r.session = analyzer.Session{}
		r.run(file.Name, text)
		for _, at := range inclusion.FindAllStringIndex(text, -1) {
			r.at = place{file.Name, 1 + strings.Count(text[:at[0]], "\n"), change.Digest(text[at[0]:at[1]])}
			r.report(change.NotUnderstood, "This runs SQL that is not here, so it may affect anyone: review that file in its place.")
		}
	}
	return r.netEffect()
}

func (r *replay) run(file, text string) {
	for _, piece := range sql.Split(text, r.dialect) {
		s := scan(piece.Text, r.dialect)
		r.at = place{file, piece.Line + s.firstLine(), change.Digest(piece.Text)}
		result := sql.Analyze(piece.Text, r.dialect, r.session, r)
		problem := r.check(s)
		for i := range result.Statements {
			if analysed := &result.Statements[i]; analysed.Routine == nil && problem == "" {
				if problem = unread(analysed); problem == "" {
					r.statement(analysed, s)
				}
			}
		}
		if problem != "" {
			r.report(change.NotUnderstood, "This statement was not understood, so it may affect anyone: %s.", problem)
		}
	}
}

func unread(s *analyzer.Statement) string {
	for _, gap := range s.Gaps {
		switch gap.Code {
		case analyzer.GapAmbiguousColumn, analyzer.GapUnknownColumn, analyzer.GapUnknownSchema:
		default:
			return gap.Message
		}
	}
	return ""
}

func (r *replay) report(code change.Code, format string, args ...any) {
	problem := change.Problem{Code: code, Message: fmt.Sprintf(format, args...), File: r.at.file, Line: r.at.line, Digest: r.at.digest}
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

func lastPart(name []string) string { return strings.ToLower(name[len(name)-1]) }

// agree reports whether two names are the same as far as both go.
func agree(a, b []string) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[len(a)-n:], b[len(b)-n:])
}

// find gives the object that has a name now, or says why there is none.
func (r *replay) find(name []string) (*object, error) {
	known, err := r.schema.Relation(name)
	if known != nil {
		r.load(known)
		name = known.Parts
	}
	for _, o := range r.live[lastPart(name)] {
		if agree(o.Parts, name) {
			return o, nil
		}
	}
	if err == nil {
		err = fmt.Errorf("%s is gone by this point of the migration", strings.Join(name, "."))
	}
	return nil, err
}

func (r *replay) load(known *Relation) {
	if r.loaded[known.Name] {
		return
	}
	r.loaded[known.Name] = true
	o := r.add(*known)
	o.origin = known
	for _, c := range known.Columns {
		o.was[c.Name] = c.Name
	}
}

func (r *replay) add(shape Relation) *object {
	o := &object{Relation: shape, was: map[string]string{}, places: map[string]place{}, keyNames: map[string][]string{},
		newConstraints: map[string]bool{}}
	o.Columns, o.Keys = slices.Clone(o.Columns), slices.Clone(o.Keys)
	r.all = append(r.all, o)
	r.live[lastPart(o.Parts)] = append(r.live[lastPart(o.Parts)], o)
	return o
}

func (r *replay) isLive(o *object) bool { return slices.Contains(r.live[lastPart(o.Parts)], o) }

func (r *replay) remove(o *object) {
	key := lastPart(o.Parts)
	r.live[key] = slices.DeleteFunc(r.live[key], func(other *object) bool { return other == o })
	o.places[""] = r.at
}

func (r *replay) move(o *object, to []string) {
	r.remove(o)
	o.Parts, o.Name = to, strings.Join(to, ".")
	r.live[lastPart(to)] = append(r.live[lastPart(to)], o)
}

// Resolve implements analyzer.Catalog.
func (r *replay) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	name := session.Qualify(written)
	o, _ := r.find(name)
	for i := 1; o == nil && len(written) == 1 && i < len(session.SearchPath); i++ {
		o, _ = r.find([]string{session.SearchPath[i], written[0]})
	}
	if o != nil {
		return analyzer.Table{Name: o.Parts, Known: true, Columns: o.Names(), Complete: o.Complete}
	}
	if known, _ := r.schema.Relation(name); known != nil {
		name = known.Parts
	}
	return analyzer.Table{Name: name}
}

// known is find for a name as it was written, that may be nothing's.
func (r *replay) known(written []string) *object {
	if written == nil {
		return nil
	}
	o, _ := r.find(r.Resolve(written, r.session).Name)
	return o
}

// need is find for a name that must be known. IF EXISTS is no excuse: the table may exist, and not have been ingested.
func (r *replay) need(name []string) *object {
	o, err := r.find(name)
	if err != nil {
		r.report(change.UnknownName, "Its readers cannot be found: %v", err)
	}
	return o
}

func (r *replay) statement(s *analyzer.Statement, text statement) {
	for _, effect := range s.Effects {
		switch effect.Kind {
		case analyzer.SetSearchPath:
			r.session.SearchPath = effect.Path
		case analyzer.UseDatabase:
			r.session.Database = effect.Name
		}
	}
	for _, c := range s.Changes {
		switch {
		case c.Kind == lineage.ChangePublish || c.Kind == lineage.ChangeAttach:
		case c.Container != nil:
			r.changeContainer(c)
		case c.Kind == lineage.ChangeCreate || c.Kind == lineage.ChangeLike || c.Kind == lineage.ChangeClone:
			r.create(s, c, text)
		case c.Kind == lineage.ChangeUndrop:
			r.report(change.NotUnderstood, "What UNDROP brings back is not known.")
		case c.Kind == lineage.ChangeDrop && c.Conditional && r.mayBeNew(s.Tables[c.Table].Name):
		default:
			if o := r.need(s.Tables[c.Table].Name); o != nil {
				r.alter(o, c, s.Tables[c.To].Name, text)
			}
		}
	}
	for _, write := range s.Writes {
		r.write(s.Tables[write.Table].Name, write)
	}
}

// mayBeNew reports whether DROP IF EXISTS names nothing. That is a problem unless the migration goes on to make it.
func (r *replay) mayBeNew(name []string) bool {
	o, err := r.find(name)
	if ambiguous(err) {
		return false
	}
	if o == nil && r.schema != (noSchema{}) {
		r.doubts = append(r.doubts, doubt{name, r.at, err})
	}
	return o == nil
}

// doubt is a name that was dropped without being known.
type doubt struct {
	name []string
	at   place
	err  error
}

func (r *replay) changeContainer(c analyzer.Change) {
	if c.Kind == lineage.ChangeClone && c.Conditional {
		return
	}
	members := r.schema.Within(c.Container, c.OfSchema)
	switch {
	case c.Kind == lineage.ChangeClone && members == nil:
		return
	case members == nil:
		r.report(change.UnknownName, "No table is known in %s, so its readers cannot be found.", strings.Join(c.Container, "."))
	case c.Kind != lineage.ChangeDrop && c.Kind != lineage.ChangeRename:
		r.report(change.NotUnderstood, "Every table of %s is replaced, and what changes in them is not known.", strings.Join(c.Container, "."))
		return
	}
	for _, member := range members {
		o, _ := r.find(member.Parts)
		if o != nil && c.Kind == lineage.ChangeDrop {
			r.remove(o)
		} else if o != nil {
			kept := 2
			if c.OfSchema {
				kept = 1
			}
			r.move(o, slices.Concat(c.ToContainer, o.Parts[max(0, len(o.Parts)-kept):]))
		}
	}
}
