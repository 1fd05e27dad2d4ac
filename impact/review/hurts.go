package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// search adds to a finding the consumers that following its own column or dataset does not reach.
// Each part of it is a walk of its own, whose results are merged.
type search struct {
	inquiry
	gaps []impact.Gap
	err  error
	// found is set once the hurts have picked out a statement that counts, or that the change updates.
	found bool
}

// findHurt fills in a finding's consumers, and gives what could not be seen of them.
func (r *reviewer) findHurt(f *Finding) ([]impact.Gap, error) {
	s := &search{inquiry: inquiry{r, f}}
	if f.Object == "" && f.dataset != nil {
		s.gaps, s.err = r.follow(f, nil)
		s.addRunners(f.dataset)
		if f.Column != "" || f.Kind == change.DataRestated || f.Kind == change.DatasetRemoved {
			for _, partition := range r.objectsOf(f.Namespace).below(f.dataset) {
				s.followOn(partition, f.Column, nil)
			}
		}
	}
	s.found = false
	s.followHurts(f.Hurts)
	// That a key or an index is not affected is no news.
	f.Affected = slices.DeleteFunc(f.Affected, func(a Affected) bool {
		return a.Effect == Unaffected && a.Workload != nil && a.Workload.Object != nil && !a.Workload.Object.Kind.IsRoutine()
	})
	slices.SortStableFunc(f.Affected, func(a, b Affected) int { return weight(&b) - weight(&a) })
	return slices.DeleteFunc(s.gaps, s.fromUpdatedCode), s.err
}

// fromUpdatedCode reports whether a gap comes only from statements whose code the change updates. Whatever those hide, their author answers for.
func (s *search) fromUpdatedCode(gap impact.Gap) bool {
	if len(s.Updates) == 0 || gap.Code != impact.GapHiddenRoutine && gap.Code != impact.GapUnreadable {
		return false
	}
	for _, warehouse := range s.g.Warehouses() {
		for _, doubt := range warehouse.Doubts {
			if doubt.Code == gap.Code && (doubt.Activity == nil || !s.updatesCode(doubt.Workload, doubt.Activity)) {
				return false
			}
		}
	}
	s.f.note("Some statements of the code that this change updates could not be read. They are taken to be updated too.")
	return true
}

// followOn walks from another dataset or column, by a rule or else as the finding's code says.
func (s *search) followOn(d *impact.Dataset, column string, rule func(encounter) judgement) {
	part := *s.f
	part.dataset, part.column, part.Dataset, part.Column, part.Namespace = d, findColumn(d.Columns, column), d.Name, column, d.Namespace
	part.Affected = nil
	gaps, err := s.follow(&part, rule)
	s.gaps, s.err = append(s.gaps, gaps...), cmp.Or(s.err, err)
	for _, a := range part.Affected {
		s.add(a)
	}
	s.addRunners(d)
}

// add keeps a consumer's worst effect.
func (s *search) add(a Affected) {
	s.found = s.found || a.Effect != Unaffected && (a.Counts || a.Updated) && (a.Workload == nil || a.Workload.Object == nil)
	switch i := slices.IndexFunc(s.f.Affected, func(known Affected) bool { return known.Entity().ID == a.Entity().ID }); {
	case a.Effect == Unaffected:
	case i < 0:
		s.f.Affected = append(s.f.Affected, a)
	case weight(&a) > weight(&s.f.Affected[i]):
		s.f.Affected[i] = a
	}
}

func (s *search) addStatement(c *impact.Consumer, ran *impact.Activity, a Affected) {
	a.Consumer, a.Updated = c, s.updatesCode(c.Workload, ran)
	a.Counts = !a.Updated && reader{c, ran}.production()
	s.add(a)
}

// addRunners passes what happens to a routine, trigger, policy or key on to the statements that set it off.
func (s *search) addRunners(d *impact.Dataset) {
	hurt := map[*impact.Workload]Affected{}
	for _, a := range s.f.Affected {
		if a.Workload != nil && a.Workload.Object != nil && a.Effect != Unaffected {
			hurt[a.Workload] = a
		}
	}
	whole := s.impacts[impact.Place{Dataset: d}]
	if len(hurt) == 0 || whole == nil {
		return
	}
	for _, c := range whole.Consumers {
		for read := range c.Reads {
			for _, job := range read.Reading.Runs {
				cause, found := hurt[job]
				if !found || c.Workload == nil || c.Workload == job {
					continue
				}
				a := Affected{Effect: MayChange, Certain: cause.Certain, Reason: "It rests on " + job.Name + ", which is affected."}
				if job.Object.Kind.IsRoutine() && cause.Effect == Fails {
					a.Effect, a.Reason = Fails, "It runs "+job.Name+", which fails."
				}
				s.addStatement(c, read.Activity, a)
			}
		}
	}
}

func (s *search) followHurts(hurts []change.Hurt) {
	for _, follows := range []bool{false, true} {
		for _, h := range hurts {
			if h.Follows != follows || follows && !s.found {
				continue
			}
			if h.Action == change.Calls {
				s.findCallers(h)
				continue
			}
			d := s.f.dataset
			if h.Dataset != "" {
				d, _ = s.findDataset(h.Dataset, s.f.Namespace, "")
			}
			if d == nil {
				s.gaps = append(s.gaps, unknownDataset(cmp.Or(h.Dataset, s.f.Dataset)))
				continue
			}
			s.followHurt(d, h)
		}
	}
}

