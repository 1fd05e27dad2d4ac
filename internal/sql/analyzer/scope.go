package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// aliasRule says when a bare name means an output of the same SELECT.
type aliasRule uint8

const (
	// aliasesLast is for clauses that cannot see outputs. One is used only if nothing else fits.
	aliasesLast aliasRule = iota
	// aliasesAfterListed prefers a column that is known to exist. plainAliases does too, and skips aggregates.
	aliasesAfterListed
	plainAliases
	aliasesFirst
)

// scope is what names can refer to in one SELECT or lambda.
type scope struct {
	parent    *scope
	relations []*relation
	// byAlias finds the relations of a long FROM.
	byAlias map[string][]*relation
	indexed int
	// starColumns is what a bare star gives, once USING has changed the order.
	starColumns []column
	starCovers  int

	// parameters are those of a lambda, and pseudo the words that are no columns here.
	parameters, pseudo []string
	windows            []*ast.Window
	rows               *rowSet

	outputs relation
	aliases aliasRule
}

func (b *binder) newScope(parent *scope) *scope {
	s := b.scopes.New()
	s.parent, s.rows = parent, b.rowSets.New()
	return s
}

func (b *binder) addRelation(s *scope, r *relation) {
	s.relations = b.relationLists.Append(s.relations, r)
	b.inherit(s.rows, r.rows)
}

// addQualifier adds columns that only a qualified name can mean.
func (b *binder) addQualifier(s *scope, alias string, columns []column) *relation {
	r := b.newRelation(columns, nil)
	r.alias, r.qualifiedOnly = alias, true
	b.addRelation(s, r)
	return r
}

func (s *scope) relation(qualifier []string) *relation {
	candidates := s.relations
	if len(candidates) > wide {
		if s.byAlias == nil {
			s.byAlias = map[string][]*relation{}
		}
		for ; s.indexed < len(candidates); s.indexed++ {
			key := lineage.NameKey(candidates[s.indexed].alias)
			s.byAlias[key] = append(s.byAlias[key], candidates[s.indexed])
		}
		candidates = s.byAlias[lineage.NameKey(qualifier[len(qualifier)-1])]
	}
	var folded *relation
	for _, r := range candidates {
		if r.answersTo(qualifier) {
			if r.alias == qualifier[len(qualifier)-1] {
				return r
			}
			folded = r
		}
	}
	return folded
}

// aliasedTable gives the table that a qualifier names in spite of its alias, when no other table or column has that name.
func (b *binder) aliasedTable(qualifier string, s *scope) *relation {
	for ; s != nil && b.Dialect.NamesOutliveAliases; s = s.parent {
		b.spend(len(s.relations))
		for _, r := range s.relations {
			if lineage.SameName(r.otherName, qualifier) && r.find(qualifier) == nil {
				return r
			}
		}
	}
	return nil
}

// match is a column that a name may mean.
type match struct {
	column   *column
	relation *relation
}

func (r *relation) offers(name string) bool {
	return !r.qualifiedOnly && (r.merged == nil || !lineage.ContainsName(r.merged, name))
}

// listedMatches gives the columns of that name among relations. An exact spelling beats another case.
func (b *binder) listedMatches(relations []*relation, name string, found []match) []match {
	b.spend(len(relations))
	exact := false
	for _, r := range relations {
		c := r.find(name)
		if c == nil || !r.offers(name) || exact && c.name != name {
			continue
		}
		if !exact && c.name == name {
			exact, found = true, found[:0]
		}
		found = append(found, match{c, r})
	}
	return found
}

// matchesOfKind gives the columns of one kind that may hold a name. With qualified, merged names count too.
func (b *binder) matchesOfKind(relations []*relation, kind columnKind, name string, qualified bool, found []match) []match {
	var buffer [4]*column
	for _, r := range relations {
		if !qualified && !r.offers(name) {
			continue
		}
		for _, c := range r.ofKind(kind, buffer[:0]) {
			if kind >= opaque || slices.ContainsFunc(c.sources, func(s source) bool { return !lineage.ContainsName(b.entries[s.id].except, name) }) {
				found = append(found, match{c, r})
			}
		}
	}
	return found
}

// unlistedMatches gives the columns that may hold a name which none has: the unlisted ones, or else the opaque ones.
func (b *binder) unlistedMatches(relations []*relation, name string, qualified bool, found []match) []match {
	if found = b.matchesOfKind(relations, unlisted, name, qualified, found); len(found) > 0 {
		return found
	}
	return b.matchesOfKind(relations, hiddenOpaque, name, qualified, b.matchesOfKind(relations, opaque, name, qualified, found))
}

