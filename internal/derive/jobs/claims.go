package jobs

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Claim is what one run says about one of its outputs, or about an input that feeds none.
type Claim struct {
	Output tables.ID
	Inputs []tables.ID
	// Links lead to the output, and Reads to the job.
	Links, Reads []flow.Link
	// Unsaid are the possible links, to both, that stand for what the run leaves unsaid of an input.
	Unsaid []flow.Link
	// OmitsFilters lists the inputs whose named columns may also filter or join.
	OmitsFilters []tables.ID
	SQL          string
	Texts        []flow.Text

	namesColumns bool
	environment  int
}

// slot is what a claim is about, and so which claims it replaces.
type slot struct {
	output, input tables.ID
	environment   int
}

func (c *Claim) slot() slot {
	if c.Output.IsZero() && len(c.Inputs) == 1 {
		return slot{input: c.Inputs[0], environment: c.environment}
	}
	return slot{output: c.Output, environment: c.environment}
}

// claimReader turns what runs say into claims. It adds to mentions what their SQL names.
type claimReader struct {
	known        *tables.Tables
	mentions     *tables.Mentions
	declarations *evidence.Declarations
	objects      *objects.Objects
	analyses     *bind.Analyses
}

// runSummary is a run's events added up.
type runSummary struct {
	known           *tables.Tables
	inputs, outputs []tables.ID
	input           map[tables.ID]lineage.Input
	lineage         map[tables.ID]*lineage.Lineage
	// withdrawn is lineage that a later event of the run replaced.
	withdrawn  map[tables.ID][]*lineage.Lineage
	schemas    map[tables.ID][]lineage.Column
	queries    []lineage.Query
	incomplete bool
	sql        ownSQL
}

func (r *runSummary) add(d *evidence.Declaration) {
	for _, input := range d.Consumer.Inputs {
		id := r.known.Named(input.DatasetName).ID
		if before, seen := r.input[id]; seen {
			input.Columns, input.Star = lists.AddNew(before.Columns, input.Columns...), input.Star || before.Star
		}
		r.inputs, r.input = lists.AddNew(r.inputs, id), lists.Put(r.input, id, input)
	}
	for _, output := range d.Outputs() {
		id := r.known.Named(output.DatasetName).ID
		r.outputs = lists.AddNew(r.outputs, id)
		if output.Lineage == nil {
			continue
		}
		if earlier := r.lineage[id]; earlier != nil {
			r.withdrawn = lists.Put(r.withdrawn, id, append(r.withdrawn[id], earlier))
		}
		r.lineage = lists.Put(r.lineage, id, output.Lineage)
	}
	for _, dataset := range d.Datasets {
		if len(dataset.Columns) > 0 {
			r.schemas = lists.Put(r.schemas, r.known.Named(dataset.DatasetName).ID, dataset.Columns)
		}
	}
	if len(d.Consumer.Queries) > 0 {
		r.queries = d.Consumer.Queries
	}
	r.incomplete = r.incomplete || d.Consumer.Incomplete
}

// ofRun gives a claim for each output of a run, and one for each input that is left.
func (reader claimReader) ofRun(id digest.Sum, events []*evidence.Declaration) (claims []Claim) {
	r := &runSummary{known: reader.known}
	for _, d := range events {
		r.add(d)
	}
	r.sql = reader.readSQL(id, r)
	var feeding []tables.ID
	for _, output := range r.outputs {
		if c, said := r.claimOfOutput(output); said {
			claims, feeding = append(claims, c), lists.AddNew(feeding, c.Inputs...)
		}
	}
	for _, input := range lists.AddNew(r.inputs, flow.Sources(r.sql.reads)...) {
		if slices.Contains(feeding, input) {
			continue
		}
		c := Claim{Inputs: []tables.ID{input}, SQL: r.sql.first, Texts: r.sql.texts, namesColumns: len(r.sql.reads) > 0}
		r.addReads(&c, input)
		if !r.listsColumnsOf(input) && !slices.Contains(r.sql.settled, input) {
			c.Unsaid = []flow.Link{flow.AnyColumn(input)}
		}
		claims = append(claims, c)
	}
	for i := range claims {
		claims[i].Links, claims[i].Reads, claims[i].environment = flow.Distinct(claims[i].Links), flow.Distinct(claims[i].Reads), events[0].Environment
	}
	return claims
}

func (r *runSummary) listsColumnsOf(input tables.ID) bool {
	return r.input[input].Exhaustive || r.input[input].Star
}

func (r *runSummary) statedLinks(stated *lineage.Lineage) (links []flow.Link) {
	if stated == nil {
		return nil
	}
	add := func(source lineage.SourceColumn, to string) {
		t := r.known.Named(source.DatasetName)
		l := flow.Column(t.ID, t.ColumnOrRoot(source.Column), source.Uses).With(impact.Named)
		switch {
		case source.Column == "":
			l.Flags |= impact.Possible
		case to == "":
			l.Flags |= impact.RowsOnly
		}
		if !l.Has(impact.RowsOnly) {
			l.To = flow.NameOf(lineage.ColumnPart(to))
		}
		if l.To.IsZero() || l.Uses&lineage.RowUses == 0 {
			links = append(links, l)
			return
		}
		// Some producers repeat a filter as an input of every column.
		value, filter := l, l.AsRead().With(impact.RowsOnly)
		value.Uses, filter.Uses = l.Uses&^lineage.RowUses, l.Uses&lineage.RowUses
		links = append(links, value, filter)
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
		except := lists.Map(copied.Except, func(name string) string { return lineage.ColumnPart(name).Text })
		links = append(links, flow.Copy(r.known.Named(copied.DatasetName).ID, except)...)
	}
	return flow.Distinct(links)
}

