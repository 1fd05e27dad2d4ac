package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// GeneratedNames lists those of the temporary tables that it makes.
func (e *Effects) GeneratedNames() (names []string) {
	for _, s := range e.Statements {
		for i, use := range s.Tables {
			if _, generated := stemOf(BareKey(use.Name)); generated && makesTemporary(s, i) {
				names = append(names, BareKey(use.Name))
			}
		}
	}
	return names
}

func makesTemporary(s analyzer.Statement, table int) bool {
	return s.Tables[table].Temporary &&
		slices.ContainsFunc(s.Changes, func(c analyzer.Change) bool { return c.OfTable() && c.Table == table && c.Kind.Creates() })
}

// fold puts aliases in a step's text and access rows. If that could change what the step means, it gives instead the entries
// by which the step finds its tables under their own names.
func (f *follower) fold(step lineage.SessionStep, effects *Effects) (folded *lineage.SessionStep, ownNames map[string]string) {
	for _, name := range effects.GeneratedNames() {
		f.aliases.assign(name)
	}
	if len(f.aliases.of) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(effects.Statements, runsPrepared) {
		return nil, f.entriesOf(slices.Collect(maps.Keys(f.aliases.of)))
	}
	shape := &step.Shape
	if step.Failed {
		shape = &step.FailedShape
	}
	inText, inRows := f.aliases.mentions(shape.Text), f.aliases.mentions(step.AccessRows...)
	if len(inText)+len(inRows) == 0 {
		return nil, nil
	}
	check := foldCheck{follower: f, session: f.nameContext(step), exists: map[string]bool{}}
	if len(inText) > 0 {
		if shape.Cut || !check.onlyTemporary(effects.analysed(*shape), inText) {
			return nil, f.entriesOf(append(inText, inRows...))
		}
		shape.Text = f.aliases.replaceAll(shape.Text)
		shape.ID = xxh3.HashString(shape.Dialect + "\x00" + shape.Text)
	}
	if len(inRows) > 0 {
		step.AccessRows = lists.AddNew(nil, lists.Map(step.AccessRows, check.foldAccess)...)
		slices.SortFunc(step.AccessRows, func(a, b string) int { return cmp.Compare(xxh3.HashString(a), xxh3.HashString(b)) })
		step.Accesses = lists.Map(step.AccessRows, xxh3.HashString)
	}
	return &step, nil
}

// runsPrepared reports whether a statement runs one that was prepared, which may name any table.
func runsPrepared(s analyzer.Statement) bool {
	return slices.ContainsFunc(s.Effects, func(e analyzer.Effect) bool { return e.Kind == ast.Execute })
}

func (f *follower) entriesOf(names []string) (entries map[string]string) {
	for _, name := range names {
		for _, key := range f.aliases.keys[name] {
			entries = lists.Put(entries, key, f.entries[key])
		}
	}
	return entries
}

// foldCheck goes through the statements of one step.
type foldCheck struct {
	*follower
	session analyzer.Session
	// exists has the keys of the temporary tables that they have made or taken away so far.
	exists map[string]bool
}

// onlyTemporary reports whether each mention of a name means the temporary table, and no lasting table, schema or column.
func (c foldCheck) onlyTemporary(statements []analyzer.Statement, mentions []string) bool {
	var made []string
	unexplained := slices.Clone(mentions)
	for _, s := range statements {
		if s.Status == analyzer.Failed || s.Holes || s.Routine != nil || len(s.Effects) > 0 {
			return false
		}
		for i, use := range s.Tables {
			written := WrittenName(use)
			named := c.aliases.mentions(written...)
			if len(named) == 0 {
				continue
			}
			if len(named) > 1 || named[0] != BareKey(written) || (c.keyOf(written) == "" && !makesTemporary(s, i)) {
				return false
			}
			if place := slices.Index(unexplained, named[0]); place >= 0 {
				unexplained = slices.Delete(unexplained, place, place+1)
			}
			if c.keyOf(written) == "" {
				made = append(made, named[0])
			}
		}
		c.apply(s)
	}
	// A statement lists a table once. So where it makes one, another mention may be of a lasting table of that name.
	mayShadow := slices.ContainsFunc(unexplained, func(name string) bool { return slices.Contains(made, name) })
	return len(unexplained) == 0 || (!mayShadow && !slices.ContainsFunc(statements, c.namesOtherThings))
}

func (c foldCheck) namesOtherThings(s analyzer.Statement) bool {
	s.Tables = nil
	return len(c.aliases.mentions(encode(s))) > 0
}

func (c foldCheck) apply(s analyzer.Statement) {
	for _, change := range s.Changes {
		switch {
		case !change.OfTable():
		case makesTemporary(s, change.Table):
			c.exists[NewTemporaryKey(c.platform, WrittenName(s.Tables[change.Table]), c.session)] = true
		case change.Kind == lineage.ChangeDrop, change.Kind == lineage.ChangeRename:
			c.exists[c.keyOf(WrittenName(s.Tables[change.Table]))] = false
		}
	}
}

func (c foldCheck) keyOf(written analyzer.Name) string {
	return lists.Find(TemporaryKeys(c.platform, written, c.session), func(key string) bool {
		exists, changed := c.exists[key]
		return exists || (!changed && c.entries[key] != "")
	})
}

// foldAccess takes a row to mean the tables that existed at any time in the step.
func (c foldCheck) foldAccess(row string) string {
	var access lineage.Access
	if len(c.aliases.mentions(row)) == 0 || json.Unmarshal([]byte(row), &access) != nil {
		return row
	}
	for _, object := range objectsOf(&access) {
		name := lists.Map(lineage.SplitName(*object), func(part lineage.Part) string { return part.Text })
		isTemporary := slices.ContainsFunc(TemporaryKeys(c.platform, name, analyzer.Session{}), func(key string) bool {
			_, changed := c.exists[key]
			return changed || c.entries[key] != ""
		})
		if _, has := c.aliases.of[BareKey(name)]; has && isTemporary {
			last := 0
			for start := range c.aliases.words(*object) {
				last = start
			}
			*object = (*object)[:last] + c.aliases.replaceAll((*object)[last:])
		}
	}
	return encode(&access)
}

func objectsOf(a *lineage.Access) (names []*string) {
	for _, objects := range [][]lineage.AccessedObject{a.Direct, a.Base} {
		for i := range objects {
			names = append(names, &objects[i].Name)
		}
	}
	for i, written := range a.Writes {
		names = append(names, &a.Writes[i].Name)
		for _, column := range written.Columns {
			for _, sources := range [][]lineage.ObjectColumn{column.Direct, column.Base} {
				for j := range sources {
					names = append(names, &sources[j].Object)
				}
			}
		}
	}
	for i, change := range a.Changes {
		if !change.Container {
			names = append(names, &a.Changes[i].Name, &a.Changes[i].To)
		}
	}
	for i := range a.Policies {
		names = append(names, &a.Policies[i].Object)
	}
	return names
}
