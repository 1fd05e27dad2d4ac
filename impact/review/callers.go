package review

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// This file finds who uses a routine, sequence or type. No edge leads from those, so their names are looked for.

type callee struct {
	name      string
	isRoutine bool
	// direct is set for the name that the change is to.
	direct bool
}

func (c callee) in(text string, d *dialect.Dialect) bool {
	if c.isRoutine {
		return sql.Calls(text, c.name, d)
	}
	return sql.Names(text, c.name, d)
}

func (t *textCache) anyNames(c callee, all []*impact.Text) bool {
	return slices.ContainsFunc(all, func(text *impact.Text) bool { return c.in(t.statementText(text), dialectOf(text)) })
}

// definesOnly reports whether a statement names objects without running them.
func definesOnly(c ast.Command) bool {
	return slices.Contains([]string{"alter", "drop", "comment", "grant", "revoke"}, c.Verb) ||
		c.Verb == "create" && slices.Contains([]string{"function", "procedure", "trigger", "sequence", "type", "domain", "policy", "rule", "index", "view"}, c.Object)
}

func (c callee) among(names []catalog.Name) bool {
	return slices.ContainsFunc(names, func(name catalog.Name) bool { return lineage.SameName(name[len(name)-1], c.name) })
}

func (s *search) findCallers(h change.Hurt) {
	namespaces := s.warehouses()
	if namespace := s.g.NamespaceInUse(s.f.Namespace); slices.Contains(namespaces, namespace) {
		namespaces = []string{namespace}
	}
	if namespaces == nil {
		s.gaps = append(s.gaps, impact.Gap{Code: impact.GapNoLogs, Message: "Nothing has been ingested in which to look for the users of " + h.Name + "."})
	}
	isRoutine := s.f.Code == migration.RoutineAdded || s.f.Code == migration.RoutineChanged
	for _, namespace := range namespaces {
		s.gaps = append(s.gaps, s.g.Gaps(namespace, s.window)...)
		callees := []callee{{h.Name, isRoutine, true}}
		for i := 0; i < len(callees); i++ {
			s.addStatementsNaming(namespace, callees[i], h)
			for _, name := range s.followObjectsNaming(namespace, callees[i], h) {
				if !slices.ContainsFunc(callees, func(c callee) bool { return c.name == name }) {
					callees = append(callees, callee{name: name, isRoutine: true})
				}
			}
		}
	}
}

// addStatementsNaming adds the logged statements that hold a name. One that last ran in the span before the window is possible.
func (s *search) addStatementsNaming(namespace string, c callee, h change.Hurt) {
	d := platform.Of(namespace).SQL()
	earliest := s.window.Since - (s.window.Until - s.window.Since)
	for a := range s.g.Activities {
		ran := func(since impact.Instant) bool {
			return len(a.DaysIn(impact.Span{Since: since, Until: s.window.Until})) > 0
		}
		if a.Principal.Namespace == namespace && ran(earliest) && c.in(a.SQL, d) && !definesOnly(parser.Command(a.SQL, d)) {
			s.addStatement(s.g.Caller(a.Workload, s.window), a, Affected{Effect: effectOf(h), Reason: h.Reason, Certain: ran(s.window.Since)})
		}
	}
}

// followObjectsNaming follows the views, defaults, triggers and the like that use a name, and gives the routines that do.
func (s *search) followObjectsNaming(namespace string, c callee, h change.Hurt) (routines []string) {
	x := s.objectsOf(namespace)
	bound := map[*impact.Dataset]bool{}
	for _, o := range x.all {
		if o.Table == nil {
			if o.Kind.IsRoutine() && o.Name != c.name && x.anyNames(c, o.Texts) {
				routines = append(routines, o.Name)
			}
			continue
		}
		d := x.dataset(namespace, o.Table)
		bound[d] = bound[d] || o.Kind == catalog.Query
		uses := c.among(o.Calls) || c.among(o.Sequences) || o.Kind == catalog.Sequence && o.Name == c.name || (o.Kind.IsRoutine() || o.Kind == catalog.Query) && x.anyNames(c, o.Texts)
		// Objects that bind a routine follow its rename and ignore a namesake, and the catalog has judged a drop.
		unmoved := c.direct && (h.Fails || s.f.Code == migration.RoutineAdded) && platform.Of(namespace).ObjectsBindRoutines
		if d != nil && uses && !unmoved {
			s.followUsers(d, o.Object, h)
		}
	}
	for _, d := range s.g.Datasets(namespace) {
		if d.View && !d.Dropped && !bound[d] && x.anyNames(c, s.g.Definitions(d, s.window)) {
			s.followUsers(d, &catalog.Object{Kind: catalog.Query}, h)
		}
	}
	return routines
}

// followUsers hurts the statements that set off an object on a dataset.
func (s *search) followUsers(d *impact.Dataset, o *catalog.Object, h change.Hurt) {
	hurt := func(action change.Action, columns ...string) {
		s.followHurt(d, change.Hurt{Action: action, Columns: columns, Fails: h.Fails, Reason: h.Reason})
	}
	switch o.Kind {
	case catalog.Query:
		hurt(change.Reads)
	case catalog.Default, catalog.Sequence:
		hurt(change.Inserts, o.Column)
	default:
		if o.Events&catalog.OnSelect != 0 {
			hurt(change.Reads)
		}
		for _, writer := range migration.Writers(cmp.Or(o.Events, catalog.OnInsert|catalog.OnUpdate), nil, "") {
			hurt(writer.Action)
		}
	}
	if o.Column != "" && !h.Fails && s.found {
		hurt(change.Reads, o.Column)
	}
}
