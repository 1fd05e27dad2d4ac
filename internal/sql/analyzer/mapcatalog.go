package analyzer

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

var NoCatalog Catalog = &MapCatalog{}

// MapCatalog is a Catalog of tables with complete schemas. Its zero value is empty.
// It is safe for concurrent use once it has been filled.
type MapCatalog struct {
	// tables are keyed by the last part of their names, in lower case.
	tables map[string][]Table
}

// Add lists a table, whose name may be short. It replaces any other of that name.
func (c *MapCatalog) Add(name Name, columns []string) {
	c.AddTable(Table{Name: name, Columns: columns})
}

func (c *MapCatalog) AddTable(table Table) {
	name := table.Name
	table.Known, table.Complete = true, true
	key := lineage.NameKey(name[len(name)-1])
	others := slices.DeleteFunc(c.tables[key], func(t Table) bool { return slices.Equal(t.Name, name) })
	c.tables = lists.Put(c.tables, key, append(others, table))
}

// Resolve follows the search path. Failing that, it takes the only table whose name agrees with the
// written one as far as both go. Case counts only where it tells two tables apart.
func (c *MapCatalog) Resolve(written Name, session Session) Table {
	tables := c.tables[lineage.NameKey(written[len(written)-1])]
	likeliest := session.Qualify(written)
	if len(tables) == 0 {
		return c.shards(likeliest)
	}
	found := agreeing(tables, likeliest)
	for i := 0; len(found) == 0 && len(written) == 1 && i < len(session.SearchPath); i++ {
		found = agreeing(tables, session.Qualify(Name{session.SearchPath[i], written[0]}))
	}
	switch len(found) {
	case 0:
		return Table{Name: likeliest}
	case 1:
		table := found[0]
		if len(likeliest) > len(table.Name) {
			table.Name = likeliest
		}
		return table
	}
	return Table{Name: likeliest, Candidates: lists.Map(found, func(table Table) Name { return table.Name })}
}

// shards gives a wildcard table the columns of the tables that it covers, the newest one's first.
func (c *MapCatalog) shards(name Name) Table {
	family, last := Table{Name: name}, len(name)-1
	prefix, isWildcard := strings.CutSuffix(lineage.NameKey(name[last]), "*")
	if !isWildcard {
		return family
	}
	seen := map[string]bool{}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(c.tables))) {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		for _, shard := range agreeing(c.tables[key], append(slices.Clip(name[:last]), key)) {
			family.Known, family.Complete = true, true
			for _, column := range shard.Columns {
				if !seen[column] {
					seen[column], family.Columns = true, append(family.Columns, column)
				}
			}
		}
	}
	return family
}

// agreeing gives the tables whose names agree best with name.
func agreeing(tables []Table, name Name) []Table {
	var best []Table
	bestScore := 0
	for i, table := range tables {
		score := 0
		for n := 1; n <= min(len(name), len(table.Name)); n++ {
			mine, theirs := name[len(name)-n], table.Name[len(table.Name)-n]
			if !lineage.SameName(mine, theirs) {
				score = 0
				break
			}
			score += 2
			if mine == theirs {
				score++
			}
		}
		if score > 0 && len(name) == len(table.Name) {
			score++
		}
		if score > bestScore {
			best, bestScore = tables[i:i+1:i+1], score
		} else if score == bestScore && score > 0 {
			best = append(best, table)
		}
	}
	return best
}
