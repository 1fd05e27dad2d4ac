package review

import (
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// This file judges the signals that change a dataset's list of columns.

const starView = "It is a view over a star, and Snowflake fails it until it is recreated, since " + subject

// views shows a statement its tables before and after the whole proposal, with what the signal carries too.
func (e encounter) views(m mention) (before, after view) {
	return view{m, columnsOf}, view{m, func(d *impact.Dataset) []string {
		names := e.proposal.columnsAfter(d, false)
		switch {
		case d != e.dataset:
		case e.kind == missing:
			names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, e.column) })
		case e.kind == added && !containsFold(names, e.column):
			names = append(names, e.column)
		}
		return names
	}}
}

// usage says how the dependent consumes the signal's column.
func (e encounter) usage() (named, starred bool) {
	seen := false
	for _, m := range e.mentions() {
		read, reads := m.read(e.column)
		seen = seen || reads
		named = named || reads && read.Named && !read.Possible && m.Status != analyzer.Failed
		starred = starred || reads && !read.Named && !read.Possible || m.covers(m.Stars, e.column)
	}
	for _, l := range e.d.Links {
		if l.Certain && e.reaches(l) && !seen && !starred {
			named = named || l.From != nil && l.Uses&lineage.UseStar == 0
			starred = l.Every || l.Uses&lineage.UseStar != 0
		}
	}
	return named, starred
}

func (e encounter) missing() verdict {
	// A definition may name a column that none of its outputs needs, and then has no link from it.
	if !e.linked && e.d.Reading != nil && !e.anyMention(mention.starred) {
		return verdict{}
	}
	named, starred := e.usage()
	behind := slices.ContainsFunc(e.d.Links, func(l impact.Link) bool { return e.reaches(l) && l.Certain && l.Flags&impact.Behind != 0 })
	renamed := e.f.Kind == change.ColumnRenamed
	switch {
	case (named || starred) && e.follows():
		return unaffected("The warehouse makes a view follow the rename of " + subject + ".")
	case !renamed && e.boundView() && (named || starred || e.anyMention(mention.starred)):
		return fails("It is a view over " + subject + ": the warehouse refuses the drop, or with CASCADE drops the view.")
	case behind && len(e.mentions()) == 0:
		return fails("It reads " + subject + " through a view.")
	case named && e.anyMention(e.rebinds):
		return e.shift(ChangesSilently, "It names "+subject+", and the name then means another table's column.")
	case named:
		return fails("It names " + subject + ".")
	case e.d.proposed != nil:
		return verdict{}
	case e.storedView("snowflake") && e.passes():
		return fails(starView + " goes.")
	}
	if v := e.structure(); v.effect != "" {
		return v
	}
	switch {
	case starred && e.anyMention(mention.byPosition) && renamed:
		return unaffected("It takes " + subject + " by position.")
	case starred && e.anyMention(e.shiftsBadly):
		return fails("It writes by position, so without " + subject + " later values land in columns of another type.")
	case starred && e.anyMention(mention.byPosition):
		return e.shift(ChangesSilently, "It writes by position, so without "+subject+" later values land in other columns.")
	case starred && e.passes():
		e.emit(signal{kind: missing, dataset: e.d.Dataset, column: e.column, certain: e.certain})
		return verdict{effect: ChangesSilently, reason: "Its star no longer gives " + subject + ".", certain: true}
	case starred:
		return e.shift(ChangesSilently, "Its star no longer covers "+subject+".")
	case e.linked:
		return e.spread(UnknownEffect, "It reads "+subject+": nothing says which columns it uses.")
	}
	return verdict{}
}

// passes reports whether a star carries the signal's column into the dependent under its own name.
func (e encounter) passes() bool {
	if len(e.mentions()) > 0 {
		return e.anyMention(func(m mention) bool { return m.passesOn(e.column) })
	}
	return slices.ContainsFunc(e.d.Links, func(l impact.Link) bool {
		return l.Certain && l.Uses&lineage.UseStar != 0 && (e.kind == added || e.reaches(l))
	})
}

