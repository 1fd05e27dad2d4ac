package tables

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Table is what is known of a dataset. Only one that an Editor has handed out may be changed.
type Table struct {
	ID        ID
	Namespace string
	Platform  *platform.Platform
	Parts     []Identifier
	Aliases   []impact.Name

	// Columns has first those that are declared, as they came. Those that only logs name are in order of name.
	Columns []Column
	// hashes has each column's hashInAnyCase. Searching them is quicker than a map, and far smaller.
	hashes []uint32
	// Order has the indexes of the columns that the newest schema lists, which are all of them if Complete.
	Order       []int32
	Complete    bool
	WasComplete bool

	// Known is set when a source says that it exists, or a statement names it beyond doubt.
	Known bool
	// Declared is set when a declaration names it, and Defined when it is known to be a table or a view.
	Declared, Defined bool
	View, Dropped     bool
	// Written is set when a statement writes to it, and JobOutput when a declared job makes it from other datasets.
	Written, JobOutput bool
	// Imported is set when it arrives through a share.
	Imported bool
	// Supposed is set when only a replication mapping says that it exists, in a schema where nothing else does.
	Supposed bool
	// Hidden is set for a working table, which is left out of the graph. Edges lead past it.
	Hidden bool
	// Unlogged says which of its reads no log shows.
	Unlogged string

	Description  string
	Owners       []lineage.Owner
	Tier         int
	Publications []string
	UniqueKeys   [][]string
	Properties   map[string]string
}

// InGraph reports whether it becomes a dataset.
func (t *Table) InGraph() bool { return t.Known && !t.Hidden }

func (t *Table) IsSQL() bool { return t.Platform.Dialect != "" }

// IsExact reports whether a source has vouched for the case of its whole name.
func (t *Table) IsExact() bool {
	return !slices.ContainsFunc(t.Parts, func(part Identifier) bool { return !part.Exact })
}

func (t *Table) BareName() string { return t.partFromEnd(1) }

func (t *Table) Schema() string { return t.partFromEnd(2) }

func (t *Table) Database() string { return t.partFromEnd(3) }

func (t *Table) partFromEnd(n int) string {
	if len(t.Parts) < n {
		return ""
	}
	return t.Parts[len(t.Parts)-n].Key
}

// IsSharded reports whether it stands for a family of tables, so that DDL on one only adds or removes rows.
func (t *Table) IsSharded() bool { return t.Platform.Shards && strings.HasSuffix(t.BareName(), "*") }

func (t *Table) Keys() []string { return keysOf(t.Parts) }

// Container gives the keys of its schema or database.
func (t *Table) Container() []string { return keysOf(t.Parts[:len(t.Parts)-1]) }

// Name quotes only the parts that would not mean the same without.
func (t *Table) Name() string {
	if !t.IsSQL() {
		return t.Parts[0].Shown
	}
	shown := make([]string, len(t.Parts))
	for i, part := range t.Parts {
		shown[i] = part.Shown
		if strings.ContainsAny(part.Shown, `."`) || t.Platform.Tables.Unquoted(part.Shown) != part.Key {
			shown[i] = lineage.Exact(part.Key)
		}
	}
	return strings.Join(shown, ".")
}

func (t *Table) GraphName() impact.Name {
	name := impact.Name{Namespace: t.Namespace, Text: t.Name()}
	if t.IsSQL() {
		name.Parts = t.Keys()
	}
	return name
}

// EndsWith reports whether its name may end with some exact parts.
func (t *Table) EndsWith(suffix []string) bool {
	wanted := identifyExact(t.Platform, suffix)
	skipped := len(t.Parts) - len(wanted)
	return skipped >= 0 && slices.EqualFunc(t.Parts[skipped:], wanted, Identifier.fits)
}

func (t *Table) clone() *Table {
	clone := *t
	clone.Parts, clone.Columns, clone.hashes = slices.Clone(t.Parts), slices.Clone(t.Columns), slices.Clip(t.hashes)
	return &clone
}

