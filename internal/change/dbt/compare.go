package dbt

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

type comparison struct {
	base, head *build
	now        time.Time
	set        change.Set
	// differences holds each model's, by its node in the head.
	differences map[*artifact.Node]meaning.Difference
}

func compareBuilds(base, head *build, now time.Time) change.Set {
	c := &comparison{base: base, head: head, now: now, differences: map[*artifact.Node]meaning.Difference{}}
	c.head.renames = c.renames
	c.base.match(c.head)
	for _, b := range []*build{c.base, c.head} {
		for _, fault := range b.manifest.Faults {
			c.set.Problems = append(c.set.Problems, change.Problem{Code: change.NotUnderstood, File: inManifest, Line: fault.Line,
				Message: fmt.Sprintf("A node of a manifest was not understood, so a change may be hidden in it: %v.", fault.Err)})
		}
	}
	for _, before := range base.manifest.Nodes {
		switch after := c.base.counterparts[before]; {
		case before.Foreign() || before.Ephemeral():
		case after == nil || after.Ephemeral():
			c.removed(before)
			if !before.HasRelation() {
				c.compareResource(before, nil)
			}
		case before.HasRelation():
			c.compareRelation(before, after)
		default:
			if was, now := c.base.definition(before), c.head.definition(after); !reflect.DeepEqual(was, now) {
				c.set.Definitions = append(c.set.Definitions, now)
			}
			c.compareResource(before, after)
		}
	}
	for _, after := range head.manifest.Nodes {
		if before := c.head.counterparts[after]; after.Builds() && after.HasRelation() && !after.Foreign() && (before == nil || before.Ephemeral()) {
			c.add(after, after, change.Change{Kind: change.DatasetAdded})
			c.define(before, after)
		}
	}
	c.compareProjectHooks()
	c.compareOverrides()
	c.compareSections()
	return c.set
}

// notUnderstood reports a difference that cannot be tied to a dataset.
func (c *comparison) notUnderstood(file, digest, format string, args ...any) {
	c.set.Problems = append(c.set.Problems, change.Problem{Code: change.NotUnderstood, File: file, Line: 1, Digest: digest, Message: fmt.Sprintf(format, args...)})
}

// inManifest stands for the manifest, where a change is in no file of the project.
const inManifest = "manifest.json"

func fileOf(n *artifact.Node) string { return cmp.Or(n.Path, inManifest) }

// name is a node's relation in the base, as a message gives it.
func (c *comparison) name(before *artifact.Node) string {
	return quotes.Replace(c.base.manifest.Relation(before))
}

func (c *comparison) add(before, after *artifact.Node, changes ...change.Change) {
	name := c.base.manifest.Relation(before)
	for _, one := range changes {
		one.Dataset, one.File = name, fileOf(after)
		if before.Builds() {
			one.Node = before.ID
		}
		if governed(before) && one.Kind != change.DatasetAdded {
			one.Contract = before.ID
		}
		word := one.Column
		if one.Kind == change.ColumnRenamed {
			word = one.To
		}
		one.Line = changedLine(before.RawCode, after.RawCode, word)
		c.set.Changes = append(c.set.Changes, one)
	}
}

func access(n *artifact.Node) string { return cmp.Or(n.Access, n.Config.Access, "protected") }

func governed(n *artifact.Node) bool { return n.Enforced() || n.Builds() && access(n) == "public" }

func (c *comparison) removed(before *artifact.Node) {
	// A source that is no longer declared is still there.
	gone := change.Definition{Node: before.ID, Removed: true}
	if before.Type != artifact.TypeSource {
		gone.Dataset = c.base.definition(before).Dataset
	}
	c.set.Definitions = append(c.set.Definitions, gone)
	if !before.Builds() {
		return
	}
	c.add(before, before, change.Change{Kind: change.DatasetRemoved})
	if governed(before) {
		ends := deprecation(before)
		c.set.Contracts = append(c.set.Contracts, change.Contract{Name: before.ID, Raised: before.Version != "" || ends != nil,
			Announced: ends != nil && !ends.After(c.now), File: fileOf(before), Line: 1})
	}
}

