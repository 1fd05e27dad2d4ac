package store

import (
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Batch is evidence that commits as a whole, together with its source's position.
// Each row's Record is a number of the caller's that Commit reports back if the row was new.
type Batch struct {
	Shapes       []lineage.Shape
	Accesses     []Document
	Contents     []Document
	Executions   []Execution
	Sessions     []Session
	Declarations []Declaration
	// Source is named when the batch moves it to Position.
	Source, Position string
	// Tally, if any, counts the batch's executions.
	Tally *Tally
	// Passed are the ids of executions that were stored before, for the Tally to count as well.
	Passed []string
	// ZoneNamed is set when the user named the zone of the rows whose Zone is supplied, so that they take the
	// place of the same records as read in another.
	ZoneNamed bool

	packed packed
}

func NewShape(dialect, text string, cut bool) lineage.Shape {
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	return lineage.Shape{ID: h.text(dialect, text).flags(cut).sum(), Dialect: dialect, Text: text, Cut: cut}
}

var hashers = sync.Pool{New: func() any { return new(hasher) }}

// Document is JSON that is stored once, however often it is reported.
type Document struct {
	ID   uint64
	Body string
	// value stands for Body in a document that is likely to be stored already.
	value any
}

// Encode makes a document with the standard library, whose output, and so each id, never varies.
func Encode(value any) (Document, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return Document{}, fmt.Errorf("encode a record for the store: %w", err)
	}
	return NewDocument(body), nil
}

// LazyDocument gives the document for a value that Encode once gave this id. It is encoded only if the store lacks it.
func LazyDocument(id uint64, value any) Document { return Document{ID: id, value: value} }

func (d *Document) encode() (err error) {
	if d.value != nil {
		*d, err = Encode(d.value)
	}
	return err
}

func NewDocument(body []byte) Document { return Document{ID: xxh3.Hash(body), Body: string(body)} }

// Execution is a log record as it is stored. The fact's SQL and Access are not looked at:
// Shape, Comment, Literals and AccessID stand for them.
type Execution struct {
	Record int
	*lineage.Execution
	Shape    lineage.Shape
	Comment  string
	Literals uint64
	AccessID uint64
	Zone     Zone
}

type Session struct {
	Record int
	*lineage.Session
}

// Declaration says that the content with the id Content was declared.
type Declaration struct {
	Record  int
	Content uint64
	Source  string
	// At is zero for a declaration with no time of its own.
	At time.Time
	// Subject says what an undated declaration is about, and where it came from. A content that comes
	// back after another one for the same subject is news, and any other repeat is a duplicate.
	Subject  string
	Run      lineage.Run
	Consumer lineage.ConsumerName
	Zone     Zone
}

func (d *Declaration) hash(h *hasher) uint64 {
	return d.Zone.hash(h).text(d.Source, d.Run.ID, string(d.Run.State), d.Run.QueryID, d.Run.QuerySource).
		numbers(d.Content, uint64(d.At.UnixMicro())).sum()
}

// keyOf hashes a query id or a subject. No text gives no key.
func keyOf(id string) uint64 {
	if id == "" {
		return 0
	}
	return xxh3.HashString(id)
}

// hasher makes the ids of rows. They are stored, so what goes into each one is part of the format.
type hasher struct{ buf []byte }

func (h *hasher) text(values ...string) *hasher {
	for _, value := range values {
		h.buf = append(binary.AppendUvarint(h.buf, uint64(len(value))), value...)
	}
	return h
}

func (h *hasher) numbers(values ...uint64) *hasher {
	for _, value := range values {
		h.buf = binary.LittleEndian.AppendUint64(h.buf, value)
	}
	return h
}

func (h *hasher) flags(values ...bool) *hasher {
	var bits uint64
	for i, value := range values {
		if value {
			bits |= 1 << i
		}
	}
	return h.numbers(bits)
}

func (h *hasher) sum() uint64 {
	sum := xxh3.Hash(h.buf)
	h.buf = h.buf[:0]
	return sum
}
