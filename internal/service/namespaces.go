package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
)

// isNew reports whether neither the configuration nor the store knows a namespace.
func (s *Service) isNew(ctx context.Context, namespace string) (bool, error) {
	isConfigured := func(w config.Warehouse) bool {
		return s.pipeline.Warehouse(w.Namespace) == s.pipeline.Warehouse(namespace)
	}
	if namespace == "" || slices.ContainsFunc(s.config.Warehouses, isConfigured) {
		return false, nil
	}
	known, err := s.store.Mentions(ctx, namespace)
	return !known, err
}

// warnOfTypo tells of a known namespace that the new one of an ingest may have been meant for.
func (s *Service) warnOfTypo(ctx context.Context, namespace string, report *ingest.Report) error {
	g, err := s.Snapshot(ctx)
	if err != nil {
		return err
	}
	known := lists.Map(g.Namespaces(), func(n *impact.Namespace) string { return n.Name })
	used := slices.Contains(known, namespace)
	for _, w := range s.config.Warehouses {
		known = append(known, s.pipeline.Warehouse(w.Namespace))
	}
	like := slices.IndexFunc(known, func(other string) bool { return oneTypoApart(namespace, other) })
	stored := lists.Find(report.Files, func(o *ingest.Outcome) bool { return o.Stored > 0 })
	if used && like >= 0 && stored != nil {
		stored.Warnings = append(stored.Warnings, fmt.Sprintf("the namespace %s is new, and nearly the same as %s: "+
			"if that was meant, run `downwind forget --namespace %[1]s`, and ingest again", namespace, known[like]))
	}
	return nil
}

// oneTypoApart reports whether one letter was added, dropped or changed, or two were swapped.
func oneTypoApart(a, b string) bool {
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] && a[i] == b[i+1] && a[i+1] == b[i] && a[:i] == b[:i] && a[i+2:] == b[i+2:] {
			return true
		}
	}
	return levenshtein.ComputeDistance(a, b) == 1
}
