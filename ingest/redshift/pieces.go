package redshift

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// heldBudget bounds the memory for statements whose pieces may yet come.
	heldBudget = 256 << 20
	// pieceOverhead is roughly what holding a piece costs beside its text.
	pieceOverhead = 400
)

var errNoTime = errors.New("STL_QUERYTEXT has no time of its own: export it joined to STL_QUERY, as in " +
	"select q.starttime, t.* from stl_querytext t join stl_query q using (query)")

type piece struct {
	sequence int64
	text     string
}

// piecedStatement is a statement whose text comes in rows of its own, in any order.
type piecedStatement struct {
	*lineage.Execution
	pieces []piece
}

type assembler struct {
	family
	options source.Options
	sink    source.Sink
	byID    map[string]*piecedStatement
	// held is in order of first appearance, and bytes is its cost.
	held  []*piecedStatement
	bytes int
	// warned is set once a gap has been reported.
	warned bool
}

func (f family) newText(options source.Options, sink source.Sink) table.Reader {
	a := &assembler{family: f, options: options, sink: sink, byID: map[string]*piecedStatement{}}
	return table.Reader{Row: a.add, End: func(bool) error { return a.release(0) }}
}

func (a *assembler) add(row *table.Row) error {
	if skipped, err := skipIfUnwanted(row); skipped {
		return err
	}
	if len(a.held) == 0 && a.family == stl && row.Verbatim("start_time") == "" {
		return errNoTime
	}
	execution := a.statement(row, a.options, a.text)
	if a.family == stl && row.Text(a.id) == "" {
		// STL_DDLTEXT, STL_UTILITYTEXT and SVL_STATEMENTTEXT number no queries.
		execution.ID = a.idPrefix + row.Key("xid") + "-" + strconv.FormatInt(execution.At.UnixMicro(), 10)
	} else {
		execution.ID = a.idPrefix + row.Key(a.id)
	}
	part := piece{row.Int("sequence"), row.Verbatim("text")}
	if row.Text("sequence") == "" {
		// An outer join found no pieces.
		part.text = row.Text("query_text", "querytxt")
	}
	if sound, err := row.Sound(); !sound {
		return err
	}
	statement := a.byID[execution.ID]
	if statement == nil {
		statement = &piecedStatement{Execution: execution}
		a.byID[execution.ID], a.held = statement, append(a.held, statement)
	}
	statement.pieces = append(statement.pieces, part)
	a.bytes += len(part.text) + pieceOverhead
	return a.release(heldBudget)
}

// release reports the oldest statements until the rest fit the budget.
func (a *assembler) release(budget int) error {
	for a.bytes > budget {
		statement := a.held[0]
		a.held[0], a.held = nil, a.held[1:]
		delete(a.byID, statement.ID)
		for _, part := range statement.pieces {
			a.bytes -= len(part.text) + pieceOverhead
		}
		rows := len(statement.pieces)
		stored, gap, open := a.join(statement.pieces)
		statement.SQL, statement.Cut = unescape(stored), stored != "" && (gap || open)
		if gap && !a.warned {
			a.warned = true
			a.sink.Warn("some statements lack pieces of their text: unload to one file, with PARALLEL OFF and ORDER BY the query and sequence")
		}
		if err := a.sink.AddGroup(rows, statement.Execution); err != nil {
			return err
		}
	}
	return nil
}

// join gives the text up to the first gap. It is open if its last piece is full, so that more may exist.
func (f family) join(pieces []piece) (stored string, gap, open bool) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.sequence, b.sequence) })
	pieces = slices.CompactFunc(pieces, func(a, b piece) bool { return a.sequence == b.sequence })
	var text strings.Builder
	for i, part := range pieces {
		gap = part.sequence != int64(i)
		if gap {
			break
		}
		trimmed := strings.TrimRight(part.text, " ")
		text.WriteString(trimmed)
		full := f.size(trimmed) >= f.pieceSize
		open = full && !strings.HasSuffix(trimmed, ";")
		if !full && i+1 < len(pieces) && !f.endedEarly(trimmed, pieces[i+1].text) {
			// Exports pad a piece with blanks or trim them, so one that is short ended in a blank.
			text.WriteByte(' ')
		}
	}
	return strings.TrimSpace(text.String()), gap, open
}

// endedEarly reports whether a piece is short only because the next character did not fit in it.
func (f family) endedEarly(trimmed, next string) bool {
	_, width := utf8.DecodeRuneInString(next)
	needs := f.size(next[:width])
	if strings.HasPrefix(next, `\`) {
		needs = len(`\n`)
	}
	return f.size(trimmed)+needs > f.pieceSize || strings.HasSuffix(trimmed, `\`)
}
