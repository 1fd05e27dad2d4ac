package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// Table is the shape of a dataset at one time.
type Table struct {
	Columns []lineage.Column
	Keys    [][]string
}

// Index finds a column by its exact name, or else in any case. It gives -1 if there is none.
func (t Table) Index(name string) int {
	if i := slices.IndexFunc(t.Columns, func(c lineage.Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Columns, func(c lineage.Column) bool { return lineage.SameName(c.Name, name) })
}

func (t Table) Names() []string {
	return lists.Map(t.Columns, func(c lineage.Column) string { return c.Name })
}

type Comparison struct {
	Before, After Table
	// Renamed maps old names of columns to new ones.
	Renamed map[string]string
	Dialect string
	// Ordered is set when both list their columns in the order in which they are stored.
	Ordered bool
	// Written is set when others write to the dataset, and so must fill a required column.
	Written bool
}

// Changes lists the differences. They name no dataset or file.
func (c Comparison) Changes() (changes []Change) {
	taken := make([]bool, len(c.After.Columns))
	last, reordered := -1, false
	for _, old := range c.Before.Columns {
		i := slices.IndexFunc(c.After.Columns, func(now lineage.Column) bool { return now.Name == old.Name })
		if to, renamed := c.Renamed[old.Name]; i < 0 && renamed && c.After.Index(to) >= 0 {
			i = c.After.Index(to)
			changes = append(changes, Change{Kind: ColumnRenamed, Column: old.Name, To: to})
		}
		if i < 0 {
			changes = append(changes, Change{Kind: ColumnRemoved, Column: old.Name})
			continue
		}
		taken[i], reordered, last = true, reordered || i < last, i
		changes = append(changes, c.columnChanges(old, c.After.Columns[i])...)
	}
	for i, now := range c.After.Columns {
		if taken[i] {
			continue
		}
		added := Change{Kind: ColumnAdded, Column: now.Name, To: now.Type}
		if c.Written && required(now) {
			added.Code = RequiredColumnAdded
		}
		changes = append(changes, added)
	}
	if reordered && c.Ordered {
		changes = append(changes, Reordered(c.Before.Names(), c.After.Names()))
	}
	return append(changes, c.lostKeys()...)
}

func Reordered(before, after []string) Change {
	return Change{Kind: MeaningChanged, Code: ColumnsReordered, From: strings.Join(before, ", "), To: strings.Join(after, ", ")}
}

func notNull(c lineage.Column) bool  { return c.Nullable != nil && !*c.Nullable }
func required(c lineage.Column) bool { return notNull(c) && !c.HasDefault }

// OfTypes gives the change from one SQL type to another, if both are known and they differ.
func OfTypes(column, from, to, dialect string) []Change {
	code, _ := CompareTypes(from, to, dialect)
	if from == "" || to == "" || code == "" {
		return nil
	}
	return []Change{{Kind: TypeChanged, Code: code, Column: column, From: from, To: to}}
}

func (c Comparison) columnChanges(old, now lineage.Column) []Change {
	changes := OfTypes(old.Name, old.Type, now.Type, c.Dialect)
	switch {
	case notNull(old) && now.Nullable != nil && *now.Nullable:
		changes = append(changes, Change{Kind: TypeChanged, Code: NullsAllowed, Column: old.Name})
	case c.Written && (notNull(now) && !notNull(old) || required(now) && !required(old)):
		forbidden := Change{Kind: TypeChanged, Code: NullsForbidden, Column: old.Name}
		if now.HasDefault {
			forbidden.To = WithDefault
		}
		changes = append(changes, forbidden)
	}
	return changes
}

// WithDefault is the To of a NullsForbidden change that leaves writers free to omit the column.
const WithDefault = "NOT NULL with a default"

// lostKeys finds the keys that no key implies any longer. A key on some of the same columns implies one.
func (c Comparison) lostKeys() []Change {
	var changes []Change
	for _, key := range c.Before.Keys {
		inKey := func(column string) bool {
			return slices.ContainsFunc(key, func(old string) bool {
				return lineage.SameName(old, column) || lineage.SameName(c.Renamed[old], column)
			})
		}
		implied := slices.ContainsFunc(c.After.Keys, func(other []string) bool { return lists.All(other, inKey) })
		// The loss of a key's column is reported as that.
		gone := slices.ContainsFunc(key, func(old string) bool {
			return c.Before.Index(old) >= 0 && c.After.Index(old) < 0 && c.Renamed[old] == ""
		})
		if !implied && !gone {
			now := lists.Map(c.After.Keys, func(other []string) string { return strings.Join(other, ", ") })
			changes = append(changes, Change{Kind: GrainChanged, Code: KeyDropped, From: strings.Join(key, ", "), To: strings.Join(now, "; ")})
		}
	}
	return changes
}

// NotCompared is a change whose effect is not known. It says what was left out, or why.
func NotCompared(what string) Change {
	return Change{Kind: MeaningChanged, Code: MeaningUnknown, Notes: []string{"Not compared: " + what + "."}}
}

// OfMeaning lists the changes in a difference between two queries, those to the list of columns aside.
// They name no dataset or file.
func OfMeaning(d meaning.Difference) []Change {
	var changes []Change
	if d.Unknown != "" {
		changes = append(changes, NotCompared(d.Unknown))
	}
	if d.Grain != nil {
		grain := Change{Kind: GrainChanged, From: d.Grain.Before, To: d.Grain.After, Repeats: d.Repeats}
		if d.Regrouped {
			grain.Notes = []string{"Its rows are grouped anew, and do not merely repeat: the MIN or MAX of a sum or a count in it can move too."}
		}
		changes = append(changes, grain)
	}
	if d.Rows != nil {
		changes = append(changes, Change{Kind: MeaningChanged, From: d.Rows.Before, To: d.Rows.After})
	}
	for _, c := range d.Columns {
		changed := Change{Kind: MeaningChanged, Column: c.Name, From: c.Before, To: c.After}
		if c.Before == c.After {
			changed.Notes = []string{"The expression reads the same, and draws on other tables or rows."}
		}
		changes = append(changes, changed)
	}
	return changes
}

// UnknownColumns lists the names in some statements that no table there can have.
func UnknownColumns(statements []analyzer.Statement) (names []string) {
	for _, s := range statements {
		for _, gap := range s.Gaps {
			if gap.Code == analyzer.GapUnknownColumn {
				names = lists.AddNew(names, gap.Name)
			}
		}
	}
	return names
}

func UnknownColumn(definition, column string) Problem {
	return Problem{Code: UnknownName,
		Message: fmt.Sprintf("%s names %s, which nothing that it reads is known to have. Correct the name, or bring the schema up to date.", definition, column)}
}
