package pull

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	statementsPath = "/api/2.0/sql/statements"
	longestPoll    = 5 * time.Second
	// longestQuery allows for a warehouse that has to start first.
	longestQuery = time.Hour
)

// api is the Statement Execution API.
type api struct {
	*rest.Client
	warehouse string
}

type statement struct {
	StatementID string
	Status      struct {
		State string
		Error struct{ Message, SQLState string }
	}
	Manifest struct {
		Schema                         struct{ Columns []struct{ Name string } }
		TotalChunkCount, TotalRowCount int
		Truncated                      bool
	}
}

func (s statement) path() string { return statementsPath + "/" + url.PathEscape(s.StatementID) }

func (a api) query(ctx context.Context, sql string, each func([]string, [][]byte) error) error {
	s, err := a.run(ctx, sql)
	if err != nil {
		return err
	}
	headings, rows := lists.Map(s.Manifest.Schema.Columns, func(c struct{ Name string }) string { return c.Name }), 0
	for i := range s.Manifest.TotalChunkCount {
		chunk, err := a.chunk(ctx, s, i)
		if err != nil {
			return err
		}
		for _, row := range chunk {
			if err := each(headings, lists.Map(row, func(cell string) []byte { return []byte(cell) })); err != nil {
				return err
			}
		}
		rows += len(chunk)
	}
	if s.Manifest.Truncated || rows != s.Manifest.TotalRowCount {
		return fmt.Errorf("the result was cut short after %d rows: lower slice", rows)
	}
	return nil
}

// run waits until a statement has succeeded.
func (a api) run(ctx context.Context, sql string) (s statement, err error) {
	ctx, cancel := context.WithTimeout(ctx, longestQuery)
	defer cancel()
	// A result that comes inline may have only 25 MiB.
	err = a.Post(ctx, statementsPath, map[string]string{
		"statement": sql, "warehouse_id": a.warehouse, "format": "JSON_ARRAY", "disposition": "EXTERNAL_LINKS", "wait_timeout": "30s",
	}, &s)
	for wait := 50 * time.Millisecond; err == nil && (s.Status.State == "PENDING" || s.Status.State == "RUNNING"); wait = min(2*wait, longestPoll) {
		if err = rest.Wait(ctx, wait); err == nil {
			err = a.Get(ctx, s.path(), &s)
		}
	}
	if err != nil || s.Status.State == "SUCCEEDED" {
		return s, err
	}
	err = errors.New(strings.TrimSuffix("the query is "+s.Status.State+": "+s.Status.Error.Message, ": "))
	return s, puller.BecauseOfState(s.Status.Error.SQLState, err)
}

// chunk asks for each link just before it is needed, since one lasts only minutes.
func (a api) chunk(ctx context.Context, s statement, index int) (rows [][]string, err error) {
	var result struct {
		ExternalLinks []struct {
			ExternalLink string
			ChunkIndex   int
		}
	}
	if err := a.Get(ctx, fmt.Sprint(s.path(), "/result/chunks/", index), &result); err != nil {
		return nil, err
	}
	for _, link := range result.ExternalLinks {
		if link.ChunkIndex == index && source.IsSafeURL(link.ExternalLink) {
			// The link is signed, and leads to cloud storage, which must not be sent the token.
			err = (&rest.Client{URL: link.ExternalLink}).Get(ctx, "", &rows)
			return rows, err
		}
	}
	return nil, fmt.Errorf("chunk %d of the result came with no https link", index)
}