// reference pushes the sources of a dotted name.
func (b *binder) reference(e *ast.Expr, s *scope, c context) {
	name := e.Name
	for at := s; at != nil && len(name) > 1; at = at.parent {
		if lineage.ContainsName(at.parameters, name[0]) {
			return
		}
		for n := min(len(name)-1, longestTableName); n > 0; n-- {
			if r := at.relation(name[:n]); r != nil {
				mark := len(b.stack)
				b.qualified(r, name[n], e, c)
				b.fields(mark, name[n+1:], c)
				return
			}
		}
		if b.Dialect.DottedFields && len(b.listedMatches(at.relations, name[0], nil)) > 0 {
			break
		}
	}
	mark := len(b.stack)
	if len(name) > 1 && b.isTriggerRow(b.withoutAlias(name)[0]) {
		b.rowField(name[1], e, c)
		b.fields(mark, name[2:], c)
		return
	}
	if len(name) == 2 {
		if r := b.aliasedTable(name[0], s); r != nil {
			b.qualified(r, name[1], e, c)
			return
		}
	}
	if len(name) > 1 && !b.Dialect.DottedFields {
		// A routine's name can qualify its parameters.
		if own := b.routine.name; own != nil && own[len(own)-1] == name[0] && !b.isVariable(name[0]) {
			name = name[1:]
		}
		if b.pushVariable(name[0], s, c) {
			b.fields(mark, name[1:], c)
		} else if len(name) > 1 && b.isHole(name[len(name)-2]) {
			b.guess(name[len(name)-1], s, c)
		} else if !b.isVariable(name[0]) && !b.scripted {
			b.gapAbout(name[len(name)-2], GapUnknownColumn, e.Pos, "no table here is called "+strings.Join(name[:len(name)-1], "."))
			b.guess(name[len(name)-1], s, c)
		}
		return
	}
	b.bare(e, s, c)
	b.fields(mark, name[1:], c)
}

const longestTableName = 4

func (b *binder) fields(mark int, names []string, c context) {
	for _, name := range names {
		b.field(mark, name, false, c)
	}
}

func (b *binder) isVariable(name string) bool {
	return b.declared != nil && b.declared[lineage.NameKey(name)]
}

func (b *binder) isPseudo(name string) bool {
	prefix := b.Dialect.PseudoPrefix
	return lineage.ContainsName(b.Dialect.PseudoColumns, name) || prefix != "" && len(name) > len(prefix) && lineage.SameName(name[:len(prefix)], prefix)
}

// qualified pushes the sources of a column of one relation.
func (b *binder) qualified(r *relation, name string, e *ast.Expr, c context) {
	if b.isHole(name) {
		b.anyColumn([]*relation{r}, c)
		return
	}
	if found := r.find(name); found != nil {
		b.pushMatches([]match{{found, r}}, name, e.Pos, c)
		return
	}
	if b.isPseudo(name) && !lineage.SameName(name, "user") {
		return
	}
	var buffer [4]match
	only := []*relation{r}
	found := b.unlistedMatches(only, name, true, buffer[:0])
	if len(found) == 0 {
		b.gapAbout(name, GapUnknownColumn, e.Pos, r.alias+" is not known to have a column "+name)
		if b.Dialect.PostgresGrammar && len(e.Name) > 1 {
			b.addCall(Call{Name: Name{name}, Possible: true, Arguments: 1, Rows: b.typedTable(r)})
		}
		found = b.matchesOfKind(only, future, name, true, found)
	}
	b.pushMatches(found, name, e.Pos, c)
}

// bare pushes the sources of the first part of a name, which has no qualifier.
func (b *binder) bare(e *ast.Expr, s *scope, c context) {
	name := e.Name[0]
	if b.isHole(name) {
		b.guess(name, s, c)
		return
	}
	var buffer [4]match
	// guesses are the columns of the nearest scope that could hold the name without listing it.
	var guesses []match
	for at := s; at != nil; at = at.parent {
		b.spend(1)
		if lineage.ContainsName(at.parameters, name) {
			return
		}
		if guesses == nil && at.aliases == aliasesFirst && b.output(at, name, c) {
			return
		}
		if found := b.listedMatches(at.relations, name, buffer[:0]); len(found) > 0 {
			if len(guesses) > 0 && guesses[0].column.kind == unlisted {
				found = append(found, guesses...)
			}
			b.pushMatches(found, name, e.Pos, c)
			return
		}
		if guesses == nil && (at.aliases == aliasesAfterListed || at.aliases == plainAliases) && b.output(at, name, c) {
			return
		}
		if b.rowReference(at, e, c) || lineage.ContainsName(at.pseudo, name) {
			return
		}
		switch {
		case guesses == nil:
			guesses = b.unlistedMatches(at.relations, name, false, nil)
		case guesses[len(guesses)-1].column.kind == hiddenOpaque:
			guesses = b.matchesOfKind(at.relations, unlisted, name, false, guesses)
		}
	}
	if b.isTriggerRow(name) {
		b.rowField("*", e, c)
		return
	}
	if b.isVariable(name) {
		b.pushVariable(name, s, c)
		return
	}
	if b.isPseudo(name) && (!e.Quoted || !lineage.SameName(name, "user")) {
		return
	}
	if guesses != nil {
		b.pushMatches(guesses, name, e.Pos, c)
		return
	}
	b.unknownName(e, s, c)
}

