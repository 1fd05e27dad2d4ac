package batch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// origin is a first source: a column with its field, or with column "*" the unknown columns of a table.
type origin struct {
	table, column string
	possible      bool
}

// filled is what a script has put into a table, or into the result of a query, which has no name.
type filled struct {
	name    string
	columns []*filledColumn
	byName  map[string]*filledColumn
	// scratch tables are no last targets once they have been read.
	scratch, read, dropped bool
}

type filledColumn struct {
	name    string
	origins []origin
	// passedOn is set once a later statement has carried it further.
	passedOn bool
}

func (f *filled) column(name string) *filledColumn {
	c := f.byName[name]
	if c == nil {
		c = &filledColumn{name: name}
		f.columns, f.byName[name] = append(f.columns, c), c
	}
	return c
}

// script folds the tables in the middle of a script into the edges through them.
type script struct {
	all  []*filled
	live map[string]*filled
}

func (s *script) start(name string) *filled {
	f := &filled{name: name, byName: map[string]*filledColumn{}}
	s.all = append(s.all, f)
	if name != "" {
		s.drop(name)
		s.live[name] = f
	}
	return f
}

func (s *script) drop(name string) {
	if f := s.live[name]; f != nil {
		f.dropped = true
		delete(s.live, name)
	}
}

func (s *script) add(st statement) {
	if st.Returns != nil {
		result := s.start("")
		for _, c := range s.trace(st, st.Returns, "") {
			result.column(c.name).origins = append(result.column(c.name).origins, c.origins...)
		}
	}
	for i := range st.Writes {
		write := &st.Writes[i]
		name := st.names[write.Table]
		columns := s.trace(st, &write.Flow, name)
		target := s.live[name]
		if target == nil || write.Kind == analyzer.WriteCreate || write.Kind == analyzer.WriteOverwrite {
			target = s.start(name)
		}
		target.scratch = st.Tables[write.Table].Temporary
		for _, c := range columns {
			column := target.column(c.name)
			column.origins, column.passedOn = lists.Unique(append(column.origins, c.origins...)), false
		}
	}
	for _, change := range st.Changes {
		if change.OfTable() {
			s.change(st, change)
		}
	}
}

func (s *script) change(st statement, change analyzer.Change) {
	name := st.names[change.Table]
	switch f := s.live[name]; change.Kind {
	case lineage.ChangeDrop, lineage.ChangeTruncate:
		s.drop(name)
	case lineage.ChangeClone:
		origins := s.origins(origin{table: st.names[change.To], column: "*"}, name)
		s.start(name).column("*").origins = origins
	case lineage.ChangeRename, lineage.ChangeSwap:
		otherName := st.names[change.To]
		other := s.live[otherName]
		delete(s.live, name)
		delete(s.live, otherName)
		if f != nil {
			f.name, s.live[otherName] = otherName, f
		}
		if other != nil && change.Kind == lineage.ChangeSwap {
			other.name, s.live[name] = name, other
		}
	case lineage.ChangeRenameColumn:
		if old := change.Columns[0].Name; f != nil && f.byName[old] != nil {
			f.byName[old].name, f.byName[change.NewName] = change.NewName, f.byName[old]
			delete(f.byName, old)
		}
	case lineage.ChangeDropColumn:
		for _, column := range change.Columns {
			if f != nil && f.byName[column.Name] != nil {
				f.byName[column.Name].origins = nil
			}
		}
	}
}

// trace gives the first sources of each output of a flow into target.
func (s *script) trace(st statement, flow *analyzer.Flow, target string) []filledColumn {
	columns := make([]filledColumn, 0, len(flow.Outputs))
	for _, output := range flow.Outputs {
		c := filledColumn{name: output.Name}
		for _, source := range output.Sources {
			from := origin{table: st.names[source.Table], column: source.Column, possible: source.Possible}
			if source.Column == "" {
				from.column = "*"
			} else if source.Field != "" && s.live[from.table] == nil {
				from.column += "." + source.Field
			}
			c.origins = append(c.origins, s.origins(from, target)...)
		}
		columns = append(columns, c)
	}
	for _, star := range flow.Stars {
		table := st.names[star.Table]
		if st.Tables[star.Table].Complete {
			continue
		}
		columns = append(columns, filledColumn{name: "*", origins: s.origins(origin{table: table, column: "*"}, target)})
		// What was inserted into a table of unknown columns is known by name all the same.
		if f := s.live[table]; f != nil {
			for _, c := range f.columns {
				if c.name != "*" && !slices.Contains(star.Except, c.name) && !st.Tables[star.Table].Known {
					columns = append(columns, filledColumn{name: c.name, origins: s.origins(origin{table: table, column: c.name}, target)})
				}
			}
		}
	}
	return columns
}

// origins follows a source back through what the script has written.
func (s *script) origins(from origin, target string) []origin {
	f := s.live[from.table]
	if f == nil {
		return []origin{from}
	}
	f.read = f.read || from.table != target
	c := cmp.Or(f.byName[from.column], f.byName["*"])
	if c == nil {
		return []origin{from}
	}
	c.passedOn = c.passedOn || from.table != target
	origins := slices.Clone(c.origins)
	for i := range origins {
		origins[i].possible = origins[i].possible || from.possible
		if c.name == "*" && origins[i].column == "*" {
			origins[i].column = from.column
		}
	}
	return origins
}

func (s *script) edges() (edges, starEdges []Edge) {
	edges = []Edge{}
	for _, f := range s.all {
		if f.dropped || f.scratch && f.read {
			continue
		}
		for _, c := range f.columns {
			to := strings.TrimPrefix(f.name+"."+c.name, ".")
			for i := 0; i < len(c.origins) && !c.passedOn; i++ {
				from := c.origins[i]
				edge := Edge{From: from.table + "." + from.column, To: to, Possible: from.possible}
				if from.column == "*" {
					starEdges = append(starEdges, edge)
				} else {
					edges = append(edges, edge)
				}
			}
		}
	}
	return lists.Unique(edges), lists.Unique(starEdges)
}
