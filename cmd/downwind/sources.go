package main

import (
	"time"

	atlas "github.com/downwind-data/downwind/ingest/atlas/pull"
	bigquery "github.com/downwind-data/downwind/ingest/bigquery/pull"
	databricks "github.com/downwind-data/downwind/ingest/databricks/pull"
	"github.com/downwind-data/downwind/ingest/folder"
	"github.com/downwind-data/downwind/ingest/openlineage/kafka"
	"github.com/downwind-data/downwind/ingest/openlineage/marquez"
	postgres "github.com/downwind-data/downwind/ingest/postgres/pull"
	redshift "github.com/downwind-data/downwind/ingest/redshift/pull"
	"github.com/downwind-data/downwind/ingest/schemaregistry"
	snowflake "github.com/downwind-data/downwind/ingest/snowflake/pull"
	"github.com/downwind-data/downwind/ingest/superset"
	trino "github.com/downwind-data/downwind/ingest/trino/pull"
	"github.com/downwind-data/downwind/internal/config/configfile"
)

// liveSources lists the kinds of source that can be pulled. Only the command imports them, so that no other package links a vendor's SDK.
var liveSources = []configfile.SourceKind{
	// Each pull of these two wakes a warehouse, and their tables are hours behind in any case.
	{Name: "snowflake", Interval: time.Hour, NeedsWarehouse: true, Settings: configfile.SettingsFor(snowflake.New, nil)},
	{Name: "databricks", Interval: time.Hour, NeedsWarehouse: true, Settings: configfile.SettingsFor(databricks.New, nil)},
	{Name: "bigquery", Interval: 30 * time.Minute, NeedsWarehouse: true, Settings: configfile.SettingsFor(bigquery.New, nil)},
	{Name: "redshift", Interval: 30 * time.Minute, NeedsWarehouse: true, Settings: configfile.SettingsFor(redshift.New, nil)},
	{Name: "trino", Interval: 30 * time.Minute, NeedsWarehouse: true, Settings: configfile.SettingsFor(trino.New, nil)},
	{Name: "postgres", Interval: time.Minute, NeedsWarehouse: true,
		Settings: configfile.SettingsFor(postgres.New, func(s *postgres.Settings) []*string { return []*string{&s.LogFolder} })},
	{Name: "folder", Interval: 10 * time.Second,
		Settings: configfile.SettingsFor(folder.New, func(s *folder.Settings) []*string { return []*string{&s.Path} })},
	{Name: "kafka", Interval: 5 * time.Second,
		Settings: configfile.SettingsFor(kafka.New, func(s *kafka.Settings) []*string { return []*string{&s.CAFile, &s.CertFile, &s.KeyFile} })},
	{Name: "schema_registry", Interval: 15 * time.Minute, Settings: configfile.SettingsFor(schemaregistry.New, nil)},
	{Name: "marquez", Interval: 5 * time.Minute, Settings: configfile.SettingsFor(marquez.New, nil)},
	{Name: "superset", Interval: time.Hour, Settings: configfile.SettingsFor(superset.New, nil)},
	{Name: "atlas", Interval: 6 * time.Hour, Settings: configfile.SettingsFor(atlas.NewAtlas, nil)},
	{Name: "purview", Interval: 24 * time.Hour, Settings: configfile.SettingsFor(atlas.NewPurview, nil)},
}