// rebinds reports whether a statement still binds without the column, as a subquery does that finds the name outside itself.
func (e encounter) rebinds(m mention) bool {
	before, after := e.views(m)
	elsewhere := false
	for i, use := range m.Tables {
		d := m.dataset(m.text.Namespace, use.Name)
		if d == nil || !d.Complete {
			return false
		}
		elsewhere = elsewhere || i != m.table && containsFold(after.columns(d), e.column)
	}
	if read, _ := m.read(e.column); !elsewhere || read.Uses&lineage.UseWrite != 0 || m.contains("using") {
		return false
	}
	every := func(analyzer.Gap) bool { return true }
	return countGaps(after.analyze(), every) <= countGaps(before.analyze(), every)
}

var distinguishes = regexp.MustCompile(`(?i)\b(distinct|union|intersect|except|minus)\b`)

// structure finds what a new list of columns does to pairings by position, to distinct rows and to NATURAL joins.
func (e encounter) structure() verdict {
	for _, m := range e.mentions() {
		before, after := e.views(m)
		if (m.starred() || m.byPosition()) && e.f.Kind != change.ColumnRenamed {
			was := meaning.Matches(before.query())
			for i, now := range meaning.Matches(after.query()) {
				// PostgreSQL gives defaults to the columns that an INSERT with no list does not reach.
				lenient := now.Insert && !now.Listed && (m.text.Dialect == "postgres" || m.text.Dialect == "redshift")
				if now.Surplus == was[i].Surplus || lenient && (now.Surplus <= 0 || now.Surplus < was[i].Surplus) {
					continue
				}
				v := fails("The sides of its UNION, INTERSECT or EXCEPT differ in width, since a star covers " + subject + ".")
				if now.Insert {
					v.reason, v.writer = "It inserts by position, and "+subject+" changes the number of columns.", m.inserts() != nil
				}
				return v
			}
		}
		if m.starred() && distinguishes.MatchString(m.sql()) && e.f.Kind != change.ColumnRenamed && !m.contains("natural") &&
			meaning.Compare(before.query(), after.query()).Grain != nil {
			return e.shift(ChangesSilently, "It keeps distinct rows, and a star makes "+subject+" a part of what tells them apart.")
		}
		if m.contains("natural") && meaning.Compare(before.query(), after.query()).Rows != nil {
			if e.kind == added && e.joinsBadly(m) {
				return fails("Its NATURAL join comes to compare " + subject + " with a column of another type.")
			}
			return e.shift(ChangesSilently, "Its NATURAL join matches on other columns, because of "+subject+".")
		}
	}
	return verdict{}
}

// clashes reports whether PostgreSQL has no implicit way from one known type to another.
func clashes(m mention, from, to string) bool {
	code, _ := change.CompareTypes(from, to, m.text.Dialect)
	return m.text.Dialect == "postgres" && from != "" && to != "" && code == change.TypeIncompatible
}

func (m mention) typeOf(table analyzer.TableUse, column string) string {
	if d := m.dataset(m.text.Namespace, table.Name); d != nil && findColumn(d.Columns, column) != nil {
		return findColumn(d.Columns, column).Type
	}
	return ""
}

// shiftsBadly reports whether a positional write comes to put a value in a column that cannot take it. Text takes any.
func (e encounter) shiftsBadly(m mention) bool {
	if !m.byPosition() {
		return false
	}
	_, after := e.views(m)
	for _, s := range after.analyze() {
		for _, write := range s.Writes {
			for _, output := range write.Outputs {
				to := m.typeOf(s.Tables[write.Table], output.Name)
				if len(output.Sources) == 1 && !slices.ContainsFunc(s.Reads, func(read analyzer.Read) bool {
					return read.Named && read.ColumnRef == output.Sources[0].ColumnRef
				}) && clashes(m, "text", to) &&
					clashes(m, m.typeOf(s.Tables[output.Sources[0].Table], output.Sources[0].Column), to) {
					return true
				}
			}
		}
	}
	return false
}

