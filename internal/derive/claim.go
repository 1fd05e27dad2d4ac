package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// claim is what one run says about one of its outputs, or about an input that feeds none.
type claim struct {
	// version is set once it has been its job's newest.
	version *version
	output  *table
	inputs  []*table
	// links lead to the output, and reads to the job.
	links, reads []link
	// doubts are the links, to both, that stand for what the run leaves unsaid of an input.
	doubts []link
	// detailed is set when it names columns.
	detailed bool
	// omitsFilters lists the inputs whose named columns may also filter or join.
	omitsFilters []*table
	sql          string
	texts        []*impact.Text
}

// slot is what a claim is about, and so which claims it replaces.
type slot struct{ output, input *table }

func (c *claim) slot() slot {
	if c.output == nil && len(c.inputs) == 1 {
		return slot{input: c.inputs[0]}
	}
	return slot{output: c.output}
}

// accumulated is a run's events added up.
type accumulated struct {
	inputs  []*table
	input   map[*table]lineage.Input
	outputs []*table
	lineage map[*table]*lineage.Lineage
	// withdrawn is lineage that a later event of the run replaced.
	withdrawn  map[*table][]*lineage.Lineage
	schemas    map[*table][]lineage.Column
	queries    []lineage.Query
	incomplete bool
}

func (b *build) accumulate(events []declaration) *accumulated {
	a := &accumulated{input: map[*table]lineage.Input{}, lineage: map[*table]*lineage.Lineage{},
		withdrawn: map[*table][]*lineage.Lineage{}, schemas: map[*table][]lineage.Column{}}
	for _, d := range events {
		for _, input := range d.Consumer.Inputs {
			t := b.declared(input.DatasetName)
			before := a.input[t]
			input.Columns, input.Star = union(before.Columns, input.Columns), input.Star || before.Star
			a.inputs, a.input[t] = union(a.inputs, []*table{t}), input
		}
		for _, output := range d.Consumer.Outputs {
			t := b.declared(output.DatasetName)
			if a.outputs = union(a.outputs, []*table{t}); output.Lineage == nil {
				continue
			}
			if earlier := a.lineage[t]; earlier != nil {
				a.withdrawn[t] = append(a.withdrawn[t], earlier)
			}
			a.lineage[t] = output.Lineage
		}
		for _, dataset := range d.Datasets {
			if len(dataset.Columns) > 0 {
				a.schemas[b.declared(dataset.DatasetName)] = dataset.Columns
			}
		}
		if len(d.Consumer.Queries) > 0 {
			a.queries = d.Consumer.Queries
		}
		a.incomplete = a.incomplete || d.Consumer.Incomplete
	}
	return a
}

func (b *build) datasetsOf(c *lineage.Consumer) []*table {
	var tables []*table
	for _, input := range c.Inputs {
		tables = append(tables, b.declared(input.DatasetName))
	}
	for _, output := range c.Outputs {
		tables = append(tables, b.declared(output.DatasetName))
	}
	return tables
}

// statedLinks gives the links that a producer states.
func (b *build) statedLinks(stated *lineage.Lineage) []link {
	if stated == nil {
		return nil
	}
	var links []link
	add := func(source lineage.SourceColumn, to string) {
		t := b.declared(source.DatasetName)
		l := columnLink(t, t.columnOrRoot(source.Column), source.Uses).with(impact.Named)
		switch {
		case source.Column == "":
			l.flags |= impact.Possible
		case to == "":
			l.flags |= impact.RowsOnly
		}
		// Some producers repeat a filter as an input of every column.
		if !l.has(impact.RowsOnly) {
			l.to = spell(lineage.ColumnPart(to))
		}
		if links = append(links, l); !l.to.empty() && l.uses&lineage.RowUses != 0 {
			links[len(links)-1].uses &^= lineage.RowUses
			l.uses &= lineage.RowUses
			links = append(links, l.asRead().with(impact.RowsOnly))
		}
	}
	for _, column := range stated.Columns {
		for _, source := range column.Sources {
			add(source, column.Name)
		}
	}
	for _, source := range stated.Rows {
		add(source, "")
	}
	for _, copied := range stated.Copies {
		except := make([]string, len(copied.Except))
		for i, name := range copied.Except {
			except[i] = lineage.ColumnPart(name).Text
		}
		links = append(links, copyLinks(b.declared(copied.DatasetName), except)...)
	}
	return distinct(links)
}