// unknownName handles a name that no schema in sight allows.
func (b *binder) unknownName(e *ast.Expr, s *scope, c context) {
	name := e.Name[0]
	for at := s; at != nil; at = at.parent {
		if b.output(at, name, c) {
			return
		}
	}
	if b.pushVariable(name, s, c) {
		return
	}
	for at := s; at != nil; at = at.parent {
		if found := b.matchesOfKind(at.relations, future, name, false, nil); found != nil {
			b.gapAbout(name, GapUnknownColumn, e.Pos, "no table here is known to have a column "+name)
			b.pushMatches(found, name, e.Pos, c)
			return
		}
	}
	if !b.scripted {
		b.gapAbout(name, GapUnknownColumn, e.Pos, "no table here has a column "+name)
	}
}

// output pushes the sources of the scope's own output of that name, if it has one.
func (b *binder) output(s *scope, name string, c context) bool {
	found := s.outputs.find(name)
	if found == nil || s.aliases != aliasesFirst && !found.aliased || s.aliases == plainAliases && found.aggregate {
		return false
	}
	if s.aliases != aliasesFirst && b.redefines(found) {
		return false
	}
	b.pushMatches([]match{{found, &s.outputs}}, name, 0, c)
	b.sawAggregate = b.sawAggregate || found.aggregate
	return true
}

// redefines reports whether an output is made from a column of its own name, which must therefore exist.
func (b *binder) redefines(output *column) bool {
	return slices.ContainsFunc(output.sources, func(s source) bool {
		e := &b.entries[b.entries[s.id].root]
		return lineage.SameName(e.name, output.name) && !b.tables[e.table].Complete
	})
}

// rowReference pushes a whole row, or an element, if the name is a relation's.
func (b *binder) rowReference(s *scope, e *ast.Expr, c context) bool {
	if !b.Dialect.RowReferences || len(e.Name) > 1 {
		return false
	}
	r := s.relation(e.Name)
	// A table often has a column of its own name.
	if r == nil || r.name != nil && r.isOpen() && !c.wantsRow {
		return false
	}
	if r.element {
		b.pushMatches([]match{{&r.columns[0], r}}, "", e.Pos, c)
		return true
	}
	b.pushColumns(r.columns, c)
	b.members = r.columns
	return true
}

func (b *binder) pushColumns(columns []column, c context) {
	for i := range columns {
		b.push(columns[i].sources, c, sameName|sameValue)
	}
}

// pushMatches pushes the sources of the columns that a name may mean.
func (b *binder) pushMatches(found []match, name string, pos int32, c context) {
	mark := len(b.stack)
	var drop sourceFlags
	if len(found) > 1 && b.matchesDiffer(found) {
		drop = certain
	}
	for _, m := range found {
		b.pushColumn(m.column, name, c, drop)
		b.members, b.lastRelation = m.column.members, m.relation
	}
	if drop != 0 {
		b.members = nil
		b.ambiguous(name, pos, b.stack[mark:])
	}
}

func (b *binder) matchesDiffer(found []match) bool {
	return slices.ContainsFunc(found[1:], func(m match) bool {
		return !slices.EqualFunc(m.column.sources, found[0].column.sources, func(x, y source) bool {
			first, second := &b.entries[x.id], &b.entries[y.id]
			return x.id == y.id || first.whole && second.whole && first.table == second.table
		})
	})
}

func (b *binder) ambiguous(name string, pos int32, sources []source) {
	const mostShown = 5
	var tables []string
	for _, s := range sources[:min(len(sources), wide)] {
		if table := b.tableName(b.entries[s.id].table); len(tables) < mostShown && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	if tables != nil {
		b.gapAbout(name, GapAmbiguousColumn, pos, name+" may come from "+strings.Join(tables, " or "))
	}
}

// pushColumn pushes the sources of the named column in col, which may be a run.
func (b *binder) pushColumn(col *column, name string, c context, drop sourceFlags) {
	switch col.kind {
	case listed:
		b.pushNamed(col.sources, c, drop)
	case unlisted, future:
		for _, s := range col.sources {
			if row := &b.entries[s.id]; row.whole {
				if lineage.ContainsName(row.except, name) {
					continue
				}
				if b.isHole(name) {
					s.flags &^= certain
				} else {
					s.id = b.columnOf(row.table, name)
				}
			}
			b.pushNamed([]source{s}, c, drop)
		}
	default:
		mark := len(b.stack)
		b.push(col.sources, c, drop|sameName)
		b.members = nil
		b.field(mark, name, true, c)
	}
}

// guess pushes, as possible, every column in sight that a name could be.
func (b *binder) guess(name string, s *scope, c context) {
	for ; s != nil; s = s.parent {
		b.guessAmong(s.relations, name, c)
	}
}

func (b *binder) guessAmong(relations []*relation, name string, c context) {
	if b.isHole(name) {
		b.anyColumn(relations, c)
		return
	}
	found := b.listedMatches(relations, name, nil)
	if found == nil {
		found = b.matchesOfKind(relations, unlisted, name, true, nil)
	}
	for _, m := range found {
		b.pushColumn(m.column, name, c, certain)
	}
}
