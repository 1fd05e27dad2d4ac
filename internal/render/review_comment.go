package render

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/internal/client"
)

const (
	// commentMarker lets a CI job find its own comment, and update it.
	commentMarker = "<!-- downwind-review -->\n"
	// commentLimit is under GitHub's 65,536 characters, and counts bytes.
	commentLimit    = 65_000
	commentRows     = 15
	commentListed   = 20
	pictureMaxEdges = 20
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

func markdownOf(sections []section) string {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	writeMarkdown(w, sections)
	// A strings.Builder cannot fail.
	_ = w.Flush()
	return text.String()
}

func capped(items []string) []string {
	if len(items) > commentListed {
		return append(items[:commentListed:commentListed], fmt.Sprintf("%d more left out here.", len(items)-commentListed))
	}
	return items
}

func commentOf(r *client.Review, findings, rows int) string {
	summary := ReviewSummary(r)
	sections := []section{{heading: summary[0], lines: summary[1:]}}
	for _, f := range r.Findings[:findings] {
		sections = append(sections, findingSections(f, rows)...)
	}
	if left := len(r.Findings) - findings; left > 0 {
		sections = append(sections, section{lines: []string{counted(left, "more finding") + " left out here. The JSON output has them all."}})
	}
	var readers []string
	listed := map[string]bool{}
	for _, f := range r.Findings {
		for _, a := range f.Affected {
			if c := a.Consumer; hurt(a) && a.Counts && logOnly(c) && !listed[c.Entity.ID] {
				listed[c.Entity.ID] = true
				readers = append(readers, fmt.Sprintf("%s: %s, %s, last on %s", c.Entity.Name, a.Effect, counted(c.QueryCount, "run"), optional(c.LastSeen, date)))
			}
		}
	}
	if readers != nil {
		sections = append(sections, section{heading: titled("Known only from the logs", len(readers)), list: capped(readers)})
	}
	coverage := reviewCoverage(r)
	coverage.list = capped(coverage.list)
	// The first section alone gets a large heading, so the coverage follows an empty one.
	return commentMarker + markdownOf(sections) + picture(r) + "\n" + markdownOf([]section{{}, coverage})
}

// picture draws the paths to the worst consumers, as many as fit a small graph.
func picture(r *client.Review) string {
	var nodes, edges []string
	effects := map[string]string{}
	id := func(name string) int {
		if !slices.Contains(nodes, name) {
			nodes = append(nodes, name)
		}
		return slices.Index(nodes, name)
	}
	for _, f := range r.Findings {
		for _, a := range f.Affected {
			path := a.Consumer.Path
			if !hurt(a) || !a.Counts || len(path) == 0 || len(edges)+len(path) > pictureMaxEdges {
				continue
			}
			for _, hop := range path {
				if edge := fmt.Sprintf("  n%d --> n%d\n", id(nodeName(hop.From)), id(nodeName(hop.To))); !slices.Contains(edges, edge) {
					edges = append(edges, edge)
				}
			}
			if end := nodeName(path[len(path)-1].To); effects[end] == "" {
				effects[end] = ": " + words(a.Effect)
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
	runes := []rune(Plain(text))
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
