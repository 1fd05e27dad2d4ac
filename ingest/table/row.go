package table

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const noSlot = -1

// cell is text, or a JSON value that has been checked.
type cell struct {
	data []byte
	json bool
}

// mayBeGarbled looks for the first byte of U+FFFD.
func (c cell) mayBeGarbled() bool {
	return len(c.data) > 0 && bytes.IndexByte(c.data, "\ufffd"[0]) >= 0
}

// Row is the current row of a file. Its getters take headings in order of preference, use the first
// whose cell is not null, and give a zero value if there is none. A cell that cannot be read is the
// row's fault, for which Add rejects it.
type Row struct {
	// Line is where the row starts, or its number where there are no lines.
	Line int

	sink    source.Sink
	dialect string
	// inFile is unset for the results of a query, which had no bytes to decode.
	inFile bool
	// slots gives the place in cells of a heading, both as it is spelled and in its normal form.
	slots map[string]int
	cells []cell
	// mapped gives the slot that the user chose for a field, by the field's normal form.
	mapped map[string]int
	// columns gives the slot of each cell of a record.
	columns []int
	// asked has the headings that were asked for, in order, which the next row nearly always repeats.
	asked []askedFor
	asks  int

	fault    error
	rejected bool
	times    timestamp.Parser
	// utc is the kind's UTC, and zoneless is set once the sink knows that the times have no zone.
	utc, zoneless bool
	warned        map[string]bool
	longIDs       roundingWatch
	// rereadHead is nil where there is no text file, and once it has been used.
	rereadHead func(*Row) records
}

// NewRow makes the row through which a query's results, with these headings, go to the kind's Reader.
func (k Kind) NewRow(headings []string, options source.Options, sink source.Sink) *Row {
	row := &Row{
		sink: sink, dialect: options.Dialect, slots: map[string]int{}, mapped: map[string]int{}, warned: map[string]bool{}, utc: k.UTC,
		times: timestamp.Parser{Zone: options.TimeZone, DateOrder: options.DateOrder},
	}
	for field, heading := range options.Columns {
		if !isDigits(heading) {
			row.mapped[normal(field)] = row.slot(heading)
		}
	}
	row.setHeadings(headings)
	return row
}

// Set makes the row hold a record, with a cell for each heading. A null cell is empty.
func (r *Row) Set(line int, cells [][]byte) {
	r.reset(line)
	for i, slot := range r.columns[:min(len(cells), len(r.columns))] {
		r.put(slot, cell{data: cells[i]})
	}
}

// Fail gives the row a fault, unless it has one. The cause quotes no cell.
func (r *Row) Fail(cause error) {
	if r.fault == nil {
		r.fault = cause
	}
}

// CheckSQL gives the row a fault if a statement that was made from its cells has a name that did not decode.
func (r *Row) CheckSQL(statement string) {
	if r.inFile && decode.GarbledSQL(statement, r.dialect) {
		r.Fail(decode.ErrName)
	}
}

func (r *Row) Failed() bool { return r.fault != nil }

// Sound reports whether the row has no fault, and rejects it otherwise. An ambiguous time is an error
// instead, because the setting that settles it bears on the whole file.
func (r *Row) Sound() (bool, error) {
	if r.fault == nil {
		return true, nil
	}
	if timestamp.Ambiguous(r.fault) {
		return false, fmt.Errorf("line %d: %w", r.Line, r.fault)
	}
	r.rejected = true
	var record xxh3.Hasher
	for _, c := range r.cells {
		_, _ = record.Write(c.data)
	}
	r.sink.Reject(r.Line, source.RecordError{Cause: r.fault, Record: record.Sum64()})
	return false, nil
}

func (r *Row) Add(facts ...lineage.Fact) error {
	r.Fail(source.CheckTimes(facts...))
	if r.inFile && slices.ContainsFunc(r.cells, cell.mayBeGarbled) {
		r.Fail(decode.CheckNames(r.dialect, facts...))
	}
	if sound, err := r.Sound(); !sound {
		return err
	}
	return r.sink.Add(facts...)
}

func (r *Row) Skip() error {
	r.sink.Skip()
	return nil
}

// SkipRunning skips a statement whose outcome is not known yet, and says so once.
func (r *Row) SkipRunning() error {
	r.WarnOnce("statements that were still running are left out: export their hours again later")
	return r.Skip()
}

func (r *Row) WarnOnce(message string) {
	if !r.warned[message] {
		r.warned[message] = true
		r.sink.Warn(message)
	}
}

// Whole reports whether no row so far was rejected.
func (r *Row) Whole() bool { return !r.rejected }

func (r *Row) reset(line int) {
	r.Line, r.fault, r.asks = line, nil, 0
	clear(r.cells)
}

func (r *Row) setHeadings(headings []string) { r.columns = lists.Map(headings, r.headingSlot) }

// put keeps the first of two cells with one heading, as a join of two views gives, unless it is null.
func (r *Row) put(slot int, c cell) {
	if slot != noSlot && (r.cells[slot].data == nil || r.cells[slot].text() == nil) {
		r.cells[slot] = c
	}
}

// headingSlot is slot for a file's own headings, of which there may be any number.
func (r *Row) headingSlot(heading string) int {
	if len(r.slots) < maxColumns {
		return r.slot(heading)
	}
	if slot, ok := r.slots[normal(heading)]; ok {
		return slot
	}
	return noSlot
}

type askedFor struct {
	heading string
	slot    int
}

// askedSlot is slot for a getter's heading. It spares most look-ups.
func (r *Row) askedSlot(heading string) int {
	if r.asks == len(r.asked) {
		r.asked = append(r.asked, askedFor{heading, r.slot(heading)})
	}
	ask := &r.asked[r.asks]
	r.asks++
	if ask.heading != heading {
		*ask = askedFor{heading, r.slot(heading)}
	}
	return ask.slot
}

func (r *Row) slot(heading string) int {
	if slot, ok := r.slots[heading]; ok {
		return slot
	}
	slot, ok := r.slots[normal(heading)]
	if !ok {
		slot, r.cells = len(r.cells), append(r.cells, cell{})
		r.slots[normal(heading)] = slot
	}
	r.slots[heading] = slot
	return slot
}

// learnDateOrder looks through the file's head for a date that can be read only one way.
func (r *Row) learnDateOrder(heading string) {
	if r.rereadHead == nil {
		return
	}
	probe := &Row{slots: maps.Clone(r.slots), mapped: r.mapped, cells: slices.Clone(r.cells)}
	for rows := r.rereadHead(probe); r.times.DateOrder == "" && rows.next(probe) == nil; {
		_, _ = r.times.Parse(probe.Text(heading)) // A bad time is reported when its row is reached.
	}
	r.rereadHead = nil
}
