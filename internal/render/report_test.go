package render

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/report"
)

// reportWith has one text in every place that a log can reach.
func reportWith(text string) *report.Report {
	owners := []report.Owner{{Name: text, Contact: &text}}
	workload := report.Workload{Name: text, Tool: &text, URL: &text, Owners: owners}
	finding := report.Finding{ID: "finding_1", State: "NEW", Headline: true, Rhythm: "DAILY", Principal: report.Principal{Name: text}, Workload: workload,
		Datasets: []report.Read{{Name: text, Columns: []string{text}}}, DataOwners: owners, Ask: owners, SampleSQL: &text, Declaration: text, Exposure: &text}
	known := finding
	known.ID, known.Acknowledgement = "finding_2", &impact.Acknowledgement{Note: text, Author: text}
	return &report.Report{Owner: &text, Summary: []string{"Start with " + text}, Findings: []*report.Finding{&finding, &known},
		Groups: []report.Group{{Owner: &owners[0], FindingIDs: []string{finding.ID}}}, Teams: []report.Team{{Name: &text, Datasets: []string{text}}},
		SilentConsumers: []report.SilentConsumer{{Workload: workload}}, Coverage: report.Coverage{Gaps: []report.Gap{{Message: "The " + text, Blocking: true}}}}
}

func TestAReportKeepsNamesAsText(t *testing.T) {
	for _, text := range []string{
		`<script>alert(1)</script><img src=x>`, "javascript:alert(1)", "[a](https://example.com) <https://example.com|b> www.example.com",
		"x\n```\n\n<img src=x>\r\n# y", "=HYPERLINK(1)", "\x1b[2J\u202e", "<!channel> @here",
	} {
		r := reportWith(text)
		written := func(format Format) string {
			var out strings.Builder
			if err := WriteReport(&out, r, format); err != nil {
				t.Fatal(err)
			}
			if strings.ContainsFunc(out.String(), func(c rune) bool { return c != '\n' && isCommand(c) }) {
				t.Errorf("%q: the %s form has a control character", text, format)
			}
			return out.String()
		}
		written(Table)
		written(JSON)
		var converted strings.Builder
		judge := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
		if err := judge.Convert([]byte(written(Markdown)), &converted); err != nil {
			t.Fatal(err)
		}
		for format, page := range map[Format]string{HTML: written(HTML), Markdown: converted.String()} {
			if strings.Contains(page, "<script") || strings.Contains(page, "<img") || strings.Contains(page, "<a ") || strings.Count(page, "<h1") != 1 {
				t.Errorf("%q became markup in %s:\n%s", text, format, page)
			}
		}
		records, err := csv.NewReader(strings.NewReader(written(CSV))).ReadAll()
		if err != nil || len(records) != 3 || slices.ContainsFunc(records[1], func(cell string) bool { return strings.HasPrefix(cell, "=") }) {
			t.Errorf("%q gave the CSV %q (%v)", text, records, err)
		}
		if message := ReportMessage(r); strings.ContainsAny(message, "<>[`") || strings.Contains(message, "://") || strings.Contains(message, "@here") {
			t.Errorf("%q became markup in a chat:\n%s", text, message)
		}
		if strings.ContainsFunc(ReportSubject(r), unicode.IsControl) {
			t.Errorf("%q broke the subject", text)
		}
	}
}
