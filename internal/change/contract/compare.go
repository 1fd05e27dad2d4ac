// Package contract finds the changes between two versions of Open Data Contract Standard files.
package contract

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/platform"
)

var Format = change.Format{
	Name:       "data contracts",
	Extensions: []string{".yaml", ".yml", ".json"},
	Detect:     func(f change.File) bool { return odcs.Detect([]byte(f.Content)) },
	Compare:    change.Comparing(parse, compare),
}

type document struct {
	*odcs.Contract
	file string
}

func parse(files []change.File) ([]document, error) {
	var documents []document
	for _, file := range files {
		contracts, err := odcs.Parse(strings.NewReader(file.Content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		for _, c := range contracts {
			documents = append(documents, document{c, file.Name})
		}
	}
	return documents, nil
}

// compare matches contracts by id, or by name. One on each side are taken to be the same.
func compare(base, head []document, options change.Options) (set change.Set) {
	for _, before := range base {
		i := slices.IndexFunc(head, func(d document) bool { return d.ID == before.ID && d.Name == before.Name })
		if i < 0 {
			i = slices.IndexFunc(head, func(d document) bool {
				return d.ID == before.ID || d.Name != "" && d.Name == before.Name || len(base)+len(head) == 2
			})
		}
		retired := *before.Contract
		retired.Status = "retired"
		p := pair{before: before, after: document{&retired, before.file}}
		if i >= 0 {
			p.after = head[i]
		}
		set.Changes = append(set.Changes, p.changes()...)
		set.Contracts = append(set.Contracts, p.terms(options.Now))
	}
	return set
}

type pair struct{ before, after document }

func is(status odcs.Text, want string) bool { return strings.EqualFold(string(status), want) }

// match finds a property again by its id, its name or its physical name.
func match(old odcs.Property, among []odcs.Property) (odcs.Property, bool) {
	for _, same := range []func(odcs.Property) bool{
		func(p odcs.Property) bool { return p.RealName() == old.RealName() },
		func(p odcs.Property) bool { return old.ID != "" && p.ID == old.ID },
		func(p odcs.Property) bool { return p.Name == old.Name },
	} {
		if i := slices.IndexFunc(among, same); i >= 0 {
			return among[i], true
		}
	}
	return odcs.Property{}, false
}

func (p pair) changes() []change.Change {
	var all []change.Change
	server := p.before.Production()
	objects := p.before.Schema
	if len(objects) == 0 {
		objects = []odcs.Property{{Name: odcs.Text(p.before.Title())}}
	}
	for _, old := range objects {
		changes := []change.Change{{Kind: change.DatasetRemoved, Line: p.after.Line("schema")}}
		if now, kept := match(old, p.after.Schema); kept {
			changes = slices.Concat(compareObjects(old, now, platform.Of(string(server.Type)).Dialect), p.servingChanges(old, now), p.promises(old))
		} else if len(p.before.Schema) == 0 {
			changes = slices.Concat(p.servingChanges(old, old), p.promises(old))
		}
		for _, c := range changes {
			c.Namespace, c.Dataset, c.Contract, c.File = server.Namespace(), server.NameOf(old), p.before.Title(), p.after.file
			all = append(all, c)
		}
	}
	return all
}

func sameWords(a, b odcs.Text) bool {
	return slices.Equal(strings.Fields(string(a)), strings.Fields(string(b)))
}

// release gives the part of a version that a breaking change must raise: the major one, and below 1.0 the minor too.
func release(version odcs.Text) []int {
	parts := append(strings.Split(strings.TrimLeft(string(version), "vV"), "."), "")
	major, _ := strconv.Atoi(parts[0])
	minor, _ := strconv.Atoi(parts[1])
	if major > 0 {
		minor = 0
	}
	return []int{major, minor}
}

func (p pair) terms(now time.Time) change.Contract {
	terms := change.Contract{Name: p.before.Title(), File: p.after.file, Line: p.after.Line("version"),
		Raised: slices.Compare(release(p.after.Version), release(p.before.Version)) > 0 || is(p.after.Status, "retired")}
	// Nobody was promised a draft.
	if isDraft(p.before.Status) {
		terms.Raised, terms.Announced = true, true
	}
	ends := p.before.endDate()
	if ends != nil && !ends.After(now) || ends == nil && is(p.before.Status, "deprecated") {
		terms.Announced = true
	}
	if starts := p.after.date("generalavailability"); starts != nil && starts.After(now) {
		terms.EndsAt = starts
	}
	if next := p.after.endDate(); next != nil && (ends == nil || next.Before(*ends)) {
		terms.EndsAt, terms.Deprecates = next, true
	}
	return terms
}
