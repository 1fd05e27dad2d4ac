package jobs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type replicas struct {
	jobs  []*record
	edits tables.Edits
}

func (s *Stage) replicate() {
	s.replicas.UpdateOnly(false, func(l *keyed.Lookups) replicas {
		known := s.named.Tables(l)
		editor := known.Edit()
		var jobs lists.Ordered[lineage.ConsumerName, *record]
		for _, mapping := range known.Estate.Replication {
			name := lineage.ConsumerName{Namespace: "replication", Name: cmp.Or(mapping.Name, string(mapping.From.Tables)+" to "+string(mapping.To.Tables))}
			jobs.Ensure(name, func() *record { return newRecord(name, lineage.KindJob) }).replicate(mapping, editor)
		}
		return replicas{lists.Map(jobs.All, (*record).finish), editor.Edits(nil)}
	})
	changes := s.replicas.Changes()
	tables.Apply(&s.Tables, &s.named.Layer, changes, func(r replicas) tables.Edits { return r.edits }, nil)
	s.replicaJobs.Set(keyed.Split(nil, changes, func(r replicas, give func(keyed.Key, *record)) {
		for _, j := range r.jobs {
			give(j.Key(), j)
		}
	}))
}

// replicate has the job copy every column of a mapping from one system to the other. Either side of a pair is enough to know of both.
func (j *record) replicate(mapping config.Replication, editor *tables.Editor) {
	sides := lists.AddNew([]string{editor.Estate.Namespace(mapping.From.Namespace)}, editor.Estate.Namespace(mapping.To.Namespace))
	for _, t := range lists.FlatMap(sides, func(namespace string) []*tables.Table { return editor.Within(namespace, nil) }) {
		from, to := t.ID, addCounterpart(editor, t, mapping.From, mapping.To)
		if to.IsZero() {
			from, to = addCounterpart(editor, t, mapping.To, mapping.From), t.ID
		}
		if from.IsZero() || j.current[slot{output: to}] != nil {
			continue
		}
		j.Outputs, j.Declares[to] = append(j.Outputs, to), impact.Forever
		replica := editor.Change(to)
		replica.Supposed = !replica.Defined && replica.Schema() != "" && !editor.HasSchema(replica.Namespace, replica.Schema())
		links := replicaLinks(editor.Change(from), replica, mapping.Except)
		v := &Version{Claim: Claim{Output: to, Inputs: []tables.ID{from}, Links: links, Reads: lists.Changed(links, flow.Link.AsRead), namesColumns: true}}
		j.begin(v, impact.Always)
		v.Basis = flow.Timeless("configuration", j.Name.Name)
	}
}

// addCounterpart gives the table on the other side of a mapping, or none if t is not on this one.
func addCounterpart(editor *tables.Editor, t *tables.Table, side, other config.Tables) tables.ID {
	if !t.InGraph() || t.Dropped || t.Namespace != editor.Estate.Namespace(side.Namespace) {
		return tables.ID{}
	}
	name, ok := side.Tables.Carry(strings.Join(t.Keys(), "."), other.Tables)
	if !ok {
		return tables.ID{}
	}
	for _, spelling := range []string{name, wordStart.ReplaceAllString(name, "${1}_$2")} {
		if existing := editor.NamedInAnyCase(lineage.DatasetName{Namespace: other.Namespace, Name: spelling}); existing != nil {
			return existing[0].ID
		}
	}
	added := editor.Change(editor.AddNamed(lineage.DatasetName{Namespace: other.Namespace, Name: name}, tables.BySQL))
	added.Known = true
	return added.ID
}

// wordStart is where Fivetran puts an underscore into a name.
var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// respelled finds a column's copy whose name differs only in case and underscores, as tools put them in before capitals and digits.
func respelled(name string, from, to *tables.Table) *tables.Column {
	if to.FindInAnyCase(name) != nil {
		return nil
	}
	plain := strings.ReplaceAll(name, "_", "")
	for _, c := range to.Columns {
		if lineage.SameName(strings.ReplaceAll(c.Key, "_", ""), plain) && (!from.Complete || from.FindInAnyCase(c.Key) == nil) {
			return &c
		}
	}
	return nil
}

// replicaLinks also gives the source the columns that only its replica shows.
func replicaLinks(from, to *tables.Table, except []config.Pattern) []flow.Link {
	for _, c := range to.Columns {
		// The tools' own columns start with an underscore.
		if !from.Complete && !c.Dropped && !strings.HasPrefix(c.Key, "_") && from.FindInAnyCase(c.Key) == nil {
			from.AddColumn(lineage.Part{Text: from.Platform.Columns.Unquoted(c.Key)}, tables.BySQL)
		}
	}
	var uncopied []string
	var renames []flow.Link
	for _, c := range from.Columns {
		if config.AnyMatches(except, c.Key) || config.AnyMatches(except, from.BareName()+"."+c.Key) {
			uncopied = append(uncopied, c.Key)
		} else if renamed := respelled(c.Key, from, to); renamed != nil {
			uncopied = append(uncopied, c.Key)
			renames = append(renames, flow.Link{From: from.ID, Column: flow.NameOf(c.Part()), To: flow.NameOf(renamed.Part()), Uses: lineage.UseOutput})
		}
	}
	return append(flow.Copy(from.ID, uncopied), renames...)
}
