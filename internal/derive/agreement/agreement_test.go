package agreement_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/testkit/stagetest"
)

func TestCases(t *testing.T) {
	stagetest.Run(t, func(c *stagetest.Case) {
		for _, namespace := range []string{"snowflake://acme", "snowflake://other"} {
			agreement := c.Agreement.Of(namespace)
			c.Print(namespace, "compared", agreement.Compared)
			slices.SortFunc(agreement.Disputed, func(a, b *impact.DisputedStatement) int { return strings.Compare(a.SQL, b.SQL) })
			for _, d := range agreement.Disputed {
				c.Print(d.SQL, "| runs", d.Runs, "|", d.Disagreements)
			}
		}
	})
}
