package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// Request is what the user said about some files. Each field is a flag of `ingest`.
type Request struct {
	Kind          string            `json:"kind,omitempty"`
	Namespace     string            `json:"namespace,omitempty"`
	Dialect       string            `json:"dialect,omitempty"`
	Database      string            `json:"database,omitempty"`
	Dataset       string            `json:"dataset,omitempty"`
	Encoding      decode.Encoding   `json:"encoding,omitempty"`
	TimeZone      string            `json:"timeZone,omitempty"`
	DateOrder     string            `json:"dateOrder,omitempty"`
	LogLinePrefix string            `json:"logLinePrefix,omitempty"`
	Columns       map[string]string `json:"columns,omitempty"`
	// AsOf is the time of declarations that have none.
	AsOf time.Time `json:"asOf,omitzero"`
	// Covers is the span for which the files hold every statement.
	Covers  *lineage.Span `json:"covers,omitempty"`
	Sampled bool          `json:"sampled,omitempty"`
}

// Complete fills in what the request leaves open from the configuration of its warehouse.
// Where only one warehouse is configured, that is the default.
func (r Request) Complete(warehouses []config.Warehouse) Request {
	if r.Namespace == "" && len(warehouses) == 1 {
		r.Namespace = warehouses[0].Namespace
	}
	r.Namespace = platform.NormalNamespace(r.Namespace)
	w := configured(warehouses, r.Namespace)
	r.Dialect = cmp.Or(r.Dialect, dialectOf(warehouses, r.Namespace))
	r.TimeZone = cmp.Or(r.TimeZone, w.TimeZone)
	r.DateOrder = cmp.Or(r.DateOrder, w.DateOrder)
	r.LogLinePrefix = cmp.Or(r.LogLinePrefix, w.LogLinePrefix)
	r.Columns = lists.Overlay(w.Columns, r.Columns)
	return r
}

// configured finds the warehouse with a normal namespace among its names. Without one, it is zero.
func configured(warehouses []config.Warehouse, namespace string) config.Warehouse {
	same := func(name string) bool { return platform.NormalNamespace(name) == namespace }
	return lists.Find(warehouses, func(w config.Warehouse) bool { return same(w.Namespace) || slices.ContainsFunc(w.Aliases, same) })
}

// dialectOf is empty when neither the configuration nor the namespace's scheme says.
func dialectOf(warehouses []config.Warehouse, namespace string) string {
	w := configured(warehouses, namespace)
	return cmp.Or(w.Dialect, platform.Of(w.Namespace).Dialect, platform.Of(namespace).Dialect)
}

// Options checks the request, and gives the part of it that readers see.
func (r Request) Options() (source.Options, error) {
	options := source.Options{
		Namespace: r.Namespace, Database: r.Database, DateOrder: strings.ToLower(r.DateOrder),
		LogLinePrefix: r.LogLinePrefix, Columns: r.Columns,
	}
	if r.Namespace != "" || r.Dialect != "" {
		d, ok := dialect.ByName(cmp.Or(r.Dialect, fallbackDialect))
		if !ok {
			return options, fmt.Errorf("there is no dialect %q: use one of %s", r.Dialect, strings.Join(dialect.Names(), ", "))
		}
		options.Dialect = d.Name
	}
	if r.TimeZone != "" {
		zone, err := time.LoadLocation(r.TimeZone)
		if err != nil {
			return options, fmt.Errorf("there is no time zone %q: use a name such as Europe/Berlin or UTC", r.TimeZone)
		}
		options.TimeZone = zone
	}
	switch {
	case options.DateOrder != "" && options.DateOrder != "dmy" && options.DateOrder != "mdy":
		return options, fmt.Errorf("there is no date order %q: use dmy or mdy", r.DateOrder)
	case !slices.ContainsFunc(Kinds(), func(kind string) bool { return kindMatches(r.Kind, kind) }):
		return options, fmt.Errorf("there is no kind %q: use one of %s", r.Kind, strings.Join(Kinds(), ", "))
	case r.Covers != nil && r.Sampled:
		return options, errors.New("sampled logs cover no time: give --covers or --sampled, not both")
	case r.Covers != nil && !r.Covers.From.Before(r.Covers.To):
		return options, errors.New("--covers FROM..TO must start before it ends, and in the past")
	}
	return options, nil
}
