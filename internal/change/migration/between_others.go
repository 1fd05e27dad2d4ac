package migration

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// This file reports what differs between two dumps and is not in the catalog.

// aboutTheDump reports whether a statement says how to load a dump, or only what state it was taken in.
func (w dumpStatement) aboutTheDump() bool {
	switch w.Verb {
	case "set", "reset", "begin", "commit", "use":
		return true
	case "comment":
		return w.Kind == ast.Inert
	case "create":
		return w.Object == "database" || w.Object == "schema"
	case "alter":
		return w.SetsOwner || w.IfExists && slices.ContainsFunc(w.Parts, func(action ast.Command) bool { return action.Drops })
	}
	return len(w.all) == 0 || w.OnlyCalls || w.IfExists
}

func (w dumpStatement) harmlessToLose() bool {
	return w.Verb == "revoke" || w.Verb == "create" && (w.Object == "tag" || w.Object == "warehouse") ||
		w.Verb == "alter" && (w.Object == "index" || w.Object == "statistics" || w.Object == "default" && w.Drops)
}

// only lists the statements that the other dump lacks.
func (d *Dump) only(other *Dump) []dumpStatement {
	return slices.DeleteFunc(slices.Clone(d.statements), func(w dumpStatement) bool {
		_, both := other.byDigest[w.at.digest]
		return both || w.aboutTheDump()
	})
}

func (r *replay) compareOthers(base, head *Dump) {
	fresh := head.only(base)
	for _, w := range base.only(head) {
		r.at = w.at
		isType := w.Object == "type" || w.Object == "domain"
		switch {
		case w.Verb == "create" && (isType || w.Object == "sequence"):
			r.compareDefinitions(w, fresh)
		case w.Verb == "grant":
			r.loseGrant(w.Command, fresh)
		case w.harmlessToLose():
		case w.Kind == ast.Described || w.Kind == ast.Block:
			r.checkDumped(w)
		default:
			r.report(change.NotUnderstood, "This %s is changed or gone, and whom that affects is not known.",
				strings.ToUpper(strings.Join(w.words()[:min(2, len(w.words()))], " ")))
		}
	}
	for _, w := range fresh {
		r.at = w.at
		r.checkDumped(w)
	}
}

// compareDefinitions judges a type or sequence whose statement is changed or gone.
func (r *replay) compareDefinitions(old dumpStatement, fresh []dumpStatement) {
	i := slices.IndexFunc(fresh, func(now dumpStatement) bool {
		return now.Verb == old.Verb && now.Object == old.Object && slices.Equal(now.Name(), old.Name())
	})
	// A waiver must not outlast another edit of the same statement.
	if i >= 0 {
		r.at = fresh[i].at
	}
	if old.Object == "sequence" && i >= 0 {
		r.alterSequence(old.Name())
	} else if old.Object != "sequence" && (i < 0 || !old.Enum || !isSubsequence(old.words(), fresh[i].words())) {
		r.changeType(old.Name(), i < 0, false)
	}
}

// checkDumped notes what a statement that only one dump has does, beyond the catalog.
func (r *replay) checkDumped(w dumpStatement) {
	if w.Verb == "insert" || w.Verb == "copy" {
		r.eventOn(w.Table, restated("", "the dumps hold other rows"))
	} else if r.check(w.Command) && (w.Kind == ast.Block || slices.Contains([]string{"call", "update", "delete", "merge"}, w.Verb)) {
		r.notUnderstood("a dump is compared by what it defines, and this runs code")
	}
}

// loseGrant takes a grant that is gone as revoked, but for the privileges that another gives in its place.
func (r *replay) loseGrant(grant ast.Command, fresh []dumpStatement) {
	if grant.Scope == "" {
		r.notUnderstood("a role is no longer granted")
		return
	}
	scope := scan(grant.Scope, r.dialect).words()
	grant.Privileges = slices.DeleteFunc(slices.Clone(grant.Privileges), func(lost ast.Privilege) bool {
		covers := func(kept ast.Privilege) bool {
			return (kept.Name == lost.Name || kept.Name == "all") && (kept.Column == lost.Column || kept.Column == "")
		}
		return slices.ContainsFunc(fresh, func(now dumpStatement) bool {
			return now.Verb == "grant" && slices.ContainsFunc(now.Privileges, covers) && slices.Equal(scan(now.Scope, r.dialect).words(), scope)
		})
	})
	if len(grant.Privileges) > 0 {
		r.revoke(grant)
	}
}

