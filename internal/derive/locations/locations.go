// Package locations matches paths in storage with the tables whose files they hold.
//
// In: the objects, the bound statements and the tables. Out: whose files a path may be.
package locations

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
)

type location struct {
	// folder is in lower case, since SQL folds a path that it names, and ends in a slash.
	folder string
	table  tables.ID
}

func (l location) Compare(other location) int {
	return cmp.Or(strings.Compare(l.folder, other.folder), l.table.Compare(other.table))
}

// Stage gathers them from DDL, from symlinks, and from access rows that have both a table's name and its path.
type Stage struct {
	// at is keyed by folder, below by each folder above that, and of by the table.
	at, below, of keyed.Index[location]
}

func (s *Stage) Update(all *objects.Stage) {
	note := func(folder string, table tables.ID, sign int) {
		if folder == "" || table.IsZero() {
			return
		}
		l := location{folder, table}
		s.at.Count(digest.Of(folder), l, sign)
		s.of.Count(keyed.Key(table.Sum()), l, sign)
		for parent := range upwards(folder) {
			s.below.Count(digest.Of(parent), l, sign)
		}
	}
	keyed.Tally(all.All.Changes(), func(o *objects.Object, sign int) {
		if o.Kind == catalog.Location {
			note(folderAt(o.Definition), o.On, sign)
		}
	})
	keyed.Tally(all.Tables.Families.Changes(), func(f tables.Family, sign int) {
		for _, t := range f.Tables {
			for _, alias := range t.Aliases {
				if alias.Parts == nil && t.IsSQL() {
					note(folderOf(alias.Namespace, alias.Text), t.ID, sign)
				}
			}
		}
	})
	keyed.Tally(all.Statements.Changes(), func(logged bind.Logged, sign int) {
		for _, l := range logged.Locations {
			note(folderAt(l.Path), l.Table, sign)
		}
	})
	s.at.Commit()
	s.below.Commit()
	s.of.Commit()
}

func (s *Stage) Has(l *keyed.Lookups, table tables.ID) bool {
	return s.of.Get(l, keyed.Key(table.Sum())) != nil
}

// upwards visits a folder, and each that it lies in.
func upwards(folder string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for strings.HasSuffix(folder, "/") && yield(folder) {
			folder = folder[:strings.LastIndexByte(folder[:len(folder)-1], '/')+1]
		}
	}
}

func folderOf(namespace, path string) string {
	return lineage.NameKey(strings.TrimRight(platform.NormalNamespace(namespace)+"/"+strings.TrimLeft(path, "/"), "/")) + "/"
}

func folderAt(path string) string {
	if name, isPath := tables.PathName(path); isPath {
		return folderOf(name.Namespace, name.Name)
	}
	return ""
}

var fileFormats = []string{"delta", "parquet", "orc", "avro", "json", "csv", "text", "binaryfile"}

// Folder is empty unless the dataset is a place in storage, which SQL names as delta.`s3://lake/orders`.
func Folder(t *tables.Table) string {
	switch {
	case !t.IsSQL():
		return folderOf(t.Namespace, t.Name())
	case slices.Contains(fileFormats, t.Schema()):
		return folderAt(t.BareName())
	}
	return ""
}

type Owners struct {
	Tables []tables.ID
	// Possible is set when they only lie below the path, or its pattern may match them.
	Possible bool
}

// OwnersOf gives none for a dataset that is no path.
func (s *Stage) OwnersOf(l *keyed.Lookups, path *tables.Table) Owners {
	folder := Folder(path)
	if folder == "" {
		return Owners{}
	}
	for parent := range upwards(folder) {
		if owners := s.at.Get(l, digest.Of(parent)); owners != nil {
			return Owners{Tables: tablesUnder("", owners)}
		}
	}
	if pattern := strings.IndexAny(folder, "*?[{"); pattern >= 0 {
		folder = folder[:pattern]
	}
	return Owners{tablesUnder(folder, s.below.Get(l, digest.Of(folder[:strings.LastIndexByte(folder, '/')+1]))), true}
}

func tablesUnder(prefix string, all []location) (found []tables.ID) {
	for i, l := range all {
		if strings.HasPrefix(l.folder, prefix) && (i == 0 || l != all[i-1]) {
			found = append(found, l.table)
		}
	}
	return found
}
