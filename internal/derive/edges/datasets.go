package edges

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type dataset struct {
	*tables.Table
	node    *impact.Dataset
	columns []*impact.Column
}

func (d *dataset) Compare(other *dataset) int { return impact.CompareDatasets(d.node, other.node) }

// datasets makes a new dataset, with new nodes, whenever its table changes.
type datasets struct {
	// shown and byFamily are keyed by family, and refs by a table's sum.
	refs     keyed.Index[ref]
	shown    keyed.Results[[]shown]
	byFamily keyed.Results[[]*dataset]
	// all has them in the graph's order, and byLastWord by the last word of a name.
	all, byLastWord keyed.Index[*dataset]
	// next is the first node that no dataset has had, and inUse counts those that one has now.
	next  impact.Node
	inUse int
}

type shown struct {
	table  *tables.Table
	dbtRef string
}

type ref string

func (r ref) Compare(other ref) int { return cmp.Compare(r, other) }

func (x *datasets) update(in Input, all *tables.Layer) {
	keyed.File(&x.refs, in.Jobs.Jobs.Changes(), func(j *jobs.Job, give func(keyed.Key, ref)) {
		if found := dbtRef(j.Name.Name); found != "" && len(j.Outputs) == 1 {
			give(tableKey(j.Outputs[0]), ref(found))
		}
	}).Commit()
	x.shown.Update(func(family keyed.Key, l *keyed.Lookups) (found []shown) {
		for _, t := range all.Families.Get(nil, family).Tables {
			if owners := in.Locations.OwnersOf(l, t); t.InGraph() && (owners.Tables == nil || staysApart(t, owners)) {
				found = append(found, shown{t, string(slices.Max(append(x.refs.Get(l, tableKey(t.ID)), "")))})
			}
		}
		return found
	}, all.Families.Keys())

	changed := x.shown.Keys()
	// Once most nodes are those of datasets that have been replaced, all are numbered afresh.
	if spare := 1 << 16; int(x.next) > 2*x.inUse+spare {
		x.next, changed = 0, lists.Distinct(append(changed, x.shown.AllKeys()...))
	}
	estate := all.Tables(nil).Estate
	made, byFamily := make([][]*dataset, len(changed)), make(map[keyed.Key][]*dataset, len(changed))
	lists.InParallel(changed, func(i int, family keyed.Key) {
		made[i] = lists.Map(x.shown.Get(nil, family), func(s shown) *dataset { return newDataset(s.table, s.dbtRef, estate) })
	})
	for i, family := range changed {
		byFamily[family] = made[i]
	}
	x.next = impact.Number(nodesOf(slices.Concat(made...)), x.next)
	x.byFamily.Set(byFamily)
	keyed.Tally(x.byFamily.Changes(), func(family []*dataset, sign int) {
		for _, d := range family {
			x.inUse += sign * (2 + len(d.columns))
			x.all.Count(keyed.Only, d, sign)
			x.byLastWord.Count(digest.Of(impact.LastWord(d.BareName())), d, sign)
		}
	})
	x.all.Commit()
}

func nodesOf(all []*dataset) []*impact.Dataset {
	return lists.Map(all, func(d *dataset) *impact.Dataset { return d.node })
}

var dbtRelation = regexp.MustCompile(`^(?:model|seed|snapshot)\.[^.]+\.(\w+)(?:\.v(\w+))?$`)

// dbtRef says how a dbt exposure would refer to what a job builds, if that is a node of dbt's.
func dbtRef(job string) string {
	switch found := dbtRelation.FindStringSubmatch(job); {
	case found == nil:
		return ""
	case found[2] == "":
		return "ref('" + found[1] + "')"
	default:
		return "ref('" + found[1] + "', v='" + found[2] + "')"
	}
}

func newDataset(t *tables.Table, dbtRef string, estate *tables.Estate) *dataset {
	node := &impact.Dataset{
		Entity: impact.Entity{ID: impact.NewID("dataset", append([]string{t.Namespace}, t.Keys()...)...), Kind: lineage.KindDataset,
			Namespace: t.Namespace, Name: t.Name(), Owners: t.Owners, Tier: t.Tier, Upkeep: estate.IsNonProduction(t), Properties: t.Properties},
		Names:    append([]impact.Name{t.GraphName()}, t.Aliases...),
		Complete: t.Complete, Description: t.Description, View: t.View, Dropped: t.Dropped, InsideTool: t.Platform.InsideTool,
		Excluded: estate.Excludes(t.Name()), DbtRef: dbtRef,
	}
	// A model that has only an id for a name shows its label, and is still found by the id.
	if label := t.Properties["label"]; label != "" && node.InsideTool {
		node.Name, node.Names = label, slices.Insert(node.Names, 0, impact.Name{Namespace: t.Namespace, Text: label})
	}
	d, columns := &dataset{Table: t, node: node, columns: make([]*impact.Column, len(t.Columns))}, make([]impact.Column, len(t.Columns))
	node.Columns = slices.Grow(node.Columns, len(columns))
	for place, i := range shownOrder(t) {
		c := &t.Columns[i]
		columns[place] = impact.Column{Dataset: node, Name: c.Shown, Key: c.Key, Type: c.Type, Description: c.Description, Dropped: c.Dropped,
			Nullable: c.Nullable, HasDefault: c.HasDefault}
		d.columns[i], node.Columns = &columns[place], append(node.Columns, &columns[place])
	}
	for _, names := range t.UniqueKeys {
		var key []*impact.Column
		for _, name := range names {
			if i := t.Index(lineage.ColumnPart(name)); i >= 0 && !t.Columns[i].Dropped {
				key = append(key, d.columns[i])
			}
		}
		if len(key) == len(names) {
			node.Keys = append(node.Keys, key)
		}
	}
	return d
}

// shownOrder puts the newest schema first, then the other columns as they were learned, then the dropped ones.
func shownOrder(t *tables.Table) []int {
	order, rank := make([]int, len(t.Columns)), make([]int, len(t.Columns))
	for place, i := range t.Order {
		rank[i] = place - len(t.Order)
	}
	for i := range order {
		order[i] = i
		if t.Columns[i].Dropped {
			rank[i] += len(t.Order) + 1
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[a], rank[b]) })
	return order
}