// Temporary gives a copy that belongs to a session. version tells it from every other of its name.
func (t *Table) Temporary(version digest.Sum) *Table {
	clone := t.clone()
	clone.ID = newID(newName(t.Platform, t.Namespace, t.Parts), version)
	return clone
}

func IDs(tables []*Table) []ID { return lists.Map(tables, func(t *Table) ID { return t.ID }) }

type Column struct {
	Identifier
	Type, Description   string
	Nullable            *bool
	HasDefault, Dropped bool
}

// hashInAnyCase is the same for names that any platform could fold to one.
func hashInAnyCase(name string) uint32 {
	const prime, basis = 16777619, 2166136261
	if !lineage.IsASCII(name) {
		name = lineage.NameKey(name)
	}
	hash := uint32(basis)
	for i := range len(name) {
		hash = (hash ^ uint32(name[i]|0x20)) * prime
	}
	return hash
}

// alike appends the indexes of the columns that may differ from a name only by case.
func (t *Table) alike(name string, indexes []int) []int {
	hash := hashInAnyCase(name)
	for i, other := range t.hashes {
		if other == hash {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (t *Table) FindInAnyCase(name string) *Column {
	for _, i := range t.alike(name, nil) {
		if lineage.SameName(t.Columns[i].Key, name) {
			return &t.Columns[i]
		}
	}
	return nil
}

func (t *Table) Index(name lineage.Part) int {
	alike := t.alike(name.Text, make([]int, 0, 2))
	// A name without quotes that spells an exact name to the letter is more likely that one than its folding.
	for _, i := range alike {
		if c := &t.Columns[i]; c.Key == name.Text || (len(alike) == 1 && !name.Quoted && c.Shown == name.Text) {
			return i
		}
	}
	if len(alike) == 0 {
		return -1
	}
	wanted, fitting := newIdentifier(name, t.Platform.Columns, BySQL), -1
	for _, i := range alike {
		if t.Columns[i].Key == wanted.Key {
			return i
		}
		if fitting < 0 && t.Columns[i].fits(wanted) {
			fitting = i
		}
	}
	return fitting
}

func (t *Table) Has(name lineage.Part) bool { return t.Index(name) >= 0 }

func (t *Table) MayHave(name lineage.Part) bool { return !t.Complete || t.Has(name) }

// ColumnOrRoot gives the column that a producer's name for a field means.
func (t *Table) ColumnOrRoot(field string) lineage.Part {
	whole := lineage.ColumnPart(field)
	if outer, _, nested := strings.Cut(field, "."); nested && !t.Has(whole) && t.Has(lineage.ColumnPart(outer)) {
		return lineage.ColumnPart(outer)
	}
	return whole
}

// current visits the newest schema's columns if that is complete, and else all that are known.
func (t *Table) current(visit func(*Column) bool) {
	count := len(t.Columns)
	if t.Complete {
		count = len(t.Order)
	}
	for i := range count {
		if t.Complete {
			i = int(t.Order[i])
		}
		if !visit(&t.Columns[i]) {
			return
		}
	}
}

// ListedColumns gives its columns as a source would state them.
func (t *Table) ListedColumns() (columns []lineage.Column) {
	for c := range t.current {
		name := c.Shown
		if c.Exact {
			name = lineage.Exact(c.Key)
		}
		columns = append(columns, lineage.Column{Name: name, Type: c.Type})
	}
	return columns
}

// Described is the table as the analyzer is told of it. Types are of use to that only where a table's name is a type too.
func (t *Table) Described(name analyzer.Name) analyzer.Table {
	described := analyzer.Table{Name: name, Known: true, Temporary: t.ID.IsTemporary(), Complete: t.Complete, Columns: make([]string, 0, len(t.Columns))}
	typed := t.Complete && t.Platform.RowTypes && !described.Temporary
	for c := range t.current {
		described.Columns = append(described.Columns, c.Key)
		if typed {
			described.Types = append(described.Types, c.Type)
		}
	}
	return described
}

// spelling gives the place of a column, or -1, and its identifier once a mention of it has been taken in.
func (t *Table) spelling(name lineage.Part, by Authority) (int, Identifier) {
	i := t.Index(name)
	if i < 0 {
		return i, newIdentifier(name, t.Platform.Columns, by)
	}
	known := t.Columns[i].Identifier
	if by > known.authority || (!known.Exact && (name.Quoted || name.Text != known.Shown)) {
		known = known.merged(newIdentifier(name, t.Platform.Columns, by))
	}
	return i, known
}

// AddColumn takes in a mention of a column, and gives its index.
func (t *Table) AddColumn(name lineage.Part, by Authority) int {
	i, spelled := t.spelling(name, by)
	if i < 0 {
		i = len(t.Columns)
		t.Columns, t.hashes = append(t.Columns, Column{}), append(t.hashes, hashInAnyCase(name.Text))
	}
	t.Columns[i].Identifier = spelled
	return i
}

// AddColumns takes in what a source says of some columns, and gives them under their keys.
func (t *Table) AddColumns(columns []lineage.Column, by Authority) []lineage.Column {
	keyed := make([]lineage.Column, 0, len(columns))
	for _, stated := range columns {
		if name := lineage.ColumnPart(stated.Name); name.Text != "" {
			i := t.AddColumn(name, by)
			t.Columns[i].describe(stated)
			stated.Name = t.Columns[i].Key
			keyed = append(keyed, stated)
		}
	}
	return keyed
}

func (t *Table) SetColumns(known *catalog.Table) {
	t.Order, t.Complete, t.WasComplete = make([]int32, len(known.Columns)), known.Complete, t.WasComplete || known.Complete
	for i := range t.Columns {
		t.Columns[i].Dropped = false
	}
	// A catalog repeats the key that it was given, and so does not vouch for it.
	keyed := func(key string) int {
		if i := t.Index(Exact(key)); i >= 0 {
			return i
		}
		return t.AddColumn(Exact(key), BySQL)
	}
	for place, listed := range known.Columns {
		i := keyed(listed.Name)
		t.Columns[i].describe(listed)
		t.Order[place], t.Columns[i].HasDefault = int32(i), listed.HasDefault
	}
	for _, name := range known.Former {
		i := keyed(name)
		t.Columns[i].Dropped = true
	}
}

// sortColumns puts the columns from an index on in order of name, so that it does not matter which statement named each first.
// Order must refer to none of them.
func (t *Table) sortColumns(from int) {
	slices.SortFunc(t.Columns[from:], func(a, b Column) int { return strings.Compare(a.Key, b.Key) })
	t.hashes = lists.Map(t.Columns, func(c Column) uint32 { return hashInAnyCase(c.Key) })
}

// Normalize forgets how a table whose columns are all listed came to be known: in what order, and from whom. So a log's first
// mention of one of them leaves it as it was, and costs the later stages nothing.
func (t *Table) Normalize() {
	if !t.Complete {
		return
	}
	ordered, places := make([]Column, 0, len(t.Columns)), make([]int32, len(t.Columns))
	for place, i := range t.Order {
		if places[i] == 0 {
			ordered = append(ordered, t.Columns[i])
			ordered[len(ordered)-1].authority, places[i] = ByWarehouse, int32(len(ordered))
		}
		t.Order[place] = places[i] - 1
	}
	listed := len(ordered)
	for i, c := range t.Columns {
		if places[i] == 0 {
			ordered = append(ordered, c)
		}
	}
	for i := range t.Parts {
		t.Parts[i].authority = ByWarehouse
	}
	t.Columns = ordered
	t.sortColumns(listed)
}

func (c *Column) describe(stated lineage.Column) {
	c.Type, c.Description = cmp.Or(stated.Type, c.Type), cmp.Or(stated.Description, c.Description)
	c.Nullable, c.HasDefault = cmp.Or(stated.Nullable, c.Nullable), c.HasDefault || stated.HasDefault
}
