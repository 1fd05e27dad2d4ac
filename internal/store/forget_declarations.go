package store

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// namespaceField finds the namespaces in the JSON of a content or a report, at any depth.
var namespaceField = regexp.MustCompile(`"(?:namespace|warehouse)":\s*("(?:[^"\\]|\\.)*")`)

func (f *forgetting) namesWarehouse(body string) bool {
	return slices.ContainsFunc(namespaceField.FindAllStringSubmatch(body, -1), func(match []string) bool {
		var namespace string
		return json.Unmarshal([]byte(match[1]), &namespace) == nil && f.Warehouse(namespace)
	})
}

// contentMatch is how a content bears on the warehouse.
type contentMatch struct {
	content uint64
	// names is set when it names the warehouse anywhere, and own when it declares a job or dataset there and no more.
	names, own bool
	// scope is the listing that it is a member of, or ends.
	scope string
}

func (f *forgetting) matchOf(d Document) (contentMatch, error) {
	var c lineage.Content
	if err := json.Unmarshal([]byte(d.Body), &c); err != nil {
		return contentMatch{}, fmt.Errorf("stored document %d: %w", d.ID, err)
	}
	found := contentMatch{content: d.ID, names: f.namesWarehouse(d.Body), scope: c.Listed}
	switch {
	case f.Principal != "":
		isAccount := c.Account != nil && lineage.SameName(c.Account.Name, f.Principal)
		return contentMatch{content: d.ID, names: found.names && isAccount}, nil
	case c.Consumer != nil:
		found.own, found.scope = f.Warehouse(c.Consumer.Namespace), c.Consumer.Scope
	case len(c.Datasets) > 0:
		found.scope = c.Datasets[0].Scope
	}
	return found, nil
}

// pickedDeclarations has those that name the warehouse, with all of a run or a listing that has one: a member that a
// listing lacked would be taken for dropped. One with no time of its own lies in no span, unless its kind is asked for.
const pickedDeclarations = `
	CREATE OR REPLACE TEMP TABLE picked AS
	WITH known AS (
		SELECT record, source, declared, undated_subject IS NOT NULL AS undated, names, own,
			CASE WHEN run_id IS NOT NULL THEN hash(source, consumer_namespace, consumer_name, run_id)
				WHEN scope <> '' AND undated_subject IS NULL THEN hash(source, declared, scope) ELSE record END AS occasion
		FROM declarations JOIN concerns USING (content) WHERE source IN (SELECT unnest($1::VARCHAR[]))),
	occasions AS (
		SELECT occasion, bool_or(own) AS own FROM known GROUP BY occasion HAVING bool_or(names))
	SELECT record, source, CASE WHEN NOT undated THEN declared END AS declared,
		occasions.own OR $2 OR source NOT IN (SELECT unnest($3::VARCHAR[])) AS belongs
	FROM known JOIN occasions USING (occasion)
	WHERE NOT $4 OR (declared >= $5 AND declared < $6 AND (NOT undated OR $2))`

func (f *forgetting) findDeclarations() error {
	if err := f.exec("CREATE OR REPLACE TEMP TABLE concerns (content UBIGINT, names BOOLEAN, own BOOLEAN, scope VARCHAR)"); err != nil {
		return err
	}
	err := inPages(f.tx, "id, body", "contents", "NOT "+aboutLogs, contentRows, documentFields, func(page []Document) (err error) {
		matches := make([]contentMatch, len(page))
		for i, d := range page {
			matches[i], err = f.matchOf(d)
			if err != nil {
				return err
			}
		}
		return appendRows(f.tx, "temp.main.concerns", matches, func(row []driver.Value, c *contentMatch) []driver.Value {
			return append(row, c.content, c.names, c.own, c.scope)
		})
	})
	if err != nil {
		return err
	}
	sources, err := f.distinct("SELECT DISTINCT source FROM declarations", f.picks)
	if err != nil {
		return err
	}
	err = f.exec(pickedDeclarations, sources, f.Kind != nil, append([]string{}, f.Shared...), f.timed(), f.Span.From.UTC(), f.Span.To.UTC())
	if err != nil {
		return err
	}
	const sums = "SELECT source, count(*), min(declared), max(declared) FROM picked WHERE belongs = ? GROUP BY source ORDER BY source"
	declared, err := f.sum(sums, true)
	if err != nil {
		return err
	}
	f.Records = append(f.Records, declared...)
	f.Spared, err = f.sum(sums, false)
	if err != nil {
		return err
	}
	return f.exec("CREATE OR REPLACE TEMP TABLE doomed_declarations AS SELECT record FROM picked WHERE belongs")
}

// findCoverage cuts the withdrawn span out of what was stated of the logs.
func (f *forgetting) findCoverage() error {
	if f.Withdrawn == nil {
		return nil
	}
	all, err := f.logDeclarations()
	if err != nil {
		return err
	}
	cut := map[uint64]bool{}
	for _, s := range all {
		if s.Expired != nil && f.whole() && f.Warehouse(s.Expired.Warehouse) {
			f.outdated = append(f.outdated, s.id)
		}
		if s.Coverage == nil || !f.Warehouse(s.Coverage.Warehouse) {
			continue
		}
		left, changed := f.coverageLeft(s.source, s.Coverage)
		if !changed {
			continue
		}
		f.outdated, cut[s.id] = append(f.outdated, s.id), true
		for _, span := range left {
			s.Coverage.Span = span
			f.remains.declare(s.source, earliest(s.at, span.To), s.Content)
		}
	}
	if len(cut) > 0 && len(f.Records) == 0 {
		f.Records = append(f.Records, Records{Kind: "coverage", Count: int64(len(cut))})
	}
	return nil
}

func (f *forgetting) coverageLeft(source string, c *lineage.Coverage) (left []lineage.Span, changed bool) {
	gone := *f.Withdrawn
	inside := func(at time.Time) bool { return !at.Before(gone.From) && at.Before(gone.To) }
	switch {
	case !c.Vouches() && c.Fills == "" && (f.Principal != "" || !f.picks(source)):
		// The records that raised a doubt may be among those that stay.
		return nil, false
	case f.whole():
		return nil, true
	case c.Ends != "", c.Hole != nil && c.To.Equal(lineage.AllTime.To):
		// These rest on one record, at their start, unless they always hold.
		return nil, inside(c.From) && !c.From.Equal(lineage.AllTime.From)
	case !c.From.Before(gone.To) || !gone.From.Before(c.To):
		return nil, false
	}
	sides := []lineage.Span{{From: c.From, To: gone.From.UTC()}, {From: gone.To.UTC(), To: c.To}}
	return lists.Filter(sides, func(span lineage.Span) bool { return span.From.Before(span.To) }), true
}
