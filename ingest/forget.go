package ingest

import (
	"cmp"
	"errors"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/store"
)

// Unwanted says which evidence to forget. Each field is a flag of `forget`.
type Unwanted struct {
	Namespace string    `json:"namespace"`
	Since     time.Time `json:"since,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	Kind      string    `json:"kind,omitempty"`
	Principal string    `json:"principal,omitempty"`
}

// Span has the ends of lineage.AllTime where none is given.
func (u Unwanted) Span() lineage.Span {
	span := lineage.AllTime
	if !u.Since.IsZero() {
		span.From = u.Since.UTC()
	}
	if !u.Until.IsZero() {
		span.To = u.Until.UTC()
	}
	return span
}

func (u Unwanted) Check() error {
	switch span := u.Span(); {
	case platform.NormalNamespace(u.Namespace) == "":
		return errors.New("name the warehouse with --namespace, as `downwind status` shows it")
	case !span.From.Before(span.To):
		return errors.New("--since must be before --until")
	}
	return nil
}

// Warehouse gives the one name of a namespace, which may be a configured alias.
func (p *Pipeline) Warehouse(namespace string) string {
	namespace = platform.NormalNamespace(namespace)
	return cmp.Or(platform.NormalNamespace(configured(p.Warehouses, namespace).Namespace), namespace)
}

// Select gives the store's terms for unwanted evidence. The result is for one goroutine.
func (p *Pipeline) Select(u Unwanted) store.Selection {
	wanted, known := p.Warehouse(u.Namespace), map[string]bool{}
	selection := store.Selection{Span: u.Span(), Principal: u.Principal, Shared: kindsWhere(func(f source.Format) bool { return f.Shared })}
	selection.Warehouse = func(namespace string) bool {
		return lists.Ensure(&known, namespace, func() bool { return p.Warehouse(namespace) == wanted })
	}
	if u.Kind != "" {
		selection.Kind = func(kind string) bool { return kindMatches(u.Kind, kind) }
	}
	return selection
}
