package pull

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

// catalogLatency dates a snapshot, so that DDL which it cannot show yet still counts as newer.
const catalogLatency = 90 * time.Minute

// pullCatalog reads the views that have no history, and reports them only if they have changed.
func (p *puller) pullCatalog(ctx context.Context) error {
	if p.started.Sub(p.position.Listed) < p.settings.CatalogInterval {
		return nil
	}
	accounts := newSnapshot(p.sink)
	if _, err := p.read(ctx, users, lineage.Span{}, accounts, nil); err != nil {
		return err
	}
	datasets, whole, err := p.readDatasets(ctx)
	if err != nil {
		return err
	}
	at, next := p.started.Add(-catalogLatency), p.position
	if next.UsersDigest, err = accounts.report(at, next.UsersDigest); err != nil {
		return err
	}
	if whole {
		datasets.listed = p.scope()
	}
	if next.CatalogDigest, err = datasets.report(at, next.CatalogDigest); err != nil {
		return err
	}
	next.Listed = p.started
	p.position = next
	return p.commit()
}

func (p *puller) scope() string { return "snowflake-catalog " + p.options.Namespace }

// readDatasets makes one listing of four views, so that a dataset ends only when it has left them all.
func (p *puller) readDatasets(ctx context.Context) (datasets *snapshot, whole bool, err error) {
	datasets, whole = newSnapshot(p.sink), true
	datasets.scope = p.scope()
	// COLUMNS can keep rows of a dropped table, and a temporary table can have a lasting one's name.
	lasting := map[string]bool{}
	note := func(row *table.Row) bool {
		lasting[row.Text("TABLE_ID")] = row.Text("TABLE_TYPE") != "TEMPORARY TABLE"
		return true
	}
	lasts := func(row *table.Row) bool { return lasting[row.Text("TABLE_ID")] }
	for _, step := range []struct {
		view view
		keep func(*table.Row) bool
	}{{tables, note}, {columns, lasts}, {views, lasts}, {dependencies, nil}} {
		result, err := p.read(ctx, step.view, lineage.Span{}, datasets, step.keep)
		if err != nil {
			return nil, false, err
		}
		whole = whole && result.whole
	}
	return datasets, whole, nil
}

// snapshot is a Sink that holds declarations back, and merges those of one dataset.
type snapshot struct {
	source.Sink
	members map[string]*member
	// scope is given to its datasets, and listed is set to it once they are known to be all.
	scope, listed string
}

type member struct {
	records int
	content lineage.Content
}

func newSnapshot(sink source.Sink) *snapshot {
	return &snapshot{Sink: sink, members: map[string]*member{}}
}

func (s *snapshot) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

// AddGroup takes what the catalog's readers give: one declaration, of one account or one dataset.
func (s *snapshot) AddGroup(records int, facts ...lineage.Fact) error {
	content := facts[0].(*lineage.Declaration).Content
	var name string
	if content.Account != nil {
		name = content.Account.Name
	} else {
		name, content.Datasets[0].Scope = content.Datasets[0].Name, s.scope
	}
	known := s.members[name]
	if known == nil {
		known = &member{content: content}
		s.members[name] = known
	} else if content.Account == nil {
		merge(&known.content.Datasets[0], content.Datasets[0])
	}
	known.records += records
	return nil
}

func merge(into *lineage.Dataset, more lineage.Dataset) {
	into.View = into.View || more.View
	into.Definition, into.Lineage = cmp.Or(more.Definition, into.Definition), cmp.Or(more.Lineage, into.Lineage)
	if more.Columns != nil {
		into.Columns, into.Complete = more.Columns, more.Complete
	}
}

// report gives the snapshot's digest. If that is the previous one, its records are skipped.
func (s *snapshot) report(at time.Time, previous string) (string, error) {
	var members []*member
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		members = append(members, s.members[name])
	}
	if s.listed != "" {
		members = append(members, &member{content: lineage.Content{Listed: s.listed}})
	}
	hash := xxh3.New()
	for _, m := range members {
		if err := json.NewEncoder(hash).Encode(m.content); err != nil {
			return "", err
		}
	}
	digest := fmt.Sprintf("%x", hash.Sum128().Bytes())
	for _, m := range members {
		if digest == previous {
			for range m.records {
				s.Skip()
			}
		} else if err := s.Sink.AddGroup(m.records, &lineage.Declaration{Source: sourceName, At: at, Content: m.content}); err != nil {
			return "", err
		}
	}
	return digest, nil
}
