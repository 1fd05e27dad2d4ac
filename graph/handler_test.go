package graph_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// backend answers from the last of some snapshots, and keeps them all.
type backend struct {
	graph.Backend
	snapshots []*impact.Graph
}

func (b *backend) Snapshot(context.Context) (*impact.Graph, error) {
	return b.snapshots[len(b.snapshots)-1], nil
}

func (b *backend) SnapshotAt(revision int64) (*impact.Graph, bool) {
	i := slices.IndexFunc(b.snapshots, func(g *impact.Graph) bool { return g.Revision == revision })
	if i < 0 {
		return nil, false
	}
	return b.snapshots[i], true
}

type response struct {
	Data   json.RawMessage
	Errors []struct {
		Message    string
		Extensions struct {
			Code       string
			Candidates []string
		}
	}
}

func post(t testing.TB, b *backend, query string, variables map[string]any) (r response) {
	t.Helper()
	body, _ := json.Marshal(map[string]any{"query": query, "variables": variables})
	request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	graph.NewLimitedHandler(b, config.Limits{}).ServeHTTP(recorder, request)
	if err := json.Unmarshal(recorder.Body.Bytes(), &r); err != nil {
		t.Fatalf("%v: %s", err, recorder.Body)
	}
	return r
}

func readers(t *testing.T, prefix string, count int) *scenario.Story {
	story := "-- log --\n03-02 OTHER | select amount from mart.orders\n"
	for i := range count {
		story += fmt.Sprintf("03-02 %s%02d id=%[1]s%[2]d | select amount, status from raw.orders\n", prefix, i)
	}
	return scenario.Parse(t, story)
}

func load(t *testing.T) (*scenario.World, *backend) {
	story := readers(t, "M", 25)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	return world, &backend{snapshots: []*impact.Graph{world.Graph()}}
}

func TestPagesKeepToTheirSnapshot(t *testing.T) {
	world, b := load(t)
	const query = `query($after: String) { column(name: "raw.orders.amount") { impact(window: {since: "2026-03-01T00:00:00Z", until: "2026-04-01T00:00:00Z"}) {
		consumers(first: 10, after: $after) { totalCount nodes { entity { name } } pageInfo { hasNextPage endCursor } } } } }`
	var names []string
	var after, second any
	for more := true; more; {
		var data struct {
			Column struct {
				Impact struct {
					Consumers struct {
						TotalCount int
						Nodes      []struct{ Entity struct{ Name string } }
						PageInfo   struct {
							HasNextPage bool
							EndCursor   string
						}
					}
				}
			}
		}
		r := post(t, b, query, map[string]any{"after": after})
		if err := json.Unmarshal(r.Data, &data); err != nil || len(r.Errors) > 0 {
			t.Fatal(err, r.Errors)
		}
		page := data.Column.Impact.Consumers
		if page.TotalCount != 25 {
			t.Errorf("totalCount = %d", page.TotalCount)
		}
		for _, node := range page.Nodes {
			names = append(names, node.Entity.Name)
		}
		more, after = page.PageInfo.HasNextPage, page.PageInfo.EndCursor
		if second == nil {
			second = after
			// These sort before all the others, and would shift every later page.
			world.Load(readers(t, "A", 7).Records)
			b.snapshots = append(b.snapshots, world.Graph())
		}
	}
	if len(names) != 25 || len(slices.Compact(slices.Clone(names))) != 25 || !slices.IsSorted(names) || names[0] != "M00" {
		t.Errorf("paged through %v", names)
	}

	if r := post(t, b, strings.Replace(query, ".amount", ".status", 1), map[string]any{"after": second}); len(r.Errors) != 1 || r.Errors[0].Extensions.Code != "BAD_INPUT" {
		t.Errorf("another list's cursor gave %+v", r.Errors)
	}
	b.snapshots = b.snapshots[1:]
	if r := post(t, b, query, map[string]any{"after": second}); len(r.Errors) != 1 || r.Errors[0].Extensions.Code != "CURSOR_EXPIRED" {
		t.Errorf("a cursor whose snapshot is gone gave %+v", r.Errors)
	}
}

