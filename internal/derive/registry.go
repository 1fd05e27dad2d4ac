package derive

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// registry gives one table for each dataset, however it is spelled.
type registry struct {
	settings *settings
	tables   []*table
	// byName is keyed by the name in lower case, so the tables under one key differ only by case.
	byName map[nameKey][]*table
	byBare map[nameKey][]*table
	// aliases leads from a name to the main one of the same dataset.
	aliases map[nameKey]lineage.DatasetName
	spelled map[lineage.DatasetName]*table
	// logged holds the namespaces that have query logs, whose names are SQL's whatever their scheme.
	logged    map[string]bool
	platforms map[string]lineage.Platform
	// databases gives the database of each namespace in which the evidence shows only one.
	databases map[string]string
	sessions  *sessions
	lastID    int
}

type nameKey struct{ namespace, name string }

func newRegistry(s *settings) *registry {
	return &registry{settings: s, byName: map[nameKey][]*table{}, byBare: map[nameKey][]*table{},
		aliases: map[nameKey]lineage.DatasetName{}, spelled: map[lineage.DatasetName]*table{},
		logged: map[string]bool{}, platforms: map[string]lineage.Platform{}, databases: map[string]string{}}
}

func (r *registry) platform(namespace string) lineage.Platform {
	if platform, ok := r.platforms[namespace]; ok {
		return platform
	}
	platform := r.settings.platform(namespace)
	if platform.Dialect == "" && r.logged[namespace] {
		platform.Dialect, platform.Tables = "ansi", lineage.CaseInsensitive
	}
	return platform
}

// pinPlatform spares the later, and the concurrent, callers of platform the work.
func (r *registry) pinPlatform(namespace string) lineage.Platform {
	r.platforms[namespace] = r.platform(namespace)
	return r.platforms[namespace]
}

var (
	// A BigQuery table may carry a time-travel or partition decorator, and a shard's date or a wildcard.
	bigQueryDecorator = regexp.MustCompile(`[@$][-\w]*$`)
	bigQueryShard     = regexp.MustCompile(`(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d*\*)$`)
	// partitionFolders would make a new dataset of every run.
	partitionFolders = regexp.MustCompile(`(?:/[^/=]+=[^/]*)+$`)
)

// identify reads a name's parts by its platform's rules.
func identify(platform lineage.Platform, parts []lineage.Part, by authority) []identifier {
	if platform.Dialect == "bigquery" {
		var split []lineage.Part
		for _, part := range parts {
			for text := range strings.SplitSeq(part.Text, ".") {
				split = append(split, lineage.Part{Text: text})
			}
		}
		parts = split
		last := &parts[len(parts)-1].Text
		if logical := bigQueryShard.ReplaceAllString(bigQueryDecorator.ReplaceAllString(*last, ""), "*"); logical != "" {
			*last = logical
		}
	}
	identifiers := make([]identifier, len(parts))
	for i, part := range parts {
		identifiers[i] = newIdentifier(part, platform.Tables, by)
	}
	return identifiers
}

func (r *registry) parse(name lineage.DatasetName, by authority) (namespace string, parts []identifier) {
	namespace = r.settings.namespace(name.Namespace)
	platform := r.pinPlatform(namespace)
	if platform.Dialect == "" {
		path := partitionFolders.ReplaceAllString(strings.TrimRight(name.Name, "/"), "")
		if platform.Scheme == "s3" || platform.Scheme == "gs" {
			path = strings.TrimLeft(path, "/")
		}
		return namespace, identify(platform, []lineage.Part{{Text: cmp.Or(path, name.Name)}}, by)
	}
	split := lineage.SplitName(name.Name)
	w := r.settings.warehouses[namespace]
	if len(split) == 1 && w.DefaultSchema != "" && platform.Dialect != "bigquery" {
		split = slices.Insert(split, 0, lineage.ColumnPart(w.DefaultSchema))
	}
	if len(split) == 2 && w.DefaultDatabase != "" {
		split = slices.Insert(split, 0, lineage.ColumnPart(w.DefaultDatabase))
	}
	return namespace, identify(platform, split, by)
}

func keyOf(namespace string, parts []identifier) nameKey {
	var name strings.Builder
	for i, part := range parts {
		if i > 0 {
			name.WriteByte(0)
		}
		name.WriteString(strings.ToLower(part.key))
	}
	return nameKey{namespace, name.String()}
}

