// Package marquez answers Marquez's two lineage questions in Marquez's shapes, for scripts written against it.
package marquez

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
)

const defaultDepth = 20

type Snapshot func(context.Context) (*impact.Graph, error)

func Lineage(snapshot Snapshot) http.Handler { return serve(snapshot, (*question).jobLineage) }

func ColumnLineage(snapshot Snapshot) http.Handler { return serve(snapshot, (*question).columnLineage) }

// question is one request, and the graph that is being made for it.
type question struct {
	g              *impact.Graph
	at             impact.Instant
	origin         origin
	depth          int
	withDownstream bool

	nodes    map[string]*node
	warnings []string
}

type answer struct {
	Graph []*node `json:"graph"`
	// Warnings is not Marquez's. It says what the graph may be missing.
	Warnings []string `json:"warnings,omitempty"`
}

type node struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Data     any    `json:"data"`
	InEdges  []edge `json:"inEdges"`
	OutEdges []edge `json:"outEdges"`
}

type edge struct {
	Origin      string `json:"origin"`
	Destination string `json:"destination"`
}

type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refuse(code int, format string, args ...any) *refusal {
	return &refusal{code, fmt.Sprintf(format, args...)}
}

func serve(snapshot Snapshot, fill func(*question) *refusal) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q, refused := newQuestion(r.Context(), snapshot, r.URL.Query())
		if refused == nil {
			refused = fill(q)
		}
		w.Header().Set("Content-Type", "application/json")
		var body any = refused
		if refused == nil {
			body = q.answer()
		} else {
			w.WriteHeader(refused.Code)
		}
		// The only failure is a client that has gone.
		_ = json.NewEncoder(w).Encode(body)
	})
}

func newQuestion(ctx context.Context, snapshot Snapshot, query url.Values) (q *question, refused *refusal) {
	q = &question{at: impact.At(time.Now()), nodes: map[string]*node{}}
	var err error
	if q.depth, err = strconv.Atoi(cmp.Or(query.Get("depth"), strconv.Itoa(defaultDepth))); err != nil || q.depth < 0 {
		return nil, refuse(http.StatusBadRequest, "depth must be a whole number, 0 or more")
	}
	if q.withDownstream, err = strconv.ParseBool(cmp.Or(query.Get("withDownstream"), "false")); err != nil {
		return nil, refuse(http.StatusBadRequest, "withDownstream must be true or false")
	}
	if q.g, err = snapshot(ctx); err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "%v", err)
	}
	q.origin, refused = find(q.g, query.Get("nodeId"))
	return q, refused
}

// add gives the node with an id, and calls data if it is new.
func (q *question) add(id, kind string, data func() any) *node {
	return lists.Ensure(&q.nodes, id, func() *node { return &node{ID: id, Type: kind, Data: data(), InEdges: []edge{}, OutEdges: []edge{}} })
}

func (q *question) answer() answer {
	nodes := slices.SortedFunc(maps.Values(q.nodes), func(a, b *node) int { return strings.Compare(a.ID, b.ID) })
	inOrder := func(edges []edge) []edge {
		slices.SortFunc(edges, func(a, b edge) int {
			return cmp.Or(strings.Compare(a.Origin, b.Origin), strings.Compare(a.Destination, b.Destination))
		})
		return slices.Compact(edges)
	}
	for _, n := range nodes {
		n.InEdges, n.OutEdges = inOrder(n.InEdges), inOrder(n.OutEdges)
	}
	return answer{append([]*node{}, nodes...), q.warnings}
}
