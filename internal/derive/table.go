package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// authority ranks the spellings of a name, for display.
type authority uint8

const (
	bySQL authority = iota
	byDeclaration
	byWarehouse
)

// identifier is a part of a table's name, or a column's, as the sources have spelled it so far.
type identifier struct {
	// key is how the platform compares it.
	key   string
	shown string
	// exact is set once a source has vouched for key. Until then it is only the folding of shown,
	// which came without quotes and may itself be the exact name.
	exact     bool
	authority authority
}

func newIdentifier(p lineage.Part, rule lineage.Case, by authority) identifier {
	key := rule.Fold(p)
	return identifier{key: key, exact: p.Quoted || key == p.Text || rule == lineage.CaseInsensitive, shown: p.Text, authority: by}
}

func (i identifier) fits(other identifier) bool {
	return i.key == other.key || (i.exact && !other.exact && other.shown == i.key) || (!i.exact && other.exact && i.shown == other.key)
}

func (i *identifier) absorb(other identifier) {
	if other.exact && !i.exact {
		i.key, i.exact = other.key, true
	}
	if other.authority > i.authority {
		i.shown, i.authority = other.shown, other.authority
	}
}

// table is a dataset while the graph is being built.
type table struct {
	// id gives tables an order that depends only on the evidence.
	id        int
	namespace string
	platform  lineage.Platform
	parts     []identifier
	aliases   []impact.Name

	columns []*column
	// hashes has each column's caselessHash. Searching them is quicker than a map, and far smaller.
	hashes []uint32
	// order is its columns as the newest schema lists them, which is all of them if complete.
	order    []*column
	complete bool

	// known is set when a source says that it exists, or a statement names it beyond doubt.
	known bool
	// declared is set when a declaration names it, and defined when it is known to be a table or a view.
	declared, defined bool
	view, dropped     bool
	// supposed is set when only a replication mapping says that it exists, in a schema where nothing else does.
	supposed bool
	// temporary tables belong to a session, and are in no registry.
	temporary bool
	// hidden tables are folded into the edges through them, which feeds gives.
	hidden bool
	feeds  []*flow
	// earlier is a temporary table as it was before madeBy.
	earlier *table
	madeBy  *maker
	// lastWritten is when a declared job last gave it as an output.
	lastWritten impact.Instant

	description  string
	owners       []lineage.Owner
	tier         int
	publications []string
	// published gives the columns of a publication that does not take them all.
	published  map[string][]string
	uniqueKeys [][]string
	properties map[string]string

	// dataset is set once the table is to be in the graph.
	dataset *impact.Dataset
}

type column struct {
	identifier
	kind, description string
	nullable          *bool
	hasDefault        bool
	dropped           bool
	node              *impact.Column
}

// part is the column's name, to find it again or to give it to another table.
func (c *column) part() lineage.Part {
	if c.exact {
		return lineage.Part{Text: c.key, Quoted: true}
	}
	return lineage.Part{Text: c.shown}
}

func exact(name string) lineage.Part { return lineage.Part{Text: name, Quoted: true} }

func (t *table) isSQL() bool { return t.platform.Dialect != "" }

func (t *table) bareName() string { return t.parts[len(t.parts)-1].key }

// isSharded reports whether it stands for a family of tables, so that DDL on one only adds or removes rows.
func (t *table) isSharded() bool {
	return t.platform.Dialect == "bigquery" && strings.HasSuffix(t.bareName(), "*")
}

func (t *table) keys() []string {
	keys := make([]string, len(t.parts))
	for i, part := range t.parts {
		keys[i] = part.key
	}
	return keys
}

// name quotes only the parts that would not mean the same without.
func (t *table) name() string {
	if !t.isSQL() {
		return t.parts[0].shown
	}
	shown := make([]string, len(t.parts))
	for i, part := range t.parts {
		shown[i] = part.shown
		if strings.ContainsAny(part.shown, `."`) || t.platform.Tables.Fold(lineage.Part{Text: part.shown}) != part.key {
			shown[i] = lineage.Exact(part.key)
		}
	}
	return strings.Join(shown, ".")
}

// alike lists the columns that may differ from a name only by case.
func (t *table) alike(name string, into []*column) []*column {
	hash := caselessHash(name)
	for i, other := range t.hashes {
		if other == hash {
			into = append(into, t.columns[i])
		}
	}
	return into
}

func (t *table) findInAnyCase(name string) *column {
	for _, c := range t.alike(name, nil) {
		if strings.EqualFold(c.key, name) {
			return c
		}
	}
	return nil
}

// find gives the column of a name, or nil.
func (t *table) find(p lineage.Part) *column {
	same := t.alike(p.Text, make([]*column, 0, 2))
	// A name without quotes that spells an exact name to the letter is more likely that one than its folding.
	for _, c := range same {
		if c.key == p.Text || (len(same) == 1 && !p.Quoted && c.shown == p.Text) {
			return c
		}
	}
	if len(same) == 0 {
		return nil
	}
	wanted := newIdentifier(p, t.platform.Columns, bySQL)
	if i := slices.IndexFunc(same, func(c *column) bool { return c.key == wanted.key }); i >= 0 {
		return same[i]
	}
	if i := slices.IndexFunc(same, func(c *column) bool { return c.fits(wanted) }); i >= 0 {
		return same[i]
	}
	return nil
}

// column finds a column, or adds it.
func (t *table) column(p lineage.Part, by authority) *column {
	if c := t.find(p); c != nil {
		if (!c.exact && (p.Quoted || p.Text != c.shown)) || by > c.authority {
			c.absorb(newIdentifier(p, t.platform.Columns, by))
		}
		return c
	}
	c := &column{identifier: newIdentifier(p, t.platform.Columns, by)}
	t.columns, t.hashes = append(t.columns, c), append(t.hashes, caselessHash(p.Text))
	return c
}

// columnOrRoot gives the column that a producer's name for a field means.
func (t *table) columnOrRoot(field string) lineage.Part {
	whole := lineage.ColumnPart(field)
	if outer, _, nested := strings.Cut(field, "."); nested && t.find(whole) == nil && t.find(lineage.ColumnPart(outer)) != nil {
		return lineage.ColumnPart(outer)
	}
	return whole
}

// mayHave reports whether the table has a column, or could have it unseen.
func (t *table) mayHave(p lineage.Part) bool { return !t.complete || t.find(p) != nil }

// setSchema makes some columns the whole list. Those of the last one that are not among them are dropped.
func (t *table) setSchema(order []*column) {
	if t.complete {
		for _, c := range t.order {
			c.dropped = true
		}
	}
	for _, c := range order {
		c.dropped = false
	}
	t.order, t.complete = order, true
}

// catalogColumns is what the analyzer is told.
func (t *table) catalogColumns() []string {
	columns := t.columns
	if t.complete {
		columns = t.order
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.key
	}
	return names
}
