package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// statement is a text of SQL bound to tables, with its temporary ones folded away.
type statement struct {
	text  *impact.Text
	reads []link
	steps []step
	// result is the flow of its last query, with no target.
	result  *flow
	exports bool
	// sound is set when all of it was parsed, so that a column which it does not read is not read.
	sound bool
	// narrowed are the tables under an inner star, for which a warehouse lists more columns than are used.
	narrowed []*table
	// defines is set when it makes a view or a clone, and so reads nothing whatever a warehouse lists.
	defines  bool
	doubts   []doubt
	routines []routine
	// temporary is the session's temporary tables as it leaves them.
	temporary     map[string]*table
	usesTemporary []*table
	// fedBy are the shapes that filled those, if it writes a lasting table.
	fedBy []uint64
}

// step is one statement's effect on lasting tables: its DDL, and then its writes.
type step struct {
	changes []change
	flows   []*flow
	line    int
}

type change struct {
	kind      lineage.ChangeKind
	table, to *table
	// A change to a schema or database has container, toContainer and namespace in place of tables.
	container, toContainer []string
	namespace              string

	view, conditional, temporary bool
	columns                      []lineage.Column
	// complete is set when columns is the whole list, in order.
	complete bool
	keys     [][]string
	// newName is the new name of a column, or the name of a publication.
	newName string
}

type doubt struct {
	code   impact.GapCode
	detail string
}

// routine is the body of a function, procedure or task.
type routine struct {
	name      string
	namespace string
	line      int
	body      *statement
}

func (s *statement) texts() []*impact.Text {
	if s.text == nil {
		return nil
	}
	return []*impact.Text{s.text}
}

func (s *statement) flows() []*flow {
	var flows []*flow
	for _, step := range s.steps {
		flows = append(flows, step.flows...)
	}
	return flows
}

func (s *statement) addDoubt(code impact.GapCode, detail string) {
	if d := (doubt{code, detail}); !slices.Contains(s.doubts, d) {
		s.doubts = append(s.doubts, d)
	}
}

// binder binds the statements of one text.
type binder struct {
	*build
	*statement
	scope    *scope
	cut      bool
	prepared map[string]string
	// executing guards against a prepared statement that executes itself.
	executing bool
	hasStar   bool
}

func (b *build) bind(u *unit) *statement {
	bound := binder{build: b, scope: u.scope, cut: u.cut, prepared: maps.Clone(u.prepared), hasStar: strings.Contains(u.text, "*"),
		statement: &statement{sound: u.text != "" && !u.cut, temporary: maps.Clone(u.scope.temporary)}}
	if u.text != "" {
		bound.text = &impact.Text{SQL: u.text, Dialect: u.scope.dialect.Name, Namespace: u.scope.namespace, Session: u.scope.session, Result: u.result}
	}
	if u.cut {
		bound.addDoubt(impact.GapUnreadable, "the log cut the text short")
	}
	bound.addAll(u.result.Statements)
	bound.reads = distinct(bound.reads)
	if len(bound.steps) > 0 {
		bound.fedBy = feederShapes(bound.usesTemporary)
	}
	return bound.statement
}

func (b *binder) addAll(statements []analyzer.Statement) {
	for i := range statements {
		s := &statements[i]
		if s.Routine == nil {
			b.add(s)
			continue
		}
		name := strings.Join(b.scope.session.Qualify(s.Routine), ".")
		if n := len(b.routines); n == 0 || b.routines[n-1].name != name {
			b.routines = append(b.routines, routine{name, b.scope.namespace, s.Line, &statement{sound: true, text: b.text}})
		}
		inner := *b
		inner.statement = b.routines[len(b.routines)-1].body
		inner.add(s)
	}
}

// boundTable is what an entry of a statement's Tables means. It has several tables if the name is
// ambiguous, and none if it is the warehouse's own.
type boundTable struct {
	tables []*table
	flags  impact.Flags
}

