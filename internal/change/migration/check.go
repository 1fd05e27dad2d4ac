package migration

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// A statement is harmless by its kind, or judged, or not understood. docs/reference/review-formats.md lists the harmless kinds.

type statement struct {
	text string
	// Command is empty for a statement inside a block, which may be in a branch that does not run.
	ast.Command
}

func (r *replay) classify(text string) statement {
	return statement{text, parser.Command(text, r.dialect)}
}

func (s statement) inBlock() bool { return s.Verb == "" }

func (s statement) replaces() bool { return s.OrReplace || s.OrAlter }

// excuses reports whether adding or dropping a column does nothing where it cannot be done. ALTER TABLE IF EXISTS does not say that.
func (s statement) excuses(c catalog.Change) bool {
	return c.Conditional && slices.ContainsFunc(s.Parts, func(a ast.Command) bool {
		return c.Kind == lineage.ChangeAddColumn && a.IfNotExists || c.Kind == lineage.ChangeDropColumn && a.IfExists
	})
}

// conversionOf gives the action of an ALTER TABLE that says how to convert a column.
func (s statement) conversionOf(column string) ast.Command {
	return lists.Find(s.Parts, func(a ast.Command) bool { return a.Using && last(a.Name()) == column })
}

// check notes what some commands do that the catalog does not hold. It stops at the first that is not understood, and reports that.
func (r *replay) check(commands ...ast.Command) (understood bool) {
	return lists.All(commands, func(c ast.Command) bool {
		switch c.Kind {
		case ast.Unrecognized:
			r.notUnderstood(c.Problem)
			return false
		case ast.Inert, ast.Described, ast.Block:
			return r.check(c.Parts...)
		case ast.Revoke:
			return r.revoke(c)
		}
		r.judgeCommand(c)
		return true
	})
}

// judgeCommand notes a change to privileges, settings, types or the state of a sequence.
func (r *replay) judgeCommand(c ast.Command) {
	var table catalog.Name
	if c.Table != nil {
		table = r.Resolve(c.Table, r.session).Name
	}
	name, shown := last(c.Name()), r.shown(table)
	promise := func(what string) { r.eventOn(table, change.Change{Kind: change.PromiseChanged, To: what}) }
	switch c.Kind {
	case ast.Refresh:
		if t := r.need(table); t != nil {
			r.state(t).unfilled = c.NoData
			r.mark(t, "")
		}
	case ast.AlterSequence:
		if table == nil {
			r.alterSequence(c.Name())
		} else if t := r.need(table); t != nil {
			for _, o := range r.now.On(t.Name) {
				if o.Kind == catalog.Sequence {
					r.alterSequence(o.FullName())
				}
			}
		}
	case ast.AlterType, ast.DropType:
		for _, each := range c.Names {
			r.changeType(each, c.Kind == ast.DropType, c.Cascade)
		}
	case ast.AlterRoutine:
		r.changeNamed(RoutineChanged, c.Object, c.Name(), "has other settings", false)
	case ast.AlterPolicy:
		if table == nil {
			r.changeNamed(RoutineChanged, "policy", c.Name(), "changes", false)
		} else if t := r.need(table); t != nil {
			r.event(t, r.accessChange(t.Name, "policy "+name, "policy "+name+" changes", everyEvent))
		}
	case ast.SwitchRowSecurity:
		r.eventOn(table, r.accessChange(table, "row-level security", "policies decide anew which rows are seen and written", everyEvent))
	case ast.SetViewOption:
		r.eventOn(table, r.accessChange(table, "options", "the view is checked in another way", everyEvent))
	case ast.SwitchTrigger:
		r.switchTriggers(table, c)
	case ast.DropPartition:
		r.eventOn(table, restated("", "a partition is removed"))
	case ast.SetRetention:
		promise("its retention is set anew")
	case ast.SetTargetLag:
		promise("how far it may lag is set anew")
	case ast.SetUnlogged:
		promise("a crash empties it, and replicas do not have it")
	case ast.ValidateConstraint:
		if found := r.now.Find(catalog.Object{Kind: catalog.Constraint, Name: name}, table, nil); found == nil || found[0].Origin != 0 {
			event := objectChange(ConstraintAdded, name, "The stored rows of %s are checked against constraint %s.", shown, name)
			event.ChecksRows, event.Hurts = true, Writers(insertOrUpdate, nil, "It writes "+shown+", whose stored rows must fit.")
			r.eventOn(table, event)
		}
	case ast.AlterConstraint:
		event := objectChange(ConstraintAdded, name, "Constraint %s on %s is checked at another time.", name, shown)
		event.Hurts = Writers(insertOrUpdate, nil, "It writes "+shown+", and may be checked sooner or later.")
		r.eventOn(table, event)
	case ast.AlterIdentity:
		event := objectChange(SequenceChanged, name, "The identity of %s.%s changes.", shown, name)
		event.Hurts = Writers(catalog.OnInsert, nil, "It inserts into "+shown+", whose rows are numbered in another way.")
		r.eventOn(table, event)
	default:
		r.notUnderstood("its effect is not known")
	}
}

func (r *replay) eventOn(table catalog.Name, c change.Change) {
	if t := r.need(table); t != nil {
		r.event(t, c)
	}
}

// isHousekeeping reports whether a built-in function is one that migrations call for an effect which is harmless, or which check judges.
func isHousekeeping(function string) bool {
	return strings.HasPrefix(function, "pg_advisory") || strings.HasPrefix(function, "pg_try_advisory") ||
		slices.Contains([]string{"set_config", "setval", "nextval", "currval", "pg_get_serial_sequence", "pg_sleep", "pg_notify"}, function)
}
