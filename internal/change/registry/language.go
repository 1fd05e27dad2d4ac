package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Language is one kind of schema, whose own form of a record is S.
type Language[S any] struct {
	// Incompatible is the code for failing a mode.
	Incompatible change.Code
	// Unregistered, if set, names the check of both directions that is made when nobody gives a mode. Otherwise that is BACKWARD.
	Unregistered string
	Parse        func(context.Context, Source) ([]Record[S], error)
	// Faults says why the new schema cannot read the old one's data, and why the old cannot read the new's.
	Faults func(before, after S, registered bool) (backward, forward []Fault)
	// Changes are those that a consumer sees. They name no dataset.
	Changes func(before, after S) []change.Change
}

// Record is what one message of a topic can be.
type Record[S any] struct {
	// Name is short, and FullName has its package or namespace too.
	Name, FullName string
	Schema         S
	Columns        []lineage.Column
	// Open is set when it may have other fields too.
	Open bool
	// Holds has its own full name and those of the records inside it, where a file can have several.
	Holds []string

	source Source
	// spare is set for one in an imported file that no other holds. It is no part of the topic, and may have a topic of its own.
	spare bool
}

// Fault is a reason why a reader cannot read what a writer wrote.
type Fault struct{ Path, Kind, Detail string }

// Compared holds the first fault of each pair of types, by its path from there. A pair that is still being compared counts as compatible.
type Compared[T any] map[[2]*T]*Fault

// Once compares a pair when it is first met. Each further use gets one fault: listing all would double them at each level of reuse.
func (c Compared[T]) Once(reader, writer *T, path string, compare func(reader, writer *T, path string) []Fault) []Fault {
	pair := [2]*T{reader, writer}
	switch first, compared := c[pair]; {
	case first != nil:
		return []Fault{{nested.Join(path, first.Path), first.Kind, first.Detail}}
	case compared:
		return nil
	}
	c[pair] = nil
	faults := compare(reader, writer, path)
	if faults != nil {
		c[pair] = &Fault{strings.TrimPrefix(strings.TrimPrefix(faults[0].Path, path), "."), faults[0].Kind, faults[0].Detail}
	}
	return faults
}

// read gives the records of one side, without those of the files that others import.
func (l Language[S]) read(ctx context.Context, files []change.File, earlier []Source) ([]Record[S], []Source, error) {
	sources, err := sourcesOf(files, earlier)
	var all []Record[S]
	for _, s := range sources {
		records, err := l.Parse(ctx, s)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		for _, r := range records {
			r.source = s
			all = append(all, r)
		}
	}
	// Where each is imported by another, all count.
	if own := lists.Filter(all, func(r Record[S]) bool { return !r.source.used[r.source.Name] }); own != nil {
		held := lists.FlatMap(own, func(r Record[S]) []string { return r.Holds })
		for _, r := range all {
			if r.spare = r.source.used[r.source.Name] && r.Holds != nil && !slices.Contains(held, r.FullName); r.spare {
				own = append(own, r)
			}
		}
		all = own
	}
	if err == nil && all == nil {
		err = fmt.Errorf("%s defines no message", files[0].Name)
	}
	return all, sources, err
}

func (r Record[S]) dataset(options change.Options) string {
	if r.spare {
		return r.Name
	}
	return cmp.Or(options.Dataset, Topic(r.source.entry.Subject), r.Name)
}

func (r Record[S]) isSpare() bool { return r.spare }

// Describe gives a dataset for each record, as its newest version has it. Records of one topic share their columns.
func (l Language[S]) Describe(ctx context.Context, files []change.File, options change.Options) (schemas []change.Schema, err error) {
	records, _, err := l.read(ctx, files, nil)
	byDataset := lists.GroupBy(newest(slices.DeleteFunc(records, Record[S].isSpare)), func(r Record[S]) string { return r.dataset(options) })
	for _, name := range slices.Sorted(maps.Keys(byDataset)) {
		dataset := lineage.Dataset{DatasetName: lineage.DatasetName{Namespace: options.Namespace, Name: name}, Complete: true}
		for _, r := range byDataset[name] {
			dataset.Columns = lists.AddNewFunc(dataset.Columns, r.Columns, func(a, b lineage.Column) bool { return a.Name == b.Name })
			dataset.Complete = dataset.Complete && !r.Open && r.Columns != nil
		}
		schemas = append(schemas, change.Schema{Dataset: dataset})
	}
	return schemas, err
}

