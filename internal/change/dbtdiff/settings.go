package dbtdiff

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
)

// writingHook is one that may change the rows, unlike a grant or an index.
var writingHook = regexp.MustCompile(`(?i)(^|;)\s*(insert|update|delete|merge|truncate)\s`)

// settings spells the configuration that bears on a node's rows and is in no compiled SQL.
func settings(n *artifact.Node) map[string]string {
	c := &n.Config
	stated := map[string]artifact.Free{"sql_header": c.SQLHeader}
	if n.Type == artifact.TypeSnapshot {
		maps.Copy(stated, map[string]artifact.Free{"strategy": c.Strategy, "check_cols": c.CheckCols, "updated_at": c.UpdatedAt,
			"hard_deletes": c.HardDeletes, "invalidate_hard_deletes": c.InvalidateHardDeletes, "dbt_valid_to_current": c.ValidToCurrent,
			"snapshot_meta_column_names": c.MetaColumnNames})
	}
	all := map[string]string{"hooks": strings.Join(slices.DeleteFunc(n.Hooks(), func(hook string) bool { return !writingHook.MatchString(hook) }), "; ")}
	if c.Materialized == "incremental" {
		maps.Copy(stated, map[string]artifact.Free{"incremental_predicates": c.IncrementalPredicates,
			"merge_update_columns": c.MergeUpdateColumns, "merge_exclude_columns": c.MergeExcludeColumns})
		// The strategies that replace rows by their key give what a full build would.
		switch strategy := c.IncrementalStrategy.Text(); {
		case strategy == "insert_overwrite" || strategy == "microbatch":
			all["incremental_strategy"] = strategy
		case strategy == "append" || c.UniqueKey.Texts("") == nil:
			all["incremental_strategy"] = "append"
		}
	}
	for name, value := range stated {
		all[name] = spell(value)
	}
	return all
}

// spell gives nothing for a value that is as good as unset, since releases of dbt write those differently.
func spell(value artifact.Free) string {
	var decoded any
	_ = json.Unmarshal(value, &decoded) // It was read as JSON, or is empty.
	if object, ok := decoded.(map[string]any); ok {
		maps.DeleteFunc(object, func(_ string, member any) bool { return member == nil })
	}
	text, _ := json.Marshal(decoded)
	if slices.Contains([]string{"null", "false", `""`, "[]", "{}", `"ignore"`}, string(text)) {
		return ""
	}
	return strings.Trim(string(text), `"`)
}

func settingChanges(before, after *artifact.Node) (changes []change.Change) {
	was, now := settings(before), settings(after)
	either := maps.Clone(was)
	maps.Copy(either, now)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if change.Digest(was[name]) != change.Digest(now[name]) {
			changes = append(changes, change.Change{Kind: change.MeaningChanged, Code: change.MeaningUnknown, Digest: change.Digest(name, now[name]),
				Notes: []string{"Not compared: its setting " + name + " goes from " + cmp.Or(was[name], "the default") + " to " + cmp.Or(now[name], "the default") + "."}})
		}
	}
	return changes
}
