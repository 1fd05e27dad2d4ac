// Package estate generates a large company's datasets, lineage and query logs, in the formats of the
// real systems, for benchmarks. It knows its own true lineage, so that answers can be checked.
package estate

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	Snowflake = "snowflake://acme-prod"
	Postgres  = "postgres://app.example.com:5432"
)

// Levels is how many datasets the longest chain has.
const Levels = 25

// MinScale is the smallest estate with room for all the levels.
const MinScale = 0.002

// The size of scale 1.
const (
	fullDatasets   = 50_000
	fullExecutions = 10_000_000
	fullShapes     = 200_000
	fullPrincipals = 5_000
)

// The application warehouse has one in so many of each.
const (
	postgresDatasets   = 50
	postgresExecutions = 10
	postgresShapes     = 50
	postgresPrincipals = 50
)

// SnowflakeExecutions is Snowflake's share at scale 1.
const SnowflakeExecutions = fullExecutions - fullExecutions/postgresExecutions

// Options fix an estate: the same options give the same bytes.
type Options struct {
	// Scale 1 is 50,000 datasets, 1M columns, 3M edges, 10M executions, 200,000 shapes and 5,000 principals.
	Scale float64 `json:"scale"`
	// Executions multiplies the executions alone. Zero means 1.
	Executions float64 `json:"executions"`
	// Days is how long the logs are. Zero means 90.
	Days int       `json:"days"`
	End  time.Time `json:"end"`
	Seed uint64    `json:"seed"`
}

type Estate struct {
	Options
	Datasets []Dataset
	Columns  []Column
	// Hubs are columns of the shared dimensions, each with a tenth of the estate or more downstream.
	Hubs []int32

	// shapes gives Snowflake's, and after them those that only the hours past the end have.
	shapes func() []shape
}

type Dataset struct {
	Namespace string
	// Name is database.schema.table, in lower case.
	Name  string
	Level int
	View  bool
	// First and Width place its columns in Estate.Columns. The first is its key.
	First, Width int32
	// Parents are the datasets that it is built from, joined on their keys.
	Parents []int32

	domain int
}

// Column is a column, with the columns that its values are computed from.
type Column struct {
	Name    string
	Dataset int32
	Sources []int32
}

// New plans an estate. It writes nothing.
func New(options Options) (*Estate, error) {
	options.Executions = cmp.Or(options.Executions, 1)
	options.Days = cmp.Or(options.Days, 90)
	options.End = options.End.UTC()
	switch {
	case !(options.Scale >= MinScale && options.Scale <= 100):
		return nil, fmt.Errorf("the scale is %v: give one from %v to 100", options.Scale, MinScale)
	case !(options.Executions >= 0.5 && options.Executions <= 1000):
		return nil, fmt.Errorf("the multiple of executions is %v: give one from 0.5 to 1000", options.Executions)
	}
	e := &Estate{Options: options}
	e.plan()
	e.shapes = sync.OnceValue(e.snowflakeShapes)
	return e, nil
}

func (e *Estate) ColumnName(column int32) string {
	c := &e.Columns[column]
	return e.Datasets[c.Dataset].Name + "." + c.Name
}

func (e *Estate) scaled(full int) int { return int(math.Round(float64(full) * e.Scale)) }

// capped gives a size that a target names, and less only at the scales of tests.
func (e *Estate) capped(full int) int { return min(full, e.scaled(20*full)) }

// Each use of chance has a stream of its own, so that more executions leave the lineage as it is.
const (
	lineageStream = iota
	shapeStream
	// dayStream is the first day's, and each later day has the next.
	dayStream
)

func (e *Estate) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(e.Seed, stream)) }

// skewed picks a number below n, the low ones far more often: half fall in the first eighth.
func skewed(r *rand.Rand, n int) int {
	u := r.Float64()
	return int(u * u * u * float64(n))
}

// Edges gives each true edge: a column, and one whose values are computed from it.
func (e *Estate) Edges() iter.Seq2[int32, int32] {
	return func(yield func(from, to int32) bool) {
		for to := range e.Columns {
			for _, from := range e.Columns[to].Sources {
				if !yield(from, int32(to)) {
					return
				}
			}
		}
	}
}

// Truth lists, for each column, those computed directly from it.
type Truth [][]int32

func (e *Estate) Truth() Truth {
	truth := make(Truth, len(e.Columns))
	for from, to := range e.Edges() {
		truth[from] = append(truth[from], to)
	}
	return truth
}

// Downstream gives every column computed from one, nearest first, without the column itself.
func (t Truth) Downstream(column int32) []int32 {
	seen, queue := map[int32]bool{column: true}, []int32{column}
	for i := 0; i < len(queue); i++ {
		for _, next := range t[queue[i]] {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return queue[1:]
}
