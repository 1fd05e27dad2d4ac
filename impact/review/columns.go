package review

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// This file judges the signals that change a dataset's list of columns.

const starView = "It is a view over a star, and Snowflake fails it until it is recreated, since " + subject
const viewOverDropped = "It is a view over " + subject + ": the warehouse refuses the drop, or with CASCADE drops the view."

func (e encounter) failsAsStarView() bool {
	return e.storedView() && platform.Of(e.dataset.Namespace).StarViewsFail && e.starCarries()
}

// beforeAndAfter shows a statement its tables before and after the whole proposal, with what the signal carries too.
func (e encounter) beforeAndAfter(m mention) (before, after tablesAs) {
	return tablesAs{m, columnsOf}, tablesAs{m, func(d *impact.Dataset) []string {
		names := e.proposal.columnsAfter(d, false)
		switch {
		case d != e.dataset:
		case e.kind == missing:
			names = slices.DeleteFunc(names, func(name string) bool { return lineage.SameName(name, e.column) })
		case e.kind == added && !lineage.ContainsName(names, e.column):
			names = append(names, e.column)
		}
		return names
	}}
}

// usage says how the dependent consumes the signal's column.
func (e encounter) usage() (named, hasStar bool) {
	seen := false
	for _, m := range e.mentions() {
		read, reads := m.read(e.column)
		seen = seen || reads
		named = named || reads && read.Named && !read.Possible && m.Status != analyzer.Failed
		hasStar = hasStar || reads && !read.Named && !read.Possible || m.covers(m.Stars, e.column)
	}
	for _, l := range e.d.Links {
		if l.Certain && e.reaches(l) && !seen && !hasStar {
			named = named || l.From != nil && l.Uses&lineage.UseStar == 0
			hasStar = l.Every || l.Uses&lineage.UseStar != 0
		}
	}
	return named, hasStar
}

func (e encounter) missing() judgement {
	// A definition may name a column that none of its outputs needs, and then has no link from it.
	if !e.linked && e.d.Reading != nil && !e.anyMention(mention.hasStar) {
		return judgement{}
	}
	named, hasStar := e.usage()
	behind := slices.ContainsFunc(e.d.Links, func(l impact.Link) bool { return e.reaches(l) && l.Certain && l.Flags&impact.ThroughView != 0 })
	renamed := e.f.Kind == change.ColumnRenamed
	switch {
	case (named || hasStar) && e.followsRename():
		return unaffected("The warehouse makes a view follow the rename of " + subject + ".")
	case !renamed && e.boundView() && (named || hasStar || e.anyMention(mention.hasStar)):
		return fails(viewOverDropped)
	case behind && len(e.mentions()) == 0:
		return fails("It reads " + subject + " through a view.")
	case named && e.anyMention(e.bindsElsewhere):
		return e.affectAll(ChangesSilently, "It names "+subject+", and the name then means another table's column.")
	case named:
		return fails("It names " + subject + ".")
	case e.d.proposed != nil:
		return judgement{}
	case e.failsAsStarView():
		return fails(starView + " goes.")
	}
	if j := e.judgeByShape(); j.effect != "" {
		return j
	}
	switch {
	case hasStar && e.anyMention(mention.writesByPosition) && renamed:
		return unaffected("It takes " + subject + " by position.")
	case hasStar && e.anyMention(e.shiftsIntoOtherType):
		return fails("It writes by position, so without " + subject + " later values land in columns of another type.")
	case hasStar && e.anyMention(mention.writesByPosition):
		return e.affectAll(ChangesSilently, "It writes by position, so without "+subject+" later values land in other columns.")
	case hasStar && e.starCarries():
		e.emit(signal{kind: missing, dataset: e.d.Dataset, column: e.column, certain: e.certain})
		return judgement{effect: ChangesSilently, reason: "Its star no longer gives " + subject + ".", certain: true}
	case hasStar:
		return e.affectAll(ChangesSilently, "Its star no longer covers "+subject+".")
	case e.linked:
		return e.passOn(UnknownEffect, "It reads "+subject+": nothing says which columns it uses.")
	}
	return judgement{}
}

// starCarries reports whether a star carries the signal's column into the dependent under its own name.
func (e encounter) starCarries() bool {
	if len(e.mentions()) > 0 {
		return e.anyMention(func(m mention) bool { return m.passesOn(e.column) })
	}
	return slices.ContainsFunc(e.d.Links, func(l impact.Link) bool {
		return l.Certain && l.Uses&lineage.UseStar != 0 && (e.kind == added || e.reaches(l))
	})
}

// bindsElsewhere reports whether a statement still binds without the column, as a subquery does that finds the name outside itself.
func (e encounter) bindsElsewhere(m mention) bool {
	before, after := e.beforeAndAfter(m)
	elsewhere := false
	for i, use := range m.Tables {
		d := m.dataset(m.text.Namespace, use.Name)
		if d == nil || !d.Complete {
			return false
		}
		elsewhere = elsewhere || i != m.table && lineage.ContainsName(after.columns(d), e.column)
	}
	if read, _ := m.read(e.column); !elsewhere || read.Uses&lineage.UseWrite != 0 || m.syntax().joinUsing {
		return false
	}
	every := func(analyzer.Gap) bool { return true }
	return countGaps(after.analyze(), every) <= countGaps(before.analyze(), every)
}

