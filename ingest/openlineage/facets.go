package openlineage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/lineage"
)

// facets are kept as text until asked for, so that a bad one costs only itself.
type facets map[string]json.RawMessage

// UnmarshalJSON takes anything but an object for no facets: some encoders write an empty map as [].
func (f *facets) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	if *f == nil {
		*f = facets{}
	}
	for key, value := range jsonstream.Members(bytes.Clone(text)) {
		(*f)[string(key)] = value
	}
	return nil
}

type facetState int

const (
	absent facetState = iota
	present
	deleted
	unreadable
)

func facet[T any](p *parser, from facets, key string) (T, facetState) {
	var value, none T
	text := from[key]
	if len(text) == 0 || string(text) == "null" {
		return none, absent
	}
	if bytes.Contains(text, []byte(`"_deleted"`)) {
		var mark struct {
			Deleted bool `json:"_deleted"`
		}
		if json.Unmarshal(text, &mark) == nil && mark.Deleted {
			return none, deleted
		}
	}
	if decode(text, &value) != nil {
		p.unread = append(p.unread, key)
		return none, unreadable
	}
	return value, present
}

type externalQueryFacet struct {
	ID     string `json:"externalQueryId"`
	Source string `json:"source"`
}

// owners reads the ownership facet. It replaces the one before, so an empty list withdraws them.
func (p *parser) owners(from facets) (owners []lineage.Owner, withdrawn bool) {
	ownership, state := facet[struct{ Owners []struct{ Name string } }](p, from, "ownership")
	for _, listed := range ownership.Owners {
		if name := strings.TrimSpace(listed.Name); name != "" {
			owners = append(owners, owner(name))
		}
	}
	slices.SortFunc(owners, func(a, b lineage.Owner) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(owners), state == deleted || (ownership.Owners != nil && len(ownership.Owners) == 0)
}

var emailAddress = regexp.MustCompile(`[\w.+'-]+@[\w-]+(?:\.[\w-]+)+`)

func owner(name string) lineage.Owner {
	return lineage.Owner{Name: name, Contact: emailAddress.FindString(name)}
}

var tierTag = regexp.MustCompile(`(?i)^tier[ :=._-]*(?:t(?:ier)?[ _-]*)?([1-9])(?:=true|=)?$`)

// tier reads a tag such as tier=1, or a bare one such as tier_1.
func (p *parser) tier(from facets) int {
	tags, _ := facet[struct {
		Tags []struct {
			Key, Field string
			Value      json.RawMessage
		}
	}](p, from, "tags")
	highest := 0
	for _, tag := range tags.Tags {
		match := tierTag.FindStringSubmatch(tag.Key + "=" + strings.Trim(string(tag.Value), `"`))
		if match == nil || tag.Field != "" {
			continue
		}
		if tier, _ := strconv.Atoi(match[1]); highest == 0 || tier < highest {
			highest = tier
		}
	}
	return highest
}

func withField(fields []lineage.Field, field lineage.Field) []lineage.Field {
	fields = append(fields, field)
	slices.Sort(fields)
	return slices.Compact(fields)
}
