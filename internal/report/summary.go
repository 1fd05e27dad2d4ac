package report

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
)

// summarise gives the five lines that a report opens with.
func summarise(r *Report) []string {
	return []string{changeLine(r), firstLine(r), readsLine(r), quietLine(r), coverageLine(r)}
}

func changeLine(r *Report) string {
	counts := r.Totals.Headline
	line := fmt.Sprintf("%s, %s continuing and %s gone.", Counted(counts.New, "new unobserved consumer"), Number(counts.Continuing), Number(counts.Gone))
	if r.Baseline {
		line = fmt.Sprintf("This is the baseline: %s, with no earlier evidence to compare.", Counted(counts.New, "unobserved consumer"))
	}
	if r.Totals.Acknowledged > 0 {
		line += fmt.Sprintf(" %s more acknowledged.", Number(r.Totals.Acknowledged))
	}
	return line
}

func firstLine(r *Report) string {
	if i := slices.IndexFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(gapUnknownOwner) }); i >= 0 {
		return r.Coverage.Gaps[i].Message
	}
	for _, state := range []usage.State{usage.StateNew, usage.StateContinuing} {
		if i := slices.IndexFunc(r.Findings, func(f *Finding) bool { return f.Headline && f.State == state }); i >= 0 {
			f := r.Findings[i]
			verb, what := "reads", f.Datasets[0].Name
			if f.Exports {
				verb = "exports"
			}
			if len(f.Datasets) > 1 {
				what += " and " + Counted(len(f.Datasets)-1, "other dataset")
			}
			return fmt.Sprintf("Start with %s, which %s %s (%s).", f.Workload.Name, verb, what, RhythmWords(f.Rhythm))
		}
	}
	return "The logs show no recurring, service or exporting reader that needs declaring."
}

func readsLine(r *Report) string {
	total := r.Totals.QueryCount
	if total == 0 {
		return "The logs show no read in this period, upkeep aside."
	}
	line := fmt.Sprintf("Declared lineage accounts for %s of %s", Percent(float64(total-r.Totals.UnobservedQueryCount)/float64(total)), Counted(total, "read"))
	var people int
	var queries int64
	for _, team := range r.Teams {
		people, queries = people+team.People, queries+team.QueryCount
	}
	if people > 0 {
		line += fmt.Sprintf("; %s made %s", Counted(people, "person"), Counted(queries, "one-off query"))
	}
	return line + "."
}

func quietLine(r *Report) string {
	columns := 0
	for _, u := range r.UnusedColumns {
		columns += len(u.Columns)
	}
	line := "The logs no longer show " + Counted(len(r.SilentConsumers), "declared consumer")
	if len(r.SilentConsumers) == 0 {
		line = "No declared consumer was seen to stop"
	}
	if columns == 0 && slices.ContainsFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(gapUnusedUnsettled) }) {
		return line + "; the logs are not whole enough to call any column unused."
	}
	if columns == 0 {
		return line + ", and no column was found unused."
	}
	return line + "; no use was seen of " + Counted(columns, "column") + "."
}

func coverageLine(r *Report) string {
	switch blocking := countWhere(r.Coverage.Gaps, func(g Gap) bool { return g.Blocking }); {
	case blocking > 0:
		return fmt.Sprintf("Consumers may be missing: see %s in the logs, at the end.", Counted(blocking, "gap"))
	case slices.ContainsFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(impact.GapAssumed) }):
		return "The logs are assumed to cover the period: see the end."
	case !r.Coverage.Complete:
		return fmt.Sprintf("The logs cover the period, with %s at the end.", Counted(len(r.Coverage.Gaps), "caveat"))
	}
	return "The logs cover the whole period."
}

var english = message.NewPrinter(language.English)

// Number groups digits, for people.
func Number[N int | int64](n N) string { return english.Sprintf("%d", int64(n)) }

// Counted gives a number with its noun.
func Counted[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case noun == "person":
		noun = "people"
	case strings.HasSuffix(noun, "query"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent never rounds a part to none or to all.
func Percent(share float64) string {
	percent := int(share*100 + 0.5)
	if share > 0 && share < 1 {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%d%%", percent)
}

// RhythmWords spells a rhythm for people.
func RhythmWords(kind string) string { return strings.ToLower(strings.ReplaceAll(kind, "_", "-")) }
