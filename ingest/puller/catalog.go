package puller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// pullCatalog reads the tables that have no history, and reports them only if they have changed.
func (p *pull) pullCatalog(ctx context.Context) error {
	if p.started.Sub(p.position.Listed) < p.CatalogInterval || len(p.Datasets) == 0 {
		return nil
	}
	accounts, datasets := newCatalogSink(p.sink, ""), newCatalogSink(p.sink, p.scope("catalog"))
	for _, t := range p.Accounts {
		if _, err := p.readListing(ctx, t, accounts); err != nil {
			return err
		}
	}
	datasets.whole = true
	for i, t := range slices.Concat(p.Datasets, p.Dependents) {
		whole, err := p.readInto(ctx, t, datasets)
		if err != nil {
			return err
		}
		datasets.whole = datasets.whole && (whole || i >= len(p.Datasets))
	}
	at, next := p.started.Add(-p.CatalogLatency), p.position
	var err error
	if next.UsersDigest, err = source.ReportIfChanged(p.sink, p.Kind, at, accounts.all(), next.UsersDigest); err != nil {
		return err
	}
	if next.CatalogDigest, err = source.ReportIfChanged(p.sink, p.Kind, at, datasets.all(), next.CatalogDigest); err != nil {
		return err
	}
	for _, name := range next.Unread {
		if !slices.Contains(p.unread, name) {
			filled := lineage.Coverage{Span: lineage.Span{From: lineage.AllTime.From, To: p.started}, Fills: name}
			if err := p.sink.AddGroup(0, p.coverage(filled)); err != nil {
				return err
			}
		}
	}
	next.Listed, next.Unread = p.started, p.unread
	p.position = next
	return source.CommitPosition(p.sink, p.position)
}

func (p *pull) scope(subject string) string {
	return strings.TrimSpace(p.Kind + "-" + subject + " " + p.options.Namespace + " " + p.Scope)
}

// readListing warns of a table that it may not read, or that lacks a column, and goes on.
func (p *pull) readListing(ctx context.Context, t Table, into *catalogSink) (whole bool, err error) {
	p.sink.Reading(t.Name)
	read, err := p.read(ctx, t, t.SQL, into)
	if !errors.Is(err, ErrDenied) && !errors.Is(err, ErrNoColumn) {
		return read.whole, t.explain(err)
	}
	p.warnOnce(source.Scrub(t.explain(err), p.Secrets...).Error())
	if t.Shows != "" {
		p.unread = lists.AddNew(p.unread, t.Name)
	}
	if errors.Is(err, ErrNoColumn) && t.Older != "" {
		t.SQL, t.Older = t.Older, ""
		return p.readListing(ctx, t, into)
	}
	return false, nil
}

// readInto adds a table to the sink, with the statements that its rows give as one script.
func (p *pull) readInto(ctx context.Context, t Table, into *catalogSink) (whole bool, err error) {
	script := &lineage.Script{Namespace: p.options.Namespace}
	into.script = &source.Stated{Content: lineage.Content{Script: script}}
	whole, err = p.readListing(ctx, t, into)
	// What was read in part ends nothing.
	if whole && !slices.Contains(p.unread, t.Name) {
		script.Scope = p.scope(t.Name)
	}
	if script.Scope != "" || len(script.Parts) > 0 {
		slices.SortFunc(script.Parts, func(a, b lineage.ScriptPart) int { return strings.Compare(a.SQL, b.SQL) })
		into.scripts = append(into.scripts, into.script)
	}
	return whole, err
}

// catalogSink is a Sink that holds declarations back, and merges those of one dataset.
type catalogSink struct {
	source.Sink
	members map[string]*source.Stated
	// script gathers the statements of the table being read, and scripts has those of the others.
	script  *source.Stated
	scripts []*source.Stated
	// scope is given to its members, and whole is set when they are known to be all.
	scope string
	whole bool
}

func newCatalogSink(sink source.Sink, scope string) *catalogSink {
	return &catalogSink{Sink: sink, scope: scope, members: map[string]*source.Stated{}}
}

func (s *catalogSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

// AddGroup takes what the catalog's readers give: one declaration, of a script and at most one account, function or dataset.
func (s *catalogSink) AddGroup(records int, facts ...lineage.Fact) error {
	content := facts[0].(*lineage.Declaration).Content
	if content.Script != nil {
		script := s.script.Script
		script.Parts, content.Script = append(script.Parts, content.Script.Parts...), nil
	}
	var name string
	switch {
	case content.Account != nil:
		name = content.Account.Name
	case content.Consumer != nil:
		name, content.Consumer.Scope = content.Consumer.Routine+"()", s.scope
	case len(content.Datasets) > 0:
		name, content.Datasets[0].Scope = content.Datasets[0].Name, s.scope
	default:
		s.script.Records += records
		return nil
	}
	known := s.members[name]
	if known == nil {
		known = &source.Stated{Content: content}
		s.members[name] = known
	} else if len(content.Datasets) > 0 {
		merge(&known.Datasets[0], content.Datasets[0])
	}
	known.Records += records
	return nil
}

func merge(into *lineage.Dataset, more lineage.Dataset) {
	into.View = into.View || more.View
	into.Definition, into.Lineage = cmp.Or(more.Definition, into.Definition), cmp.Or(more.Lineage, into.Lineage)
	if more.Columns != nil {
		into.Columns, into.Complete = more.Columns, more.Complete
	}
}

func (s *catalogSink) all() []source.Stated {
	members := lists.Map(slices.Sorted(maps.Keys(s.members)), func(name string) *source.Stated { return s.members[name] })
	if s.whole {
		members = append(members, &source.Stated{Content: lineage.Content{Listed: s.scope}})
	}
	return lists.Map(append(members, s.scripts...), func(m *source.Stated) source.Stated { return *m })
}