func (b *binder) add(s *analyzer.Statement) {
	b.noteGaps(s)
	b.followEffects(s)
	tables := make([]boundTable, len(s.Tables))
	for i, use := range s.Tables {
		tables[i] = b.bindTable(use, s)
	}
	doubts := b.doubtLinks(s, tables)
	if s.Returns != nil {
		b.result = &flow{links: b.foldTemporary(b.flowLinks(s, s.Returns, tables, doubts)), outputs: outputNames(s.Returns)}
	}
	var flows []*flow
	for _, write := range s.Writes {
		flows = append(flows, b.bindWrite(s, write, tables, doubts)...)
	}
	// A definition is read by whoever reads what it defines.
	defines := slices.ContainsFunc(s.Changes, func(c analyzer.Change) bool {
		return (c.View && !c.Materialized && c.Kind == lineage.ChangeCreate) || c.Kind == lineage.ChangeClone
	}) || slices.ContainsFunc(s.Writes, func(w analyzer.Write) bool { return w.Kind == analyzer.WriteComputed })
	if b.defines = b.defines || defines; !defines {
		b.reads = append(b.reads, b.foldTemporary(b.readLinks(s, tables, doubts))...)
	}
	b.exports = b.exports || s.Exports
	b.addStep(s, tables, flows)
}

func (b *binder) noteGaps(s *analyzer.Statement) {
	b.sound = b.sound && s.Status != analyzer.Failed
	for _, gap := range s.Gaps {
		switch gap.Code {
		case analyzer.GapSyntax, analyzer.GapInternal, analyzer.GapLimit, analyzer.GapUnsupported:
			b.addDoubt(impact.GapUnparsed, gap.Message)
		case analyzer.GapCutOff:
			b.addDoubt(impact.GapUnreadable, "the log cut the text short")
		case analyzer.GapDynamicSQL:
			b.addDoubt(impact.GapUnreadable, "SQL built at run time")
		case analyzer.GapRoutineCall:
			// Other warehouses log the statements of a procedure by themselves.
			if b.scope.platform.Dialect == "postgres" {
				b.addDoubt(impact.GapHiddenRoutine, "CALL")
			}
		}
	}
}

func (b *binder) followEffects(s *analyzer.Statement) {
	for _, effect := range s.Effects {
		if effect.Kind == analyzer.Prepare {
			b.prepared = with(b.prepared, effect.Name, effect.SQL)
		}
		if effect.Kind != analyzer.Execute || b.executing {
			continue
		}
		text, ok := b.prepared[effect.Name]
		if !ok {
			b.addDoubt(impact.GapUnreadable, "a statement prepared before the log begins")
			continue
		}
		inner := *b
		inner.executing, inner.hasStar = true, strings.Contains(text, "*")
		inner.addAll(b.analyses.analyze(text, b.scope).Statements)
	}
}

func (b *binder) bindTable(use analyzer.TableUse, s *analyzer.Statement) boundTable {
	var bound boundTable
	if use.Candidates != nil || s.Status == analyzer.Failed || b.cut {
		bound.flags = impact.Possible
	}
	if use.Temporary {
		bound.tables = []*table{b.bindTemporary(use)}
		return bound
	}
	names := use.Candidates
	if names == nil {
		names = []analyzer.Name{use.Name}
	}
	for _, name := range names {
		if isSystemName(b.scope.platform.Dialect, name) {
			continue
		}
		t := b.names.resolved(b.scope.namespace, name)
		bound.tables = append(bound.tables, t)
		if use.InnerStar && !use.AnyColumn {
			b.narrowed = append(b.narrowed, t)
		}
	}
	return bound
}

// links gives one link for each table that a name may mean.
func (t boundTable) links(l link) []link {
	links := make([]link, len(t.tables))
	for i, table := range t.tables {
		l.from = table
		links[i] = l.with(t.flags)
	}
	return links
}

func possibleIf(possible bool) impact.Flags {
	if possible {
		return impact.Possible
	}
	return 0
}

// doubtLinks gives what the parts that were cut or not understood may read.
func (b *binder) doubtLinks(s *analyzer.Statement, tables []boundTable) []link {
	var links []link
	mentioned := link{extent: knownColumns, names: s.Words, flags: impact.Possible}
	for i, use := range s.Tables {
		if use.AnyColumn || (b.cut && use.Read) {
			links = append(links, tables[i].links(doubtLink(nil))...)
		} else if len(s.Words) > 0 && use.Read {
			links = append(links, tables[i].links(mentioned)...)
		}
	}
	if b.hasStar || b.cut {
		mentioned = doubtLink(nil)
	}
	for _, word := range s.Words {
		named := slices.ContainsFunc(s.Tables, func(use analyzer.TableUse) bool { return use.Known && strings.EqualFold(bareKey(use.Name), word) })
		if !named {
			namesakes := boundTable{b.names.withBareName(b.scope.namespace, word), impact.Possible}
			links = slices.Concat(links, namesakes.links(mentioned), namesakes.links(rowsLink(nil)))
		}
	}
	return links
}