// addReads adds to a claim the reads of an input that the job states, or that its SQL shows. It gives the stated ones.
func (r *runSummary) addReads(c *Claim, table tables.ID) (stated []flow.Link) {
	input := r.input[table]
	for _, column := range input.Columns {
		stated = append(stated, flow.Column(table, lineage.ColumnPart(column.Name), column.Uses).With(impact.Named))
	}
	if input.Star {
		stated = append(stated, flow.Star(table))
	}
	c.namesColumns = c.namesColumns || len(stated) > 0 || input.Exhaustive
	// A table that only the job's SQL may mean is read as possibly as the SQL says.
	if input.Name != "" {
		stated = append(stated, flow.Rows(table))
	}
	c.Reads = append(append(c.Reads, stated...), flow.From(r.sql.reads, table)...)
	return stated
}

// claimOfOutput reports false if the run says nothing of what an output is made from.
func (r *runSummary) claimOfOutput(output tables.ID) (Claim, bool) {
	stated := r.lineage[output]
	named := r.statedLinks(stated)
	fromSQL, written := r.sql.writes[output]
	c := Claim{Output: output, Links: slices.Concat(named, fromSQL.links), SQL: fromSQL.sql, Texts: r.sql.texts}
	for _, earlier := range r.withdrawn[output] {
		for _, l := range r.statedLinks(earlier) {
			if !slices.ContainsFunc(named, func(kept flow.Link) bool { return kept.SameDependency(&l) }) {
				c.Links = append(c.Links, l.With(impact.Possible))
			}
		}
	}
	c.Inputs, c.namesColumns = flow.Sources(c.Links), len(c.Links) > 0
	if stated != nil {
		for _, input := range stated.Inputs {
			c.Inputs = lists.AddNew(c.Inputs, r.known.Named(input).ID)
		}
	}
	if stated == nil || !stated.Explicit {
		c.Inputs = lists.AddNew(c.Inputs, r.mayFeed(output)...)
	}
	c.Reads = lists.Map(c.Links, flow.Link.AsRead)
	for _, input := range c.Inputs {
		// A column that the job says it uses, without saying for what, may end up anywhere in the output.
		for _, l := range r.addReads(&c, input) {
			explains := func(other flow.Link) bool { return other.From == input && other.Covers(l.Column.Text()) }
			if l.Has(impact.RowsOnly) || !slices.ContainsFunc(c.Links, explains) {
				c.Links = append(c.Links, l.With(flow.PossibleIf(!l.Has(impact.RowsOnly) || !c.namesColumns)))
			}
		}
		if (!written || !slices.Contains(r.sql.settled, input)) && !r.listsColumnsOf(input) {
			r.addUnsaid(&c, input, flow.From(named, input))
		}
	}
	return c, len(c.Inputs) > 0 || stated != nil || written
}

// mayFeed gives the inputs that may feed an output: all but those that lineage gives to other outputs alone.
func (r *runSummary) mayFeed(output tables.ID) []tables.ID {
	if _, written := r.sql.writes[output]; r.lineage[output] == nil && !written {
		return r.inputs
	}
	var elsewhere []tables.ID
	for _, other := range r.outputs {
		if other != output {
			elsewhere = slices.Concat(elsewhere, flow.Sources(r.statedLinks(r.lineage[other])), flow.Sources(r.sql.writes[other].links))
		}
	}
	return lists.Filter(r.inputs, func(input tables.ID) bool { return !slices.Contains(elsewhere, input) })
}

// addUnsaid stands in for what a producer leaves unsaid about an input, of which it has named some links.
func (r *runSummary) addUnsaid(c *Claim, input tables.ID, named []flow.Link) {
	if slices.Contains(r.sql.settled, input) {
		// The SQL shows which columns are read, and not where they go.
		for _, l := range r.sql.reads {
			if l.From == input && l.Extent != flow.RowsAlone {
				c.Links = append(c.Links, l.With(impact.Possible))
			}
		}
		return
	}
	var columns []string
	for _, l := range named {
		if l.Extent == flow.OneColumn {
			columns = append(columns, l.Column.Text())
		} else if l.Copies {
			return
		}
	}
	if columns == nil {
		c.Unsaid = append(c.Unsaid, flow.AnyColumn(input))
		return
	}
	stated := r.lineage[c.Output]
	if r.incomplete {
		c.Unsaid = append(c.Unsaid, flow.AnyColumn(input))
	} else if !stated.StatesFilters {
		others := flow.AnyColumn(input).With(impact.RowsOnly)
		others.Names = flow.NamesOf(columns)
		c.Unsaid, c.OmitsFilters = append(c.Unsaid, others), append(c.OmitsFilters, input)
	}
	// A column that the facet leaves out has unknown sources.
	for _, column := range r.schemas[c.Output] {
		name := lineage.ColumnPart(column.Name)
		if !slices.ContainsFunc(stated.Columns, func(listed lineage.ColumnLineage) bool {
			return listed.Name == "" || lineage.SameName(lineage.ColumnPart(listed.Name).Text, name.Text)
		}) {
			l := flow.AnyColumn(input)
			l.To = flow.NameOf(name)
			c.Unsaid = append(c.Unsaid, l)
		}
	}
}
