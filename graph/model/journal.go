package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Recorder keeps what people record.
type Recorder interface {
	// Record returns once the entries are durable, and new questions are answered with them.
	Record(ctx context.Context, entries ...lineage.Entry) error
}

func newJournalEntry(e lineage.Entry) *JournalEntry {
	entry := &JournalEntry{Kind: e.Kind, Subject: e.Subject, Author: optional(e.Author), RecordedAt: e.At.UTC()}
	if !e.Withdraws() {
		entry.Body = new(string(e.Body))
	}
	return entry
}

// Journal resolves Query.journal.
func (v View) Journal(kind, subject *string, first *int, after *string) (*JournalEntryConnection, error) {
	p, err := paginate(v, first, after, []any{"journal", valueOf(kind), valueOf(subject)}, func(v View) (entries []lineage.Entry, _ error) {
		for _, e := range slices.Backward(v.graph.Journal) {
			if (kind == nil || e.Kind == *kind) && (subject == nil || e.Subject == *subject) {
				entries = append(entries, e)
			}
		}
		return entries, nil
	})
	return &JournalEntryConnection{Nodes: convert(p.items, newJournalEntry), TotalCount: p.total, PageInfo: p.info}, err
}

func (v View) now() time.Time { return v.window.Now.Time() }

func (v View) recordOne(ctx context.Context, to Recorder, kind, subject string, author *string, body any) (*JournalEntry, error) {
	entry, err := lineage.NewEntry(kind, subject, valueOf(author), v.now(), body)
	if err != nil {
		return nil, err
	}
	return newJournalEntry(entry), to.Record(ctx, entry)
}

func (v View) withdraw(ctx context.Context, to Recorder, kind, subject string, author *string) (*JournalEntry, error) {
	if !slices.ContainsFunc(v.graph.Journal.Standing(kind), func(e lineage.Entry) bool { return e.Subject == subject }) {
		return nil, &Error{CodeNotFound, fmt.Sprintf("the journal has no %s %q to withdraw", kind, subject)}
	}
	return v.recordOne(ctx, to, kind, subject, author, nil)
}

// WithdrawConsumer resolves Mutation.withdrawConsumer.
func (v View) WithdrawConsumer(ctx context.Context, to Recorder, name string, author *string) (*JournalEntry, error) {
	return v.withdraw(ctx, to, config.ConsumerEntry, name, author)
}

// WithdrawAcknowledgement resolves Mutation.withdrawAcknowledgement.
func (v View) WithdrawAcknowledgement(ctx context.Context, to Recorder, finding string, author *string) (*JournalEntry, error) {
	return v.withdraw(ctx, to, impact.AcknowledgementEntry, finding, author)
}

// Acknowledge resolves Mutation.acknowledge.
func (v View) Acknowledge(ctx context.Context, to Recorder, finding, note string, expires time.Time, author *string) (*JournalEntry, error) {
	switch {
	case strings.TrimSpace(note) == "":
		return nil, badInput("the note is empty: say why no reminder is wanted")
	case !expires.After(v.now()):
		return nil, badInput("the expiry (%s) has passed already", impact.At(expires))
	case !v.graph.HasFinding(finding):
		return nil, &Error{CodeNotFound, fmt.Sprintf("no finding has the id %q: `downwind report` gives each one's", finding)}
	}
	return v.recordOne(ctx, to, impact.AcknowledgementEntry, finding, author,
		impact.Acknowledgement{Note: note, Expires: expires.UTC(), Author: valueOf(author), RecordedAt: v.now()})
}

// DeclareConsumers resolves Mutation.declareConsumers.
func (v View) DeclareConsumers(ctx context.Context, to Recorder, inputs []*ConsumerInput, author *string) ([]*JournalEntry, error) {
	if len(inputs) == 0 {
		return nil, badInput("there is no consumer to declare")
	}
	taken, workloads := map[string]string{}, v.graph.Workloads()
	for _, w := range workloads {
		if w.DeclaredIn == impact.DeclaredInConfiguration {
			taken[w.Name] = "is declared in the configuration: change it there"
		}
	}
	entries := make([]lineage.Entry, len(inputs))
	for i, input := range inputs {
		c := input.consumer()
		if why := taken[c.Name]; why != "" {
			return nil, badInput("%q %s", c.Name, why)
		}
		taken[c.Name] = "is given twice"
		err := v.settle(&c, workloads)
		if err == nil {
			entries[i], err = lineage.NewEntry(config.ConsumerEntry, c.Name, valueOf(author), v.now(), c)
		}
		if err != nil {
			return nil, fmt.Errorf("consumer %q: %w", c.Name, err)
		}
	}
	return convert(entries, newJournalEntry), to.Record(ctx, entries...)
}

// settle checks a declaration, and spells its datasets in full so that no later one makes them ambiguous.
func (v View) settle(c *config.Consumer, workloads map[string]*impact.Workload) error {
	var problems []string
	c.Check(func(place, problem string) { problems = append(problems, place+" "+problem) })
	if problems != nil {
		return badInput("%s", strings.Join(problems, "; "))
	}
	if w := workloads[c.Extends]; c.Extends != "" && (w == nil || w.Kind == lineage.KindReader) {
		return &Error{CodeNotFound, fmt.Sprintf("it extends %q, which is the id of no declared consumer", c.Extends)}
	}
	for i, read := range c.Reads {
		d, err := v.graph.Dataset(read.Dataset, read.Namespace)
		if err != nil {
			return err
		}
		c.Reads[i].Dataset, c.Reads[i].Namespace = d.Name, d.Namespace
		for _, column := range read.Columns {
			if column != "*" && d.Complete {
				if _, err := v.graph.Column(d.Name+"."+column, d.Namespace); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (in *ConsumerInput) consumer() config.Consumer {
	pattern := func(text *string) config.Pattern { return config.Pattern(valueOf(text)) }
	return config.Consumer{
		Name: in.Name, Extends: valueOf(in.Extends), Kind: strings.ToLower(valueOf(in.Kind)), Description: valueOf(in.Description),
		Owner: valueOf(in.Owner), Contact: valueOf(in.Contact), Tier: valueOf(in.Tier), URL: valueOf(in.URL),
		Exports: valueOf(in.Exports), Upkeep: valueOf(in.Upkeep),
		Reads: convert(in.Reads, func(r *ReadInput) config.Read {
			return config.Read{Dataset: r.Dataset, Namespace: valueOf(r.Namespace), Columns: r.Columns}
		}),
		Match: convert(in.Match, func(m *MatchInput) config.Match {
			return config.Match{Warehouse: valueOf(m.Warehouse), Principal: pattern(m.Principal), Role: pattern(m.Role), Client: pattern(m.Client),
				Tag: pattern(m.Tag), Tool: valueOf(m.Tool), ID: valueOf(m.ID), URL: valueOf(m.URL), Reader: valueOf(m.Reader)}
		}),
	}
}
