package migration

import (
	"iter"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// This file judges the statements that change what the catalog does not hold: privileges, settings, types, and the state of sequences.

// switchTriggers turns triggers or rules on or off. Turning one off, and on again, is no change.
func (r *replay) switchTriggers(table catalog.Name, action ast.Command) {
	t := r.need(table)
	if t == nil {
		return
	}
	which, state := last(action.Name()), r.state(t)
	event := objectChange(RoutineChanged, "trigger "+which, "Whether %s %s fires on %s changes.", action.Object, which, r.shown(table))
	if action.Verb == "enable" && !action.Replica && state.disabled[which] {
		delete(state.disabled, which)
		state.events = slices.DeleteFunc(state.events, func(c change.Change) bool { return c.Object == event.Object })
		return
	}
	state.disabled[which] = action.Verb == "disable"
	event.Hurts = Writers(everyEvent, nil, "It writes "+r.shown(table)+", where other code now runs.")
	for _, o := range r.now.On(t.Name) {
		if o.Name == which && (o.Kind == catalog.Trigger || o.Kind == catalog.Rule) {
			event.Hurts = r.triggeredBy(o, "which is turned on or off")
		}
	}
	r.event(t, event)
}

// changeNamed notes a change to something that statements use by its name, unless the migration itself made it.
func (r *replay) changeNamed(code change.Code, kind string, name catalog.Name, what string, fails bool) {
	isNew := r.madeTypes[last(name)] || len(r.now.Named(last(name))) > 0 && r.before.Named(last(name)) == nil
	if name != nil && !isNew {
		r.note(r.namedChange(code, kind, name, what, fails))
	}
}

func (r *replay) alterSequence(name catalog.Name) {
	r.changeNamed(SequenceChanged, "sequence", name, "gives other numbers", false)
}

// changeType judges a type by the columns that have it, and the code that names it.
func (r *replay) changeType(name catalog.Name, drops, cascade bool) {
	if name == nil || r.madeTypes[last(name)] && !drops {
		return
	}
	if drops {
		r.dropColumnsOfType(name, cascade)
		r.changeNamed(TypeRedefined, "type", name, "is removed", true)
		return
	}
	for t, column := range r.columnsOfType(name) {
		if first, existed := r.state(t).originalName(column); existed {
			event := restated(first, "its type "+last(name)+" is altered")
			event.ChecksRows = true
			event.Hurts = Writers(insertOrUpdate, []string{first}, "It writes "+r.shown(t.Name)+", where a type takes other values.")
			r.event(t, event)
		}
	}
	r.changeNamed(TypeRedefined, "type", name, "is altered", false)
}

// columnsOfType yields the columns whose type, or that of whose elements, has a name. In PostgreSQL each table is a type too.
func (r *replay) columnsOfType(name catalog.Name) iter.Seq2[*catalog.Table, string] {
	return func(yield func(*catalog.Table, string) bool) {
		for _, t := range r.now.LiveTables() {
			for _, c := range t.Columns {
				if !strings.Contains(c.Type, last(name)) {
					continue
				}
				if declared, _ := scan(c.Type, r.dialect).name(); declared != nil && catalog.EndsWith(declared, name) && !yield(t, c.Name) {
					return
				}
			}
		}
	}
}

func (r *replay) dropColumnsOfType(name catalog.Name, cascade bool) {
	for t, column := range r.columnsOfType(name) {
		if cascade {
			r.mark(t, column)
			r.apply(catalog.Change{Kind: lineage.ChangeDropColumn, Table: t.Name, Columns: []lineage.Column{{Name: column}}, Cascade: true}, statement{})
		} else {
			r.refuseForDependent(name, "%s.%s is of this type", r.shown(t.Name), column)
		}
	}
}

var privileges = map[string]catalog.Events{"select": catalog.OnSelect, "usage": catalog.OnSelect, "all": everyEvent,
	"insert": catalog.OnInsert, "update": catalog.OnUpdate, "delete": catalog.OnDelete, "truncate": catalog.OnTruncate}

func (r *replay) revoke(c ast.Command) (understood bool) {
	if c.Object != "" {
		for _, name := range c.Names {
			r.changeNamed(change.AccessNarrowed, c.Object, name, "is closed to "+last(c.Grantee), false)
		}
		return true
	}
	var lost catalog.Events
	for _, privilege := range c.Privileges {
		lost |= privileges[privilege.Name]
	}
	what := strings.Join(c.Grantee, ".") + " may no longer write it"
	if lost&catalog.OnSelect != 0 {
		what = strings.Join(c.Grantee, ".") + " may no longer read it"
	}
	for i := 0; lost != 0 && i < len(c.Names); i++ {
		if c.Names[i] == nil {
			r.notUnderstood("REVOKE is followed only on objects by name")
			return false
		}
		if t := r.need(r.Resolve(c.Names[i], r.session).Name); t != nil {
			r.event(t, r.accessChange(t.Name, "privileges", what, lost))
		}
	}
	return true
}
