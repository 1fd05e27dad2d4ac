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
	return readSources(ctx, &s.db, "SELECT name, position, health FROM sources ORDER BY name")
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

func (c *commit) position(batch *Batch) error {
	if batch.Source == "" {
		return nil
	}
	return c.setSource(batch.Source, "position", batch.Position)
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
	sources, err := readSources(ctx, q, "SELECT name, position, health FROM sources WHERE name = ?", text(name))
	if len(sources) == 0 {
		return Source{Name: name}, err
	}
	return sources[0], err
}

func readSources(ctx context.Context, q querier, query string, args ...any) ([]Source, error) {
	var sources []Source
	var name, position, health string
	err := each(ctx, q, query, args, []any{&name, &position, &health}, func() error {
		source := Source{Name: name, Position: position}
		if err := json.Unmarshal([]byte(health), &source.Health); err != nil {
			return fmt.Errorf("health of source %q: %w", name, err)
		}
		sources = append(sources, source)
		return nil
	})
	return sources, err
}
