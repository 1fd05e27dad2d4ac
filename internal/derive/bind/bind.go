// Package bind resolves the names in SQL against the tables, and corrects the result with the warehouse's access rows.
//
// In: SQL, where it ran, and the tables. Out: a Statement for each text, with its reads, writes, DDL and doubts,
// and the next layer of tables, which has what the statements name.
package bind

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Activity is a logged activity with its statement, which others may share.
type Activity struct {
	*evidence.Activity
	Statement *Statement
}

func (a Activity) Compare(other Activity) int { return a.Activity.Compare(other.Activity) }

// Logged is a statement with the activities that ran it, of which there is at least one.
type Logged struct {
	*Statement
	Activities []*evidence.Activity
}

func (s Logged) Each(yield func(Activity) bool) {
	for _, a := range s.Activities {
		if !yield(Activity{a, s.Statement}) {
			return
		}
	}
}

// Span is the time from its first run to its last.
func (s Logged) Span() impact.Span {
	span := impact.Span{Since: impact.Forever, Until: impact.Always}
	for _, a := range s.Activities {
		span = impact.Span{Since: min(span.Since, a.FirstRun()), Until: max(span.Until, a.LastRun()+1)}
	}
	return span
}

// Stage binds every statement that the warehouse did bind. What the statements name beyond doubt is learned first,
// since one query's `o.amount` settles another's bare `amount`.
type Stage struct {
	// Statements is keyed by unit.
	Statements keyed.Results[Logged]
	Tables     tables.Learned

	firstPasses keyed.Results[firstPass]
	learned     tables.Learned
	bound       keyed.Results[Bound]
}

// firstPass has what a unit names beyond doubt. If that is all that it names, its analysis is final.
type firstPass struct {
	mentions tables.Mentions
	final    impact.Analysis
}

// Bound is a statement with what it names. It is zero for one that could only have failed as it was parsed or bound, whatever its log says.
type Bound struct {
	*Statement
	Mentions tables.Mentions
}

func (s *Stage) Update(units *Units, base *tables.Layer) {
	s.learned.ByName, s.Tables.ByName = true, true
	s.firstPasses.Update(func(key keyed.Key, l *keyed.Lookups) firstPass {
		if u := units.open(key, base.Tables(l)); u != nil && !u.failed {
			return u.firstPass(units.Analyses)
		}
		return firstPass{}
	}, units.CameOrWent)
	tables.Learn(&s.learned, base, s.firstPasses.Changes(), func(each firstPass) tables.Mentions { return each.mentions })
	s.bound.Update(func(key keyed.Key, l *keyed.Lookups) Bound {
		return units.bind(key, s.learned.Tables(l), s.firstPasses.Get(nil, key).final)
	}, units.CameOrWent, s.firstPasses.Keys())
	tables.Learn(&s.Tables, &s.learned.Layer, s.bound.Changes(), func(b Bound) tables.Mentions { return b.Mentions })
	s.Statements.Update(func(key keyed.Key, _ *keyed.Lookups) Logged {
		if statement := s.bound.Get(nil, key).Statement; statement != nil {
			return Logged{statement, units.Activities(nil, key)}
		}
		return Logged{}
	}, s.bound.Keys(), units.members.Changed)
}

type Query struct {
	// ID becomes the statement's.
	ID digest.Sum
	lineage.Query
	// Expected are the datasets that are declared beside it.
	Expected []tables.ID
	IsScript bool
}

// Declared binds a query, and adds to mentions what it names.
func Declared(q Query, known *tables.Tables, analyses *Analyses, mentions *tables.Mentions) *Statement {
	s := newScope(known, known.Estate.Namespace(q.Namespace), q.Dialect, q.Database, session.PathOf(q.Schema))
	s.expected = lists.AddNew(nil, q.Expected...)
	found := analyses.find(q.SQL, s)
	u := &unit{id: q.ID, text: q.SQL, scope: s, analysis: found.result}
	if q.IsScript && q.SQL != "" {
		u.script = found.cut(q.SQL, s.dialect)
	}
	b := bindUnit(u, analyses)
	*mentions = append(*mentions, b.mentions...)
	return b.Statement
}

// unit is some SQL in its scope, with its access rows. It is analysed and bound once, however many principals ran it.
type unit struct {
	id      digest.Sum
	text    string
	cut     bool
	outcome session.Outcome
	failed  bool
	// script has the pieces of a declared one.
	script   []piece
	scope    *scope
	accesses []*lineage.Access
	prepared map[string]string

	analysis impact.Analysis
	// inSession is what the statements that filled its temporary tables named.
	inSession tables.Mentions
}

func (u *unit) couldBind() bool {
	return u.text != "" && !slices.ContainsFunc(u.analysis.Result().Statements, func(s analyzer.Statement) bool {
		return s.Status == analyzer.Failed || slices.ContainsFunc(s.Gaps, func(g analyzer.Gap) bool { return g.Code == analyzer.GapUnknownColumn })
	})
}

func (u *unit) firstPass(analyses *Analyses) (pass firstPass) {
	known, found := u.scope.known, analyses.analyze(u.text, u.scope)
	final := !u.cut
	for _, s := range found.Result().Statements {
		certain := s.Status != analyzer.Failed && !u.cut
		named := make([]*tables.Table, len(s.Tables))
		for i, use := range s.Tables {
			switch {
			case use.Temporary || u.scope.platform.IsSystemName(use.Name):
			case !certain || use.Candidates != nil || (!use.Known && len(use.Written) == 1 && u.scope.pathGuessed):
				final = false
			default:
				named[i] = known.Exact(u.scope.namespace, use.Name)
				pass.mentions.Name(known, named[i], use.Name)
				pass.mentions.Known(named[i])
				// Another statement may show that the name is spelled otherwise.
				final = final && named[i].IsExact()
			}
		}
		for _, read := range s.Reads {
			if t := named[read.Table]; t != nil && read.Named && !read.Possible && !t.Complete {
				pass.mentions.Column(t, tables.Exact(read.Column))
			}
			final = final && !read.Possible
		}
		final = final && certain
	}
	if final {
		pass.final = found
	}
	return pass
}