func (c *comparison) compareRelation(before, after *artifact.Node) {
	difference, sqlChanged := c.compareSQL(before, after)
	shapes := change.Comparison{Before: c.base.shape(before), After: c.head.shape(after), Dialect: c.base.dialect.Name}
	var changes []change.Change
	was, whole := c.base.columns(before)
	now, wholeAfter := c.head.columns(after)
	if sqlChanged && difference.Unknown == "" {
		shapes.After.Columns, shapes.Renamed = edited(shapes, difference), difference.NewNames()
		if difference.Reordered {
			changes = append(changes, change.Reordered(was, now))
		}
	} else if !whole || !wholeAfter || !sqlChanged && after.SQL() != "" {
		// What a star carries from a changed parent is that parent's change, and is followed from there.
		shapes.After.Columns = edited(shapes, meaning.Difference{})
	}
	changes = slices.Concat(shapes.Changes(), changes, c.withTestNotes(before, after, change.OfMeaning(difference)), c.promises(before, after),
		c.settingChanges(before, after), c.hookChanges(before, after))
	if before.Type == artifact.TypeSeed && before.FileChecksum()+before.RawCode != after.FileChecksum()+after.RawCode {
		changes = append(changes, change.Change{Kind: change.DataRestated, To: "the seed's file is changed", Digest: after.FileChecksum()})
	}
	if moved(before, after) {
		changes = append(changes, change.Change{Kind: change.DatasetRenamed, To: c.head.manifest.Relation(after)})
	}
	c.add(before, after, changes...)
	if sqlChanged {
		c.define(before, after)
	}
	if governed(before) {
		was, ends := deprecation(before), deprecation(after)
		terms := change.Contract{Name: before.ID, File: fileOf(after), Line: 1}
		if ends != nil && (was == nil || ends.Before(*was)) {
			terms.EndsAt, terms.Deprecates = ends, true
		}
		if changes != nil || terms.Deprecates {
			c.set.Contracts = append(c.set.Contracts, terms)
		}
	}
}

// moved reports whether the project, and not the target, gives a node another relation.
func moved(before, after *artifact.Node) bool {
	return before.Builds() && (!lineage.SameName(cmp.Or(before.Alias, before.Name), cmp.Or(after.Alias, after.Name)) ||
		before.Config.Schema != after.Config.Schema || database(before) != database(after))
}

func database(n *artifact.Node) string {
	return cmp.Or(n.Written.Database.Text(), string(n.Config.Database))
}

// edited gives the old columns with a difference applied, and with what the new build says of each.
func edited(shapes change.Comparison, d meaning.Difference) []lineage.Column {
	names := slices.DeleteFunc(shapes.Before.Names(), lists.In(d.Removed))
	for _, rename := range d.Renamed {
		if i := slices.Index(names, rename.Before); i >= 0 {
			names[i] = rename.After
		}
	}
	return lists.Map(append(names, d.Added...), func(name string) (column lineage.Column) {
		if i := shapes.After.Index(name); i >= 0 {
			column = shapes.After.Columns[i]
		}
		column.Name = name
		return column
	})
}

func (c *comparison) compareSQL(before, after *artifact.Node) (d meaning.Difference, changed bool) {
	was, now, unseen := c.comparableSQL(before, after)
	var hidden string
	switch {
	case before.Type == artifact.TypeSource || before.Type == artifact.TypeSeed:
		return d, false
	case was == "" || now == "":
		compiledBoth := python(before) != "" && python(after) != ""
		if changed = c.base.source(before) != c.head.source(after) || compiledBoth && python(before) != python(after); changed {
			d.Unknown = "it is not SQL, or was not compiled both before and after; use the manifests of `dbt compile` or `dbt docs generate`"
		}
		return d, changed
	case unseen:
		hidden = "its is_incremental() branch is edited, and was not compiled both before and after"
	case c.base.uncompiled(before) != c.head.uncompiled(after):
		hidden = "Jinja is edited that runs SQL of its own, or that only some targets or runs compile"
	// Here a macro, say, has the branch.
	case was == now, strings.Contains(was, c.base.manifest.Relation(before)) != strings.Contains(now, c.base.manifest.Relation(before)) &&
		c.base.source(before) == c.head.source(after):
		return d, false
	}
	d = c.difference(before, after)
	d.Unknown = cmp.Or(d.Unknown, hidden)
	return d, true
}