func (b *binder) readLinks(s *analyzer.Statement, tables []boundTable, doubts []link) []link {
	links := slices.Clone(doubts)
	for _, read := range s.Reads {
		l := columnLink(nil, exact(read.Column), read.Uses).with(possibleIf(read.Possible))
		if s.Status == analyzer.Failed || (b.cut && !s.Tables[read.Table].Known) {
			// A token that only looks like a column must not become one.
			l.extent, l.names = knownColumns, []string{read.Column}
		}
		if read.Named {
			l.flags |= impact.Named
		}
		links = append(links, tables[read.Table].links(l)...)
	}
	for _, star := range s.Stars {
		l := columnLink(nil, lineage.Part{}, star.Uses)
		l.names, l.uses = star.Except, star.Uses|lineage.UseStar
		links = append(links, tables[star.Table].links(l)...)
	}
	links = append(links, rowsLinks(s, tables)...)
	for _, write := range s.Writes {
		if write.Positional && write.Kind != analyzer.WriteCreate {
			links = append(links, tables[write.Table].links(columnLink(nil, lineage.Part{}, lineage.UseWrite))...)
		}
		// A load reads its target only to fill it. An UPDATE or DELETE is somebody's use of the table.
		loads := write.Kind != analyzer.WriteUpdate && write.Kind != analyzer.WriteDelete
		for i, l := range links {
			if slices.Contains(tables[write.Table].tables, l.from) && (l.uses == lineage.UseWrite || (loads && s.Returns == nil)) {
				links[i].flags |= impact.Upkeep
			}
		}
	}
	return links
}

func rowsLinks(s *analyzer.Statement, tables []boundTable) []link {
	var links []link
	for i, use := range s.Tables {
		if use.Read {
			links = append(links, tables[i].links(rowsLink(nil))...)
		}
	}
	return links
}

func (b *binder) flowLinks(s *analyzer.Statement, f *analyzer.Flow, tables []boundTable, doubts []link) []link {
	var links []link
	add := func(source analyzer.Source, to lineage.Part, flags impact.Flags) {
		l := columnLink(nil, exact(source.Column), source.Uses).with(flags | possibleIf(source.Possible))
		l.to = to
		links = append(links, tables[source.Table].links(l)...)
	}
	for _, output := range f.Outputs {
		for _, source := range output.Sources {
			add(source, exact(output.Name), 0)
		}
	}
	for _, source := range f.Rows {
		add(source, lineage.Part{}, impact.RowsOnly)
	}
	for _, star := range f.Stars {
		links = append(links, tables[star.Table].links(link{extent: everyColumn, names: star.Except, copies: true, uses: lineage.UseStar})...)
	}
	return slices.Concat(links, rowsLinks(s, tables), doubts)
}

func outputNames(f *analyzer.Flow) []lineage.Part {
	names := make([]lineage.Part, len(f.Outputs))
	for i, output := range f.Outputs {
		names[i] = exact(output.Name)
	}
	return names
}

func (b *binder) bindWrite(s *analyzer.Statement, write analyzer.Write, tables []boundTable, doubts []link) []*flow {
	links := b.flowLinks(s, &write.Flow, tables, doubts)
	targets := tables[write.Table]
	var flows []*flow
	for _, target := range targets.tables {
		f := &flow{target: target, outputs: outputNames(&write.Flow),
			replaces: write.Kind == analyzer.WriteCreate || write.Kind == analyzer.WriteOverwrite}
		f.amends = write.Kind == analyzer.WriteUpdate || write.Kind == analyzer.WriteDelete
		for _, l := range links {
			if l.from == target && f.amends && l.extent == oneColumn && l.uses&lineage.UseFilter != 0 && l.to.Text == "" {
				f.addFilter(l)
			}
			// A table's own rows and values, kept as they are, are no lineage.
			if l.from == target && !f.replaces && (l.to.Text == "" || l.to == l.column) {
				continue
			}
			l.guessed = write.Guessed && !l.has(impact.RowsOnly)
			if f.links = append(f.links, l.with(targets.flags)); l.guessed {
				f.links = append(f.links, l.asRead().with(impact.Possible))
			}
		}
		f.links = distinct(b.foldTemporary(f.links))
		flows = append(flows, f)
	}
	return flows
}

