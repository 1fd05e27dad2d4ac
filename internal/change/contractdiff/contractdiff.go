// Package contractdiff finds the changes between two versions of Open Data Contract Standard files.
package contractdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
)

type document struct {
	*odcs.Contract
	file change.File
}

func parse(files []change.File) ([]document, error) {
	var documents []document
	for _, file := range files {
		contracts, err := odcs.Parse(strings.NewReader(file.Content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		for _, c := range contracts {
			documents = append(documents, document{c, file})
		}
	}
	return documents, nil
}

// Compare matches contracts by id, or by name. One on each side are taken to be the same.
func Compare(baseFiles, headFiles []change.File, now time.Time) (change.Set, error) {
	var set change.Set
	base, err := parse(baseFiles)
	if err != nil {
		return set, err
	}
	head, err := parse(headFiles)
	if err != nil {
		return set, err
	}
	for _, before := range base {
		i := slices.IndexFunc(head, func(d document) bool { return d.ID == before.ID && d.Name == before.Name })
		if i < 0 {
			i = slices.IndexFunc(head, func(d document) bool {
				return d.ID == before.ID || d.Name != "" && d.Name == before.Name || len(base)+len(head) == 2
			})
		}
		p := pair{before: before, after: document{&odcs.Contract{Status: "retired", Schema: before.Schema, Servers: before.Servers,
			Promises: before.Promises, Roles: before.Roles}, before.file}}
		if i >= 0 {
			p.after = head[i]
		}
		set.Changes = append(set.Changes, p.changes()...)
		set.Contracts = append(set.Contracts, p.terms(now))
	}
	return set, nil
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
		name := server.NameOf(old)
		changes := []change.Change{{Kind: change.DatasetRemoved}}
		if now, kept := match(old, p.after.Schema); kept {
			changes = compareObjects(old, now, lineage.PlatformOf(string(server.Type)).Dialect)
			if to := p.after.Production().NameOf(now); !strings.EqualFold(to, name) && (len(p.before.Servers) == 0) == (len(p.after.Servers) == 0) {
				changes = append(changes, change.Change{Kind: change.DatasetRenamed, To: to})
			}
			changes = append(changes, p.promises(old)...)
		} else if len(p.before.Schema) == 0 {
			changes = p.promises(old)
		}
		for _, c := range changes {
			c.Namespace, c.Dataset, c.Contract, c.File = server.Namespace(), name, p.before.Title(), p.after.file.Name
			if c.Line == 0 {
				c.Line = p.after.file.Line("schema", string(old.Name), c.Column)
			}
			all = append(all, c)
		}
	}
	return all
}

// flatten lists properties, and those nested in them under dotted names.
func flatten(properties []odcs.Property, prefix odcs.Text) []odcs.Property {
	var all []odcs.Property
	for _, p := range properties {
		p.PhysicalName, p.Name = prefix+odcs.Text(p.RealName()), prefix+p.Name
		all = append(append(all, p), flatten(p.Properties, p.PhysicalName+".")...)
		if p.Items != nil {
			all = append(all, flatten(p.Items.Properties, p.PhysicalName+".")...)
		}
	}
	return all
}

func compareObjects(old, now odcs.Property, dialect string) []change.Change {
	c := change.Comparison{Before: change.Table{Keys: old.Keys()}, After: change.Table{Keys: now.Keys()}, Renamed: map[string]string{},
		Dialect: dialect, Written: true}
	after := flatten(now.Properties, "")
	for _, property := range after {
		c.After.Columns = append(c.After.Columns, property.Column())
	}
	changes := lostRules(old, now, "")
	if old.Grain != "" && now.Grain != "" && !sameWords(old.Grain, now.Grain) {
		changes = append(changes, change.Change{Kind: change.GrainChanged, From: string(old.Grain), To: string(now.Grain)})
	}
	for _, a := range flatten(old.Properties, "") {
		c.Before.Columns = append(c.Before.Columns, a.Column())
		b, kept := match(a, after)
		if !kept {
			continue
		}
		column := a.RealName()
		if b.RealName() != column {
			c.Renamed[column] = b.RealName()
		}
		if code, _ := change.CompareTypes(string(a.PhysicalType), string(b.PhysicalType), dialect); a.LogicalType != b.LogicalType &&
			a.LogicalType != "" && b.LogicalType != "" && (code == "" || a.PhysicalType == "" || b.PhysicalType == "") {
			code, _ = change.CompareTypes(string(a.LogicalType), string(b.LogicalType), "")
			changes = append(changes, change.Change{Kind: change.TypeChanged, Code: code, Column: column, From: string(a.LogicalType), To: string(b.LogicalType)})
		}
		if a.TransformLogic != "" && b.TransformLogic != "" && !sameWords(a.TransformLogic, b.TransformLogic) {
			changes = append(changes, change.Change{Kind: change.MeaningChanged, Column: column, From: string(a.TransformLogic), To: string(b.TransformLogic)})
		}
		if secrecy(b.Classification) > secrecy(a.Classification) {
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed, Column: column,
				From: string(cmp.Or(a.Classification, "unclassified")), To: string(b.Classification)})
		}
		changes = append(changes, lostRules(a, b, column)...)
	}
	return append(c.Changes(), changes...)
}

func sameWords(a, b odcs.Text) bool {
	return slices.Equal(strings.Fields(string(a)), strings.Fields(string(b)))
}

func secrecy(classification odcs.Text) int {
	return max(0, slices.Index([]string{"public", "internal", "confidential", "restricted", "secret"}, strings.ToLower(string(classification))))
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
	terms := change.Contract{Name: p.before.Title(), File: p.after.file.Name, Line: p.after.file.Line("version"),
		Raised: slices.Compare(release(p.after.Version), release(p.before.Version)) > 0 || is(p.after.Status, "retired")}
	// Nobody was promised a draft.
	if is(p.before.Status, "draft") || is(p.before.Status, "proposed") {
		terms.Raised, terms.Announced = true, true
	}
	ends := cmp.Or(date(p.before.Contract, "endofsupport"), date(p.before.Contract, "endoflife"))
	if ends != nil && !ends.After(now) || ends == nil && is(p.before.Status, "deprecated") {
		terms.Announced = true
	}
	if starts := date(p.after.Contract, "generalavailability"); starts != nil && starts.After(now) {
		terms.EndsAt = starts
	}
	if next := cmp.Or(date(p.after.Contract, "endofsupport"), date(p.after.Contract, "endoflife")); next != nil && (ends == nil || next.Before(*ends)) {
		terms.EndsAt, terms.Deprecates = next, true
	}
	return terms
}
