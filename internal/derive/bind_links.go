package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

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
	mentioned := link{extent: knownColumns, names: listOf(s.Words), flags: impact.Possible}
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
			l.extent, l.names = knownColumns, listOf([]string{read.Column})
		}
		if read.Named {
			l.flags |= impact.Named
		}
		if read.Uses == 0 && s.Status != analyzer.Failed {
			// It is named only to be left out, so no value arrives.
			l.flags |= impact.RowsOnly
		}
		links = append(links, tables[read.Table].links(l)...)
	}
	for _, star := range s.Stars {
		l := columnLink(nil, lineage.Part{}, star.Uses)
		l.names, l.uses = listOf(star.Except), star.Uses|lineage.UseStar
		links = append(links, tables[star.Table].links(l)...)
	}
	links = append(links, rowsLinks(s, tables)...)
	for _, write := range s.Writes {
		if write.Positional && write.Kind != analyzer.WriteCreate {
			links = append(links, tables[write.Table].links(columnLink(nil, lineage.Part{}, lineage.UseWrite))...)
		}
		// A load reads its target only to fill it. An UPDATE or DELETE, or a MERGE from no table, is somebody's use of it.
		loads := write.Kind != analyzer.WriteUpdate && write.Kind != analyzer.WriteDelete && (write.Kind != analyzer.WriteMerge || len(s.Tables) > 1)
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
			l := rowsLink(nil)
			l.narrows = use.InnerStar && !use.AnyColumn
			links = append(links, tables[i].links(l)...)
		}
	}
	return links
}

func (b *binder) flowLinks(s *analyzer.Statement, f *analyzer.Flow, tables []boundTable, doubts []link) []link {
	var links []link
	add := func(source analyzer.Source, to lineage.Part, flags impact.Flags) {
		l := columnLink(nil, exact(source.Column), source.Uses).with(flags | possibleIf(source.Possible))
		l.to = spell(to)
		links = append(links, tables[source.Table].links(l)...)
	}
	for _, output := range f.Outputs {
		for _, source := range output.Sources {
			add(source, exact(output.Name), 0)
		}
	}
	for _, source := range f.Rows {
		if source.Possible && source.Uses&lineage.UseOutput != 0 {
			add(source, lineage.Part{}, 0)
		} else {
			add(source, lineage.Part{}, impact.RowsOnly)
		}
	}
	for _, star := range f.Stars {
		links = append(links, tables[star.Table].links(link{extent: everyColumn, names: listOf(star.Except), copies: true, uses: lineage.UseStar})...)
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
			replaces: write.Kind == analyzer.WriteCreate || write.Kind == analyzer.WriteOverwrite && !s.Guarded}
		f.amends = write.Kind == analyzer.WriteUpdate || write.Kind == analyzer.WriteDelete
		for _, l := range links {
			if l.from == target && f.amends && l.extent == oneColumn && l.uses&lineage.UseFilter != 0 && l.to.empty() {
				f.addFilter(l)
			}
			// A table's own rows and values, kept as they are, are no lineage.
			if l.from == target && !f.replaces && (l.to.empty() || l.to == l.column) {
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
	for _, output := range f.outputs {
		l.to = spell(output)
		f.filters = append(f.filters, l)
	}
}
