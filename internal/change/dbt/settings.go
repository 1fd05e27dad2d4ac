package dbt

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/lineage"
)

// This file compares what a node states beside its SQL: settings, access and constraints.

var byTarget = regexp.MustCompile(`\b(target\.|env_var\()`)

// followsTarget reports whether a value is written alike in both builds, as Jinja that each target renders in its own way.
func followsTarget(was, now any) bool {
	return fields.Compare(was, now) == nil && slices.ContainsFunc(fields.Compare(nil, was), func(d fields.Difference) bool { return byTarget.MatchString(d.After) })
}

// normalFields gives a node's fields with what means the same spelled alike.
func (b *build) normalFields(node *artifact.Node) object {
	all := b.raw.fields(node)
	config, _ := all["config"].(object)
	if config == nil {
		config = object{}
	}
	all["config"] = config
	if extra, ok := config["_extra"].(object); ok {
		delete(config, "_extra")
		maps.Copy(config, extra)
	}
	// The strategies that replace rows by their key give what a full build would.
	switch strategy := node.Config.IncrementalStrategy.Text(); {
	case incremental(node) && strategy != "" && strategy != "merge" && strategy != "delete+insert":
	case incremental(node) && node.Config.UniqueKey.Texts("") == nil:
		config["incremental_strategy"] = "append"
	default:
		delete(config, "incremental_strategy")
	}
	if slices.Contains([]string{"table", "view", "incremental", node.Type}, node.Config.Materialized) {
		delete(config, "materialized")
	}
	if header := node.Config.SQLHeader.Text(); header != "" {
		config["sql_header"] = strings.Join(strings.Fields(strings.Join(b.withMacros(header), " ")), " ")
	}
	// The columns of an external table are its definition.
	if fields.Compare(nil, all["external"]) != nil {
		for _, column := range node.Columns {
			all["external_column_"+string(column.Name)] = column.Type + " "
		}
	}
	return all
}

func incremental(n *artifact.Node) bool { return n.Config.Materialized == "incremental" }

// keyed reports whether a node's unique_key decides which rows it keeps.
func keyed(n *artifact.Node) bool { return incremental(n) || n.Type == artifact.TypeSnapshot }

// leftOver gives the differences between two nodes that are not known to be harmless, and that skip does not cover.
func (c *comparison) leftOver(before, after *artifact.Node, skip fields.List) []fields.Difference {
	was, now := c.base.normalFields(before), c.head.normalFields(after)
	unset := func(d fields.Difference, value string) bool {
		// In the configuration, false may turn off what is on by default.
		initial, known := defaults[d.Path.String()]
		return value == "" || value == initial || !known && value == "false" && d.Path[0] != "config" && d.Path[0] != "quoting"
	}
	return slices.DeleteFunc(fields.Compare(was, now), func(d fields.Difference) bool {
		return skip.Has(d.Path) || fields.Listed(HarmlessFields, d.Path) || unset(d, d.Before) && unset(d, d.After) ||
			ifIncremental.Has(d.Path) && !incremental(after) ||
			fields.List("config.unique_key").Has(d.Path) && (!keyed(before) || !keyed(after)) ||
			len(d.Path) > 1 && d.Path[0] == "config" && followsTarget(get(was, "unrendered_config", d.Path[1]), get(now, "unrendered_config", d.Path[1]))
	})
}

// intervals are the settings that say how old a relation's data may get.
const intervals fields.List = "config.target_lag config.refresh_interval_minutes config.max_staleness config.freshness.build_after"

// settingChanges reports whatever else differs between two versions of a relation.
func (c *comparison) settingChanges(before, after *artifact.Node) (changes []change.Change) {
	unknown := map[string][]fields.Difference{}
	for _, d := range c.leftOver(before, after, judged) {
		column := ""
		if fields.List("config.column_types.*").Has(d.Path) {
			column = d.Path[2]
		} else if fields.List("columns.*").Has(d.Path) {
			column = d.Path[1]
		}
		was, measured := change.Measure(d.Before)
		now, measuredAfter := change.Measure(d.After)
		switch {
		case d.Path[0] == "config" && column != "" && d.Before != "" && d.After != "":
			changes = append(changes, change.OfTypes(column, d.Before, d.After, c.base.dialect.Name)...)
		case !intervals.Has(d.Path):
			unknown[column] = append(unknown[column], d)
		case !measured || !measuredAfter || now > was:
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.DeliveryLater, To: d.String()})
		}
	}
	for _, column := range slices.Sorted(maps.Keys(unknown)) {
		changes = append(changes, change.Change{Kind: change.MeaningChanged, Code: change.MeaningUnknown, Column: column,
			Digest:  fields.Digest(unknown[column]),
			Message: "A setting of " + c.name(before) + " changes, and what that does to its data is not known: " + fields.Sentence(unknown[column]) + "."})
	}
	return changes
}