// jobSQL is what a job's own SQL shows.
type jobSQL struct {
	reads []link
	flows map[*table][]link
	texts map[*table]string
	// settled are the tables whose use it shows in full.
	settled  []*table
	analysed []*impact.Text
}

func (b *build) readJobSQL(a *accumulated) jobSQL {
	found := jobSQL{flows: map[*table][]link{}, texts: map[*table]string{}}
	sound := true
	for i := range a.queries {
		query := &a.queries[i]
		u := b.queryUnit(query, slices.Concat(a.inputs, a.outputs))
		b.analyzeUnits([]*unit{u})
		s := b.bindUnit(u)
		sound = sound && s.sound && len(s.doubts) == 0
		if len(s.reads) == 0 && len(s.soleFlow().links)+len(s.soleFlow().outputs) == 0 {
			// A CALL, say. It states nothing, so it must replace nothing.
			continue
		}
		found.reads, found.analysed = append(found.reads, s.reads...), append(found.analysed, s.texts()...)
		if found.texts[nil] == "" {
			found.texts[nil] = query.SQL
		}
		flows := s.flows()
		if query.Into != nil && !slices.ContainsFunc(flows, func(f *flow) bool { return slices.Contains(a.outputs, f.target) }) {
			sole := s.soleFlow()
			sole.target = b.declared(*query.Into)
			flows = []*flow{&sole}
			b.links.fills(s.text, sole.target)
		}
		// A script's own working tables are folded into what it makes of them.
		working := map[*table][]*flow{}
		for _, f := range flows {
			links := fold(f.links, func(t *table) ([]*flow, bool) { return working[t], working[t] != nil })
			if !slices.Contains(a.outputs, f.target) {
				working[f.target] = append(working[f.target], &flow{links: links})
			} else if !f.clones {
				found.flows[f.target], found.texts[f.target] = append(found.flows[f.target], links...), query.SQL
			}
			for _, l := range links {
				if s.defines {
					found.reads = append(found.reads, l.asRead())
				}
			}
		}
	}
	if sound {
		found.settled = tablesOf(slices.DeleteFunc(slices.Clone(found.reads), func(l link) bool { return l.extent != rowsAlone || l.has(impact.Possible) }))
	}
	return found
}

// compile turns a run's events into a claim for each output, and one for each input that is left.
func (b *build) compile(events []declaration) []*claim {
	a := b.accumulate(events)
	sql := b.readJobSQL(a)
	var claims []*claim
	var feeding []*table
	for _, output := range a.outputs {
		if c := b.compileOutput(a, sql, output); c != nil {
			claims, feeding = append(claims, c), union(feeding, c.inputs)
		}
	}
	for _, t := range union(a.inputs, tablesOf(sql.reads)) {
		if slices.Contains(feeding, t) {
			continue
		}
		c := &claim{inputs: []*table{t}, sql: sql.texts[nil], texts: sql.analysed, detailed: len(sql.reads) > 0}
		c.addInput(t, a.input[t], sql)
		if !a.input[t].Exhaustive && !a.input[t].Star && !slices.Contains(sql.settled, t) {
			c.doubts = []link{doubtLink(t)}
		}
		claims = append(claims, c)
	}
	return claims
}

// addInput adds the reads of an input that the job states, or that its SQL shows.
func (c *claim) addInput(t *table, input lineage.Input, sql jobSQL) (stated []link) {
	for _, column := range input.Columns {
		stated = append(stated, columnLink(t, lineage.ColumnPart(column.Name), column.Uses).with(impact.Named))
	}
	if input.Star {
		stated = append(stated, columnLink(t, lineage.Part{}, lineage.UseStar))
	}
	c.detailed = c.detailed || len(stated) > 0 || input.Exhaustive
	// A table that only the job's SQL may mean is read as possibly as the SQL says.
	if input.Name != "" {
		stated = append(stated, rowsLink(t))
	}
	c.reads = append(c.reads, stated...)
	for _, l := range sql.reads {
		if l.from == t {
			c.reads = append(c.reads, l)
		}
	}
	return stated
}

