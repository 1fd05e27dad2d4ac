package store

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
)

// occasion is what a declaration was made with: its run, or else all that its source stated at that time.
// A listing must stay or go whole, since a member that it lacked would be taken for dropped.
const occasion = "CASE WHEN run_id IS NULL THEN hash(source, declared) ELSE hash(source, consumer_namespace, consumer_name, run_id) END"

// aboutLogs picks the contents that say what the logs cover.
const aboutLogs = `(starts_with(body, '{"coverage":') OR starts_with(body, '{"expired":'))`

// deleteRepeats takes the occasions that said just what the one before and the one after said, of one job or one
// listing. So each version of the lineage keeps its first and last time. A run stays while an execution that it claims does.
const deleteRepeats = `
	DELETE FROM declarations WHERE declared < $2 AND undated_subject IS NULL AND ` + occasion + ` IN (
		WITH dated AS NOT MATERIALIZED (
			SELECT *, ` + occasion + ` AS occasion, consumer_namespace || chr(31) || consumer_name AS consumer
			FROM declarations WHERE undated_subject IS NULL),
		old AS (
			SELECT dated.*, contains(body, '"listed":') AS lists FROM dated JOIN contents ON id = content
			WHERE declared < $2 AND NOT ` + aboutLogs + `),
		needed AS (
			SELECT occasion FROM dated SEMI JOIN old USING (occasion) WHERE declared >= $2 OR revision > $1
			UNION ALL SELECT occasion FROM dated SEMI JOIN contents ON id = content AND ` + aboutLogs + `
			UNION ALL SELECT occasion FROM old WHERE query_key IN (
				SELECT unnest([key_of(reference), parent_key, root_key]) FROM executions WHERE started <= $2 + INTERVAL 1 DAY)),
		occasions AS (
			SELECT occasion, max(declared) AS ended, sum(DISTINCT hash(content, run_state)) AS said,
				hash(min(source), min(run_id) IS NULL, sum(content) FILTER (lists),
					CASE WHEN NOT bool_or(lists) AND min(consumer) = max(consumer) THEN min(consumer) END) AS series
			FROM old GROUP BY occasion),
		repeats AS (
			SELECT occasion FROM occasions WINDOW newest_first AS (PARTITION BY series ORDER BY ended DESC, occasion)
			QUALIFY said = lag(said) OVER newest_first AND said = lead(said) OVER newest_first AND row_number() OVER newest_first > $3)
		FROM repeats ANTI JOIN needed USING (occasion))`

func (e *expiry) repeatedDeclarations() (err error) {
	e.deleted.Declarations, err = e.affect(deleteRepeats, e.Revision, e.Declarations.UTC(), lineage.KeptRuns)
	if e.deleted.Declarations > 0 {
		e.markers[""] = lineage.Expired{Before: e.Declarations}
	}
	return err
}

// coverage cuts what was stated of the logs at each new horizon, and declares the horizon in place of the last one.
func (e *expiry) coverage() error {
	all, err := e.logDeclarations()
	if err != nil {
		return err
	}
	horizons := map[string]time.Time{}
	for spelled, h := range e.markers {
		if spelled != "" {
			horizons[e.rules.Warehouse(spelled)] = h.Before
		}
	}
	var outdated []uint64
	var batch Batch
	for _, s := range all {
		content := s.Content
		if old := content.Expired; old != nil {
			// A longer retention brings nothing back.
			if h, moved := e.markers[old.Warehouse]; moved && h.Before.After(old.Before) {
				outdated = append(outdated, s.id)
			} else {
				delete(e.markers, old.Warehouse)
			}
		} else if horizon := horizons[e.rules.Warehouse(content.Coverage.Warehouse)]; content.Coverage.From.Before(horizon) {
			outdated = append(outdated, s.id)
			content.Coverage.From = horizon.UTC()
			if content.Coverage.To.After(horizon) {
				batch.declare(s.source, s.at, content)
			}
		}
	}
	for _, spelled := range slices.Sorted(maps.Keys(e.markers)) {
		h := e.markers[spelled]
		h.Warehouse, h.Before = spelled, h.Before.UTC()
		batch.declare("retention", h.Before, lineage.Content{Expired: &h})
	}
	return e.replaceContents(e.next, outdated, &batch)
}

// logDeclaration is a declaration of what logs cover, or of their expiry.
type logDeclaration struct {
	lineage.Content
	id           uint64
	source, body string
	at           time.Time
}

func (t tx) logDeclarations() ([]logDeclaration, error) {
	all, err := collect(t.ctx, t.conn, func(s *logDeclaration) []any { return []any{&s.id, &s.source, &s.body, &s.at} },
		"SELECT id, source, body, declared FROM declarations JOIN contents ON id = content WHERE "+aboutLogs+" ORDER BY ALL")
	for i := range all {
		if err := json.Unmarshal([]byte(all[i].body), &all[i].Content); err != nil {
			return nil, fmt.Errorf("stored document %d: %w", all[i].id, err)
		}
	}
	return all, err
}

func (b *Batch) declare(source string, at time.Time, content lineage.Content) {
	// These times were read from JSON, or lie between two that were.
	body, _ := json.Marshal(content)
	document := NewDocument(body)
	b.Contents, b.Declarations = append(b.Contents, document), append(b.Declarations, Declaration{Content: document.ID, Source: source, At: at})
}

func (t tx) replaceContents(revision int64, outdated []uint64, batch *Batch) error {
	if len(outdated) > 0 {
		if err := t.exec("DELETE FROM declarations WHERE content IN "+idSet, outdated); err != nil {
			return err
		}
		if err := t.exec("DELETE FROM contents WHERE id IN "+idSet, outdated); err != nil {
			return err
		}
	}
	c := commit{tx: t, batch: batch, revision: revision, cache: &commitCache{}}
	return c.write()
}
