package derive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/workload"
)

// declaredNamespace holds the consumers that people declare, in the configuration or through the API.
const declaredNamespace = "declared"

// declaredConsumers is what people's declarations leave for attribution and for the graph.
type declaredConsumers struct {
	matches []match
	// byReader holds the matches that name one reader, by its id.
	byReader map[string][]match
	faults   []impact.Gap
	// byLastPart lists tables by the last part of their names, in lower case.
	byLastPart map[string][]*table
}

// match is one way to recognise a job.
type match struct {
	config.Match
	job *job
	// urlKeys are the keys that its URL holds.
	urlKeys []string
}

// declareConsumers applies the configuration's declarations, and then the journal's under other names.
func (b *build) declareConsumers() {
	type origin struct {
		config.Consumer
		source string
	}
	var all []origin
	configured := map[string]bool{}
	for _, c := range b.Consumers {
		all, configured[c.Name] = append(all, origin{c, impact.DeclaredInConfiguration}), true
	}
	for _, entry := range b.journal.Standing(config.ConsumerEntry) {
		var c config.Consumer
		if err := json.Unmarshal(entry.Body, &c); err != nil {
			b.faultIn(entry.Subject, "cannot be read from the journal (%v)", err)
		} else if !configured[c.Name] {
			all = append(all, origin{c, impact.DeclaredInJournal})
		}
	}
	if len(all) == 0 {
		return
	}
	b.people.byLastPart, b.people.byReader = map[string][]*table{}, map[string][]match{}
	for _, t := range b.names.tables {
		if last := lastWord(t.name()); !t.hidden {
			b.people.byLastPart[last] = append(b.people.byLastPart[last], t)
		}
	}
	for _, o := range all {
		if o.Extends == "" {
			j := b.jobs.named(lineage.ConsumerName{Namespace: declaredNamespace, Name: o.Name}, o.EntityKind())
			j.DeclaredIn = o.source
			b.applyDeclaration(j, &o.Consumer, o.source)
		}
	}
	extendable := b.jobs.byIDOrName()
	for _, o := range all {
		if named := extendable[o.Extends]; o.Extends != "" && len(named) == 1 {
			b.applyDeclaration(named[0], &o.Consumer, o.source)
		} else if o.Extends != "" {
			b.faultIn(o.Name, "extends %s, which names %s", o.Extends, noneOrSeveral(len(named), "consumer"))
		}
	}
}

func (js *jobs) byIDOrName() map[string][]*job {
	index := map[string][]*job{}
	for _, j := range js.all {
		for _, key := range slices.Compact([]string{j.ID, j.Name, j.name.Name}) {
			index[key] = append(index[key], j)
		}
	}
	return index
}

