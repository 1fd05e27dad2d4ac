package tables

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// aliases finds the names that symlinks and the configuration say are one dataset.
type aliases struct {
	// byFamily gives all of a dataset's names under the key of each. The first is the one that people would look for.
	byFamily keyed.Results[[]lineage.DatasetName]

	// declarations and symlinks are keyed by the name that a symlink is declared of.
	declarations keyed.Index[*evidence.Declaration]
	symlinks     keyed.Results[[][2]lineage.DatasetName]
	groups       keyed.Results[[][]lineage.DatasetName]
}

func symlinkKey(name lineage.DatasetName) keyed.Key { return digest.Of(name.Namespace, name.Name) }

func (x *aliases) update(n *Names, declarations []*evidence.Declaration) {
	for _, d := range declarations {
		for _, dataset := range d.Datasets {
			if len(dataset.Aliases) > 0 || slices.Contains(dataset.Cleared, lineage.FieldAliases) {
				x.declarations.Add(symlinkKey(dataset.DatasetName), d)
			}
		}
	}
	x.symlinks.Update(x.symlinksOf, x.declarations.Commit())
	x.groups.UpdateOnly(x.symlinks.Keys() != nil, func(*keyed.Lookups) [][]lineage.DatasetName { return x.group(n) })
	x.byFamily.Set(keyed.Split(nil, x.groups.Changes(), func(groups [][]lineage.DatasetName, give func(keyed.Key, []lineage.DatasetName)) {
		for _, group := range groups {
			for _, name := range group {
				give(n.spelling(name).family, group)
			}
		}
	}))
}

// symlinksOf takes a symlink to hold for all time, unless its producer withdraws it.
func (x *aliases) symlinksOf(key keyed.Key, _ *keyed.Lookups) (pairs [][2]lineage.DatasetName) {
	for _, d := range x.declarations.Get(nil, key) {
		for _, dataset := range d.Datasets {
			if symlinkKey(dataset.DatasetName) != key {
				continue
			}
			if slices.Contains(dataset.Cleared, lineage.FieldAliases) {
				pairs = nil
			}
			for _, alias := range dataset.Aliases {
				pairs = lists.AddNew(pairs, [2]lineage.DatasetName{alias, dataset.DatasetName})
			}
		}
	}
	return pairs
}

func (x *aliases) group(n *Names) [][]lineage.DatasetName {
	var pairs [][2]lineage.DatasetName
	for _, alias := range n.Estate.DatasetAliases {
		pairs = append(pairs, [2]lineage.DatasetName{alias.SameAs, alias.Dataset})
	}
	for _, symlinks := range x.symlinks.All() {
		pairs = append(pairs, symlinks...)
	}
	groups := connect(pairs, func(name lineage.DatasetName) keyed.Key { return n.spelling(name).family })
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b lineage.DatasetName) int { return cmp.Compare(n.obscurity(a), n.obscurity(b)) })
	}
	return groups
}

// joinAliases makes one table of some names, under the first.
func (e *Editor) joinAliases(names []lineage.DatasetName) {
	t := e.Change(e.AddNamed(names[0], ByDeclaration))
	for _, name := range names[1:] {
		e.Put(e.spelling(name).family, Family{Alias: t.ID})
		t.Aliases = append(t.Aliases, e.Spelled(name).GraphName())
	}
}

// obscurity puts a table's name before any other dotted name, and that before a path.
func (n *Names) obscurity(name lineage.DatasetName) int {
	switch {
	case n.Platform(n.Estate.Namespace(name.Namespace)).Dialect != "":
		return 0
	case !strings.HasPrefix(name.Name, "/") && strings.Contains(name.Name, "."):
		return 1
	}
	return 2
}

// connect groups the items that pairs link, directly or not, in the order in which they first appear.
func connect[T any, K comparable](pairs [][2]T, key func(T) K) [][]T {
	var groups [][]T
	groupOf := map[K]int{}
	for _, pair := range pairs {
		var ends [2]int
		for i, item := range pair {
			if _, ok := groupOf[key(item)]; !ok {
				groupOf[key(item)] = len(groups)
				groups = append(groups, []T{item})
			}
			ends[i] = groupOf[key(item)]
		}
		if into, from := min(ends[0], ends[1]), max(ends[0], ends[1]); into != from {
			for _, item := range groups[from] {
				groupOf[key(item)] = into
			}
			groups[into], groups[from] = append(groups[into], groups[from]...), nil
		}
	}
	return slices.DeleteFunc(groups, func(group []T) bool { return len(group) < 2 })
}
