package shape

import (
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/template"
)

// mask is a stretch of a text that must not be kept, and what takes its place.
type mask struct {
	start, end int
	marker     string
}

// piece is a literal that a script builds SQL from.
type piece struct {
	value string
	// hidden has a mask for each byte of the value that is within a literal or comment of any text built from it.
	hidden []*mask
}

// findTemplates finds the literals that become SQL, and the parts of them that become its own literals.
func (w *writer) findTemplates() {
	if w.masking || w.nesting >= maxNesting {
		return
	}
	var script *template.Script
	for i := range len(w.tokens) - 1 {
		if !template.HasSites(w.tokens, i, w.dialect) {
			continue
		}
		if script == nil {
			script = template.NewScript(w.text, w.tokens, 0, len(w.tokens)-1, w.dialect)
		}
		for _, site := range script.Sites(i) {
			for _, text := range script.Texts(site) {
				w.addTemplate(text)
			}
		}
	}
}

func (w *writer) addTemplate(text template.Text) {
	built, masks := redact(text.SQL, w.dialect, style{nesting: w.nesting + 1, masking: true})
	w.writes = w.writes || built.Writes
	hidden := make([]*mask, len(text.SQL))
	for i, m := range masks {
		for at := m.start; at < m.end; at++ {
			hidden[at] = &masks[i]
		}
	}
	for _, from := range text.Pieces {
		p := lists.Ensure(&w.templates, from.Token, func() *piece {
			value := w.value(from.Token)
			return &piece{value, make([]*mask, len(value))}
		})
		for n, m := range hidden[from.At : from.At+from.Length] {
			if p.hidden[from.Offset+n] == nil {
				p.hidden[from.Offset+n] = m
			}
		}
	}
}

// template writes a literal that becomes SQL, with a marker for each literal of that SQL.
func (w *writer) template(i int) {
	p := w.templates[i]
	var kept strings.Builder
	for n := 0; n < len(p.value); {
		start, m := n, p.hidden[n]
		for n < len(p.value) && p.hidden[n] == m {
			n++
		}
		if m == nil {
			kept.WriteString(p.value[start:n])
		} else {
			kept.WriteString(m.marker)
			w.record(p.value[start:n])
		}
	}
	w.top().varies = true
	switch {
	case w.tokens[i].Kind == lexer.String:
		w.writeString(i, kept.String())
	case kept.String() == p.value:
		w.copy(i)
	default:
		w.write(i, "0")
	}
}

func (w *writer) mask(start, end int, marker string) {
	if w.masking && start < end {
		w.masks = append(w.masks, mask{start, end, marker})
	}
}

// maskToken hides a token's value, and leaves its quotes, since they may come from other literals than it does.
func (w *writer) maskToken(i int) {
	if !w.masking {
		return
	}
	switch t := &w.tokens[i]; {
	case t.Kind == lexer.String, t.Kind == lexer.Quoted:
		start, end := t.Body(w.text, w.dialect)
		w.mask(start, end, "?")
	case t.Text != "true" && t.Text != "false" && t.Text != "null":
		w.mask(int(t.Start), int(t.End), "0")
	}
}

// maskWithin applies the masks of the SQL in string i. It reports false if it cannot tell where escapes put them.
func (w *writer) maskWithin(i int, value string, masks []mask) bool {
	t := &w.tokens[i]
	start, end := t.Body(w.text, w.dialect)
	// offsets gives the place in the text of each byte of the value, and of its end.
	offsets := make([]int, 0, len(value)+1)
	escaped := w.text[start:end] != value
	for at := start; at < end; at++ {
		offsets = append(offsets, at)
		if c := w.text[at]; escaped && (c == w.text[start-1] || c == '\\' && (w.dialect.BackslashEscapes || w.text[t.Start]|0x20 == 'e')) {
			at++
		}
	}
	if len(offsets) != len(value) {
		return false
	}
	offsets = append(offsets, end)
	for _, m := range masks {
		w.mask(offsets[m.start], offsets[m.end], m.marker)
	}
	return true
}
