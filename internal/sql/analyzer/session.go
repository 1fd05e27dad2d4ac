package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) setting(s *ast.Setting) {
	effect := Effect{Kind: s.Kind, Local: s.Local, SQL: s.SQL}
	names := slices.Clone(s.Names)
	for i, name := range names {
		if name == "?" || ast.HasHole(name) { // a marker in a shape, or a hole
			names[i] = AnySchema
		}
	}
	name := ""
	if len(names) > 0 {
		name = names[0]
	}
	switch s.Kind {
	case ast.UseSchema:
		if len(names) > 1 {
			b.setting(&ast.Setting{Kind: ast.UseDatabase, Names: names[len(names)-2:][:1]})
		}
		names = names[len(names)-1:]
		fallthrough
	case ast.SearchPath:
		effect.Kind, effect.Path = ast.SearchPath, names
		if s.Local && !b.transaction.hasLocalPath {
			b.transaction.lastingPath = b.Session.SearchPath
		}
		b.transaction.hasLocalPath = s.Local
		b.Session.SearchPath = names
		if names == nil {
			b.Session.SearchPath = b.initial.SearchPath
		}
	case ast.UseDatabase:
		if name != AnySchema {
			effect.Name = name
		}
		b.Session.Database = effect.Name
		if schema := b.Dialect.DefaultSchema; schema != "" {
			b.Session.SearchPath = []string{schema}
		}
	case ast.SetRole:
		effect.Name, b.Session.Role = name, name
	case ast.DefaultPath:
		effect.Path, effect.Name, effect.Database = names, s.Role, s.Database
		if ast.HasHole(s.Role + s.Database) {
			effect.Path, effect.Name, effect.Database = unknownPath, "", ""
		}
	case ast.DiscardAll:
		b.Session = b.initial
	default:
		effect.Name = name
		b.transact(s.Kind, name)
	}
	b.out.Effects = append(b.out.Effects, effect)
	if s.Chained {
		b.setting(&ast.Setting{Kind: ast.BeginTransaction})
	}
}

func (b *binder) searchPathCall(args []*ast.Expr) {
	if len(args) != 3 || !strings.EqualFold(args[0].Text, "search_path") {
		return
	}
	path := []string{}
	for schema := range strings.SplitSeq(args[1].Text, ",") {
		path = append(path, b.Dialect.Case.Fold(lineage.ColumnPart(strings.TrimSpace(schema))))
	}
	if args[1].Kind != ast.Text || args[1].Text == "?" { // as a shape has it
		path = unknownPath
	}
	b.setting(&ast.Setting{Kind: ast.SearchPath, Names: path, Local: slices.Contains([]string{"true", "t", "on"}, args[2].Text)})
}