// judgeByShape finds what a new list of columns does to pairings by position, to distinct rows and to NATURAL joins.
func (e encounter) judgeByShape() judgement {
	for _, m := range e.mentions() {
		before, after := e.beforeAndAfter(m)
		if (m.hasStar() || m.writesByPosition()) && e.f.Kind != change.ColumnRenamed {
			was := meaning.Matches(before.query())
			for i, now := range meaning.Matches(after.query()) {
				lenient := now.Insert && !now.Listed && m.platform().ShortInserts
				if now.Surplus == was[i].Surplus || lenient && (now.Surplus <= 0 || now.Surplus < was[i].Surplus) {
					continue
				}
				j := fails("The sides of its UNION, INTERSECT or EXCEPT differ in width, since a star covers " + subject + ".")
				if now.Insert {
					j.reason, j.writer = "It inserts by position, and "+subject+" changes the number of columns.", m.inserts() != nil
				}
				return j
			}
		}
		if m.hasStar() && m.syntax().comparesRows && e.f.Kind != change.ColumnRenamed && !m.syntax().naturalJoin &&
			meaning.Compare(before.query(), after.query()).Grain != nil {
			return e.affectAll(ChangesSilently, "It keeps distinct rows, and a star makes "+subject+" a part of what tells them apart.")
		}
		if m.syntax().naturalJoin && meaning.Compare(before.query(), after.query()).Rows != nil {
			if e.kind == added && e.joinsOtherType(m) {
				return fails("Its NATURAL join comes to compare " + subject + " with a column of another type.")
			}
			return e.affectAll(ChangesSilently, "Its NATURAL join matches on other columns, because of "+subject+".")
		}
	}
	return judgement{}
}

// clashes reports whether a warehouse has no implicit way from one known type to another.
func clashes(m mention, from, to string) bool {
	code, _ := change.CompareTypes(from, to, m.text.Dialect)
	return m.platform().Types.NoImplicitCasts && from != "" && to != "" && code == change.TypeIncompatible
}

// columnOf gives a column of one of the statement's tables, or nil.
func (m mention) columnOf(table analyzer.TableUse, name string) *impact.Column {
	if d := m.dataset(m.text.Namespace, table.Name); d != nil {
		return findColumn(d.Columns, name)
	}
	return nil
}

func (m mention) typeOf(table analyzer.TableUse, column string) string {
	return conv.Value(m.columnOf(table, column)).Type
}

