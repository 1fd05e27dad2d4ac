package tables

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/symbol"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// ID identifies a table by its name. The zero value is no table.
type ID struct{ number symbol.Number }

var identities symbol.Table[identity]

type identity struct {
	// parts has each part's key after a quote, or as it was written if the key is only a guess. Zeros part them.
	namespace, parts string
	// version is set only for a temporary table, and tells it from all others of its name.
	version, sum digest.Sum
	family       keyed.Key
}

func newID(n name, version digest.Sum) ID {
	parts := n.parts
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = " " + part.Shown
		if part.Exact {
			spelled[i] = `"` + part.Key
		}
	}
	id := identity{namespace: n.namespace, parts: strings.Join(spelled, "\x00"), version: version, family: n.family ^ version}
	id.sum = version.Add(id.namespace, id.parts)
	return ID{identities.Number(id.sum.AddNumbers(uint64(id.family)), func() identity { return id })}
}

func (id ID) identity() identity { return identities.Value(id.number) }

func (id ID) IsZero() bool { return id == ID{} }

// IsTemporary reports whether the table belongs to a session. No Tables holds such a one.
func (id ID) IsTemporary() bool { return id.identity().version != 0 }

// Family is the key of its Family, by which stages file what they know of a table.
func (id ID) Family() keyed.Key { return id.identity().family }

func (id ID) Compare(other ID) int { return cmp.Compare(id.Sum(), other.Sum()) }

// Sum is the id as a number, to make other ids of.
func (id ID) Sum() uint64 { return uint64(id.identity().sum) }

// Authority ranks the spellings of a name, for display.
type Authority uint8

const (
	BySQL Authority = iota
	ByDeclaration
	ByWarehouse
)

// Identifier is a part of a table's name, or a column's, as the sources have spelled it so far.
type Identifier struct {
	// Key is how the platform compares it.
	Key   string
	Shown string
	// Exact is set once a source has vouched for Key. Until then it is only the folding of Shown,
	// which came without quotes and may itself be the exact name.
	Exact     bool
	authority Authority
}

func newIdentifier(p lineage.Part, rule lineage.Case, by Authority) Identifier {
	key := rule.Fold(p)
	return Identifier{Key: key, Exact: p.Quoted || key == p.Text || rule == lineage.CaseInsensitive, Shown: p.Text, authority: by}
}

// fits reports whether two spellings can be of one name.
func (i Identifier) fits(other Identifier) bool {
	return i.Key == other.Key || (i.Exact && !other.Exact && other.Shown == i.Key) || (!i.Exact && other.Exact && i.Shown == other.Key)
}

func (i Identifier) merged(other Identifier) Identifier {
	if other.Exact && !i.Exact {
		i.Key, i.Exact = other.Key, true
	}
	if other.authority > i.authority {
		i.Shown, i.authority = other.Shown, other.authority
	}
	return i
}

// Part is the name, to find it again or to give it to another table.
func (i Identifier) Part() lineage.Part {
	if i.Exact {
		return Exact(i.Key)
	}
	return lineage.Part{Text: i.Shown}
}

// Exact is a name as the warehouse stores it.
func Exact(name string) lineage.Part { return lineage.Part{Text: name, Quoted: true} }

func identify(p *platform.Platform, parts []lineage.Part, by Authority) []Identifier {
	return lists.Map(p.TableName(parts), func(part lineage.Part) Identifier { return newIdentifier(part, p.Tables, by) })
}

func identifyExact(p *platform.Platform, name []string) []Identifier {
	return identify(p, lists.Map(name, Exact), BySQL)
}

// Keys gives the parts of a dotted name as a platform compares them.
func Keys(p *platform.Platform, name string) []string {
	return keysOf(identify(p, lineage.SplitName(name), ByWarehouse))
}

func keysOf(parts []Identifier) []string {
	return lists.Map(parts, func(part Identifier) string { return part.Key })
}

// name is a table's whole name, as one source has it.
type name struct {
	namespace string
	parts     []Identifier
	// family keeps the case only where the platform does.
	family keyed.Key
}

func newName(p *platform.Platform, namespace string, parts []Identifier) name {
	family := digest.Of(namespace)
	for _, part := range parts {
		if p.Tables == lineage.CaseSensitive {
			family = family.Add(part.Key)
		} else {
			family = family.Add(lineage.NameKey(part.Key))
		}
	}
	return name{namespace, parts, family}
}

// partitionFolders would make a new dataset of every run.
var partitionFolders = regexp.MustCompile(`(?:/[^/=]+=[^/]*)+$`)

// parse completes a name in a fact from the configuration.
func (n *Names) parse(stated lineage.DatasetName) name {
	namespace := n.Estate.Namespace(stated.Namespace)
	p := n.Platform(namespace)
	if p.Dialect == "" {
		path := partitionFolders.ReplaceAllString(strings.TrimRight(stated.Name, "/"), "")
		if p.RootedPaths {
			path = strings.TrimLeft(path, "/")
		}
		return newName(p, namespace, identify(p, []lineage.Part{{Text: cmp.Or(path, stated.Name)}}, BySQL))
	}
	split := lineage.SplitName(stated.Name)
	w := n.Estate.Configured[namespace]
	if len(split) == 1 && w.DefaultSchema != "" && !p.Shards {
		split = slices.Insert(split, 0, lineage.ColumnPart(w.DefaultSchema))
	}
	if len(split) == 2 && w.DefaultDatabase != "" {
		split = slices.Insert(split, 0, lineage.ColumnPart(w.DefaultDatabase))
	}
	return newName(p, namespace, identify(p, split, BySQL))
}

type Key struct{ Namespace, Name string }

func KeyInAnyCase(namespace string, name ...string) Key {
	return Key{namespace, lineage.NameKey(strings.Join(name, "\x00"))}
}

var storagePath = regexp.MustCompile(`^(?:(\w+://[^/]*)|(\w+):)?(/.*)?$`)

// PathName names a place in storage as OpenLineage does. It reports false for the name of a table.
func PathName(path string) (lineage.DatasetName, bool) {
	if !strings.Contains(path, "/") {
		return lineage.DatasetName{}, false
	}
	match := storagePath.FindStringSubmatch(path)
	if match == nil {
		return lineage.DatasetName{}, false
	}
	// Spark takes a path with no scheme for one in its own file system.
	return lineage.DatasetName{Namespace: cmp.Or(match[1], match[2], "dbfs"), Name: cmp.Or(match[3], "/")}, true
}

// reportedName gives the dataset that an access row means by a name or a path.
func reportedName(warehouse, object string) lineage.DatasetName {
	if path, isPath := PathName(object); isPath {
		return path
	}
	return lineage.DatasetName{Namespace: warehouse, Name: object}
}