func (e encounter) joinsBadly(m mention) bool {
	return e.f.Kind == change.ColumnAdded && slices.ContainsFunc(m.Tables, func(table analyzer.TableUse) bool {
		return clashes(m, e.f.To, m.typeOf(table, e.column))
	})
}

func (e encounter) added() verdict {
	if e.d.proposed != nil || e.boundView() && e.d.Basis.Job == nil {
		return verdict{}
	}
	if e.f.Kind == change.ColumnAdded && e.storedView("snowflake") && e.passes() {
		return fails(starView + " is added.")
	}
	for _, m := range e.mentions() {
		if !m.contains(e.column) {
			continue
		}
		before, after := e.views(m)
		was, now := before.analyze(), after.analyze()
		ambiguous := func(gap analyzer.Gap) bool {
			name, _, _ := strings.Cut(gap.Message, " may come from ")
			return gap.Code == analyzer.GapAmbiguousColumn && strings.EqualFold(name, e.column)
		}
		if countGaps(now, ambiguous) > countGaps(was, ambiguous) {
			return fails("A bare name in it becomes ambiguous, since " + subject + " has that name too.")
		}
		if e.names(m, now) && !e.names(m, was) && e.dataset.Complete && m.Status == analyzer.Complete && !m.contains("natural") {
			return e.shift(ChangesSilently, "A bare name in it comes to mean "+subject+".")
		}
	}
	if v := e.structure(); v.effect != "" {
		return v
	}
	if e.passes() && !e.anyMention(mention.byPosition) {
		e.emit(signal{kind: added, dataset: e.d.Dataset, column: e.column, certain: e.certain})
	}
	return verdict{}
}

// names reports whether an analysis of a mention's text names the signal's column.
func (e encounter) names(m mention, statements []analyzer.Statement) bool {
	return slices.ContainsFunc(statements, func(s analyzer.Statement) bool {
		return slices.ContainsFunc(s.Reads, func(read analyzer.Read) bool {
			return read.Named && !read.Possible && strings.EqualFold(read.Column, e.column) && slices.Equal(s.Tables[read.Table].Name, m.Tables[m.table].Name)
		})
	})
}

func (e encounter) required() verdict {
	for _, m := range e.mentions() {
		write := m.inserts()
		read, _ := m.read(e.column)
		fills := write != nil && (write.Positional && e.f.column != nil ||
			slices.ContainsFunc(write.Outputs, func(o analyzer.Output) bool { return strings.EqualFold(o.Name, e.column) }))
		switch {
		case e.d.Reading == nil:
		case write != nil && !fills && e.f.To != change.WithDefault:
			return verdict{effect: Fails, reason: "It inserts rows without " + subject + ", which is required.", certain: true, writer: true}
		case e.f.column != nil && (fills || read.Uses&lineage.UseWrite != 0):
			return verdict{effect: MayChange, reason: "It writes " + subject + ", and a null is now refused.", certain: true, writer: true}
		}
	}
	return verdict{}
}

func (e encounter) reordered() verdict {
	for _, m := range e.mentions() {
		switch {
		case e.d.proposed != nil || e.boundView():
		case m.byPosition() || m.starred() && slices.ContainsFunc(meaning.Matches(view{m, columnsOf}.query()), func(match meaning.Match) bool { return !match.Insert }):
			v := e.shift(ChangesSilently, "It takes the columns of "+subject+" by position.")
			v.writer = m.inserts() != nil
			return v
		case m.Exports && m.starred():
			return e.shift(MayChange, "It exports the columns of "+subject+" in their order.")
		}
	}
	if e.d.proposed == nil && !e.boundView() && e.passes() {
		e.emit(signal{kind: reordered, dataset: e.d.Dataset, certain: e.certain})
	}
	return verdict{}
}
