package model

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// ConsumerInput has the fields of the configuration.
type ConsumerInput struct {
	config.Consumer
	Replace bool `json:"replace,omitempty"`
}

func (Mutations) DeclareConsumers(ctx context.Context, inputs []*ConsumerInput, author *string) ([]*JournalEntry, error) {
	v := viewOf(ctx)
	if len(inputs) == 0 {
		return nil, badInput("there is no consumer to declare")
	}
	taken, workloads := map[string]string{}, v.graph.Workloads()
	for name, place := range v.graph.Declarations() {
		if place == impact.DeclaredInConfiguration {
			taken[name] = "is declared in the configuration: change it there"
		}
	}
	current := map[string]lineage.Entry{}
	for _, entry := range v.graph.Journal.Current(config.ConsumerEntry) {
		current[entry.Subject] = entry
	}
	entries := make([]lineage.Entry, len(inputs))
	for i, input := range inputs {
		c := input.Consumer
		c.Kind = strings.ToLower(c.Kind)
		if why := taken[c.Name]; why != "" {
			return nil, badInput("%q %s", c.Name, why)
		}
		taken[c.Name] = "is given twice"
		err := v.completeDeclaration(&c, workloads)
		if err == nil {
			entries[i], err = lineage.NewEntry(config.ConsumerEntry, c.Name, v.author(author), v.now(), c)
		}
		if err != nil {
			return nil, fmt.Errorf("consumer %q: %w", c.Name, err)
		}
		if old, exists := current[c.Name]; exists && !input.Replace && !bytes.Equal(old.Body, entries[i].Body) {
			return nil, badInput("another declaration, of %s, has the name %q: choose another name, or ask to replace it (--replace, or `replace: true`)",
				old.At.UTC().Format(time.DateOnly), c.Name)
		}
	}
	return lists.Map(entries, newJournalEntry), v.request.backend.Record(ctx, entries...)
}

func (Mutations) WithdrawConsumer(ctx context.Context, name string, author *string) (*JournalEntry, error) {
	return viewOf(ctx).withdraw(ctx, config.ConsumerEntry, name, author)
}

// completeDeclaration checks a declaration, and spells its datasets in full so that no later one makes them ambiguous.
func (v View) completeDeclaration(c *config.Consumer, workloads map[string]*impact.Workload) error {
	var problems []string
	c.Check(func(place, problem string) { problems = append(problems, place+" "+problem) })
	if problems != nil {
		return badInput("%s", strings.Join(problems, "; "))
	}
	if w := workloads[c.Extends]; c.Extends != "" && (w == nil || w.Kind == lineage.KindReader) {
		return notFound("it extends %q, which is the id of no declared consumer", c.Extends)
	}
	for i, owned := range c.Owns {
		like := v.graph.DatasetsLike(owned, "", math.MaxInt)
		switch {
		case len(like) == 0:
			return notFound("it owns %q, which names no known dataset", owned)
		case owned.Starred():
		case slices.ContainsFunc(like, func(d *impact.Dataset) bool { return !lineage.SameName(d.Name, like[0].Name) }):
			d, err := v.graph.Dataset(string(owned), "")
			if err != nil {
				return err
			}
			c.Owns[i] = config.TablePattern(d.Name)
		default:
			c.Owns[i] = config.TablePattern(like[0].Name)
		}
	}
	for i, read := range c.Reads {
		d, err := v.graph.Dataset(read.Dataset, read.Namespace)
		if pattern := config.TablePattern(read.Dataset); err != nil && pattern.Starred() && len(v.graph.DatasetsLike(pattern, read.Namespace, 1)) > 0 {
			continue
		} else if err != nil {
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
