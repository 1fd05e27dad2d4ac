package timeline

import (
	"cmp"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
)

func (r *recorder) followDefinitions(dated []schema.Definition) {
	latest := map[sourcedTable]schema.Definition{}
	for _, d := range dated {
		act := impact.Act{Sighting: d.Sighting, SQL: d.SQL}
		act.At = d.At
		for _, change := range d.Changes {
			r.noteChange(change, act.Source, act, true)
		}
		if d.Stated != nil {
			if d.Stated.Complete {
				r.noteColumns(d.Subject, act.Source, d.Stated.Columns, impact.Act{Sighting: act.Sighting})
			}
			r.noteRelease(d.Subject, d.At, d.Stated.Properties)
		}
		for _, f := range d.Flows {
			if d.Text.Script == nil || !f.Replaces {
				continue
			}
			key := sourcedTable{f.Target, act.Source}
			if before, seen := latest[key]; seen && (before.SQL != d.SQL || before.Text.Digest != d.Text.Digest) {
				r.noteRewrite(f.Target, impact.Rewrite{Act: act, Before: before.SQL, Dialect: d.Text.Dialect, Constants: before.Text.Digest != d.Text.Digest})
			}
			latest[key] = d
		}
	}
}

func (r *recorder) noteRelease(table tables.ID, at impact.Instant, properties map[string]string) {
	release := impact.Release{Node: properties["dbt_node"], Version: properties["version"], Latest: properties["latest_version"],
		DeprecationDate: properties["deprecation_date"]}
	earlier := cmp.Or(r.events[table], &impact.DatasetEvents{}).Releases
	if release.Node == "" || (release.Version+release.DeprecationDate == "" && earlier == nil) {
		return
	}
	if earlier != nil {
		release.At = earlier[len(earlier)-1].At
		if release == earlier[len(earlier)-1] {
			return
		}
	}
	release.At = at
	r.of(table).Releases = append(earlier, release)
}
