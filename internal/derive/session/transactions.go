package session

import (
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

type Outcome uint8

const (
	Committed Outcome = iota
	// Unfinished is for a transaction whose end is not in that day's log. Its DDL may have counted, and so ends nothing.
	Unfinished
	RolledBack
)

// savepoint is a name, and how many statements came before it.
type savepoint struct {
	name   string
	before int
}

// transactions follows transactions over a list of statements, where DDL takes effect only at COMMIT.
type transactions struct {
	of []Outcome
	// begun is the first statement of the open transaction, or -1.
	begun      int
	savepoints []savepoint
	aborted    bool
}

func (t *transactions) apply(effect analyzer.Effect, i int) {
	at := len(t.savepoints) - 1
	for at >= 0 && t.savepoints[at].name != effect.Name {
		at--
	}
	switch effect.Kind {
	case ast.BeginTransaction:
		// A second BEGIN suggests that the log lacks the end of the first.
		t.end(i, Unfinished)
		t.begun = i + 1
	case ast.EndTransaction:
		if t.aborted {
			t.end(i, RolledBack)
		}
		t.end(i, Committed)
	case ast.Rollback:
		t.end(i, RolledBack)
	case ast.Savepoint:
		t.savepoints = append(t.savepoints, savepoint{effect.Name, i + 1})
	case ast.RollbackTo:
		t.aborted = false
		if at >= 0 {
			t.mark(t.savepoints[at].before, i, RolledBack)
			t.savepoints = t.savepoints[:at+1]
		}
	case ast.Release:
		if at >= 0 {
			t.savepoints = t.savepoints[:at]
		}
	}
}

// end closes the open transaction, if there is one, before statement i.
func (t *transactions) end(i int, outcome Outcome) {
	if t.begun >= 0 {
		t.mark(t.begun, i, outcome)
	}
	t.begun, t.savepoints, t.aborted = -1, nil, false
}

func (t *transactions) mark(from, to int, outcome Outcome) {
	for i := from; i < to; i++ {
		t.of[i] = max(t.of[i], outcome)
	}
}

// outcomesInSession also tells the steps that leave a transaction open, whether or not the log has its BEGIN.
func outcomesInSession(steps []lineage.SessionStep, effects []*Effects) (outcomes []Outcome, open []bool) {
	t, open := transactions{of: make([]Outcome, len(steps)), begun: -1}, make([]bool, len(steps))
	for i, step := range steps {
		// An earlier day is not worked out again, so a later one can have no say in it.
		if i > 0 && step.Day != steps[i-1].Day && t.begun >= 0 {
			t.mark(t.begun, i, Unfinished)
			for j := range t.savepoints {
				t.savepoints[j].before = i
			}
			t.begun = i
		}
		if step.Reconnects {
			t.end(i, Unfinished)
		}
		t.aborted = t.aborted || (step.Failed && t.begun >= 0)
		for _, s := range effects[i].Statements {
			for _, effect := range s.Effects {
				// Of a statement that failed, only an end of the transaction still happens.
				if !step.Failed || effect.Kind == ast.EndTransaction {
					t.apply(effect, i)
				}
			}
		}
		open[i] = t.begun >= 0 || len(t.savepoints) > 0
	}
	t.end(len(steps), Unfinished)
	for i := range steps {
		if !effects[i].defines {
			t.of[i] = Committed
		}
	}
	return t.of, open
}

// OutcomesInText gives the outcome of each statement of one text, by the transactions that begin in it.
func OutcomesInText(statements []analyzer.Statement) []Outcome {
	t := transactions{of: make([]Outcome, len(statements)), begun: -1}
	for i := range statements {
		for _, effect := range statements[i].Effects {
			if statements[i].Routine == nil {
				t.apply(effect, i)
			}
		}
	}
	t.end(len(statements), Unfinished)
	return t.of
}