// aliasKey is keyOf, except that it keeps the case where the platform does.
func (r *registry) aliasKey(namespace string, parts []identifier) nameKey {
	key := keyOf(namespace, parts)
	if r.platform(namespace).Tables == lineage.CaseSensitive {
		key.name = strings.Join((&table{parts: parts}).keys(), "\x00")
	}
	return key
}

// named gives the table of a name in a fact.
func (r *registry) named(name lineage.DatasetName, by authority) *table {
	t := r.spelled[name]
	if t == nil || t.parts[0].authority < by {
		t = r.intern(r.parse(name, by))
		r.spelled[name] = t
	}
	return t
}

// resolved gives the table of a name that the analyzer completed.
func (r *registry) resolved(namespace string, name []string) *table {
	return r.intern(namespace, exactName(r.pinPlatform(namespace), name))
}

func exactName(platform lineage.Platform, name []string) []identifier {
	parts := make([]lineage.Part, len(name))
	for i, text := range name {
		parts[i] = exact(text)
	}
	return identify(platform, parts, bySQL)
}

func (r *registry) intern(namespace string, parts []identifier) *table {
	if main, isAlias := r.aliases[r.aliasKey(namespace, parts)]; isAlias {
		return r.named(main, byDeclaration)
	}
	if t := r.findExactly(namespace, parts); t != nil {
		for i := range parts {
			t.parts[i].absorb(parts[i])
		}
		return t
	}
	t := r.newTable(namespace, parts)
	r.tables = append(r.tables, t)
	key, bare := keyOf(namespace, parts), keyOf(namespace, parts[len(parts)-1:])
	r.byName[key], r.byBare[bare] = append(r.byName[key], t), append(r.byBare[bare], t)
	return t
}

func (r *registry) newTable(namespace string, parts []identifier) *table {
	r.lastID++
	return &table{id: r.lastID, namespace: namespace, platform: r.platform(namespace), parts: parts, lastWritten: impact.Always}
}

// find changes nothing, so analyses may call it side by side. It gives nil for a name not seen.
func (r *registry) find(namespace string, parts []identifier) *table {
	if main, isAlias := r.aliases[r.aliasKey(namespace, parts)]; isAlias {
		return r.spelled[main]
	}
	return r.findExactly(namespace, parts)
}

func (r *registry) findExactly(namespace string, parts []identifier) *table {
	var fitting *table
	for _, t := range r.byName[keyOf(namespace, parts)] {
		if slices.EqualFunc(t.parts, parts, func(a, b identifier) bool { return a.key == b.key }) {
			return t
		}
		if fitting == nil && slices.EqualFunc(t.parts, parts, identifier.fits) {
			fitting = t
		}
	}
	return fitting
}

// withBareName lists the known tables of a namespace whose last part is name, in any case.
func (r *registry) withBareName(namespace, name string) []*table {
	var known []*table
	for _, t := range r.byBare[nameKey{namespace, strings.ToLower(name)}] {
		if t.known {
			known = append(known, t)
		}
	}
	return known
}

// join makes each group of names one table, under the name that people would look for.
func (r *registry) join(groups [][]lineage.DatasetName) {
	for _, group := range groups {
		main := slices.MinFunc(group, func(a, b lineage.DatasetName) int { return cmp.Compare(r.obscurity(a), r.obscurity(b)) })
		t := r.named(main, byDeclaration)
		for _, name := range group {
			if namespace, parts := r.parse(name, byDeclaration); name != main {
				r.aliases[r.aliasKey(namespace, parts)] = main
				alias := table{namespace: namespace, platform: r.platform(namespace), parts: parts}
				t.aliases = append(t.aliases, alias.graphName())
			}
		}
	}
}

// obscurity puts a table's name before any other dotted name, and that before a path.
func (r *registry) obscurity(name lineage.DatasetName) int {
	switch {
	case r.platform(r.settings.namespace(name.Namespace)).Dialect != "":
		return 0
	case !strings.HasPrefix(name.Name, "/") && strings.Contains(name.Name, "."):
		return 1
	}
	return 2
}

func (t *table) graphName() impact.Name {
	name := impact.Name{Namespace: t.namespace, Text: t.name()}
	if t.isSQL() {
		name.Parts = t.keys()
	}
	return name
}
