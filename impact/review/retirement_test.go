package review_test

import (
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/testenv/scenario"
)

func TestRemovalOfWhatIsDeprecated(t *testing.T) {
	t.Parallel()
	story := scenario.Parse(t, `-- ddl --
create table shop.mart.orders (id int, order_total int, total int);
-- log covers=01-01..12-01 --
01-01T06:00..05-10/daily SWITCHES | select order_total from mart.orders
05-11T06:00..11-30/daily SWITCHES | select total from mart.orders
01-06T09:00..05-26/weekly STRAGGLER | select order_total from mart.orders
`)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	day := func(month time.Month, date int) time.Time { return time.Date(2026, month, date, 0, 0, 0, 0, time.UTC) }
	drop := func(on time.Time) *review.Review {
		window, err := impact.NewWindow(nil, &on, scenario.Now)
		check(t, err)
		answer, err := review.Run(t.Context(), world.Graph(), window, review.Request{Namespace: "snowflake://acme",
			Migration: []change.File{{Name: "drop.sql", Content: "alter table shop.mart.orders drop column order_total"}}})
		check(t, err)
		return answer
	}
	if answer := drop(day(6, 29)); answer.Outcome != review.Breaking {
		t.Errorf("with no deprecation, the window's readers must break:\n%s", describe(answer))
	}
	book, err := deprecation.Open(world.Graph(), impact.At(scenario.Now))
	check(t, err)
	entry, err := book.Deprecate(deprecation.Proposal{Name: "order_total", ReplacedBy: "total",
		Terms: deprecation.Terms{Owner: "finance", Reason: "A test.", AnnouncedAt: day(5, 4), RemoveOn: day(6, 29)}}, "")
	check(t, err)
	check(t, world.Store.Record(t.Context(), entry))
	for on, want := range map[time.Time]review.Outcome{
		day(5, 28): review.Breaking, day(6, 20): review.NeedsReview, day(6, 29): review.Safe,
		day(11, 1): review.Safe, day(12, 20): review.Unknown,
	} {
		answer := drop(on)
		if answer.Outcome != want || answer.FailsGate != on.Before(day(6, 29)) ||
			!strings.Contains(strings.Join(answer.Findings[0].Notes, " "), "for removal on 2026-06-29") {
			t.Errorf("on %s, want %s and the deprecation cited: %v\n%s", on, want, answer.Findings[0].Notes, describe(answer))
		}
	}
}
