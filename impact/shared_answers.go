package impact

import (
	"context"
	"runtime"
	"sync"
	"weak"
)

// SharedImpact is Impact for a question that may come again, as it does for each page of a cursor.
// The answer must not be changed.
func (g *Graph) SharedImpact(ctx context.Context, origin Place, window Window) (*Impact, error) {
	type question struct {
		origin Node
		window Window
	}
	return share(g, question{origin.start(), window}, func() (*Impact, error) { return g.Impact(ctx, origin, window) })
}

// SharedUnobserved is the same for Unobserved.
func (g *Graph) SharedUnobserved(ctx context.Context, namespace string, window Window) ([]*UnobservedPrincipal, error) {
	type question struct {
		namespace string
		window    Window
	}
	answer, err := share(g, question{namespace, window}, func() (*[]*UnobservedPrincipal, error) {
		principals, err := g.Unobserved(ctx, namespace, window)
		return &principals, err
	})
	return *answer, err
}

// sharedAnswers holds a weak pointer for each question. An answer is found again until the garbage
// collector takes it, so sharing needs no memory of its own.
type sharedAnswers struct{ byQuestion sync.Map }

func share[T any](g *Graph, question any, work func() (*T, error)) (*T, error) {
	question = [2]any{g.Edition, question}
	answers := &Index(g, func(*Graph) *sharedAnswers { return &sharedAnswers{} }).byQuestion
	if kept, ok := answers.Load(question); ok {
		if answer := kept.(weak.Pointer[T]).Value(); answer != nil {
			return answer, nil
		}
	}
	answer, err := work()
	if err == nil {
		kept := weak.Make(answer)
		answers.Store(question, kept)
		runtime.AddCleanup(answer, func(kept weak.Pointer[T]) { answers.CompareAndDelete(question, kept) }, kept)
	}
	return answer, err
}
