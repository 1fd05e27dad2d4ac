package configfile

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/workload"
)

const minInterval = 100 * time.Millisecond

var sourceName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

// validate checks what types cannot, and fills in the sources' defaults.
func (f *File) validate(d *decoder) {
	if _, _, err := net.SplitHostPort(f.Listen); f.Listen != "" && err != nil {
		d.fail("listen", "must be HOST:PORT, such as 127.0.0.1:5000")
	}
	each(f.AllowedOrigins, "allowed_origins", func(origin *string, place string) { validateOrigin(d, origin, place) })
	f.validateServer(d)
	namespaces := map[string]string{}
	each(f.Warehouses, "warehouses", func(w *config.Warehouse, place string) { validateWarehouse(d, w, place, namespaces) })
	each(f.DatasetAliases, "dataset_aliases", func(a *config.DatasetAlias, place string) {
		d.require(place, "dataset.namespace", a.Dataset.Namespace, "dataset.name", a.Dataset.Name,
			"same_as.namespace", a.SameAs.Namespace, "same_as.name", a.SameAs.Name)
	})
	each(f.Replication, "replication", func(r *config.Replication, place string) {
		from, to := string(r.From.Tables), string(r.To.Tables)
		d.require(place, "from.namespace", r.From.Namespace, "from.tables", from, "to.namespace", r.To.Namespace, "to.tables", to)
		if stars := strings.Count(from, "*"); from != "" && to != "" && (stars > 1 || stars != strings.Count(to, "*")) {
			d.fail(place+".to.tables", "from.tables and to.tables must have one * each, or none")
		}
	})
	each(f.Rules, "rules", func(r *config.Rule, place string) {
		if r.Principal+r.Role+r.Client+r.Tag == "" {
			d.fail(place, "needs principal, role, client or tag, to say which executions it is about")
		}
		if r.Consumer == "" && !r.Upkeep {
			d.fail(place, "needs consumer or upkeep, to say what they are")
		}
	})
	each(f.Deprecations.ReleaseWindows, "deprecations.release_windows", func(w *config.ReleaseWindow, place string) {
		d.check(place, w.Check())
	})
	each(f.Teams, "teams", func(t *config.Team, place string) {
		d.require(place, "name", t.Name)
		if len(t.Principals)+len(t.Roles) == 0 {
			d.fail(place, "needs principals or roles, to say who is in it")
		}
	})
	validateReport(d, &f.Report)
	each(f.Tools, "tools", func(tool *workload.Tool, place string) {
		_, err := workload.NewTools([]workload.Tool{*tool})
		d.check(place, err)
	})
	names := map[string]bool{}
	each(f.Sources, "sources", func(s *Source, place string) {
		switch {
		case !sourceName.MatchString(s.Name):
			d.fail(place+".name", "each source needs a name of letters, digits, dots, dashes and underscores")
		case names[s.Name]:
			d.fail(place+".name", "another source is named %q", s.Name)
		}
		names[s.Name] = true
		f.completeSource(d, s, place)
	})
}

func each[T any](items []T, key string, visit func(item *T, place string)) {
	for i := range items {
		visit(&items[i], fmt.Sprintf("%s[%d]", key, i))
	}
}

// require takes keys and their values in turn.
func (d *decoder) require(place string, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			d.fail(place+"."+pairs[i], "is missing")
		}
	}
}

// validateWarehouse notes in taken the place of each namespace and alias.
func validateWarehouse(d *decoder, w *config.Warehouse, place string, taken map[string]string) {
	d.require(place, "namespace", w.Namespace)
	claim := func(name *string, namePlace string) {
		normal := platform.NormalNamespace(*name)
		if other, ok := taken[normal]; ok && other != place && normal != "" {
			d.fail(namePlace, "%s already belongs to %s", normal, other)
		}
		taken[normal] = place
	}
	claim(&w.Namespace, place+".namespace")
	each(w.Aliases, place+".aliases", claim)
	for key, request := range map[string]ingest.Request{
		"dialect": {Dialect: w.Dialect}, "time_zone": {TimeZone: w.TimeZone}, "date_order": {DateOrder: w.DateOrder},
	} {
		_, err := request.Options()
		d.check(place+"."+key, err)
	}
}

func (f *File) completeSource(d *decoder, s *Source, place string) {
	if s.Kind == "" {
		d.fail(place, "is empty")
		return
	}
	if s.Interval == 0 {
		s.Interval = s.kind.Interval
	} else if s.Interval < minInterval {
		d.fail(place+".interval", "must be at least %s", minInterval)
	}
	if s.Warehouse == "" && !s.kind.NeedsWarehouse {
		return
	}
	request := ingest.Request{Namespace: s.Warehouse}.Complete(f.Warehouses)
	s.Warehouse = request.Namespace
	switch {
	case s.Warehouse == "":
		d.fail(place+".warehouse", "is missing: give the namespace that this source reads")
	case request.Dialect == "" && (s.kind.NeedsWarehouse || !strings.Contains(s.Warehouse, "://")):
		d.fail(place+".warehouse", "must be a namespace that starts with its platform, such as %s://NAME, or an alias of one", s.Kind)
	}
	// A mistake in these is reported at the warehouse.
	s.options, _ = request.Options()
}
