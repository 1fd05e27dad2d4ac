package model

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

func (Mutations) StateCoverage(ctx context.Context, input CoverageInput) ([]*JournalEntry, error) {
	v := viewOf(ctx)
	// A client's clock may run a little ahead.
	const clockSkew = 5 * time.Minute
	if conv.Value(input.Waive) != "" && strings.TrimSpace(conv.Value(input.Note)) == "" {
		return nil, badInput("a waiver needs a note: say why no reader is hidden")
	}
	for _, span := range input.Spans {
		if conv.Value(input.Waive) == "" && span.Until.After(v.now().Add(clockSkew)) {
			return nil, badInput("logs cannot cover the time up to %s, which is still to come", impact.At(span.Until))
		}
	}
	return v.recordCoverage(ctx, input, false)
}

func (Mutations) WithdrawCoverage(ctx context.Context, input CoverageInput) ([]*JournalEntry, error) {
	return viewOf(ctx).recordCoverage(ctx, input, true)
}

func (v View) recordCoverage(ctx context.Context, input CoverageInput, withdrawn bool) ([]*JournalEntry, error) {
	w, err := v.graph.LoggedWarehouse(input.Namespace)
	if err != nil {
		return nil, err
	}
	s := lineage.CoverageStatement{Warehouse: w.Namespace, Waives: conv.Value(input.Waive), Note: conv.Value(input.Note), Withdrawn: withdrawn}
	if s.Database, err = findDatabase(w, conv.Value(input.Database)); err != nil {
		return nil, err
	}
	if names := v.waivable(w); s.Waives != "" && !slices.Contains(names, s.Waives) {
		return nil, notFound("no gap in the logs of %s is named %q%s", w.Namespace, s.Waives, choices(names))
	}
	if len(input.Spans) == 0 {
		return nil, badInput("there is no span")
	}
	entries := make([]lineage.Entry, len(input.Spans))
	for i, span := range input.Spans {
		s.From, s.To = span.Since.UTC(), span.Until.UTC()
		if !s.From.Before(s.To) {
			return nil, badInput("a span must start (%s) before it ends (%s)", impact.At(s.From), impact.At(s.To))
		}
		if entries[i], err = s.Entry(v.author(input.Author), v.now()); err != nil {
			return nil, err
		}
	}
	return lists.Map(entries, newJournalEntry), v.request.backend.Record(ctx, entries...)
}

// findDatabase gives a database's name as the warehouse spells it, so that a slip cannot be recorded to no effect.
func findDatabase(w *impact.Warehouse, name string) (string, error) {
	if name == "" || w.Databases[name] != nil {
		return name, nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(w.Databases)), func(other string) bool { return other == "" })
	if i := lineage.IndexName(known, name); i >= 0 {
		return known[i], nil
	}
	return "", notFound("no dataset of %s is in a database %q%s", w.Namespace, name, choices(known))
}

// waivable names a warehouse's holes, and those that were waived before.
func (v View) waivable(w *impact.Warehouse) []string {
	var names []string
	for _, c := range append(slices.Collect(maps.Values(w.Databases)), w.General) {
		names = append(names, lists.Map(c.Holes, func(hole impact.Hole) string { return hole.Name })...)
	}
	for _, entry := range v.graph.Journal {
		var s lineage.CoverageStatement
		if entry.Kind == lineage.CoverageEntry && entry.Subject == w.Namespace && json.Unmarshal(entry.Body, &s) == nil {
			names = append(names, s.Waives)
		}
	}
	return lists.Distinct(lists.Present(names...))
}

func choices(names []string) string {
	const shown = 10
	switch {
	case len(names) == 0:
		return ""
	case len(names) > shown:
		return fmt.Sprintf(": there are %q and %d more", names[:shown], len(names)-shown)
	}
	return fmt.Sprintf(": there are %q", names)
}
