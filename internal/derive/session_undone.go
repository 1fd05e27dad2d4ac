package derive

import (
	"slices"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/store"
)

// undoingDialect is the one whose logs show for certain that DDL was rolled back. Redshift commits by itself at some statements.
const undoingDialect = "postgres"

// findUndone marks the steps of a session after which it is in a transaction whose DDL will be rolled back.
func findUndone(steps []store.SessionStep, effects []*shapeEffects) []bool {
	undone := make([]bool, len(steps))
	begun, defined := -1, false
	for i, step := range steps {
		if step.Reconnects {
			begun = -1
		}
		defined = defined || effects[i].defines
		for _, s := range effects[i].statements {
			for _, effect := range s.Effects {
				switch effect.Kind {
				case analyzer.BeginTransaction:
					// A second BEGIN suggests that the log lacks the end of the first.
					begun, defined = i, false
				case analyzer.Rollback:
					// DDL that is sent along with the ROLLBACK may come after it.
					if begun >= 0 && defined && !effects[i].defines && step.Shape.Dialect == undoingDialect && steps[begun].Day == step.Day {
						for inside := begun; inside < i; inside++ {
							undone[inside] = true
						}
					}
					begun = -1
				case analyzer.EndTransaction:
					begun = -1
				}
			}
		}
	}
	return undone
}

// undo takes back what a statement defined. What it read, it did read.
func (s *statement) undo() {
	s.steps, s.routines = slices.DeleteFunc(s.steps, func(s step) bool { return len(s.changes) > 0 }), nil
}
