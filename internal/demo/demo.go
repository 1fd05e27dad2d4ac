// Package demo generates a sample company's logs and lineage, in the formats of the real systems.
// company.yaml describes the company.
package demo

import (
	"bufio"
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

// Company is what Write wrote.
type Company struct {
	Files []File
	// Namespace is the warehouse, and Column the one in it whose blast radius tells a story.
	Namespace, Column string
	// Tables and Statements count the production tables and views, and the statements run.
	Tables, Statements int
}

// File is a file to ingest. Its kind shows in its content.
type File struct {
	Path string
	// Namespace is empty for a file that names its own warehouse.
	Namespace string
	// Covers is the span that a log holds in full. It is nil for other files.
	Covers *lineage.Span
}

// document is a JSON object.
type document = map[string]any

// Write writes the company's files into dir, with history up to now. The same time gives the same bytes.
func Write(dir string, now time.Time) (Company, error) {
	p, err := loadPlan()
	if err != nil {
		return Company{}, fmt.Errorf("the sample company: %w", err)
	}
	h := play(p, now)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Company{}, err
	}
	company := Company{Namespace: p.Namespace, Column: p.Column, Tables: len(p.tables), Statements: len(h.statements)}
	span := &lineage.Span{From: firstDay(now), To: h.end}
	for _, file := range []struct {
		File
		write func(io.Writer) error
	}{
		{File{"raw_tables.sql", p.Namespace, nil}, h.writeDDL},
		{File{"manifest.json", p.Namespace, nil}, h.writeManifest},
		{File{"openlineage.jsonl", "", nil}, h.writeEvents},
		{File{"users.csv", p.Namespace, nil}, h.writeUsers},
		{File{"sessions.csv", p.Namespace, nil}, h.writeSessions},
		{File{"query_history.csv", p.Namespace, span}, h.writeQueryHistory},
		{File{"access_history.jsonl", p.Namespace, span}, h.writeAccessHistory},
	} {
		file.Path = filepath.Join(dir, file.Path)
		if err := writeFile(file.Path, file.write); err != nil {
			return Company{}, err
		}
		company.Files = append(company.Files, file.File)
	}
	return company, nil
}

func firstDay(now time.Time) time.Time { return daysAgo(now, Days) }

func play(p *plan, now time.Time) *history {
	h := &history{plan: p, end: now.UTC()}
	for day := firstDay(now); day.Before(now); day = day.AddDate(0, 0, 1) {
		h.live(day)
	}
	slices.SortStableFunc(h.statements, func(a, b *statement) int { return a.start.Compare(b.start) })
	return h
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 256<<10)
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}
