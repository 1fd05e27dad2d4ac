package sql

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// sample is a text with its surroundings.
type sample struct {
	id, text string
	dialect  *dialect.Dialect
	catalog  analyzer.Catalog
}

func (s sample) analyze() analyzer.Result {
	return Analyze(s.text, s.dialect, analyzer.Session{}, s.catalog)
}

// readCases reads a file of cases. Each is a line "== dialect table(column,..) ..", the SQL, a line "----"
// and the expected description. A column may have a type, after a colon.
// A case's id is its first line.
func readCases(t testing.TB, path string) []sample {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []sample
	for _, block := range strings.Split("\n"+string(content), "\n== ")[1:] {
		heading, rest, _ := strings.Cut(block, "\n")
		text, _, _ := strings.Cut(rest, "\n----")
		fields := strings.Fields(heading)
		d, ok := dialect.ByName(fields[0])
		if !ok {
			t.Fatalf("%s: no dialect %s", path, fields[0])
		}
		catalog := &analyzer.MapCatalog{}
		for _, table := range fields[1:] {
			name, columns, _ := strings.Cut(strings.TrimSuffix(table, ")"), "(")
			added := analyzer.Table{Name: strings.Split(name, ".")}
			for column := range strings.SplitSeq(columns, ",") {
				column, dataType, _ := strings.Cut(column, ":")
				added.Columns, added.Types = append(added.Columns, column), append(added.Types, dataType)
			}
			catalog.AddTable(added)
		}
		cases = append(cases, sample{heading, strings.TrimSpace(text), d, catalog})
	}
	return cases
}

func caseFiles(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || paths == nil {
		t.Fatalf("no cases: %v", err)
	}
	return paths
}

func TestCases(t *testing.T) {
	for _, path := range caseFiles(t) {
		var blocks []string
		for _, c := range readCases(t, path) {
			blocks = append(blocks, fmt.Sprintf("== %s\n%s\n----\n%s", c.id, c.text, describe(c.analyze())))
		}
		testenv.Golden(t, path, strings.Join(blocks, "\n"))
	}
}

// describe spells a result. After a column, ? is possible and ~ is read without being named.
func describe(result analyzer.Result) string {
	var parts []string
	for _, s := range result.Statements {
		d := description{Statement: s}
		d.write()
		if d.Len() > 0 {
			parts = append(parts, d.String())
		}
	}
	return strings.Join(parts, ";\n")
}

type description struct {
	strings.Builder
	analyzer.Statement
}

func (d *description) line(label string, items ...string) {
	if len(items) > 0 {
		fmt.Fprintln(d, strings.TrimSpace(label+" "+strings.Join(items, " ")))
	}
}

func (d *description) table(i int) string { return strings.Join(d.Tables[i].Name, ".") }

