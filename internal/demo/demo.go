// Package demo generates a sample company's logs and lineage, in the formats of the real systems.
// company.yaml describes the company.
package demo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Days is how many whole days of history come before today's.
const Days = 120

const seed = 1

type Company struct {
	Covers lineage.Span
	// Namespace is the warehouse, and Column the one in it whose blast radius tells a story.
	Namespace, Column string
	// Tables and Statements count the production tables and views, and the statements run.
	Tables, Statements int
}

type document = map[string]any

// Write writes the company's files into dir, with history up to now. The same time gives the same bytes.
func Write(dir string, now time.Time) (Company, error) {
	p, err := loadPlan()
	if err != nil {
		return Company{}, fmt.Errorf("the sample company: %w", err)
	}
	h := simulate(p, now)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Company{}, err
	}
	for name, write := range map[string]func(io.Writer) error{
		"raw_tables.sql":       h.writeDDL,
		"manifest.json":        h.writeManifest,
		"openlineage.jsonl":    h.writeEvents,
		"users.csv":            h.writeUsers,
		"sessions.csv":         h.writeSessions,
		"query_history.csv":    h.writeQueryHistory,
		"access_history.jsonl": h.writeAccessHistory,
	} {
		var content bytes.Buffer
		if err := errors.Join(write(&content), os.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o600)); err != nil {
			return Company{}, err
		}
	}
	return Company{Namespace: p.Namespace, Column: p.Column, Tables: len(p.tables), Statements: len(h.statements),
		Covers: lineage.Span{From: firstDay(now), To: h.end}}, nil
}

func firstDay(now time.Time) time.Time { return daysAgo(now, Days) }

func simulate(p *plan, now time.Time) *history {
	h := &history{plan: p, end: now.UTC()}
	for day := firstDay(now); day.Before(now); day = day.AddDate(0, 0, 1) {
		h.simulateDay(day)
	}
	slices.SortStableFunc(h.statements, func(a, b *statement) int { return a.start.Compare(b.start) })
	return h
}
