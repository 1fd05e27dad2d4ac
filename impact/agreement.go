package impact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/lists"
)

// Agreement is how the analyzer's reading of a warehouse's statements compares with that warehouse's own lists of what they read.
type Agreement struct {
	// Compared counts the statements that have both SQL and such a list.
	Compared int
	Disputed []*DisputedStatement
}

type DisputedStatement struct {
	SQL           string
	Runs          int64
	Disagreements []Disagreement
}

// DisagreementKind is spelled as the API spells it.
type DisagreementKind string

const (
	NotParsed    DisagreementKind = "NOT_PARSED"
	MissedTable  DisagreementKind = "MISSED_TABLE"
	MissedColumn DisagreementKind = "MISSED_COLUMN"
	ExtraColumn  DisagreementKind = "EXTRA_COLUMN"
)

type Disagreement struct {
	Kind DisagreementKind
	// Subject is the table or the column.
	Subject string
}

// CommonDisagreement is one disagreement over all the statements that have it. SQL is the one that ran most.
type CommonDisagreement struct {
	Disagreement
	Statements int
	Runs       int64
	SQL        string
}

// Commonest lists the disagreements by how many statements have each.
func (a Agreement) Commonest() []*CommonDisagreement {
	byRuns := slices.SortedFunc(slices.Values(a.Disputed), func(a, b *DisputedStatement) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.SQL, b.SQL))
	})
	common := map[Disagreement]*CommonDisagreement{}
	for _, s := range byRuns {
		for _, d := range s.Disagreements {
			c := lists.Ensure(&common, d, func() *CommonDisagreement { return &CommonDisagreement{Disagreement: d, SQL: s.SQL} })
			c.Statements++
			c.Runs += s.Runs
		}
	}
	return slices.SortedFunc(maps.Values(common), func(a, b *CommonDisagreement) int {
		return cmp.Or(cmp.Compare(b.Statements, a.Statements), cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject))
	})
}
