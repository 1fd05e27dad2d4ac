package pgjudge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/testkit/pgjudge"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// TestMigrations applies migrations on a real server, and holds their reviews to what happened.
// TEST_ROUNDS=7 applies over 2,000.
func TestMigrations(t *testing.T) {
	var total tally
	general := pgjudge.ReadTemplates(t, "testdata/migrations.txtar")
	eachEstate(t, func(t *testing.T, db estate) { judgeMigrations(t, db, db.Migrations(general), &total) })
	t.Log(&total)
	if harmless, passed := total.counts["harmless"], total.counts["harmless, exit 0"]; passed*100 < harmless*95 {
		t.Errorf("only %d of the %d harmless migrations passed", passed, harmless)
	}
}

func judgeMigrations(t *testing.T, db estate, migrations []pgjudge.Migration, total *tally) {
	trials := make([]pgjudge.Trial, len(migrations))
	for i, m := range migrations {
		trials[i] = db.Apply(m)
	}
	g, window := db.graph(t)
	for i, m := range migrations {
		answer, err := review.Run(t.Context(), g, window, review.Request{Migration: []change.File{{Name: "migration.sql", Content: m.SQL}}})
		testenv.Check(t, err)
		trial, passes := trials[i], exitsZero(answer)
		report := fmt.Sprintf("%s\n%sThe server: %s\nThe review: %s", m.Kind, m.SQL, describeTrial(trial), describeReview(answer))
		total.add("migrations", 1)
		switch {
		case trial.Refusal != nil:
			total.add("refused", 1)
			if answer.Outcome == review.Breaking {
				total.add("refused, BREAKING", 1)
			}
		case trial.Noticed():
			total.add("failed a statement or changed a result", 1)
		case !m.Harmless:
			total.add("may have hurt, and did not", 1)
		case passes:
			total.add("harmless", 1)
			total.add("harmless, exit 0", 1)
		default:
			total.add("harmless", 1)
			t.Logf("NEEDLESS %s", report)
		}
		if m.Harmless && trial.Noticed() {
			total.add("built to be harmless, and was not", 1)
		}
		if trial.Noticed() && passes {
			total.add("wrong answers", 1)
			for _, e := range trial.Effects {
				report += fmt.Sprintf("==== %s\n%s", e.Feature.Name, e.Feature.SQL)
			}
			t.Errorf("WRONG %s", report)
		}
	}
}

// exitsZero is the command's rule under the default gate.
func exitsZero(r *review.Review) bool {
	for _, f := range r.Findings {
		if f.FailsGate || f.Unsure {
			return false
		}
	}
	return r.Understood
}

func describeTrial(trial pgjudge.Trial) string {
	if trial.Refusal != nil {
		return "refuses: " + trial.Refusal.Message
	}
	var out strings.Builder
	for _, e := range trial.Effects {
		fmt.Fprintf(&out, "%s (%s): %v -> %v; ", e.Role, e.Feature.Name, e.Before, e.After)
	}
	for _, name := range trial.Publications {
		fmt.Fprintf(&out, "publication %s sends something else; ", name)
	}
	return out.String()
}

func describeReview(r *review.Review) string {
	var out strings.Builder
	fmt.Fprintln(&out, r.Outcome)
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "  %s %s %s\n", f.Outcome, f.Code, f.Message)
		for _, a := range f.Affected {
			if a.Effect != review.Unaffected {
				fmt.Fprintf(&out, "    %s %s: %s\n", a.Effect, a.Entity().Name, a.Reason)
			}
		}
	}
	for _, gap := range r.Gaps {
		if gap.Code.Blocking() {
			fmt.Fprintf(&out, "  %s\n", gap.Code)
		}
	}
	return out.String()
}
