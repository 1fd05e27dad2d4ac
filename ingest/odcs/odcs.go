// Package odcs reads Open Data Contract Standard files, for their owners, keys and promises.
package odcs

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Kind names the format, and the source of its declarations.
const Kind = "odcs"

func Formats() []source.Format {
	return []source.Format{{Kind: Kind, Shared: true, Detect: func(head []byte, _ source.Options) bool { return Detect(head) }, Read: read}}
}

var kindPattern = regexp.MustCompile(`(?m)(^kind|"kind")\s*:\s*["']?DataContract\b`)

// Detect looks for the word first, since the pattern takes 8 ms over the head of each large file.
func Detect(text []byte) bool {
	return bytes.Contains(text, []byte("DataContract")) && kindPattern.Match(text)
}

func read(_ context.Context, file source.File, options source.Options, sink source.Sink) error {
	contracts, err := Parse(file.Body)
	if err != nil {
		return err
	}
	for _, c := range contracts {
		server := c.Production()
		namespace := cmp.Or(options.Namespace, server.Namespace())
		if len(c.Schema) == 0 {
			sink.Warn(fmt.Sprintf("contract %s has no schema, so it describes no dataset", c.Title()))
			sink.Skip()
			continue
		}
		if namespace == "" {
			return fmt.Errorf("contract %s names no server that says where its data is: give --namespace", c.Title())
		}
		for _, object := range c.Schema {
			if object.RealName() == "" {
				sink.Reject(0, fmt.Errorf("contract %s: an object of its schema has no name", c.Title()))
				continue
			}
			dataset := c.dataset(object)
			dataset.DatasetName = lineage.DatasetName{Namespace: namespace, Name: server.NameOf(object)}
			if err := sink.Add(&lineage.Declaration{Source: Kind, Content: lineage.Content{Datasets: []lineage.Dataset{dataset}}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// dataset is not complete: a contract may promise only some of a table's columns.
func (c *Contract) dataset(object Property) lineage.Dataset {
	dataset := lineage.Dataset{
		View: strings.EqualFold(string(object.PhysicalType), "view"), Keys: object.Keys(), Description: string(object.Description), Owners: c.owners(),
		Properties: map[string]string{"contract": c.Title(), "contract_version": string(c.Version), "contract_status": string(c.Status)},
	}
	for _, property := range object.Properties {
		if column := property.Column(); column.Name != "" {
			// That a contract does not require a value says nothing of the table.
			if *column.Nullable {
				column.Nullable = nil
			}
			dataset.Columns = append(dataset.Columns, column)
		}
	}
	for _, promise := range c.Promises {
		if key := "sla_" + promise.Key(); c.Governs(promise, object) {
			dataset.Properties[key] = strings.TrimPrefix(dataset.Properties[key]+", "+promise.String(), ", ")
		}
	}
	return dataset
}

// owners gives the team, and its members who are owners. With neither, it gives every member who has not left.
func (c *Contract) owners() []lineage.Owner {
	contact := ""
	if len(c.Support) > 0 {
		contact = string(cmp.Or(c.Support[0].Channel, c.Support[0].URL))
	}
	var owners []lineage.Owner
	if c.Team.Name != "" {
		owners = append(owners, lineage.Owner{Name: string(c.Team.Name), Contact: contact})
	}
	isOwner := func(m Member) bool { return strings.Contains(strings.ToLower(string(m.Role)), "owner") }
	members := lists.Filter(c.Team.Members, func(m Member) bool { return m.DateOut == "" })
	if owners != nil || slices.ContainsFunc(members, isOwner) {
		members = lists.Filter(members, isOwner)
	}
	for _, m := range members {
		owner := lineage.Owner{Name: string(cmp.Or(m.Name, m.Username)), Contact: contact}
		if strings.Contains(string(m.Username), "@") {
			owner.Contact = string(m.Username)
		}
		owners = append(owners, owner)
	}
	return owners
}
