package review

import (
	"slices"
	"sort"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// textCache keeps what has been worked out about the SQL that consumers run.
type textCache struct {
	g        *impact.Graph
	datasets map[string]*impact.Dataset
	scripts  map[*impact.Script][]sql.Piece
	results  map[*impact.Script]*analyzer.Result
	// syntaxes is keyed by dialect and SQL.
	syntaxes map[[2]string]*syntax
}

func (t *textCache) dataset(namespace string, name analyzer.Name) *impact.Dataset {
	key := namespace + "\x00" + strings.Join(name, "\x00")
	return lists.Ensure(&t.datasets, key, func() *impact.Dataset { return t.g.Table(namespace, name) })
}

func dialectOf(text *impact.Text) *dialect.Dialect {
	d, _ := dialect.ByName(text.Dialect)
	return d
}

// statementText cuts a text down to its own statement of a script.
func (t *textCache) statementText(text *impact.Text) string {
	if text.Line == 0 {
		return text.SQL
	}
	return t.pieceAt(text, text.Line).Text
}

func (t *textCache) pieceAt(text *impact.Text, line int) *sql.Piece {
	pieces := lists.Ensure(&t.scripts, text.Script, func() []sql.Piece { return sql.Split(text.SQL, dialectOf(text)) })
	return &pieces[max(0, sort.Search(len(pieces), func(i int) bool { return pieces[i].Line > line })-1)]
}

// mention is a statement that names a dataset.
type mention struct {
	*textCache
	text *impact.Text
	*analyzer.Statement
	// table is the dataset's index in the statement's Tables.
	table int
}

func (t *textCache) mentions(all []*impact.Text, d *impact.Dataset) (found []mention) {
	for _, text := range all {
		statements := lists.Ensure(&t.results, text.Script, text.Analysis.Result).Statements
		for i := range statements {
			s := &statements[i]
			if text.Line != 0 && s.Line != text.Line && (s.Routine == nil || t.pieceAt(text, s.Line) != t.pieceAt(text, text.Line)) {
				continue
			}
			for table, use := range s.Tables {
				if !use.Temporary && t.dataset(text.Namespace, use.Name) == d {
					found = append(found, mention{t, text, s, table})
				}
			}
		}
	}
	return found
}

func (m mention) sql() string {
	if m.Routine != nil {
		return m.pieceAt(m.text, m.Line).Text
	}
	return m.statementText(m.text)
}

func (m mention) platform() *platform.Platform { return platform.For(m.text.Dialect) }

func (m mention) read(column string) (analyzer.Read, bool) {
	for _, read := range m.Reads {
		if read.Table == m.table && lineage.SameName(read.Column, column) {
			return read, true
		}
	}
	return analyzer.Read{}, false
}

func (m mention) covers(stars []analyzer.Star, column string) bool {
	return slices.ContainsFunc(stars, func(star analyzer.Star) bool {
		return star.Table == m.table && !lineage.ContainsName(star.Except, column)
	})
}

// passesOn reports whether a star carries a column to the statement's result, or to what it writes.
func (m mention) passesOn(column string) bool {
	return slices.ContainsFunc(flowsOf(m.Statement), func(flow *analyzer.Flow) bool { return m.covers(flow.Stars, column) })
}

// inserts gives the statement's write of new rows into the dataset, or nil.
func (m mention) inserts() *analyzer.Write {
	for i, write := range m.Writes {
		if write.Table == m.table && m.addsRows(write) {
			return &m.Writes[i]
		}
	}
	return nil
}

func (m mention) addsRows(w analyzer.Write) bool {
	return w.Kind == analyzer.WriteInsert || w.Kind == analyzer.WriteOverwrite || w.Kind == analyzer.WriteMerge && m.syntax().inserts
}

func setsColumn(w *analyzer.Write, column string) bool {
	return slices.ContainsFunc(w.Outputs, func(o analyzer.Output) bool { return lineage.SameName(o.Name, column) })
}

func (m mention) writesByPosition() bool {
	return slices.ContainsFunc(m.Writes, func(w analyzer.Write) bool {
		return w.Table == m.table && w.Positional && w.Kind != analyzer.WriteCreate ||
			w.Table != m.table && m.hasStar() && m.syntax().inserts && !m.syntax().insertsByName
	})
}

func (m mention) hasStar() bool { return m.covers(m.Stars, "") || m.Tables[m.table].InnerStar }

// tablesAs shows a statement its tables, with the columns that a function gives them.
type tablesAs struct {
	mention
	columns func(*impact.Dataset) []string
}

func (v tablesAs) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	table := analyzer.Table{Name: session.Qualify(written)}
	for _, use := range v.Tables {
		if slices.Equal(use.Written, written) || slices.Equal(use.Name, table.Name) {
			table.Name = use.Name
			if d := v.dataset(v.text.Namespace, use.Name); d != nil && !use.Temporary {
				table.Known, table.Columns, table.Complete = true, v.columns(d), d.Complete
			}
			break
		}
	}
	return table
}

func (v tablesAs) analyze() []analyzer.Statement {
	return sql.Analyze(v.sql(), dialectOf(v.text), v.text.Session, v).Statements
}

func (v tablesAs) query() meaning.Query {
	return meaning.Query{SQL: v.sql(), Dialect: dialectOf(v.text), Tables: func(written []string) meaning.Table {
		table := v.Resolve(written, v.text.Session)
		return meaning.Table{ID: strings.Join(table.Name, "."), Columns: table.Columns, Complete: table.Complete}
	}}
}

func countGaps(statements []analyzer.Statement, counts func(analyzer.Gap) bool) int {
	return len(lists.FlatMap(statements, func(s analyzer.Statement) []analyzer.Gap { return lists.Filter(s.Gaps, counts) }))
}