func noneOrSeveral(n int, noun string) string {
	if n == 0 {
		return "no known " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (b *build) faultIn(declaration, format string, args ...any) {
	b.people.faults = append(b.people.faults, impact.Gap{Code: impact.GapDeclaration,
		Message: fmt.Sprintf("The declaration %q %s. Correct it, or ingest what it names.", declaration, fmt.Sprintf(format, args...))})
}

func (b *build) applyDeclaration(j *job, c *config.Consumer, source string) {
	j.Tier, j.URL, j.Upkeep = cmp.Or(c.Tier, j.Tier), cmp.Or(webURL(c.URL), j.URL), j.Upkeep || c.Upkeep
	if c.Owner+c.Contact != "" {
		j.Owners = []lineage.Owner{{Name: cmp.Or(c.Owner, c.Contact), Contact: c.Contact}}
	}
	if c.Description != "" {
		j.Properties = overlay(j.Properties, map[string]string{"description": c.Description})
	}
	for _, m := range c.Match {
		compiled := match{Match: m, job: j, urlKeys: workload.ConsumerKeys(&lineage.Consumer{URL: m.URL})}
		if m.Reader != "" {
			b.people.byReader[m.Reader] = append(b.people.byReader[m.Reader], compiled)
		} else {
			b.people.matches = append(b.people.matches, compiled)
		}
	}
	// Where a declaration says how to recognise it, its name and page must not claim anything more.
	if len(c.Match) == 0 && c.Extends == "" {
		for _, key := range workload.ConsumerKeys(&lineage.Consumer{ConsumerName: j.name, Kind: j.Kind, URL: c.URL}) {
			b.jobs.byKey[key] = append(b.jobs.byKey[key], j)
		}
	}
	var links []link
	for _, read := range c.Reads {
		links = append(links, b.declaredLinks(j, c.Name, read)...)
	}
	basis := timeless(source, c.Name)
	basis.Upkeep = j.Upkeep
	b.links.addReading(&impact.Reading{Consumer: j.Workload, Basis: basis, Exports: c.Exports}, distinct(links))
}

func (b *build) declaredLinks(j *job, declaration string, read config.Read) (links []link) {
	tables := b.tablesNamed(read)
	if len(tables) != 1 {
		b.faultIn(declaration, "reads %s, which names %s", read.Dataset, noneOrSeveral(len(tables), "dataset"))
		for _, t := range tables {
			links = append(links, doubtLink(t))
		}
		return links
	}
	t := tables[0]
	j.declares[t] = impact.Forever
	links = append(links, rowsLink(t))
	if read.Columns == nil {
		links = append(links, doubtLink(t))
	}
	for _, name := range read.Columns {
		switch column := lineage.ColumnPart(name); {
		case name == "*":
			links = append(links, columnLink(t, lineage.Part{}, lineage.UseStar))
		case t.mayHave(column):
			links = append(links, columnLink(t, column, 0).with(impact.Named))
		default:
			// It meant some column, and nothing says which.
			b.faultIn(declaration, "reads %s, which is no column of %s", name, t.name())
			links = append(links, doubtLink(t))
		}
	}
	return links
}

func lastWord(name string) string {
	name = strings.TrimRight(name, "\"`/")
	return strings.ToLower(name[strings.LastIndexAny(name, "./\"`")+1:])
}

// tablesNamed gives the tables that a read may mean, by the closest fit that any has.
func (b *build) tablesNamed(read config.Read) []*table {
	bare := func(name string) string { return strings.ToLower(strings.NewReplacer(`"`, "", "`", "").Replace(name)) }
	wanted := bare(read.Dataset)
	for _, fits := range []func(*table) bool{
		func(t *table) bool { return t.name() == read.Dataset },
		func(t *table) bool { return bare(t.name()) == wanted },
		func(t *table) bool { return !t.dropped && strings.HasSuffix(bare(t.name()), "."+wanted) },
	} {
		found := slices.DeleteFunc(slices.Clone(b.people.byLastPart[lastWord(read.Dataset)]), func(t *table) bool {
			return (read.Namespace != "" && b.namespace(read.Namespace) != t.namespace) || !fits(t)
		})
		if len(found) > 0 {
			return found
		}
	}
	if read.Namespace != "" {
		if t := b.names.find(b.names.parse(lineage.DatasetName{Namespace: read.Namespace, Name: read.Dataset}, byDeclaration)); t != nil {
			return []*table{t}
		}
	}
	return nil
}

// fits reports whether a match describes a sender, its Reader aside.
func (b *build) fits(m match, s *sender) bool {
	like := func(pattern config.Pattern, texts ...string) bool {
		return pattern == "" || slices.ContainsFunc(texts, pattern.Matches)
	}
	is := func(wanted string, texts ...string) bool { return wanted == "" || containsFold(texts, wanted) }
	said := s.signature
	return like(m.Principal, s.principal.Name) && like(m.Role, s.role) && like(m.Client, said.Client, said.Tool) && like(m.Tag, said.Tag, said.ID) &&
		is(m.Tool, said.Tool, said.ToolLabel) && is(m.ID, said.ID, said.AltID, said.Kind+" "+said.ID, said.AltKind+" "+said.AltID) &&
		(m.Warehouse == "" || b.namespace(m.Warehouse) == s.principal.Namespace) &&
		(m.URL == "" || slices.ContainsFunc(s.keys, func(key string) bool { return slices.Contains(m.urlKeys, key) }))
}
