package dbtdiff

import (
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/change"
)

var accessLevels = []string{"private", "protected", "public"}

func (c *comparison) promises(before, after *artifact.Node) []change.Change {
	var changes []change.Change
	add := func(code change.Code, column, from, to string) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: code, Column: column, From: from, To: to})
	}
	if slices.Index(accessLevels, access(after)) < slices.Index(accessLevels, access(before)) {
		add(change.AccessNarrowed, "", access(before), access(after))
	}
	for _, grantee := range before.Config.Grants.Get("select").Texts("") {
		if !slices.Contains(after.Config.Grants.Get("select").Texts(""), grantee) {
			add(change.AccessNarrowed, "", "", grantee+" may no longer read it")
		}
	}
	if before.Enforced() && !after.Enforced() {
		add(change.ContractDropped, "", "enforced", "not enforced")
		return changes
	}
	kept := constraints(after)
	for _, old := range constraints(before) {
		stillThere := old[0] == "" || slices.ContainsFunc(after.Columns, func(c artifact.Column) bool { return string(c.Name) == old[0] })
		if before.Enforced() && stillThere && !slices.Contains(kept, old) {
			add(change.ConstraintDropped, old[0], old[1], "")
		}
	}
	return changes
}

// constraints gives each constraint's column and kind. Keys and a column's not_null are compared with the shape.
func constraints(n *artifact.Node) (all [][2]string) {
	note := func(column string, list []artifact.Constraint) {
		for _, c := range list {
			if c.Type != "primary_key" && c.Type != "unique" && (c.Type != "not_null" || column == "") {
				all = append(all, [2]string{column, strings.TrimSpace(c.Type + " " + strings.Join(c.Columns, ", "))})
			}
		}
	}
	note("", n.Constraints)
	for _, column := range n.Columns {
		note(string(column.Name), column.Constraints)
	}
	return all
}

func deprecation(n *artifact.Node) *time.Time {
	at, err := (&timestamp.Parser{}).Parse(string(n.DeprecationDate))
	if err != nil {
		return nil
	}
	return &at
}
