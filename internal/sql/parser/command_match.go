package parser

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

type match struct {
	command ast.Command
	// words are those of the form that have been read.
	words []string
	// implied is a verb that an earlier entry of a list has given, and that the form must start with.
	implied string
}

// firstForm reads all that is left as the first form that fits. Only the tree can follow a name that is filled in at run time.
func (p *parser) firstForm(all []forms, implied string) ast.Command {
	start := p.i
	for _, group := range all {
		for _, form := range group.terms {
			m := match{implied: implied}
			p.failed = false
			p.seek(start)
			if fits, _ := p.choice(&m, form, true); fits && p.done() && (group.kind <= ast.Block || !p.holes) {
				return m.result(group.kind)
			}
		}
	}
	return ast.Command{}
}

func (m *match) result(kind ast.CommandKind) ast.Command {
	c, has := m.command, func(term string) bool { return slices.Contains(m.words, term) }
	c.Kind = kind
	c.OrReplace, c.OrAlter, c.IfExists, c.IfNotExists = has("or+replace"), has("or+alter"), has("if+exists"), has("if+not+exists")
	c.Cascade, c.Concurrently, c.Unique, c.Enum = has("cascade"), has("concurrently"), has("unique"), has("enum")
	c.NoData, c.ByName, c.Replica = has("with+no+data"), has("match_by_column_name"), has("replica")
	c.SetsOwner, c.Drops, c.Using = has("owner"), has("drop") || has("revoke"), has("using")
	return c
}

// choice reads the first of some alternatives that fits, and gives the terms after the bracket that closes them.
// Unless live, it only passes over them.
func (p *parser) choice(m *match, form []string, live bool) (fits bool, rest []string) {
	start, before := p.i, *m
	fitting := live
	for len(form) > 0 && form[0] != "]" && form[0] != "}" {
		term := form[0]
		form = form[1:]
		switch term {
		case "[", "{":
			var inner bool
			inner, form = p.choice(m, form, fitting)
			fitting = fitting && (inner || term == "[")
		case "|":
			fits = fits || fitting
			fitting = live && !fits
			if fitting {
				*m = before
				p.seek(start)
			}
		default:
			fitting = fitting && p.term(m, term, form)
		}
	}
	if live && !fits && !fitting {
		*m = before
		p.seek(start)
	}
	return fits || fitting, form[min(1, len(form)):]
}

func (p *parser) term(m *match, term string, following []string) bool {
	start, c := p.i, &m.command
	if m.implied != "" {
		fits := term == m.implied
		m.implied, m.words = "", append(m.words, term)
		return fits
	}
	switch term {
	case "@":
		c.Object = p.tokens[p.i-1].Text
		return true
	case "...":
		p.skipRest()
		return true
	case "..":
		word, _, _ := strings.Cut(following[0], "+")
		p.skipTo(word)
		return true
	case "TYPE":
		return !p.dialect.PostgresGrammar && (typeNames[p.tok.Text] || otherTypeNames[p.tok.Text])
	case "ANY":
		p.skip()
	case "()":
		p.skipGroup()
	case "TABLE":
		c.Table = p.plainName()
	case "NAME":
		c.Names = append(c.Names, p.plainName())
	case "NAMES":
		fits := p.term(m, "NAME", nil)
		p.skipGroup()
		return fits && (!p.accept(",") || p.term(m, term, nil))
	case "VALUE":
		c.Computes = !p.castOf(c.Name())
	default:
		words, ahead := strings.CutPrefix(term, "~")
		m.words = append(m.words, words)
		if ahead {
			return p.hasAhead(strings.Split(words, "+")...)
		}
		return p.acceptAll(strings.Split(words, "+")...)
	}
	return p.i > start
}

// otherTypeNames are the types, besides typeNames, that may follow a column's name with no TYPE before them.
var otherTypeNames = lexer.WordSet("number string variant binary byteint int64 float64 bignumeric timestamp_ntz timestamp_ltz timestamp_tz")

// castOf reads an expression, and reports whether it is a column with nothing but casts around it.
func (p *parser) castOf(column []string) bool {
	e := p.expr()
	for e.Kind == ast.Cast && len(e.Args) == 1 {
		e = e.Args[0]
	}
	return p.done() && e.Kind == ast.Column && column != nil && lineage.SameName(e.Name[len(e.Name)-1], column[len(column)-1])
}
