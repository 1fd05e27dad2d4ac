package estate

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

// reference spells a column of one of a statement's tables, which go by t0, t1 and so on.
func (e *Estate) reference(tables []int32, column int32) string {
	c := &e.Columns[column]
	return fmt.Sprintf("t%d.%s", slices.Index(tables, c.Dataset), c.Name)
}

func (e *Estate) from(tables []int32) string {
	text := " from " + e.Datasets[tables[0]].Name + " t0"
	for i, table := range tables[1:] {
		text += fmt.Sprintf(" join %s t%d on t%d.id = t0.id", e.Datasets[table].Name, i+1, i+1)
	}
	return text
}

func (e *Estate) columnsOf(d *Dataset) []Column { return e.Columns[d.First : d.First+d.Width] }

func (e *Estate) definition(d *Dataset) string {
	var outputs []string
	for _, c := range e.columnsOf(d) {
		terms := lists.Map(c.Sources, func(source int32) string { return e.reference(d.Parents, source) })
		outputs = append(outputs, strings.Join(terms, " + ")+" as "+c.Name)
	}
	return "select " + strings.Join(outputs, ", ") + e.from(d.Parents) + " where t0.id is not null"
}

// writeDDL writes the tables that no job builds, and the views.
func (e *Estate) writeDDL(w *bufio.Writer, namespace string) {
	for i := range e.Datasets {
		switch d := &e.Datasets[i]; {
		case d.Namespace != namespace:
		case d.View:
			fmt.Fprintf(w, "create view %s as %s;\n", d.Name, e.definition(d))
		case d.Level == 0:
			columns := lists.Map(e.columnsOf(d), func(c Column) string { return c.Name + " numeric" })
			fmt.Fprintf(w, "create table %s (%s);\n", d.Name, strings.Join(columns, ", "))
		}
	}
}