// addFilter leads an UPDATE's filter to the columns that it sets, and a DELETE's to the whole table.
func (f *flow) addFilter(l link) {
	if len(f.outputs) == 0 {
		f.filters = append(f.filters, l)
	}
	for _, l.to = range f.outputs {
		f.filters = append(f.filters, l)
	}
}

func (b *binder) addStep(s *analyzer.Statement, tables []boundTable, flows []*flow) {
	next := step{line: s.Line}
	for _, c := range s.Changes {
		bound, ok := b.bindChange(s, c, tables)
		if !ok {
			continue
		}
		if copied := b.copyFlow(bound); copied != nil {
			flows = append(flows, copied)
		}
		if bound.kind == lineage.ChangeAttach && bound.to != nil {
			flows = append(flows, &flow{target: bound.to, links: copyLinks(bound.table, nil), upkeep: true})
		}
		if bound.table != nil && bound.table.temporary {
			b.changeTemporary(bound, flows)
		} else if bound.to == nil || !bound.to.temporary || creates(bound.kind) {
			next.changes = append(next.changes, bound)
		}
	}
	for _, f := range flows {
		if f.target.temporary {
			b.amendTemporary(f.target).feeds = []*flow{f}
		} else {
			next.flows = append(next.flows, f)
		}
	}
	if len(next.changes)+len(next.flows) > 0 {
		b.steps = append(b.steps, next)
	}
}

func (b *binder) bindChange(s *analyzer.Statement, c analyzer.Change, tables []boundTable) (change, bool) {
	bound := change{kind: c.Kind, view: c.View, conditional: c.Conditional, newName: cmp.Or(c.NewColumn, c.Publication), namespace: b.scope.namespace}
	if c.Container != nil {
		// A dump that names no database publishes the tables that have none.
		bound.container, bound.toContainer = slices.DeleteFunc(slices.Clone(c.Container), func(part string) bool { return part == "" }), c.ToContainer
		return bound, true
	}
	// DDL on a name that is in doubt changes nothing: it might end the wrong table's lineage.
	if len(tables[c.Table].tables) != 1 || (s.Tables[c.Table].Candidates != nil && c.Kind != lineage.ChangeAddColumn) {
		return bound, false
	}
	bound.table = tables[c.Table].tables[0]
	switch c.Kind {
	case lineage.ChangeRename, lineage.ChangeSwap, lineage.ChangeClone, lineage.ChangeLike, lineage.ChangeAttach:
		if len(tables[c.To].tables) != 1 {
			return bound, false
		}
		bound.to = tables[c.To].tables[0]
	}
	for _, column := range c.Columns {
		column.Name = lineage.Exact(column.Name)
		bound.columns = append(bound.columns, column)
	}
	for _, key := range c.Keys {
		quoted := make([]string, len(key))
		for i, column := range key {
			quoted[i] = lineage.Exact(column)
		}
		bound.keys = append(bound.keys, quoted)
	}
	bound.complete = c.Kind == lineage.ChangeCreate && len(bound.columns) > 0 && !c.Open && s.Status != analyzer.Failed && !b.cut
	for _, write := range s.Writes {
		if write.Kind == analyzer.WriteCreate && write.Table == c.Table && c.Kind == lineage.ChangeCreate && len(bound.columns) < len(write.Outputs) {
			bound.columns, bound.complete = nil, !write.Open && !c.Open && s.Status != analyzer.Failed && !b.cut
			for _, output := range write.Outputs {
				bound.columns = append(bound.columns, lineage.Column{Name: lineage.Exact(output.Name)})
			}
		}
	}
	return bound, true
}

// copyFlow gives the flow of DDL that moves every column: a clone, a partition, or a swap with a temporary table.
func (b *binder) copyFlow(c change) *flow {
	from, f := c.to, &flow{target: c.table}
	switch {
	case c.to == nil:
		return nil
	case c.kind == lineage.ChangeClone:
		f.replaces, f.clones = true, !c.to.temporary
	case c.kind == lineage.ChangeAttach:
		f.upkeep = true
	case c.kind == lineage.ChangeSwap && c.to.temporary:
		f.replaces = true
	case c.kind == lineage.ChangeSwap && c.table.temporary:
		from, f.target, f.replaces = c.table, c.to, true
	default:
		return nil
	}
	f.links = b.foldTemporary(copyLinks(from, nil))
	return f
}

func copyLinks(from *table, except []string) []link {
	return []link{{from: from, extent: everyColumn, names: except, copies: true, uses: lineage.UseStar}, rowsLink(from)}
}
