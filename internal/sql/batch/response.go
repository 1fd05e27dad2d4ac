package batch

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// statement is a statement with its tables' names spelled out.
type statement struct {
	*analyzer.Statement
	names []string
}

func (s statement) column(ref analyzer.ColumnRef) string {
	if ref.Column == "" {
		return s.names[ref.Table] + ".*"
	}
	return s.names[ref.Table] + "." + ref.Column
}

func (s statement) flows() []*analyzer.Flow {
	var flows []*analyzer.Flow
	if s.Returns != nil {
		flows = append(flows, s.Returns)
	}
	for i := range s.Writes {
		flows = append(flows, &s.Writes[i].Flow)
	}
	return flows
}

// responder merges the statements of a text into one response.
type responder struct {
	Response
	script script
	reads  []analyzer.Read
	readAt map[string]int
}

func respond(result analyzer.Result) Response {
	r := responder{
		script:   script{live: map[string]*filled{}},
		Response: Response{Status: Complete, Reads: []Read{}, Gaps: []analyzer.Gap{}},
	}
	for i := range result.Statements {
		s := statement{Statement: &result.Statements[i], names: make([]string, 0, len(result.Statements[i].Tables))}
		for _, table := range s.Tables {
			s.names = append(s.names, strings.Join(table.Name, "."))
		}
		r.addGaps(s)
		r.addReads(s)
		r.addKeys(s)
		r.script.add(s)
	}
	for i, read := range r.reads {
		out := &r.Reads[i]
		out.Uses, out.Aggregates, out.Fields = read.Uses.Names(), read.Aggregates.Names(), lists.Unique(read.Fields)
		out.Named, out.Possible = read.Named, read.Possible
	}
	r.Edges, r.StarEdges = r.script.edges()
	r.Rows, r.GroupKeys, r.JoinKeys = lists.Unique(r.Rows), lists.Unique(r.GroupKeys), lists.Unique(r.JoinKeys)
	r.Sources, r.Targets = lists.Unique(r.Sources), lists.Unique(r.Targets)
	return r.Response
}

func (r *responder) addGap(gap analyzer.Gap) {
	r.Gaps = append(r.Gaps, gap)
	switch gap.Code {
	case analyzer.GapSyntax, analyzer.GapCutOff, analyzer.GapLimit, analyzer.GapInternal:
		r.Status = Failed
	default:
		if r.Status == Complete {
			r.Status = Partial
		}
	}
}

func (r *responder) addGaps(s statement) {
	for _, gap := range s.Gaps {
		r.addGap(gap)
	}
	if s.Status == analyzer.Failed {
		r.Status = Failed
	}
	unknown := func(message string) {
		r.addGap(analyzer.Gap{Code: analyzer.GapUnknownSchema, Message: message, Line: s.Line, Column: s.Column})
	}
	for _, star := range s.Stars {
		r.Stars = append(r.Stars, Star{Table: s.names[star.Table], Except: star.Except})
		if !s.Tables[star.Table].Complete {
			unknown("a star covers the columns of " + s.names[star.Table] + ", which are not known")
		}
	}
	for i, table := range s.Tables {
		if table.AnyColumn && s.Gaps == nil {
			unknown("any column of " + s.names[i] + " may be read")
		}
	}
	r.Unseen = append(r.Unseen, s.Unseen...)
	if s.Stars == nil && slices.ContainsFunc(s.flows(), func(f *analyzer.Flow) bool { return f.Open }) {
		unknown("the result has columns whose names are not known")
	}
}

func (r *responder) addReads(s statement) {
	if r.readAt == nil {
		r.readAt = make(map[string]int, len(s.Reads))
	}
	r.reads, r.Reads = slices.Grow(r.reads, len(s.Reads)), slices.Grow(r.Reads, len(s.Reads))
	for _, read := range s.Reads {
		column := s.column(read.ColumnRef)
		i, seen := r.readAt[column]
		if !seen {
			r.readAt[column] = len(r.reads)
			r.reads, r.Reads = append(r.reads, read), append(r.Reads, Read{Column: column})
			continue
		}
		first := &r.reads[i]
		first.Uses, first.Aggregates = first.Uses|read.Uses, first.Aggregates|read.Aggregates
		first.Named, first.Possible = first.Named || read.Named, first.Possible && read.Possible
		first.Fields = append(first.Fields, read.Fields...)
	}
}

func (r *responder) addKeys(s statement) {
	for _, flow := range s.flows() {
		r.Rows = slices.Grow(r.Rows, len(flow.Rows))
		for _, source := range flow.Rows {
			r.Rows = append(r.Rows, s.column(source.ColumnRef))
		}
	}
	r.JoinKeys, r.GroupKeys = slices.Grow(r.JoinKeys, len(s.JoinKeys)), slices.Grow(r.GroupKeys, len(s.GroupKeys))
	for _, pair := range s.JoinKeys {
		r.JoinKeys = append(r.JoinKeys, [2]string{s.column(pair[0]), s.column(pair[1])})
	}
	for _, key := range s.GroupKeys {
		r.GroupKeys = append(r.GroupKeys, s.column(key))
	}
	for i, table := range s.Tables {
		if table.Read {
			r.Sources = append(r.Sources, s.names[i])
		}
	}
	for _, write := range s.Writes {
		r.Targets = append(r.Targets, s.names[write.Table])
	}
}