func (b *build) compileOutput(a *accumulated, sql jobSQL, output *table) *claim {
	stated := a.lineage[output]
	named := b.statedLinks(stated)
	fromSQL, written := sql.flows[output]
	c := &claim{output: output, links: slices.Concat(named, fromSQL), sql: sql.texts[output], texts: sql.analysed}
	for _, earlier := range a.withdrawn[output] {
		for _, l := range b.statedLinks(earlier) {
			if !slices.ContainsFunc(named, func(kept link) bool { return kept.sameDependency(&l) }) {
				c.links = append(c.links, l.with(impact.Possible))
			}
		}
	}
	c.inputs, c.detailed = tablesOf(c.links), len(c.links) > 0
	if stated != nil {
		for _, input := range stated.Inputs {
			c.inputs = union(c.inputs, []*table{b.declared(input)})
		}
	}
	if stated == nil || !stated.Explicit {
		c.inputs = union(c.inputs, a.unclaimed(b, output, sql))
	}
	if len(c.inputs) == 0 && stated == nil && !written {
		return nil
	}
	c.reads = make([]link, 0, len(c.links)+len(c.inputs))
	for _, l := range c.links {
		c.reads = append(c.reads, l.asRead())
	}
	for _, t := range c.inputs {
		input := a.input[t]
		// A column that the job says it uses, without saying for what, may end up anywhere in the output.
		for _, l := range c.addInput(t, input, sql) {
			if l.extent == rowsAlone || l.has(impact.RowsOnly) || !slices.ContainsFunc(c.links, func(other link) bool { return other.from == t && other.covers(l.column.text()) }) {
				c.links = append(c.links, l.with(possibleIf(!l.has(impact.RowsOnly) || !c.detailed)))
			}
		}
		if (!written || !slices.Contains(sql.settled, t)) && !input.Exhaustive && !input.Star {
			c.addDoubts(t, a, named, sql)
		}
	}
	c.reads = distinct(c.reads)
	return c
}

// unclaimed gives the inputs that may feed an output: all but those that lineage gives to other outputs alone.
func (a *accumulated) unclaimed(b *build, output *table, sql jobSQL) []*table {
	_, written := sql.flows[output]
	if a.lineage[output] == nil && !written {
		return a.inputs
	}
	var elsewhere []*table
	for _, other := range a.outputs {
		if other != output {
			elsewhere = slices.Concat(elsewhere, tablesOf(b.statedLinks(a.lineage[other])), tablesOf(sql.flows[other]))
		}
	}
	return slices.DeleteFunc(slices.Clone(a.inputs), func(t *table) bool { return slices.Contains(elsewhere, t) })
}

// addDoubts stands in for what a producer leaves unsaid about an input.
func (c *claim) addDoubts(t *table, a *accumulated, named []link, sql jobSQL) {
	if slices.Contains(sql.settled, t) {
		// The SQL shows which columns are read, and not where they go.
		for _, l := range sql.reads {
			if l.from == t && l.extent != rowsAlone {
				c.links = append(c.links, l.with(impact.Possible))
			}
		}
		return
	}
	var columns []string
	for _, l := range named {
		if l.from == t && l.extent == oneColumn {
			columns = append(columns, l.column.text())
		} else if l.from == t && l.copies {
			return
		}
	}
	unnamed := doubtLink(t)
	if unnamed.names = listOf(columns); columns == nil {
		c.doubts = append(c.doubts, unnamed)
		return
	}
	stated := a.lineage[c.output]
	if a.incomplete {
		c.doubts = append(c.doubts, doubtLink(t))
	} else if !stated.StatesFilters {
		c.doubts, c.omitsFilters = append(c.doubts, unnamed.with(impact.RowsOnly)), append(c.omitsFilters, t)
	}
	// A column that the facet leaves out has unknown sources.
	for _, column := range a.schemas[c.output] {
		name := lineage.ColumnPart(column.Name)
		if !slices.ContainsFunc(stated.Columns, func(listed lineage.ColumnLineage) bool {
			return listed.Name == "" || strings.EqualFold(lineage.ColumnPart(listed.Name).Text, name.Text)
		}) {
			l := doubtLink(t)
			l.to = spell(name)
			c.doubts = append(c.doubts, l)
		}
	}
}
