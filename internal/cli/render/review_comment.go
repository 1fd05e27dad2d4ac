package render

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

const (
	// commentMarker lets a CI job find its own comment, and update it.
	commentMarker = "<!-- downwind-review -->\n"
	// commentLimit is under GitHub's 65,536 characters, and counts bytes.
	commentLimit    = 65_000
	commentRows     = 30
	commentListed   = 20
	pictureMaxEdges = 8
)

// ReviewComment gives one pull-request comment. What does not fit is left out, and counted.
func ReviewComment(r *client.Review) string {
	for findings, rows := len(r.Findings), commentRows; ; {
		comment := commentOf(r, findings, rows)
		switch {
		case len(comment) <= commentLimit:
			return comment
		case rows > 3:
			rows /= 2
		case findings > 0:
			findings = findings * 3 / 4
		default:
			const end = "\n\nThe rest is left out."
			return strings.ToValidUTF8(comment[:commentLimit-len(end)], "") + end
		}
	}
}

func capped(items []string) []string {
	if len(items) > commentListed {
		return append(items[:commentListed:commentListed], fmt.Sprintf("%d more left out here.", len(items)-commentListed))
	}
	return items
}

// hurtConsumer is a consumer that a finding hurts. A job stands for the datasets that it builds.
type hurtConsumer struct {
	client.Affected
	builds []client.Entity
}

func (p hurtConsumer) name() string { return p.Consumer.Entity.Name }

// hurtBy lists those whom a finding hurts, worst first, and a job and its tables once.
func hurtBy(f client.Finding) []hurtConsumer {
	jobs, built := map[string]bool{}, map[string][]client.Entity{}
	for _, a := range f.Affected {
		jobs[a.Consumer.Entity.Id] = hurt(a) && a.Counts
	}
	var consumers []hurtConsumer
	for _, a := range f.Affected {
		if job := conv.Value(a.BuiltBy); hurt(a) && jobs[job] {
			built[job] = append(built[job], a.Consumer.Entity)
		} else if hurt(a) {
			consumers = append(consumers, hurtConsumer{Affected: a})
		}
	}
	for i, p := range consumers {
		consumers[i].builds = built[p.Consumer.Entity.Id]
	}
	return consumers
}

func (p hurtConsumer) owners() []string {
	owners := ownerNames(p.Consumer.Entity.Owners)
	for _, table := range p.builds {
		owners = lists.AddNew(owners, ownerNames(table.Owners)...)
	}
	return owners
}

func (p hurtConsumer) row() layout.Row {
	r := affectedRow(p.Affected)
	r.Cells[3] = words.Some(p.owners())
	if p.builds != nil {
		r.Cells[2] += ", which builds " + words.Some(lists.Map(p.builds, func(table client.Entity) string { return table.Name }))
	}
	return r
}

func commentOf(r *client.Review, findings, rows int) string {
	// Only the first section gets a large heading, so these follow an empty one.
	sections := []layout.Section{{}}
	for _, f := range r.Findings[:findings] {
		sections = append(sections, findingSections(f, lists.Map(hurtBy(f), hurtConsumer.row), rows)...)
	}
	if left := len(r.Findings) - findings; left > 0 {
		sections = append(sections, layout.Section{Lines: []string{impact.Counted(left, "more finding") + " left out here. The JSON output has them all."}})
	}
	coverage := reviewCoverage(r)
	coverage.List = capped(coverage.List)
	return commentMarker + layout.MarkdownOf(lead(r)) + "\n<details><summary>Each finding and consumer, and the coverage</summary>\n\n" +
		layout.MarkdownOf(append(sections, coverage)) + picture(r) + "\n</details>\n"
}

// picture draws the paths to the worst consumers that are not reached in one step, as many as fit a small graph.
func picture(r *client.Review) string {
	var nodes, edges []string
	effects := map[string]string{}
	id := func(name string) int {
		nodes = lists.AddNew(nodes, name)
		return slices.Index(nodes, name)
	}
	for _, f := range r.Findings {
		for _, p := range hurtBy(f) {
			path := p.Consumer.Path
			if !p.Counts || len(path) < 2 || p.builds != nil || len(edges)+len(path) > pictureMaxEdges {
				continue
			}
			for _, hop := range path {
				edges = lists.AddNew(edges, fmt.Sprintf("  n%d --> n%d\n", id(nodeName(hop.From)), id(nodeName(hop.To))))
			}
			if end := nodeName(path[len(path)-1].To); effects[end] == "" {
				effects[end] = ": " + words.Constant(p.Effect)
			}
		}
	}
	if edges == nil {
		return ""
	}
	var out strings.Builder
	out.WriteString("\n```mermaid\nflowchart LR\n")
	for i, name := range nodes {
		fmt.Fprintf(&out, "  n%d[\"%s%s\"]\n", i, mermaidText(name), effects[name])
	}
	return out.String() + strings.Join(edges, "") + "```\n"
}

// mermaidText writes anything that could be markup as an entity.
func mermaidText(text string) string {
	const longest = 60
	runes := []rune(layout.Plain(text))
	if len(runes) > longest {
		runes = append([]rune("..."), runes[len(runes)-longest:]...)
	}
	var out strings.Builder
	for _, r := range runes {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ._-", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
