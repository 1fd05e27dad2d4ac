package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

type transaction struct {
	// savepoints are the states that it can go back to. The first is its start.
	savepoints []savepoint
	transactionEnd
}

// transactionEnd is what changes when a transaction ends.
type transactionEnd struct {
	drops []Name
	// lastingPath comes back after a local search path.
	lastingPath  []string
	hasLocalPath bool
}

type savepoint struct {
	name    string
	session Session
	// changes counts the changes to tables that came before it.
	changes int
	transactionEnd
}

// maxSavepoints keeps the search for one quick.
const maxSavepoints = 64

// transact follows a statement that begins or ends a transaction, or names a savepoint. It ignores any other.
func (b *binder) transact(kind ast.SettingKind, name string) {
	t := &b.transaction
	switch kind {
	case ast.BeginTransaction, ast.Savepoint:
		// The text may start inside a transaction, so a savepoint begins one too.
		if len(t.savepoints) == 0 && b.Dialect.TransactionalDDL {
			b.save("")
		}
		if kind == ast.Savepoint && len(t.savepoints) > 0 {
			b.save(name)
		}
	case ast.Release:
		if i := t.find(name); i > 0 {
			t.savepoints = t.savepoints[:i]
		}
	case ast.RollbackTo:
		if i := t.find(name); i > 0 {
			b.undoTo(i)
		}
	case ast.Rollback, ast.EndTransaction:
		if kind == ast.Rollback && len(t.savepoints) > 0 {
			b.undoTo(0)
		}
		if t.hasLocalPath {
			b.Session.SearchPath = t.lastingPath
		}
		for _, table := range t.drops {
			b.overlay.put(Table{Name: table})
		}
		*t = transaction{}
	}
}

func (b *binder) save(name string) {
	t := &b.transaction
	earlier := t.savepoints[:min(len(t.savepoints), maxSavepoints-1)]
	t.savepoints = append(earlier, savepoint{name, b.Session, len(b.overlay.log), t.transactionEnd})
}

// find gives the index of the latest savepoint of that name, or 0.
func (t *transaction) find(name string) int {
	for i, point := range slices.Backward(t.savepoints) {
		if point.name == name {
			return i
		}
	}
	return 0
}

// undoTo goes back to savepoint i, and forgets those after it.
func (b *binder) undoTo(i int) {
	point := b.transaction.savepoints[i]
	b.overlay.undoTo(point.changes)
	b.Session, b.transaction = point.session, transaction{b.transaction.savepoints[:i+1], point.transactionEnd}
}

// isolate lets statements be bound outside any transaction. What it gives takes back their changes to tables and to the session.
func (b *binder) isolate() (restore func()) {
	session, changes, open := b.Session, len(b.overlay.log), b.transaction
	b.transaction = transaction{}
	return func() {
		b.overlay.undoTo(changes)
		b.Session, b.transaction = session, open
	}
}
