package puller

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Engine is how to write what differs among the engines that hold logs.
type Engine struct {
	Time func(time.Time) string
	// Seconds has a %s for a time, and gives its seconds since 1970.
	Seconds string
	// Backslashes is set when they escape in a string.
	Backslashes bool
	// Group is what a replacement puts before the number of a regular expression's group.
	Group string
}

// Quote writes a string.
func (e Engine) Quote(text string) string {
	if e.Backslashes {
		return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`).Replace(text) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Within is the condition that a time lies in a span.
func (e Engine) Within(column string, span lineage.Span) string {
	return fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", column, e.Time(span.From), e.Time(span.To))
}

// Log is a table with a row for each statement. Its fields are SQL.
type Log struct {
	Engine
	From string
	// Columns are names, or expressions that end in AS and a name.
	Columns []string
	// End may be empty.
	Start, End string

	// The rest is for the roll-up. ID orders the rows of one instant. Session may be empty.
	ID, Text, Session string
	// Read is the condition that a statement is a query which changes nothing.
	Read string
	// Same is all else that bears on what a read means, or on who sent it.
	Same []string
}

// History gives the log's queries to a table.
func (l Log) History(t Table) History {
	h := History{Table: t, During: l.during}
	if l.End != "" {
		h.Late = func(began lineage.Span) string { return l.selecting(l.Columns, l.late(began)) }
	}
	return h
}

func (l Log) selecting(columns []string, where string) string {
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + l.From + " WHERE " + where
}

// LateIDs selects the ids of the statements that began in a span and ended after it.
func (l Log) LateIDs(began lineage.Span) string { return l.selecting([]string{l.ID}, l.late(began)) }

// late leaves out the quick statements, which had ended when the span was last read.
func (l Log) late(began lineage.Span) string {
	return fmt.Sprintf("%s AND %s >= %s AND NOT (%s)", l.Within(l.Start, began), l.End, l.Time(began.To), l.quick())
}

func (l Log) quick() string {
	return fmt.Sprintf(l.Seconds+" - "+l.Seconds+" < %d", cmp.Or(l.End, l.Start), l.Start, int(Quick.Seconds()))
}

func (l Log) during(slice Slice) string {
	if !slice.RollUp {
		return l.selecting(l.Columns, l.Within(l.Start, slice.Span))
	}
	names := lists.Map(l.Columns, func(column string) string { return column[strings.LastIndexByte(column, ' ')+1:] })
	return l.rolledUp(names, slice.Span)
}