// shiftsIntoOtherType reports whether a positional write comes to put a value in a column that cannot take it. Text takes any.
func (e encounter) shiftsIntoOtherType(m mention) bool {
	if !m.writesByPosition() {
		return false
	}
	_, after := e.beforeAndAfter(m)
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

func (e encounter) joinsOtherType(m mention) bool {
	return e.f.Kind == change.ColumnAdded && slices.ContainsFunc(m.Tables, func(table analyzer.TableUse) bool {
		return clashes(m, e.f.To, m.typeOf(table, e.column))
	})
}

func (e encounter) added() judgement {
	if e.d.proposed != nil || e.boundView() && e.d.Basis.Job == nil {
		return judgement{}
	}
	if e.f.Kind == change.ColumnAdded && e.failsAsStarView() {
		return fails(starView + " is added.")
	}
	for _, m := range e.mentions() {
		if j := e.takesEveryColumn(m); j.effect != "" {
			return j
		}
		if !sql.Names(m.sql(), e.column, dialectOf(m.text)) {
			continue
		}
		if e.f.Kind == change.ColumnAdded && m.Routine != nil && m.platform().VariablesClash &&
			lineage.ContainsName(m.syntax().variables, e.column) && m.command().Language != "sql" {
			return e.affectAll(MayChange, "It has a variable with the name of "+subject+", which PostgreSQL refuses as ambiguous where both are in reach.")
		}
		before, after := e.beforeAndAfter(m)
		was, now := before.analyze(), after.analyze()
		ambiguous := func(gap analyzer.Gap) bool {
			return gap.Code == analyzer.GapAmbiguousColumn && lineage.SameName(gap.Name, e.column)
		}
		if countGaps(now, ambiguous) > countGaps(was, ambiguous) {
			return fails("A bare name in it becomes ambiguous, since " + subject + " has that name too.")
		}
		if e.names(m, now) && !e.names(m, was) && e.dataset.Complete && m.Status == analyzer.Complete && !m.syntax().naturalJoin {
			return e.affectAll(ChangesSilently, "A bare name in it comes to mean "+subject+".")
		}
	}
	if j := e.judgeByShape(); j.effect != "" {
		return j
	}
	if e.starCarries() && !e.anyMention(mention.writesByPosition) {
		e.emit(signal{kind: added, dataset: e.d.Dataset, column: e.column, certain: e.certain})
	}
	return judgement{}
}

// takesEveryColumn judges a statement that a new column reaches with no name and no list: a load, an export, or a row as one value.
func (e encounter) takesEveryColumn(m mention) judgement {
	if e.f.Kind != change.ColumnAdded {
		return judgement{}
	}
	if write := m.inserts(); write != nil && write.Positional && !m.syntax().selects && m.command().Verb == "copy" && !m.command().ByName {
		j := judgement{effect: Fails, reason: "It loads by position, and its files have no field for " + subject + ".", certain: true, writer: true}
		// The other warehouses can be told to let that pass, and match some formats by name.
		if !m.platform().StrictLoads {
			j.effect = MayChange
		}
		return j
	}
	switch {
	case m.Exports && m.passesOn(e.column):
		return e.affectAll(MayChange, "It exports every column, so its files gain "+subject+".")
	case m.covers(m.Stars, e.column) && !m.passesOn(e.column) && !m.writesByPosition() && m.takesRowAsValue():
		return e.affectAll(ChangesSilently, "It takes whole rows as values, and they gain "+subject+".")
	}
	return judgement{}
}

// takesRowAsValue reports whether some output is made from every column of the table.
func (m mention) takesRowAsValue() bool {
	// A function that is given the row is judged by its own body.
	if slices.ContainsFunc(m.Calls, func(call analyzer.Call) bool { return !call.Builtin }) {
		return false
	}
	d := m.dataset(m.text.Namespace, m.Tables[m.table].Name)
	return slices.ContainsFunc(flowsOf(m.Statement), func(flow *analyzer.Flow) bool {
		return slices.ContainsFunc(flow.Outputs, func(o analyzer.Output) bool {
			return lists.All(columnsOf(d), func(column string) bool {
				return slices.ContainsFunc(o.Sources, func(s analyzer.Source) bool { return s.Table == m.table && (s.Column == column || s.Column == "") })
			})
		})
	})
}

// names reports whether an analysis of a mention's text names the signal's column.
func (e encounter) names(m mention, statements []analyzer.Statement) bool {
	return slices.ContainsFunc(statements, func(s analyzer.Statement) bool {
		return slices.ContainsFunc(s.Reads, func(read analyzer.Read) bool {
			return read.Named && !read.Possible && lineage.SameName(read.Column, e.column) && slices.Equal(s.Tables[read.Table].Name, m.Tables[m.table].Name)
		})
	})
}

func (e encounter) required() judgement {
	for _, m := range e.mentions() {
		write := m.inserts()
		read, _ := m.read(e.column)
		fills := write != nil && (write.Positional && e.f.column != nil || setsColumn(write, e.column))
		switch {
		case e.d.Reading == nil:
		case write != nil && !fills && e.f.To != change.WithDefault:
			return judgement{effect: Fails, reason: "It inserts rows without " + subject + ", which is required.", certain: true, writer: true}
		case e.f.column != nil && (fills || read.Uses&lineage.UseWrite != 0):
			return judgement{effect: MayChange, reason: "It writes " + subject + ", and a null is now refused.", certain: true, writer: true}
		}
	}
	return judgement{}
}

func (e encounter) reordered() judgement {
	for _, m := range e.mentions() {
		switch {
		case e.d.proposed != nil || e.boundView():
		case m.writesByPosition() || m.hasStar() && slices.ContainsFunc(meaning.Matches(tablesAs{m, columnsOf}.query()), func(match meaning.Match) bool { return !match.Insert }):
			j := e.affectAll(ChangesSilently, "It takes the columns of "+subject+" by position.")
			j.writer = m.inserts() != nil
			return j
		case m.Exports && m.hasStar():
			return e.affectAll(MayChange, "It exports the columns of "+subject+" in their order.")
		}
	}
	if e.d.proposed == nil && !e.boundView() && e.starCarries() {
		e.emit(signal{kind: reordered, dataset: e.d.Dataset, certain: e.certain})
	}
	return judgement{}
}

// namesLostField reports whether the dependent spells out a nested field that goes, as in address.city.
func (e encounter) namesLostField() bool {
	if e.dataset != e.f.dataset || e.f.column != nil || e.f.Kind != change.ColumnRemoved && e.f.Kind != change.ColumnRenamed {
		return false
	}
	steps := strings.Split(e.f.Column, ".")
	return e.sure && e.anyMention(func(m mention) bool {
		script := m.parse()
		defer script.Release()
		return anyExpr(script.Statements, func(name *ast.Expr) bool {
			for i := range len(name.Name) - len(steps) + 1 {
				if name.Kind == ast.Column && slices.EqualFunc(name.Name[i:i+len(steps)], steps, lineage.SameName) {
					return true
				}
			}
			return false
		})
	})
}
