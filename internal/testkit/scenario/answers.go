package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Answer answers the questions
//
//	consumers NAME [paths] [evidence] [gaps]   the verdict, the gaps' codes and each consumer
//	unobserved                                 each unobserved principal and workload
//	downstream NAME, upstream NAME
//	datasets                                   each dataset with its columns
//
// Each takes since, until and namespace.
func Answer(g *impact.Graph, q *Question) string {
	var out strings.Builder
	var origin impact.Place
	if len(q.Words) > 1 {
		column, err := g.Column(q.Words[1], q.Options["namespace"])
		if err == nil {
			origin = impact.Place{Dataset: column.Dataset, Column: column}
		} else if origin.Dataset, _ = g.Dataset(q.Words[1], q.Options["namespace"]); origin.Dataset == nil {
			return fmt.Sprintln("error:", err)
		}
	}
	switch q.Words[0] {
	case "consumers":
		answer, err := g.Impact(q.t.Context(), origin, q.Window())
		testenv.Check(q.t, err)
		writeImpact(&out, answer, q)
	case "unobserved":
		principals, err := g.Unobserved(q.t.Context(), q.Options["namespace"], q.Window())
		testenv.Check(q.t, err)
		for _, p := range principals {
			for _, w := range p.Workloads {
				reads := lists.Map(w.Datasets, func(d *impact.Dataset) string { return d.Name })
				fmt.Fprintf(&out, "%s: %s, %s x%d %s%s\n", p.Principal.Name, w.Workload.Name, w.Reason, w.Runs, reads, when(w.Exports, " exports"))
			}
		}
	case "downstream", "upstream":
		for _, r := range g.Lineage(origin.Column, q.Words[0] == "upstream", 0, q.Window()).Relatives() {
			fmt.Fprintf(&out, "%d %s%s\n", r.Depth, r.Column.FullName(), when(!r.Certain, " possible"))
		}
	case "datasets":
		for _, d := range g.Datasets("") {
			columns := lists.Map(d.Columns, func(c *impact.Column) string { return when(c.Dropped, "-") + c.Name })
			fmt.Fprintf(&out, "%s %s%s %s\n", d.Namespace, d.Name, when(d.View, " view")+when(d.Dropped, " dropped"), columns)
		}
	default:
		q.t.Fatalf("unknown question %q", q.Words[0])
	}
	return out.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func writeImpact(out *strings.Builder, answer *impact.Impact, q *Question) {
	fmt.Fprint(out, answer.Verdict)
	for _, gap := range answer.Gaps {
		fmt.Fprint(out, " ", strings.ToLower(string(gap.Code)), when(slices.Contains(q.Words, "gaps"), ": "+gap.Message+"\n"))
	}
	fmt.Fprint(out, when(!strings.HasSuffix(out.String(), "\n"), "\n"))
	paths := map[*impact.Consumer][]*impact.Hop{}
	var hops []*impact.Hop
	for _, c := range answer.Consumers {
		if slices.Contains(q.Words, "paths") || slices.Contains(q.Words, "evidence") {
			paths[c] = c.Path()
		}
		if slices.Contains(q.Words, "evidence") {
			hops = append(hops, paths[c]...)
		}
	}
	evidence, err := answer.Evidence(q.t.Context(), hops, 2)
	testenv.Check(q.t, err)
	for _, c := range answer.Consumers {
		fmt.Fprintf(out, "%s %s: depth %d %s [%s]", strings.ToLower(string(c.Entity().Kind)), c.Entity().Name, c.Depth(),
			when(c.Values(), "values")+when(!c.Values(), "rows"), c.Uses())
		fmt.Fprintln(out, when(c.Runs > 0, fmt.Sprint(" x", c.Runs))+when(!c.Certain(), " possible")+when(c.Upkeep(), " upkeep")+
			when(c.Exports, " exports")+when(c.Dormant, " dormant")+when(c.Rhythm.Recurs(), " "+strings.ToLower(string(c.Rhythm.Kind)))+
			when(c.Unobserved != "", " "+string(c.Unobserved)))
		for _, hop := range paths[c] {
			writeHop(out, hop, evidence[hop])
		}
	}
}

func writeHop(out *strings.Builder, hop *impact.Hop, evidence []impact.Evidence) {
	var to string
	if hop.Workload != nil {
		to = hop.Workload.Name
	} else {
		to = hop.To.FullName()
	}
	fmt.Fprintf(out, "  %s -> %s%s\n", hop.From.FullName(), to, when(!hop.Certain, " possible"))
	for _, e := range evidence {
		fmt.Fprintf(out, "    %s %s%s%s\n", e.Source, e.Reference, when(e.At != impact.Always, e.At.Time().Format(" 01-02T15:04")), when(e.SQL != "", " "+e.SQL))
	}
}
