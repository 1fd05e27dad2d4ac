package store

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage/status"
)

// Source is how far a source has been read, and how that went.
type Source struct {
	Name     string
	Position string
	Health   status.Health
}

// Sources lists every source that has been tried, by name.
func (s *Store) Sources(ctx context.Context) ([]Source, error) {
	return readSources(ctx, &s.db, "ORDER BY name")
}

// Source gives one source. One that was never tried has an empty position.
func (s *Store) Source(ctx context.Context, name string) (Source, error) {
	return readSource(ctx, &s.db, name)
}

// UpdateHealth changes a source's health, and leaves its position.
func (s *Store) UpdateHealth(ctx context.Context, name string, update func(*status.Health)) error {
	return s.write(ctx, func(t tx) error {
		source, err := readSource(ctx, t.conn, name)
		if err != nil {
			return err
		}
		update(&source.Health)
		health, err := json.Marshal(source.Health)
		if err != nil {
			return err
		}
		return t.setSource(name, "health", string(health))
	})
}

func (c *commit) position() error {
	if c.batch.Source == "" {
		return nil
	}
	return c.setSource(c.batch.Source, "position", c.batch.Position)
}

func (t tx) setSource(name, column, value string) error {
	name = text(name)
	err := t.exec("INSERT INTO sources SELECT $1, '', '{}' WHERE NOT EXISTS (FROM sources WHERE name = $1)", name)
	if err != nil {
		return err
	}
	return t.exec("UPDATE sources SET "+column+" = ? WHERE name = ?", text(value), name)
}

func readSource(ctx context.Context, q querier, name string) (Source, error) {
	sources, err := readSources(ctx, q, "WHERE name = ?", text(name))
	if len(sources) == 0 {
		return Source{Name: name}, err
	}
	return sources[0], err
}

func readSources(ctx context.Context, q querier, clause string, args ...any) ([]Source, error) {
	type row struct{ name, position, health string }
	rows, err := collect(ctx, q, func(r *row) []any { return []any{&r.name, &r.position, &r.health} },
		"SELECT name, position, health FROM sources "+clause, args...)
	var sources []Source
	for _, r := range rows {
		source := Source{Name: r.name, Position: r.position}
		if err := json.Unmarshal([]byte(r.health), &source.Health); err != nil {
			return sources, fmt.Errorf("health of source %q: %w", r.name, err)
		}
		sources = append(sources, source)
	}
	return sources, err
}
