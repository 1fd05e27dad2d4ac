// Package shape removes the literals and comments from SQL, so that what is left can be stored, shown
// and analysed once for all the statements that share it.
package shape

import (
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// Shape is a statement without its literals.
type Shape struct {
	// Text has a marker for each literal, no comments, single spaces, and one constant item in each list.
	// The marker is ?, or '?' in PostgreSQL, where ? is an operator. Literals that name things stay,
	// and so do those that hold SQL, themselves redacted. Text has the lineage of the original.
	Text string
	// Comments are the bodies of the comments, without their markers.
	Comments []string
	// Writes is set when the text may fill a table or define a view.
	Writes bool
	// Literals holds, when Writes, the removed literals other than dates and times, and for a definition all of
	// them. It is for a keyed digest, and must not be stored.
	Literals []byte
	// Cut is set when the text ends inside a string, comment or parenthesis, or at a quote that may not have
	// ended its string.
	Cut bool
}

// maxNesting bounds SQL inside strings inside SQL. Deeper strings become markers.
const maxNesting = 4

// Of gives the shape of any text, whether or not it parses.
func Of(text string, d *dialect.Dialect) Shape {
	shape, _ := redact(text, d, style{})
	return shape
}

// Definition gives the shape of DDL, or of a view's query. Each token stays on its line, lists keep their
// lengths, and what the catalog learns from stays: types' sizes, columns' descriptions, and the arguments
// of a trigger that may be columns.
func Definition(text string, d *dialect.Dialect) Shape {
	shape, _ := redact(text, d, style{definition: true})
	return shape
}

// style says how a text is redacted.
type style struct {
	// nesting counts the strings that it is in.
	nesting    int
	definition bool
	// masking asks only where the literals are, for a text that a script builds.
	masking bool
}

var writers = sync.Pool{New: func() any { return new(writer) }}

func redact(text string, d *dialect.Dialect, how style) (Shape, []mask) {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.scan.Run(text, d)
	whole := len(text)
	if end := ambiguousString(text, &w.scan, d); end >= 0 {
		text = text[:end]
		w.scan.Run(text, d)
	}
	*w = writer{
		scan: w.scan, out: w.out[:0], literals: w.literals[:0], frames: append(w.frames[:0], frame{}),
		text: text, tokens: w.scan.Tokens, dialect: d, style: how,
	}
	w.run()
	w.mask(len(text), whole, "")
	shape := Shape{Text: string(w.out), Writes: w.writes, Cut: w.scan.Cut || len(w.frames) > 1 || len(text) < whole}
	for i, comment := range w.scan.Comments {
		start := w.scan.CommentStarts[i]
		w.mask(start, start+len(comment), "")
		if !w.inDropped(start) {
			shape.Comments = append(shape.Comments, strings.TrimSpace(comment))
		}
	}
	if (w.writes || how.definition) && len(w.literals) > 0 {
		shape.Literals = slices.Clone(w.literals)
	}
	return shape, w.masks
}

// writer turns tokens into a shape's text.
type writer struct {
	scan    lexer.Scan
	text    string
	tokens  []lexer.Token
	dialect *dialect.Dialect
	style

	out, literals []byte
	frames        []frame
	statement     statement
	writes        bool
	// scripted is set once a block has begun.
	scripted bool
	// copied is how far the line ends of a definition have been written.
	copied int
	// dropped are the values that had no quotes.
	dropped []mask
	masks   []mask
	// templates holds the literals that the script builds SQL from, by their tokens.
	templates map[int]*piece
}

// frame is the state inside one pair of brackets.
type frame struct {
	// opener is the index of the opening bracket.
	opener int
	// clause is the keyword that began the current clause.
	clause string
	// ordinals is set in GROUP BY and ORDER BY, and keep where every literal names something.
	ordinals, keep, pivot bool
	// setsPath is set in the arguments of set_config('search_path', ..).
	setsPath bool
	// list is set where constant items after the first are dropped, and row inside a row of VALUES.
	list, row bool
	// itemStart is where the current item's comma is in the output.
	itemStart int
	// varies is set when the current item may name a column, and anyVaries when any item did.
	varies, anyVaries, hasConstant bool
}

var none lexer.Token

func (w *writer) token(i int) *lexer.Token {
	if i < 0 || i >= len(w.tokens) {
		return &none
	}
	return &w.tokens[i]
}

func (w *writer) word(i int) string { return w.token(i).Text }

func (w *writer) value(i int) string { return w.tokens[i].Value(w.text, w.dialect) }

func (w *writer) top() *frame { return &w.frames[len(w.frames)-1] }

func (w *writer) run() {
	last := len(w.tokens) - 1
	for last > 0 && w.tokens[last-1].Text == ";" {
		last--
	}
	w.statement = w.classify(0)
	w.findTemplates()
	hasURL := strings.Contains(w.text, "://")
	for i := 0; i < last; i++ {
		if hasURL || w.statement.value > 0 {
			if end := w.unquotedValueEnd(i, last); end > i {
				w.removeUnquoted(i, end)
				i = end - 1
				continue
			}
		}
		switch t := &w.tokens[i]; t.Kind {
		case lexer.Symbol:
			i = w.symbol(i)
		case lexer.Word, lexer.Quoted:
			w.name(i)
		case lexer.Stage:
			w.space(i)
			stage, _, _ := strings.Cut(w.text[t.Start:t.End], "/")
			w.mask(int(t.Start)+len(stage), int(t.End), "")
			w.out = append(w.out, stage...)
		case lexer.Parameter:
			// In a routine, $1 is a variable.
			inRoutine := w.nesting > 0 || w.statement.routine && w.word(w.statement.start) == "create"
			if raw := w.raw(i); raw[0] == '$' && raw[1] >= '0' && raw[1] <= '9' && w.operandFollows(i-1) && !inRoutine {
				w.marker(i)
			} else {
				w.copy(i)
			}
		default:
			w.literal(i)
		}
	}
	w.endItem()
}

// operandFollows reports whether an expression can start after token i.
func (w *writer) operandFollows(i int) bool {
	switch t := w.token(i); t.Text {
	case ")", "]", "}", "null", "true", "false":
		return false
	case "limit", "offset", "return", "array", "values", "any", "some", "default", "ilike", "top":
		return true
	default:
		return t.Kind == lexer.Symbol || t.Kind == lexer.EOF || lexer.Reserved(t.Text)
	}
}

func (w *writer) symbol(i int) int {
	switch w.word(i) {
	case "(", "[", "{":
		w.copy(i)
		w.frames = append(w.frames, w.open(i))
		return i
	case ")", "]", "}":
		if len(w.frames) > 1 {
			w.endItem()
			varies := w.top().anyVaries
			w.frames = w.frames[:len(w.frames)-1]
			f := w.top()
			f.varies = f.varies || varies
			w.copy(i)
			if f.row && f.list && w.word(i+1) != "," {
				w.endItem()
				f.row, f.list = false, false
			}
			return i
		}
	case ",":
		w.endItem()
	case ";":
		w.endItem()
		f := w.top()
		*f = frame{opener: f.opener}
		w.statement = w.classify(i + 1)
		w.space(i)
		w.out = append(w.out, ';') // which the end of a notebook's cell does not spell
		return i
	case "-", "+":
		if w.token(i+1).Kind == lexer.Number && w.operandFollows(i-1) && w.word(i-1) != "*" {
			w.remove(i, i+1)
			return i + 1
		}
	case "*":
		w.top().varies = true
	}
	w.copy(i)
	return i
}

// endItem drops the item just written if it is a constant, and the list has one already.
func (w *writer) endItem() {
	f := w.top()
	if f.list && !f.varies && !w.definition {
		if f.hasConstant {
			w.out = w.out[:f.itemStart]
		}
		f.hasConstant = true
	}
	f.itemStart, f.anyVaries, f.varies = len(w.out), f.anyVaries || f.varies, false
}

func (w *writer) open(i int) frame {
	parent := w.top()
	f := frame{opener: i, keep: parent.keep}
	before := w.word(i - 1)
	switch {
	case w.word(i) == "[":
		f.list = !f.keep && w.operandFollows(i-1)
	case before == "in":
		f.keep = f.keep || parent.pivot
		f.list = !f.keep
	case before == "set_config":
		f.setsPath = w.token(i+1).Kind == lexer.String && strings.EqualFold(w.token(i+1).Value(w.text, w.dialect), "search_path")
	case before == "pivot":
		f.pivot = true
	case before == "on" && w.word(i-2) == "distinct":
		f.ordinals = true
	case before == "rollup", before == "cube", before == "sets", before == "by", before == ",", before == "(":
		f.ordinals = parent.ordinals
	}
	if next := w.word(i + 1); next == "select" || next == "with" || next == "from" {
		f.list, f.keep, f.ordinals = false, false, false
	}
	f.row = parent.row && parent.list
	return f
}

func (w *writer) name(i int) {
	t, f := &w.tokens[i], w.top()
	if t.Cut || w.statement.options && w.isSecret(i) {
		w.marker(i)
		w.maskToken(i)
		return
	}
	if t.Kind == lexer.Quoted && w.quotedName(i) {
		return
	}
	before := w.word(i - 1)
	if before == "." || before == ":" {
		f.varies = true
		w.copy(i)
		return
	}
	switch t.Text {
	case "true", "false":
		if before != "is" && before != "not" && before != "on" && before != "analyze" && !f.keep && !f.setsPath && !w.definition {
			w.remove(i, i)
			return
		}
	case "null":
		if next := w.word(i + 1); (f.list || f.row) && !w.definition && (before == "(" || before == "," || before == "[") && (next == "," || next == ")" || next == "]") {
			w.remove(i, i)
			return
		}
	case "default", "as", "array", "current_timestamp", "current_date":
	case "values":
		if w.word(i+1) == "(" && before != "=" {
			f.row, f.list, f.hasConstant, f.varies, f.anyVaries = true, true, false, false, true
		}
	default:
		w.keyword(i, f)
		next := w.token(i + 1)
		if t.Text == "select" || next.Text != "(" && next.Kind != lexer.String && before != "::" && before != "as" {
			f.varies = true
		}
	}
	w.copy(i)
}

// keyword follows the words that change what later literals mean.
func (w *writer) keyword(i int, f *frame) {
	switch before := w.word(i - 1); w.word(i) {
	case "by":
		f.ordinals = before == "group" || before == "each" || before == "order" || before == "sort" || before == "cluster" || before == "distribute"
		f.clause = "by"
	case "from":
		if before != "distinct" {
			f.clause = "from"
		}
	case "select", "limit", "offset", "having", "fetch", "qualify", "window", "where", "returning", "set":
		f.ordinals, f.pivot, f.clause = false, false, w.word(i)
	case "pivot", "pivot_wider":
		leads := i == 0 || before == "(" || before == ";" || before == "as" || before == ")"
		f.pivot = f.pivot || w.dialect.PivotStatements && leads && !lexer.Reserved(w.word(i+1)) && (w.token(i+1).Kind != lexer.Symbol || w.word(i+1) == "(")
	case "insert", "merge", "delete", "into":
		w.writes = w.writes || !w.statement.grants
	case "update":
		w.writes = w.writes || before != "for" && before != "key" && !w.statement.grants
	case "begin":
		w.scripted = true
	case "create":
		w.statement = w.classify(i)
		w.writes = w.writes || w.statement.relation
	case "alter", "copy", "unload":
		if before == "begin" || before == "then" || before == "else" || before == "loop" {
			w.statement = w.classify(i)
		}
	}
}