func effectOf(h change.Hurt) Effect {
	if h.Fails {
		return Fails
	}
	return MayChange
}

func (s *search) followHurt(d *impact.Dataset, h change.Hurt) {
	switch h.Action {
	case change.Reads:
		columns := h.Columns
		if columns == nil {
			columns = []string{""}
		}
		for _, column := range columns {
			s.followOn(d, column, func(e encounter) judgement {
				if !e.linked || !e.reads || e.isConstraint() {
					return judgement{}
				}
				return e.passOn(effectOf(h), h.Reason)
			})
		}
	case change.Subscribes:
		s.followOn(d, "", func(e encounter) judgement {
			copies := e.d.Dataset != nil && e.d.Dataset.Namespace != d.Namespace && len(e.d.texts) == 0
			if copies || e.d.Reading != nil && e.d.Reading.Consumer != nil && e.d.Reading.Exports && strings.Contains(e.d.Reading.Consumer.Name, h.Name) {
				return e.passOn(MayChange, h.Reason)
			}
			return judgement{}
		})
	case change.Finds:
		s.followOn(d, "", func(e encounter) judgement {
			if !e.boundView() && e.anyMention(func(m mention) bool { return e.findsFirst(m, h.Name) }) {
				return e.affectAll(MayChange, h.Reason)
			}
			return judgement{}
		})
	default:
		s.followWriters(d, h)
		if h.Action == change.Updates {
			s.followReferences(d, h)
		}
	}
}

func (s *search) followWriters(d *impact.Dataset, h change.Hurt) {
	for _, written := range s.objectsOf(d.Namespace).writePaths(d, h.Action) {
		s.followOn(written, "", func(e encounter) judgement {
			if e.d.Reading != nil && e.anyMention(func(m mention) bool { return m.does(h) }) {
				return judgement{effect: effectOf(h), reason: h.Reason, certain: true, writer: true}
			}
			return judgement{}
		})
	}
}

// followReferences finds those who update a table by the action of a foreign key, such as ON DELETE SET NULL.
func (s *search) followReferences(d *impact.Dataset, h change.Hurt) {
	x := s.objectsOf(d.Namespace)
	for _, o := range x.catalog.On(d.Names[0].Parts) {
		if o.Kind != catalog.ForeignKey || o.Holds == nil || h.Columns != nil && !slices.ContainsFunc(o.Key, func(c string) bool { return lineage.ContainsName(h.Columns, c) }) {
			continue
		}
		target := x.dataset(d.Namespace, o.Holds[0].Table)
		if target != nil && o.Events&catalog.OnDelete != 0 && !o.Deletes {
			s.followWriters(target, change.Hurt{Action: change.Deletes, Fails: h.Fails, Reason: h.Reason})
		}
		if target != nil && o.Events&catalog.OnUpdate != 0 {
			s.followWriters(target, change.Hurt{Action: change.Updates, Columns: o.Holds[0].Columns, Fails: h.Fails, Reason: h.Reason})
		}
	}
}

// findsFirst reports whether a statement names its table alone, under a path on which a schema may come before the table's own.
func (e encounter) findsFirst(m mention, schema string) bool {
	use, path := m.Tables[m.table], m.text.Session.SearchPath
	if len(use.Written) != 1 || len(use.Name) < 2 {
		return false
	}
	// A routine runs under its caller's path, or one of its own.
	if m.Routine != nil {
		return true
	}
	isUser := m.text.Session.Role == schema || e.d.Reading != nil &&
		slices.ContainsFunc(e.d.Reading.Activities, func(a *impact.Activity) bool { return a.Principal.Name == schema })
	for _, entry := range path {
		switch {
		case entry == schema, entry == analyzer.AnySchema, entry == "$user" && isUser:
			return true
		case entry == use.Name[len(use.Name)-2]:
			return false
		}
	}
	return isUser
}

// does reports whether a statement writes its table as a hurt describes.
func (m mention) does(h change.Hurt) bool {
	if h.Action == change.Truncates {
		return slices.ContainsFunc(m.Changes, func(c analyzer.Change) bool { return c.Kind == lineage.ChangeTruncate && c.Table == m.table })
	}
	return slices.ContainsFunc(m.Writes, func(w analyzer.Write) bool {
		if w.Table != m.table {
			return false
		}
		sets := func(column string) bool { return setsColumn(&w, column) }
		merges := w.Kind == analyzer.WriteMerge
		switch h.Action {
		case change.Inserts:
			// The outputs of an upsert or a merge also hold what its update sets.
			omits := slices.ContainsFunc(h.Columns, func(column string) bool {
				return !sets(column) || m.syntax().usesDefault || lineage.ContainsName(m.syntax().setOnConflict, column)
			})
			return m.addsRows(w) && (h.Columns == nil || omits || merges && m.syntax().updates) || h.Columns != nil && omits && m.syntax().usesDefault
		case change.Updates:
			updates := w.Kind == analyzer.WriteUpdate || (merges || w.Conflict != nil) && m.syntax().updates
			return updates && (h.Columns == nil || slices.ContainsFunc(h.Columns, sets))
		case change.Deletes:
			return w.Kind == analyzer.WriteDelete || w.Kind == analyzer.WriteOverwrite || merges && m.syntax().deletes
		}
		return w.Conflict != nil && w.Conflict.Constraint == h.Name && (len(w.Conflict.Columns) == 0) == (len(h.Columns) == 0) &&
			lists.All(w.Conflict.Columns, func(column string) bool { return lineage.ContainsName(h.Columns, column) })
	})
}