// newest keeps the last record of each name, and of a subject only its last version.
func newest[S any](records []Record[S]) (kept []Record[S]) {
	for i, r := range records {
		if !slices.ContainsFunc(records[i+1:], func(later Record[S]) bool {
			if subject := r.source.entry.Subject; subject != "" {
				return later.source.entry.Subject == subject && later.source.entry.Version > r.source.entry.Version
			}
			return later.FullName == r.FullName
		}) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Compare checks each record of the head against its earlier versions in the base.
func (l Language[S]) Compare(ctx context.Context, base, head []change.File, options change.Options) (result change.Result, err error) {
	mode, err := parseMode(options.Compatibility)
	if err != nil {
		return result, err
	}
	before, sources, err := l.read(ctx, base, nil)
	if err != nil {
		return result, err
	}
	after, _, err := l.read(ctx, head, sources)
	if err != nil {
		return result, err
	}
	result.Upgrade = change.AnyOrder
	for _, p := range pair(before, newest(after)) {
		var found change.Set
		switch {
		case p.versions == nil:
			found.Changes = []change.Change{{Kind: change.DatasetAdded}}
		case p.removed:
			found.Changes = []change.Change{{Kind: change.DatasetRemoved, Message: "The record " + p.Name + " is removed."}}
		default:
			found = l.check(p.versions, p.Schema, mode)
		}
		dataset := p.dataset(options)
		if p.versions != nil && !p.spare {
			dataset = cmp.Or(options.Dataset, Topic(p.source.entry.Subject), p.versions[len(p.versions)-1].dataset(options))
		}
		for _, c := range found.Changes {
			c.Dataset = dataset
			if p.source.entry.Schema != "" || c.Line == 0 {
				c.File, c.Line = "", 1
			}
			c.File = cmp.Or(c.File, p.source.Name)
			result.Changes = append(result.Changes, c)
		}
		result.Upgrade = result.Upgrade.With(found.Upgrade)
	}
	return result, nil
}

// paired is a record of the head with its earlier versions, or one of the base that is removed.
type paired[S any] struct {
	Record[S]
	versions []Record[S]
	removed  bool
}

// pair goes by name. If one record is left on each side, it was renamed.
func pair[S any](before, after []Record[S]) (pairs []paired[S]) {
	byName := lists.GroupBy(before, func(r Record[S]) string { return r.FullName })
	inHead := lists.GroupBy(after, func(r Record[S]) string { return r.FullName })
	// A spare one comes and goes with the import of its file, which is no change to it.
	for _, r := range after {
		if r.spare && byName[r.FullName] != nil {
			pairs = append(pairs, paired[S]{Record: r, versions: byName[r.FullName]})
		}
	}
	before, after = slices.DeleteFunc(before, Record[S].isSpare), slices.DeleteFunc(after, Record[S].isSpare)
	if len(after) == 1 && areVersions(before, after[0]) {
		return append(pairs, paired[S]{Record: after[0], versions: before})
	}
	var added []int
	for _, r := range after {
		pairs = append(pairs, paired[S]{Record: r, versions: byName[r.FullName]})
		if byName[r.FullName] == nil {
			added = append(added, len(pairs)-1)
		}
	}
	gone := lists.Filter(newest(before), func(old Record[S]) bool { return inHead[old.FullName] == nil })
	for _, old := range gone {
		// A new package or namespace leaves the short name.
		i := slices.IndexFunc(added, func(i int) bool {
			return pairs[i].versions == nil && (pairs[i].Name == old.Name || len(gone)+len(added) == 2)
		})
		if i >= 0 {
			pairs[added[i]].versions = byName[old.FullName]
		} else {
			pairs = append(pairs, paired[S]{old, byName[old.FullName], true})
		}
	}
	return pairs
}

// areVersions tells v1.avsc and v2.avsc, whatever their records are called, from order.avsc and user.avsc, of which the head has kept one.
func areVersions[S any](before []Record[S], head Record[S]) bool {
	namesakes := lists.Filter(before, func(r Record[S]) bool { return path.Base(r.source.Name) == path.Base(head.source.Name) })
	isHeads := func(r Record[S]) bool { return r.FullName == head.FullName }
	return len(lists.GroupBy(before, func(r Record[S]) change.File { return r.source.File })) == len(before) &&
		(namesakes == nil || len(namesakes) == len(before)) && (isHeads(before[len(before)-1]) || !slices.ContainsFunc(before, isHeads))
}

func (l Language[S]) check(versions []Record[S], head S, mode string) change.Set {
	registered, label := mode != "", cmp.Or(mode, l.Unregistered, Modes[0])
	mode = cmp.Or(mode, Modes[0])
	if !registered && l.Unregistered != "" {
		mode = "FULL_TRANSITIVE"
	}
	latest := versions[len(versions)-1]
	if !strings.HasSuffix(mode, "_TRANSITIVE") {
		versions = versions[len(versions)-1:]
	}
	set, changes := change.Set{Upgrade: change.AnyOrder}, l.Changes(latest.Schema, head)
	told := map[[2]string]bool{}
	report := func(faults []Fault, first change.Upgrade, required bool, direction string) {
		for _, f := range faults {
			set.Upgrade = set.Upgrade.With(first)
			c := change.Change{Kind: change.TypeChanged, Code: l.Incompatible, Column: f.Path, To: fmt.Sprintf("%s: %s (%s: %s)", label, direction, f.Kind, f.Detail)}
			if mode == "NONE" {
				c.Code, c.To = change.Unreadable, strings.TrimPrefix(c.To, label+": ")
			}
			if i := slices.IndexFunc(changes, func(other change.Change) bool { return other.Column == f.Path }); i >= 0 {
				c.File, c.Line = changes[i].File, changes[i].Line
			}
			if key := [2]string{f.Path, f.Kind}; (required || mode == "NONE") && !told[key] {
				told[key], set.Changes = true, append(set.Changes, c)
			}
		}
	}
	for _, old := range slices.Backward(versions) {
		backward, forward := l.Faults(old.Schema, head, registered)
		report(backward, change.ProducersFirst, !strings.HasPrefix(mode, "FORWARD"), "the new schema cannot read data written with "+old.source.Name)
		report(forward, change.ConsumersFirst, strings.HasPrefix(mode, "F"), old.source.Name+" cannot read data written with the new schema")
	}
	set.Changes = append(set.Changes, changes...)
	return set
}