// isSubsequence reports whether some words are all among others, in their order.
func isSubsequence(before, after []string) bool {
	for _, word := range after {
		if len(before) > 0 && before[0] == word {
			before = before[1:]
		}
	}
	return len(before) == 0
}

// otherClauses compares what two CREATE statements say beyond their columns, types, objects and query.
func (r *replay) otherClauses(old, now *catalog.Table, before, after string) (changes []change.Change) {
	if before == after {
		return nil
	}
	was, is := r.clauses(r.before, old, before), r.clauses(r.now, now, after)
	for _, column := range append([]string{""}, old.ColumnNames()...) {
		if words, kept := is[column]; kept && was[column] != words {
			changes = append(changes, change.Change{Kind: change.MeaningChanged, Code: change.MeaningUnknown, Column: column, From: was[column], To: words,
				Notes: []string{"Not compared: these clauses differ."}})
		}
	}
	return changes
}

var (
	// looseWords say nothing that is not compared already. So do settings, with the value or parenthesis after them.
	looseWords = []string{"create", "or", "replace", "if", "not", "exists", "null", "default", "primary", "key", "unique", "=", "copy", "grants", "by"}
	settings   = []string{"comment", "tablespace", "encode", "compression", "cluster", "sortkey", "distkey", "diststyle", "tag", "warehouse", "description"}
	// objectStarts begin the clauses of a column that the catalog holds as objects.
	objectStarts = []string{"references", "check", "constraint", "generated", "as", "masking", "mask"}
)

// clauses gives the words of a CREATE that nothing else compares: for each column, and under "" for the table.
func (r *replay) clauses(c *catalog.Catalog, t *catalog.Table, text string) map[string]string {
	s := scan(text, r.dialect)
	kind := lists.Find(s.words(), lists.In([]string{"table", "view"}))
	if kind == "" {
		return nil
	}
	head := s.upTo(max(s.index(kind), 0))
	_, rest := s.from(len(head.all)+1).skip("if", "not", "exists").name()
	var columns tokens
	if rest.word(0) == "(" {
		columns, rest = rest.group()
	}
	own := slices.Concat(head.words(), rest.upTo(rest.index("as")).words())
	if rest.index("check", "option") >= 0 {
		own = append(own, "check option")
	}
	if r.platform.StorageParameters && !t.View {
		own = without(own, "with")
	}
	found := map[string]string{"": significant(own)}
	for _, element := range columns.items() {
		name, rest := element.name()
		i := t.Index(last(name))
		if i < 0 || t.View {
			continue
		}
		words := rest.from(len(scan(t.Columns[i].Type, r.dialect).all)).words()
		for _, o := range c.Find(catalog.Object{Kind: catalog.Default, Column: last(name)}, t.Name, nil) {
			if at, n := slices.Index(words, "default"), len(scan(o.Definition, r.dialect).all); at >= 0 {
				words = slices.Delete(words, at, min(at+1+n, len(words)))
			}
		}
		if at := slices.IndexFunc(words, lists.In(objectStarts)); at >= 0 && !slices.Contains(words, "identity") {
			words = words[:at]
		}
		found[last(name)] = significant(words)
	}
	return found
}

func significant(words []string) string {
	words = slices.DeleteFunc(words, lists.In(looseWords))
	for _, setting := range settings {
		words = without(words, setting)
	}
	return strings.TrimSuffix(strings.TrimSpace(strings.Join(words, " ")), "with")
}

// without removes each setting of a name, with the value or the parenthesis that follows it.
func without(words []string, setting string) []string {
	for at := slices.Index(words, setting); at >= 0; at = slices.Index(words, setting) {
		end := at + 1
		for depth := 0; end < len(words); {
			depth += map[string]int{"(": 1, ")": -1}[words[end]]
			end++
			if depth <= 0 {
				break
			}
		}
		words = slices.Delete(words, at, end)
	}
	return words
}
