package graph

import (
	"context"
	"fmt"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	cachedDocuments = 128
	largestCached   = 16 << 10

	maxTokens      = 20_000
	maxName        = 256
	maxDefinitions = 250
	maxDepth       = 20
	// maxSelections counts a fragment's again wherever it is spread.
	maxSelections = 5_000
	// maxRepeats bounds the selections that merge into one, since validation compares each pair.
	maxRepeats = 32
	// maxAliases is for each root field. They multiply the work under every item of a list.
	maxAliases = 100
)

func init() { errcode.RegisterErrorType(model.CodeTooComplex, errcode.KindProtocol) }

// documents refuses those too complex even to validate, and keeps the small ones that are valid.
type documents struct{ *lru.LRU[*ast.QueryDocument] }

func newDocuments() documents { return documents{lru.New[*ast.QueryDocument](cachedDocuments)} }

func (d documents) Add(ctx context.Context, text string, document *ast.QueryDocument) {
	if len(text) <= largestCached {
		d.LRU.Add(ctx, text, document)
	}
}

func (documents) ExtensionName() string { return "DocumentLimits" }

func (documents) Validate(graphql.ExecutableSchema) error { return nil }

func (d documents) MutateOperationParameters(ctx context.Context, request *graphql.RawParams) *gqlerror.Error {
	if _, known := d.Get(ctx, request.Query); known {
		return nil
	}
	source := &ast.Source{Input: request.Query}
	if refused := checkTokens(source); refused != nil {
		return refused
	}
	// A mistake of syntax is reported when gqlgen parses it.
	if document, err := parser.ParseQuery(source); err == nil {
		return checkSize(document)
	}
	return nil
}

func tooComplex(at *ast.Position, format string, args ...any) *gqlerror.Error {
	err := (&refusal{code: model.CodeTooComplex, message: fmt.Sprintf(format, args...)}).presented()
	if at != nil {
		err.Locations = []gqlerror.Location{{Line: at.Line, Column: at.Column}}
	}
	return err
}

func checkTokens(source *ast.Source) *gqlerror.Error {
	tokens := lexer.New(source)
	for range maxTokens + 1 {
		token, err := tokens.ReadToken()
		if ended := err != nil || token.Kind == lexer.EOF; ended {
			return nil
		}
		if token.Kind == lexer.Name && len(token.Value) > maxName {
			return tooComplex(&token.Pos, "a name is longer than %d characters", maxName)
		}
	}
	return tooComplex(nil, "the document has more than %d tokens: pass long lists as variables", maxTokens)
}

// documentWalk measures a document with its fragments spread out.
type documentWalk struct {
	fragments           ast.FragmentDefinitionList
	spreading, spread   map[string]bool
	selections, aliases int
}

// responseKey is a field's key in the response, or a fragment's spread, with the selections that merge there.
type responseKey struct {
	repeats int
	below   map[string]*responseKey
}

func (p *responseKey) enter(key string) *responseKey {
	next := lists.Ensure(&p.below, key, func() *responseKey { return &responseKey{} })
	next.repeats++
	return next
}

func checkSize(document *ast.QueryDocument) *gqlerror.Error {
	if len(document.Operations)+len(document.Fragments) > maxDefinitions {
		return tooComplex(nil, "the document has more than %d operations and fragments", maxDefinitions)
	}
	s := documentWalk{fragments: document.Fragments, spreading: map[string]bool{}, spread: map[string]bool{}}
	for _, operation := range document.Operations {
		if err := s.walk(operation.SelectionSet, &responseKey{}, 1); err != nil {
			return err
		}
	}
	// Validation also works through the fragments that nothing uses, and through a second of one name.
	for _, fragment := range document.Fragments {
		if !s.spread[fragment.Name] || s.fragments.ForName(fragment.Name) != fragment {
			if err := s.walk(fragment.SelectionSet, &responseKey{}, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *documentWalk) walk(selections ast.SelectionSet, at *responseKey, depth int) (err *gqlerror.Error) {
	for _, selection := range selections {
		s.selections++
		if s.selections > maxSelections {
			return tooComplex(selection.GetPosition(), "the document has more than %d selections, with its fragments spread out", maxSelections)
		}
		switch selection := selection.(type) {
		case *ast.Field:
			err = s.field(selection, at.enter(selection.Alias), depth)
		case *ast.InlineFragment:
			err = s.walk(selection.SelectionSet, at, depth)
		case *ast.FragmentSpread:
			err = s.fragment(selection, at, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *documentWalk) field(field *ast.Field, at *responseKey, depth int) *gqlerror.Error {
	if depth == 1 {
		s.aliases = 0
	} else if field.Alias != field.Name {
		s.aliases++
	}
	switch {
	case depth > maxDepth:
		return tooComplex(field.Position, "fields nest deeper than %d levels", maxDepth)
	case at.repeats > maxRepeats:
		return tooComplex(field.Position, "%s is selected more than %d times in one place", field.Alias, maxRepeats)
	case s.aliases > maxAliases:
		return tooComplex(field.Position, "there are more than %d aliases under one root field", maxAliases)
	}
	return s.walk(field.SelectionSet, at, depth+1)
}

// fragment leaves an unknown one, and a cycle, to validation.
func (s *documentWalk) fragment(spread *ast.FragmentSpread, at *responseKey, depth int) *gqlerror.Error {
	if at.enter("..."+spread.Name).repeats > maxRepeats {
		return tooComplex(spread.Position, "%s is spread more than %d times in one place", spread.Name, maxRepeats)
	}
	fragment := s.fragments.ForName(spread.Name)
	if fragment == nil || s.spreading[spread.Name] {
		return nil
	}
	s.spreading[spread.Name], s.spread[spread.Name] = true, true
	defer delete(s.spreading, spread.Name)
	return s.walk(fragment.SelectionSet, at, depth)
}