func (c *comparison) difference(before, after *artifact.Node) meaning.Difference {
	if _, begun := c.differences[after]; !begun {
		c.differences[after] = meaning.Difference{}
		was, now := c.base.query(before, true), c.head.query(after, true)
		was.SQL, now.SQL, _ = c.comparableSQL(before, after)
		c.differences[after] = meaning.Compare(was, now)
	}
	return c.differences[after]
}

// renames also finds those that a star carries through a model that is not changed.
func (c *comparison) renames(before, after *artifact.Node) map[string]string {
	was := map[string]string{}
	for _, rename := range c.difference(before, after).Renamed {
		was[rename.After] = rename.Before
	}
	return was
}

// withTestNotes adds to each change of meaning whether a unit test pins it, and whether its description changed with it.
func (c *comparison) withTestNotes(before, after *artifact.Node, changes []change.Change) []change.Change {
	for i := range changes {
		one := &changes[i]
		one.Digest = after.FileChecksum()
		if one.Code == change.MeaningUnknown {
			one.Digest = c.head.source(after)
		}
		if one.FindingCode() != change.Code(change.MeaningChanged) {
			continue
		}
		pinned := "No dbt unit test pins this definition."
		for _, test := range c.head.manifest.Nodes {
			tests := test.Type == artifact.TypeUnitTest && slices.Index(test.DependsOn.Nodes, after.ID) == 0
			if tests && (one.Column == "" || regexp.MustCompile(`(?i)(\b|\\n)`+regexp.QuoteMeta(one.Column)+`\b`).Match(test.Expect)) {
				pinned = fmt.Sprintf("The unit test %s pins this definition, and is not changed with it.", test.Name)
				if old := c.head.counterparts[test]; old == nil || change.Digest(string(old.Expect), string(old.Given)) != change.Digest(string(test.Expect), string(test.Given)) {
					pinned = fmt.Sprintf("The unit test %s pins this definition, and is changed with it.", test.Name)
					break
				}
			}
		}
		described := "Its description is not changed with it."
		if was, now := description(before, one.Column), description(after, one.Column); was != now {
			described = "Its description is changed with it."
		} else if now == "" {
			described = "It has no description."
		}
		one.Notes = append(one.Notes, pinned, described)
	}
	return changes
}

// description gives a column's, or else those of the model and all its columns.
func description(n *artifact.Node, column string) string {
	text := ""
	if column == "" {
		text = n.Description
	}
	for _, c := range n.Columns {
		if column == "" || lineage.SameName(string(c.Name), column) {
			text += c.Description
		}
	}
	return text
}

// Resolve implements analyzer.Catalog. It gives a relation its columns in both builds, since one that goes is a finding of its own.
func (c *comparison) Resolve(written analyzer.Name, _ analyzer.Session) analyzer.Table {
	node := c.head.byName[nameKey(strings.Join(written, "."))]
	table := analyzer.Table{Name: written, Known: node != nil}
	if node == nil {
		return table
	}
	table.Columns, table.Complete = c.head.columns(node)
	if c.head.counterparts[node] != nil {
		old, _ := c.base.columns(c.head.counterparts[node])
		table.Columns = lists.AddNew(slices.Clip(table.Columns), old...)
	}
	return table
}

// define records a model's new definition, and reports the columns that it newly names and its parents lack. before may be nil.
func (c *comparison) define(before, after *artifact.Node) {
	definition := c.head.definition(after)
	c.set.Definitions = append(c.set.Definitions, definition)
	for _, column := range change.UnknownColumns(sql.Analyze(definition.SQL, c.head.dialect, analyzer.Session{}, c).Statements) {
		if before == nil || !sql.Names(before.SQL(), column, c.base.dialect) {
			problem := change.UnknownColumn(definition.Node, column)
			problem.File, problem.Line = fileOf(after), lineOf(after.RawCode, column)
			c.set.Problems = append(c.set.Problems, problem)
		}
	}
}
