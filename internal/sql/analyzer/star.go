package analyzer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) allColumns(s *scope) []column {
	for s.parameters != nil && s.parent != nil {
		s = s.parent
	}
	if len(s.relations) == 1 && !s.relations[0].qualifiedOnly {
		return s.relations[0].columns
	}
	return b.columnsOf(slices.Clip(s.starColumns), s.relations[s.starCovers:])
}

func (b *binder) columnsOf(columns []column, relations []*relation) []column {
	for _, r := range relations {
		if !r.qualifiedOnly {
			columns = b.appendColumns(columns, r.columns)
		}
	}
	return columns
}

// asStar gives the star that a select item is, or nil. Spark can take a name in backticks for a regular expression.
func (b *binder) asStar(e *ast.Expr, s *scope) *ast.Expr {
	if e.Kind == ast.Star {
		return e
	}
	if e.Kind != ast.Column || !b.Dialect.HiveClauses {
		return nil
	}
	last := len(e.Name) - 1
	pattern := e.Name[last]
	isPattern := strings.ContainsAny(pattern, `|[\`) || strings.Contains(pattern, ".*") || strings.Contains(pattern, ".+")
	if !isPattern || b.listedMatches(s.relations, pattern, nil) != nil {
		return nil
	}
	// (a|b)?+.+ is the usual way to leave columns out.
	pattern, negated := strings.CutSuffix(pattern, "?+.+")
	star := &ast.Expr{Kind: ast.Star, Pos: e.Pos, Star: &ast.StarClauses{Pattern: "^(?:" + pattern + ")$", Negated: negated}}
	if last > 0 {
		star.Name = e.Name[:last]
	}
	return star
}

// star gives the columns of a star, with its clauses applied.
func (b *binder) star(e *ast.Expr, s *scope) []column {
	columns := b.starBase(e, s)
	result := b.columns.Make(len(columns))[:0]
	b.spend(len(columns))
	for _, c := range columns {
		if c.spreads && c.kind == listed {
			continue
		}
		if c.spreads {
			c.kind = opaque
		}
		c.aliased, c.aggregate, c.spreads = false, false, false
		if c.kind == unlisted || c.kind == future {
			for _, source := range c.sources {
				b.tables[b.entries[source.id].table].starred = true
			}
		}
		// Two runs of the same unknown columns say no more than one.
		if last := len(result) - 1; c.kind != hiddenOpaque && (c.kind == listed || last < 0 || !slices.Equal(result[last].sources, c.sources) || result[last].kind != c.kind) {
			result = append(result, c)
		}
	}
	if e.Star != nil {
		return b.applyStarClauses(result, e, s)
	}
	return result
}

func (b *binder) starBase(e *ast.Expr, s *scope) []column {
	if e.Name == nil && e.Args == nil {
		return b.allColumns(s)
	}
	value := &ast.Expr{Kind: ast.Column, Name: e.Name, Pos: e.Pos}
	if e.Args != nil {
		value = e.Args[0]
	}
	for at := s; at != nil && value.Kind == ast.Column; at = at.parent {
		if r := at.relation(value.Name); r != nil && (!r.element || !b.Dialect.ValueTables) {
			return r.columns
		}
	}
	if len(value.Name) == 1 && value.Kind == ast.Column {
		if r := b.aliasedTable(value.Name[0], s); r != nil {
			return r.columns
		}
	}
	structure := b.value(value, s)
	if structure.members != nil {
		return structure.members
	}
	return b.columns.Copy(column{kind: opaque, sources: structure.sources})
}

func (b *binder) applyStarClauses(columns []column, e *ast.Expr, s *scope) []column {
	clauses := e.Star
	if clauses.Pattern != "" || clauses.Dynamic {
		columns = b.matching(columns, clauses, e.Pos)
	}
	columns = b.excluding(columns, clauses.Except, s, e.Pos)
	for _, item := range clauses.Replace {
		replacement := b.value(item.Expr, s)
		replacement.name = item.Alias
		b.clauseColumn(columns, item.Alias, 0, e.Pos)
		columns = b.substitute(columns, item.Alias, &replacement)
	}
	return b.renameAll(columns, clauses.Rename, e.Pos)
}

// renameAll changes names all at once, so that two columns can swap theirs.
func (b *binder) renameAll(columns []column, renames [][2]string, pos int32) []column {
	const pending = "\x00" // keeps a new name from the renames after it
	for _, rename := range renames {
		renamed := b.clauseColumn(columns, rename[0], lineage.UseStar, pos)
		renamed.name = pending + rename[1]
		columns = b.substitute(columns, rename[0], &renamed)
	}
	for i := range columns {
		columns[i].name = strings.TrimPrefix(columns[i].name, pending)
	}
	return columns
}

func (b *binder) excluding(columns []column, names [][]string, s *scope, pos int32) []column {
	for _, name := range names {
		if len(name) == 1 {
			b.clauseColumn(columns, name[0], 0, pos)
			columns = b.substitute(columns, name[0], nil)
			continue
		}
		// The name is a relation's column, or a field, which leaves its struct in place.
		mark := len(b.stack)
		b.walk(&ast.Expr{Kind: ast.Column, Name: name, Pos: pos}, s, context{})
		excluded := b.take(mark)
		if s.relation(name[:len(name)-1]) == nil || len(excluded) == 0 {
			continue
		}
		last, first := name[len(name)-1], excluded[0].id
		kept := b.columns.Make(len(columns))[:0]
		for _, c := range columns {
			if len(c.sources) == 0 || b.entries[c.sources[0].id].table != b.entries[first].table {
				kept = append(kept, c)
			} else {
				kept = append(kept, b.substitute([]column{c}, last, nil)...)
			}
		}
		columns = kept
	}
	return columns
}

// clauseColumn gives the column that a star's clause names. The statement needs it to exist, even to leave it out.
func (b *binder) clauseColumn(columns []column, name string, uses lineage.Uses, pos int32) column {
	mark := len(b.stack)
	b.spend(len(columns))
	r := &relation{alias: "the star", columns: columns}
	if len(columns) > wide {
		if found := findColumn(columns, name); found != nil {
			r.columns = []column{*found}
		}
	}
	b.members = nil
	b.qualified(r, name, &ast.Expr{Pos: pos}, context{uses: uses})
	for i := mark; i < len(b.stack); i++ {
		b.stack[i].uses = b.stack[i].uses&^lineage.UseStar | asOutput.uses
	}
	return column{sources: b.take(mark), members: b.members}
}

// substitute puts a column, or nothing, in the place of those of one name.
func (b *binder) substitute(columns []column, name string, replacement *column) []column {
	b.spend(len(columns))
	if found := findColumn(columns, name); found != nil {
		name = found.name
	}
	result := b.columns.Make(len(columns) + 1)[:0]
	for _, c := range columns {
		switch {
		case c.kind == unlisted || c.kind == future:
			c.sources = b.without(c.sources, name)
		case c.kind == listed && c.name == name && replacement == nil:
			continue
		case c.kind == listed && c.name == name:
			c, replacement = *replacement, nil
		}
		result = append(result, c)
	}
	if replacement != nil {
		result = append(result, *replacement)
	}
	return result
}

// matching keeps the columns whose names fit a pattern. Where that cannot be told, they are all possible.
func (b *binder) matching(columns []column, clauses *ast.StarClauses, pos int32) []column {
	pattern, err := regexp.Compile("(?i)" + clauses.Pattern)
	dynamic := clauses.Dynamic || err != nil || ast.HasHole(clauses.Pattern)
	if dynamic {
		b.gap(GapUnknownSchema, pos, "the columns of a star are chosen at run time")
	}
	kept := columns[:0]
	for _, c := range columns {
		switch {
		case c.kind == future, c.kind == listed && !dynamic && pattern.MatchString(c.name) == clauses.Negated:
			continue
		case c.kind == unlisted:
			b.gap(GapUnknownSchema, pos, "a pattern picks among the columns of "+b.tablesOf(c.sources)+", which are not all known")
			fallthrough
		case dynamic:
			c.sources = b.merge(nil, c.sources, certain)
		}
		kept = append(kept, c)
	}
	return kept
}

func (b *binder) tablesOf(sources []source) string {
	names := lists.Map(sources[:min(len(sources), wide)], func(s source) string { return b.tableName(b.entries[s.id].table) })
	return strings.Join(slices.Compact(names), " and ")
}