// repointed reports whether the project, and not the target, makes a source stand for another table.
func (b *build) repointed(before, after *artifact.Node, head *build) bool {
	if before.Type != artifact.TypeSource {
		return false
	}
	was, now := b.raw.fields(before), head.raw.fields(after)
	differs := func(field string) bool {
		return !lineage.SameName(fields.Text(was[field]), fields.Text(now[field])) && !followsTarget(was["unrendered_"+field], now["unrendered_"+field])
	}
	// A source with no database of its own is in the target's, as the models are.
	inTargets := fields.Text(was["unrendered_database"])+fields.Text(now["unrendered_database"]) == "" &&
		slices.ContainsFunc(b.manifest.Nodes, func(model *artifact.Node) bool {
			counterpart := head.manifest.Node(model.ID)
			return model.Builds() && counterpart != nil && model.Database == before.Database && counterpart.Database == after.Database
		})
	return differs("identifier") || differs("schema") || differs("database") && !inTargets
}

var accessLevels = []string{"private", "protected", "public"}

func (c *comparison) promises(before, after *artifact.Node) []change.Change {
	var changes []change.Change
	add := func(code change.Code, column, from, to string) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: code, Column: column, From: from, To: to})
	}
	if slices.Index(accessLevels, access(after)) < slices.Index(accessLevels, access(before)) {
		add(change.AccessNarrowed, "", access(before), access(after))
	}
	was, now := c.base.raw.fields(before), c.head.raw.fields(after)
	grants, _ := get(was, "config", "grants").(object)
	if followsTarget(get(was, "unrendered_config", "grants"), get(now, "unrendered_config", "grants")) {
		grants = nil
	}
	for _, privilege := range slices.Sorted(maps.Keys(grants)) {
		for _, grantee := range before.Config.Grants.Get(privilege).Texts("") {
			if !slices.Contains(after.Config.Grants.Get(privilege).Texts(""), grantee) {
				add(change.AccessNarrowed, "", "", grantee+" loses its "+privilege+" grant")
			}
		}
	}
	if before.Enforced() && !after.Enforced() {
		add(change.ContractDropped, "", "enforced", "not enforced")
		return changes
	}
	kept := constraints(now)
	for _, old := range constraints(was) {
		stillThere := old[0] == "" || slices.ContainsFunc(after.Columns, func(c artifact.Column) bool { return string(c.Name) == old[0] })
		if before.Enforced() && stillThere && !slices.Contains(kept, old) {
			add(change.ConstraintDropped, old[0], old[1], "")
		}
	}
	return changes
}

// constraints gives each constraint's column and terms. Keys and a column's not_null are compared with the shape.
func constraints(node object) (all [][2]string) {
	note := func(column string, list any) {
		items, _ := list.([]any)
		for _, c := range items {
			kind := fields.Text(get(c, "type"))
			if kind == "primary_key" || kind == "unique" || kind == "not_null" && column != "" {
				continue
			}
			for _, term := range []string{"columns", "expression", "to", "to_columns"} {
				// The table of a foreign key is rendered for the target, so only its own name counts.
				text := fields.Text(get(c, term))
				if term == "to" {
					text = lastPart(text)
				}
				kind += " " + text
			}
			all = append(all, [2]string{column, strings.Join(strings.Fields(kind), " ")})
		}
	}
	note("", node["constraints"])
	columns, _ := node["columns"].(object)
	for _, key := range slices.Sorted(maps.Keys(columns)) {
		note(cmp.Or(fields.Text(get(columns[key], "name")), key), get(columns[key], "constraints"))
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