func TestErrorsHaveCodes(t *testing.T) {
	_, b := load(t)
	for query, want := range map[string]string{
		`{ column(name: "raw.orders.staus") { id } }`:                                      "NOT_FOUND [SHOP.RAW.ORDERS.STATUS]",
		`{ column(name: "orders.amount") { id } }`:                                         "AMBIGUOUS [SHOP.MART.ORDERS.AMOUNT SHOP.RAW.ORDERS.AMOUNT]",
		`{ dataset(name: "nothing") { id } }`:                                              "NOT_FOUND []",
		`{ datasets(first: 1001) { totalCount } }`:                                         "BAD_INPUT []",
		`{ datasets(first: -1) { totalCount } }`:                                           "BAD_INPUT []",
		`{ datasets(after: "junk") { totalCount } }`:                                       "BAD_INPUT []",
		`{ unobservedPrincipals(window: {since: "yesterday"}) { totalCount } }`:            "BAD_INPUT []",
		`{ unobservedPrincipals(window: {since: "2999-01-01T00:00:00Z"}) { totalCount } }`: "BAD_INPUT []",
		`{ column(name: "status") { downstream(maxDepth: 0) { totalCount } } }`:            "BAD_INPUT []",
		`{ node(id: "nothing") { id } }`:                                                   "NOT_FOUND []",
		`{ subgraph(id: "nothing", upstream: -1) { cut } }`:                                "BAD_INPUT []",
		`{ datasets {`: "GRAPHQL_PARSE_FAILED []",
		`{ nonsense }`: "GRAPHQL_VALIDATION_FAILED []",
	} {
		r := post(t, b, query, nil)
		if len(r.Errors) != 1 || fmt.Sprint(r.Errors[0].Extensions.Code, " ", r.Errors[0].Extensions.Candidates) != want {
			t.Errorf("%s: got %+v, want %s", query, r.Errors, want)
		}
	}
}

func TestIntrospectionAnswersTheStandardQuery(t *testing.T) {
	r := post(t, &backend{}, introspection.Query, nil)
	if len(r.Errors) > 0 || !bytes.Contains(r.Data, []byte(`"name":"SubgraphNode","description":"One node of a subgraph."`)) {
		t.Errorf("%v: %.200s", r.Errors, r.Data)
	}
}

func TestFalseIsNotNull(t *testing.T) {
	if r := post(t, &backend{}, `{ __type(name: "Window") { isOneOf } }`, nil); string(r.Data) != `{"__type":{"isOneOf":false}}` {
		t.Errorf("%v: %s", r.Errors, r.Data)
	}
}

func TestEverythingIsDescribed(t *testing.T) {
	for _, definition := range generated.NewExecutableSchema(generated.Config{}).Schema().Types {
		if definition.BuiltIn {
			continue
		}
		if definition.Description == "" {
			t.Errorf("%s has no description", definition.Name)
		}
		for _, field := range definition.Fields {
			if field.Description == "" && !strings.HasPrefix(field.Name, "__") {
				t.Errorf("%s.%s has no description", definition.Name, field.Name)
			}
		}
		for _, value := range definition.EnumValues {
			if value.Description == "" {
				t.Errorf("%s.%s has no description", definition.Name, value.Name)
			}
		}
	}
}

// TestTheCoreContractIsKept compares each type that is served with the published core of the API.
func TestTheCoreContractIsKept(t *testing.T) {
	text, err := os.ReadFile(testenv.Shared(t, "core.graphqls"))
	if err != nil {
		t.Fatal(err)
	}
	served := generated.NewExecutableSchema(generated.Config{}).Schema()
	for name, core := range gqlparser.MustLoadSchema(&ast.Source{Input: string(text)}).Types {
		ours := served.Types[name]
		if ours == nil || core.BuiltIn {
			continue
		}
		for _, field := range core.Fields {
			own := ours.Fields.ForName(field.Name)
			if own == nil && served.Types[field.Type.Name()] == nil {
				continue
			}
			if own == nil || own.Type.String() != field.Type.String() {
				t.Errorf("%s.%s is missing, or is not %s", name, field.Name, field.Type)
				continue
			}
			for _, argument := range field.Arguments {
				if a := own.Arguments.ForName(argument.Name); a == nil || a.Type.String() != argument.Type.String() || a.DefaultValue.String() != argument.DefaultValue.String() {
					t.Errorf("%s.%s(%s) differs", name, field.Name, argument.Name)
				}
			}
		}
		for _, value := range core.EnumValues {
			if ours.EnumValues.ForName(value.Name) == nil {
				t.Errorf("%s.%s is missing", name, value.Name)
			}
		}
	}
}

func (*backend) NoticeDays() int { return 0 }
