package report

import (
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/words"
)

// summarise gives the five lines that a report opens with.
func summarise(r *Report) []string {
	return []string{changeLine(r), firstLine(r), readsLine(r), quietLine(r), coverageLine(r)}
}

func changeLine(r *Report) string {
	counts := r.Totals.Headline
	line := fmt.Sprintf("%s, %s continuing and %s gone.", words.Counted(counts.New, "new unobserved consumer"), words.Number(counts.Continuing), words.Number(counts.Gone))
	if r.Baseline {
		line = fmt.Sprintf("This is the baseline: %s, with no earlier evidence to compare.", words.Counted(counts.New, "unobserved consumer"))
	}
	if r.Totals.Acknowledged > 0 {
		line += fmt.Sprintf(" %s more acknowledged.", words.Number(r.Totals.Acknowledged))
	}
	return line
}

func firstLine(r *Report) string {
	if i := slices.IndexFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(impact.GapUnknownOwner) }); i >= 0 {
		return r.Coverage.Gaps[i].Message
	}
	for _, state := range []usage.State{usage.StateNew, usage.StateContinuing} {
		if f := lists.Find(r.Findings, func(f *Finding) bool { return f.Headline && f.State == state }); f != nil {
			first := AlikeReads(f.Datasets)[0]
			verb, what := "reads", first.Label()
			if f.Exports {
				verb = "exports"
			}
			if others := len(f.Datasets) - len(first.Members); others > 0 {
				what += " and " + words.Counted(others, "other dataset")
			}
			return fmt.Sprintf("Start with %s, which %s %s (%s).", f.Workload.Name, verb, what, words.Rhythm(f.Rhythm))
		}
	}
	return "The logs show no recurring, service or exporting reader that needs declaring."
}

func readsLine(r *Report) string {
	total := r.Totals.QueryCount
	if total == 0 {
		return "The logs show no read in this period, upkeep aside."
	}
	line := fmt.Sprintf("Declared lineage accounts for %s of %s", *r.Totals.Accounted(), words.Counted(total, "read"))
	var people int
	var queries int64
	for _, team := range r.Teams {
		people, queries = people+team.People, queries+team.QueryCount
	}
	if people > 0 {
		line += fmt.Sprintf("; %s made %s", words.Counted(people, "person"), words.Counted(queries, "one-off query"))
	}
	return line + "."
}

func quietLine(r *Report) string {
	columns := 0
	for _, u := range r.UnusedColumns {
		columns += len(u.Columns)
	}
	line := "The logs no longer show " + words.Counted(len(r.SilentConsumers), "declared consumer")
	if len(r.SilentConsumers) == 0 {
		line = "No declared consumer was seen to stop"
	}
	if columns == 0 && slices.ContainsFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(impact.GapUnusedUnsettled) }) {
		return line + "; the logs are not whole enough to call any column unused."
	}
	if columns == 0 {
		return line + ", and no column was found unused."
	}
	return line + "; no use was seen of " + words.Counted(columns, "column") + "."
}

func coverageLine(r *Report) string {
	switch blocking := len(lists.Filter(r.Coverage.Gaps, func(g Gap) bool { return g.Blocking })); {
	case blocking > 0:
		return fmt.Sprintf("Consumers may be missing: see %s in the logs, at the end.", words.Counted(blocking, "gap"))
	case slices.ContainsFunc(r.Coverage.Gaps, func(g Gap) bool { return g.Code == string(impact.GapAssumed) }):
		return "The logs are assumed to cover the period: see the end."
	case !r.Coverage.Complete:
		return fmt.Sprintf("The logs cover the period, with %s at the end.", words.Counted(len(r.Coverage.Gaps), "caveat"))
	}
	return "The logs cover the whole period."
}
