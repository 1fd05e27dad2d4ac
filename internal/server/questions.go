package server

import (
	"net/http"
	"time"

	"github.com/downwind-data/downwind/internal/server/queue"
)

const (
	defaultQuestions   = 16
	waitingPerQuestion = 16
	turnTimeout        = 10 * time.Second
	// maxMarquez is low because those routes have no pages, and can give the whole graph.
	maxMarquez = 2
	// answerMemory bounds the answers that are made, and that their clients have yet to take.
	answerMemory = 128 << 20
)

// inTurn bounds the questions that are worked on at once.
func (rt *routes) inTurn(turns *queue.Queue, next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		leave, err := turns.Enter(r.Context())
		if err != nil {
			return fail(http.StatusServiceUnavailable, "too many questions are waiting: ask again shortly")
		}
		defer leave()
		answer := &answerWriter{ResponseWriter: w, leave: leave, memory: reservation{budget: rt.answerBytes}}
		defer answer.memory.release()
		next.ServeHTTP(answer, r)
		return nil
	}
}

// answerWriter ends a question's turn once memory is reserved for its answer, so that a slow reader holds up nobody.
// If no memory is left it keeps the turn, which bounds the unsent answers all the same.
type answerWriter struct {
	http.ResponseWriter
	leave  func()
	memory reservation
}

func (a *answerWriter) Write(p []byte) (int, error) {
	if a.memory.grow(len(p)) {
		a.leave()
	}
	return a.ResponseWriter.Write(p)
}
