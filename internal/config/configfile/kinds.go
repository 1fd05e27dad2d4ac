package configfile

import (
	"time"

	"github.com/downwind-data/downwind/ingest/openlineage/kafka"
	"github.com/downwind-data/downwind/ingest/openlineage/marquez"
	"github.com/downwind-data/downwind/ingest/openlineage/watch"
	postgres "github.com/downwind-data/downwind/ingest/postgres/pull"
	snowflake "github.com/downwind-data/downwind/ingest/snowflake/pull"
)

func kinds() map[string]kind {
	return map[string]kind{
		// Each pull wakes a virtual warehouse, and the views are hours behind in any case.
		"snowflake": {interval: time.Hour, needsWarehouse: true, decode: settingsOf(snowflake.New, nil)},
		"postgres": {interval: time.Minute, needsWarehouse: true,
			decode: settingsOf(postgres.New, func(s *postgres.Settings) []*string { return []*string{&s.LogFolder} })},
		"folder": {interval: 10 * time.Second,
			decode: settingsOf(watch.New, func(s *watch.Settings) []*string { return []*string{&s.Path} })},
		"kafka": {interval: 5 * time.Second,
			decode: settingsOf(kafka.New, func(s *kafka.Settings) []*string { return []*string{&s.CAFile, &s.CertFile, &s.KeyFile} })},
		"marquez": {interval: 5 * time.Minute, decode: settingsOf(marquez.New, nil)},
	}
}