func (d *description) column(c analyzer.ColumnRef) string {
	if c.Column == "" {
		return d.table(c.Table) + ".*"
	}
	return d.table(c.Table) + "." + c.Column
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func uses(u lineage.Uses) string {
	return when(u != lineage.UseOutput && u != 0, ":"+strings.ToLower(u.String()))
}

func each[T any](items []T, spell func(T) string) []string {
	var spelled []string
	for _, item := range items {
		if text := spell(item); text != "" {
			spelled = append(spelled, text)
		}
	}
	return spelled
}

func (d *description) source(s analyzer.Source) string {
	return d.column(s.ColumnRef) + when(s.Field != "", "."+s.Field) + when(s.Possible, "?") + uses(s.Uses)
}

func (d *description) star(s analyzer.Star) string {
	return d.table(s.Table) + ".*" + when(s.Except != nil, "-"+strings.Join(s.Except, "-"))
}

func (d *description) flow(f *analyzer.Flow) {
	for _, output := range f.Outputs {
		d.line(output.Name, slices.Concat([]string{"<-"}, each(output.Sources, d.source), each(output.RowFields, rowField))...)
	}
	d.line("* <-", each(f.Stars, d.star)...)
	d.line("(rows) <-", append(each(f.Rows, d.source), each(f.RowFields, rowField)...)...)
}

func rowField(name string) string { return "(row)." + name }

func (d *description) write() {
	d.line("in "+string(d.RoutineKind), d.Routine...)
	d.line("row fields", d.RowFields...)
	d.line("calls", each(d.Calls, func(c analyzer.Call) string {
		return strings.Join(c.Name, ".") + when(c.Procedure, ":procedure") + when(c.Table, ":table") + when(c.Builtin, ":builtin") + when(c.Possible, "?") +
			when(c.Rows != nil, fmt.Sprint(each(c.Rows, d.table)))
	})...)
	d.line("sequences", each(d.Sequences, func(name analyzer.Name) string { return strings.Join(name, ".") })...)
	if d.Returns != nil {
		d.WriteString(when(d.Exports, "export\n"))
		d.flow(d.Returns)
	}
	if d.SetsFields != nil {
		d.WriteString("sets fields\n")
		d.flow(&analyzer.Flow{Outputs: d.SetsFields})
	}
	for _, w := range d.Writes {
		kind := []string{"insert", "update", "delete", "merge", "overwrite", "fill", "compute"}[w.Kind]
		d.line(kind, d.table(w.Table)+when(w.Positional, " by position")+when(w.Guessed, ", guessed"))
		if c := w.Conflict; c != nil {
			d.line("on conflict", strings.Join(c.Columns, ",")+c.Constraint)
		}
		d.flow(&w.Flow)
	}
	for _, c := range d.Changes {
		d.change(c)
	}
	for _, e := range d.Effects {
		kind := []string{"search path", "database", "prepare", "execute", "deallocate", "discard temporary", "discard all", "commit", "begin", "rollback", "role",
			"savepoint", "rollback to", "release", "default path"}[e.Kind]
		d.line("session", kind, strings.Join(e.Path, ",")+when(e.Kind == ast.DefaultPath, " for ")+e.Name+when(e.Database != "", " in "+e.Database)+when(e.Local, " local"), e.SQL)
	}
	d.line("reads", each(d.Reads, func(r analyzer.Read) string {
		return d.column(r.ColumnRef) + when(r.Fields != nil, fmt.Sprint(r.Fields)) + when(r.Possible, "?") + when(!r.Named, "~") + when(r.Named && r.Uses == 0, ":unused") +
			uses(r.Uses) + when(r.Aggregates != 0, "("+strings.ToLower(strings.Join(r.Aggregates.Names(), ","))+")")
	})...)
	d.line("stars", each(d.Stars, d.star)...)
	d.line("joins", each(d.JoinKeys, func(k [2]analyzer.ColumnRef) string { return d.column(k[0]) + "=" + d.column(k[1]) })...)
	d.line("groups", each(d.GroupKeys, d.column)...)
	d.line("tables", each(d.Tables, func(t analyzer.TableUse) string {
		notes := when(t.Temporary, ":temporary") + when(t.InnerStar, ":inner-star") + when(t.AnyColumn, ":any-column")
		return when(notes != "" || t.Read && d.Reads == nil && d.Stars == nil, strings.Join(t.Name, ".")+notes)
	})...)
	d.line("unseen", each(d.Unseen, func(u analyzer.Unseen) string {
		name := append(slices.Clone(u.Within), cmp.Or(u.Table, u.Prefix+"?"+u.Suffix))
		return strings.Join(name, ".") + "(" + strings.Join(u.Columns, ",") + when(u.AnyColumn, "*") + ")" + when(u.Written, ":written")
	})...)
	for _, g := range d.Gaps {
		d.line([]string{"complete", "partial", "failed"}[d.Status], string(g.Code), g.Message)
	}
}

func (d *description) change(c analyzer.Change) {
	if c.Kind == lineage.ChangeObjects || c.Kind == lineage.ChangeRenameObject {
		return
	}
	subject, other := strings.Join(c.Container, "."), strings.Join(c.ToContainer, ".")
	if c.Container == nil {
		subject = d.table(c.Table)
		switch c.Kind {
		case lineage.ChangeRename, lineage.ChangeSwap, lineage.ChangeClone, lineage.ChangeLike, lineage.ChangeAttach:
			other = d.table(c.To)
		}
	}
	columns := each(c.Columns, func(column lineage.Column) string {
		return strings.TrimSpace(column.Name+" "+column.Type) + when(column.HasDefault, " default") +
			when(column.Nullable != nil && !*column.Nullable, " not null")
	})
	var names []string
	var keys [][]string
	for _, o := range slices.Concat(c.Drops, c.Objects) {
		if o.Kind == catalog.Publication || o.Kind == catalog.Constraint {
			names = append(names, o.Name)
		} else if o.Kind.IsUnique() && o.Kind != catalog.Exclusion && !o.Partial && o.Key != nil {
			keys = append(keys, o.Key)
		}
	}
	d.line(string(c.Kind), each([]string{
		when(c.Materialized, "materialized"), when(c.View, "view"), subject, other, when(columns != nil, "("+strings.Join(columns, ", ")+")"),
		c.NewName, strings.Join(names, " "), when(keys != nil, fmt.Sprint("keys ", keys)), when(c.Cascade, "cascade"),
		when(c.DropsOnCommit, "until commit"),
	}, strings.TrimSpace)...)
}
