package dbt

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file follows macros, for what compiled SQL does not show.

type macro struct {
	Package   string `json:"package_name"`
	Path      string `json:"original_file_path"`
	SQL       string `json:"macro_sql"`
	DependsOn struct {
		Macros []string
	} `json:"depends_on"`
}

func lastPart(id string) string { return id[strings.LastIndexByte(id, '.')+1:] }

// isBuiltIn reports whether a macro comes with dbt or an adapter. Those are left out, or a new release would change every model.
func (b *build) isBuiltIn(m macro) bool {
	adapter, ofDbt := strings.CutPrefix(m.Package, "dbt_")
	return m.Package == "dbt" || ofDbt && slices.Contains([]string{b.manifest.Metadata.Adapter, "postgres", "spark"}, adapter)
}

func (b *build) macroTexts(calls []string) (texts []string) {
	calls = slices.Clone(calls)
	for seen := map[string]bool{}; len(calls) > 0; calls = calls[1:] {
		if m, known := b.raw.macros[calls[0]]; known && !seen[calls[0]] && !b.isBuiltIn(m) {
			seen[calls[0]], texts, calls = true, append(texts, m.SQL), append(calls, m.DependsOn.Macros...)
		}
	}
	slices.Sort(texts)
	return texts
}

var calledName = regexp.MustCompile(`(\w+)\s*\(`)

// withMacros gives some Jinja, and then the text of the macros that it calls. A manifest does not say which those of a hook are.
func (b *build) withMacros(jinja string) []string {
	if !strings.Contains(jinja, "{") {
		return []string{jinja}
	}
	calls := lists.FlatMap(calledName.FindAllStringSubmatch(jinja, -1), func(call []string) []string { return b.macroIDs[call[1]] })
	return append([]string{jinja}, b.macroTexts(calls)...)
}

// inlined gives a model and the ephemeral models that go into it, and the text of the macros that those call.
func (b *build) inlined(model *artifact.Node) (nodes []*artifact.Node, macros []string) {
	var calls []string
	nodes = lists.Reach(model, func(node *artifact.Node) []*artifact.Node {
		called, _ := get(b.raw.fields(node), "depends_on", "macros").([]any)
		calls = append(calls, lists.Map(called, fields.Text)...)
		return lists.Filter(lists.Map(node.DependsOn.Nodes, b.manifest.Node), func(parent *artifact.Node) bool { return parent != nil && parent.Ephemeral() })
	})
	return nodes, b.macroTexts(calls)
}

// source stands for all that a model is compiled from: its file, what it reads, and the ephemeral models and macros that go into it.
func (b *build) source(model *artifact.Node) string {
	nodes, parts := b.inlined(model)
	for _, node := range nodes {
		// Layout has meaning in Python, and quoting keeps it in the digest.
		parts = append(parts, node.FileChecksum(), strconv.Quote(strings.ReplaceAll(strings.ReplaceAll(node.RawCode, "\r", ""), " ", "·")))
	}
	parents, _ := b.manifest.Parents(model)
	for _, parent := range parents {
		parts = append(parts, b.names[b.manifest.Relation(parent)])
	}
	slices.Sort(parts)
	return change.Digest(parts...)
}

// python gives the part of a compiled Python model that its author wrote. dbt appends names that differ with the target.
func python(node *artifact.Node) string {
	if node.Language != "python" {
		return ""
	}
	own, _, _ := strings.Cut(node.CompiledCode, "# This part is user provided model code")
	return strings.TrimSpace(own)
}

var (
	// conditional is a branch that one build may compile and another not, and runsSQL is Jinja that runs SQL of its own.
	conditional = regexp.MustCompile(`(?s)\{%-?\s*if\b[^%]*\b(target\.|env_var\(|flags\.|is_incremental\()[^%]*%\}.*?\{%-?\s*endif\s*-?%\}`)
	runsSQL     = regexp.MustCompile(`(?s)\{%-?\s*call\s+statement\b.*?\{%-?\s*endcall\s*-?%\}|\{[%{][^%]*\brun_query\(.*?[%}]\}`)
)

// uncompiled stands for the Jinja of a model that its compiled SQL need not show. Its own is_incremental() blocks are left to comparableSQL.
func (b *build) uncompiled(model *artifact.Node) string {
	nodes, texts := b.inlined(model)
	for _, node := range nodes {
		texts = append(texts, incrementalBlock.ReplaceAllString(node.RawCode, ""))
	}
	var parts []string
	for _, text := range texts {
		if strings.Contains(text, "{") {
			parts = append(parts, lists.Ensure(&b.uncompiledCache, text, func() []string { return b.uncompiledIn(text) })...)
		}
	}
	slices.Sort(parts)
	return change.Digest(parts...)
}

func (b *build) uncompiledIn(jinja string) []string {
	code := withoutComments(jinja)
	// What run_query is given may be set anywhere in the text.
	if writes, _ := b.writes(code); writes && runsSQL.MatchString(code) {
		return []string{code}
	}
	return conditional.FindAllString(code, -1)
}

var calledByDbt = regexp.MustCompile(`^(materialization_|get_incremental_\w+_sql$|snapshot_\w+_strategy$|generate_(alias|schema|database)_name$)`)

// overrides gives the project's macros that dbt itself calls, by name.
func (b *build) overrides() map[string]macro {
	undispatched := func(id string) string {
		parts := strings.SplitN(lastPart(id), "__", 2)
		return parts[len(parts)-1]
	}
	builtIn := map[string]bool{}
	for id, m := range b.raw.macros {
		builtIn[undispatched(id)] = builtIn[undispatched(id)] || b.isBuiltIn(m)
	}
	found := map[string]macro{}
	for id, m := range b.raw.macros {
		own := m.Package == b.manifest.Project() && builtIn[undispatched(id)] && !strings.HasPrefix(undispatched(id), "test_")
		if !b.isBuiltIn(m) && (own || calledByDbt.MatchString(lastPart(id))) {
			m.SQL = change.Digest(b.macroTexts([]string{id})...)
			found[id] = m
		}
	}
	return found
}

// compareOverrides reports the macros that decide how dbt builds or names any model.
func (c *comparison) compareOverrides() {
	was, now := c.base.overrides(), c.head.overrides()
	either := maps.Clone(was)
	maps.Copy(either, now)
	for _, id := range slices.Sorted(maps.Keys(either)) {
		if was[id].SQL != now[id].SQL {
			c.notUnderstood(cmp.Or(either[id].Path, inManifest), now[id].SQL, "The macro %s changes. dbt itself calls it, so it may change any model.", lastPart(id))
		}
	}
}
