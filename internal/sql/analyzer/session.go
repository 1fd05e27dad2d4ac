package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) setting(s *ast.Setting) {
	effect := Effect{Local: s.Local, SQL: s.SQL}
	names := slices.Clone(s.Names)
	switch s.Kind {
	case ast.UseSchema:
		if len(names) > 1 {
			b.setting(&ast.Setting{Kind: ast.UseDatabase, Names: names[len(names)-2:][:1]})
		}
		names = names[len(names)-1:]
		fallthrough
	case ast.SearchPath:
		effect.Kind, effect.Path = SetSearchPath, names
		if s.Local && !b.transaction.hasLocalPath {
			b.transaction.lastingPath = b.Session.SearchPath
		}
		b.transaction.hasLocalPath = s.Local
		if b.Session.SearchPath = names; names == nil {
			b.Session.SearchPath = b.initial.SearchPath
		}
		names = nil
	case ast.UseDatabase:
		effect.Kind, b.Session.Database = UseDatabase, names[0]
		if schema := b.Dialect.DefaultSchema; schema != "" {
			b.Session.SearchPath = []string{schema}
		}
	case ast.SetRole:
		if effect.Kind, b.Session.Role = SetRole, ""; names != nil {
			b.Session.Role = names[0]
		}
	case ast.BeginTransaction:
		effect.Kind = BeginTransaction
		b.begin()
	case ast.EndTransaction:
		effect.Kind = EndTransaction
		b.commit()
	case ast.Rollback:
		effect.Kind = Rollback
		b.rollBack()
	case ast.DiscardAll:
		b.Session = b.initial
		fallthrough
	default:
		effect.Kind = settingEffects[s.Kind]
	}
	if len(names) > 0 {
		effect.Name = names[0]
	}
	if b.out.Effects = append(b.out.Effects, effect); s.Chained {
		b.setting(&ast.Setting{Kind: ast.BeginTransaction})
	}
}

var settingEffects = [...]EffectKind{
	ast.Prepare: Prepare, ast.Execute: Execute, ast.Deallocate: Deallocate, ast.DiscardTemporary: DiscardTemporary,
	ast.DiscardAll: DiscardAll,
}

// transaction is what the end of one needs.
type transaction struct {
	// changes is the layer of the overlay that it writes to, once a BEGIN has been seen, and session what it began with.
	changes *overlay
	session Session
	// lastingPath comes back after a local search path.
	lastingPath  []string
	hasLocalPath bool
	// doomed are the tables that COMMIT drops.
	doomed []Name
}

func (b *binder) begin() {
	if b.transaction.changes == nil && b.Dialect.TransactionalDDL {
		b.overlay = &overlay{parent: b.overlay}
		b.transaction.changes, b.transaction.session = b.overlay, b.Session
	}
}

func (b *binder) commit() {
	t := b.transaction
	if b.transaction = (transaction{}); t.hasLocalPath {
		b.Session.SearchPath = t.lastingPath
	}
	// Merging the layer keeps look-ups quick in a script of many transactions.
	if t.changes != nil {
		b.overlay = t.changes.parent
		for _, table := range t.changes.tables {
			b.remember(table)
		}
	}
	for _, name := range t.doomed {
		b.remember(Table{Name: name})
	}
}

func (b *binder) rollBack() {
	if t := b.transaction; t.changes != nil {
		b.overlay, b.Session, b.transaction = t.changes.parent, t.session, transaction{}
	} else {
		b.commit()
	}
}
