package render

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/report"
)

// HTML is a format that only a report has.
const HTML Format = "html"

// WriteReport writes a report in any format. An item of its CSV is a finding.
func WriteReport(w io.Writer, r *report.Report, format Format) error {
	switch format {
	case HTML:
		return writeReportHTML(w, outlineReport(r))
	case Markdown:
		return writeReportMarkdown(w, outlineReport(r))
	}
	return View{
		value:    r,
		sections: func() []section { return outlineSections(outlineReport(r)) },
		records:  func() [][]string { return reportRecords(r) },
	}.Write(w, format)
}

func outlineSections(o reportOutline) []section {
	const sampleWidth = 140
	sections := []section{{heading: o.title + ", " + o.period, lines: o.Summary}}
	for _, g := range o.groups {
		s := section{heading: g.heading(), header: []string{"State", "Workload", "Reason", "Runs", "Rhythm", "Last seen", "Next", "Marks"}}
		for _, f := range g.findings {
			details := []string{"reads " + readWords(f), "ask " + askWords(f)}
			if sql := []rune(strings.Join(strings.Fields(text(f.SampleSQL)), " ")); len(sql) > sampleWidth {
				details = append(details, string(sql[:sampleWidth])+" …")
			} else if len(sql) > 0 {
				details = append(details, string(sql))
			}
			s.rows = append(s.rows, row{url: text(f.Workload.URL), details: append(details, f.ID), cells: []string{string(f.State), f.Workload.Name, f.Reason,
				number(f.QueryCount), report.RhythmWords(f.Rhythm), date(f.LastSeen), optional(f.NextExpected, date), strings.Join(marks(f), ", ")}})
		}
		if len(g.elsewhere) > 0 {
			s.list = []string{"Also read by " + some(g.elsewhere)}
		}
		sections = append(sections, s)
	}
	if len(o.groups) > 0 {
		sections = append(sections, section{heading: "What to do", list: []string{
			"Declare a finding: `downwind report --format markdown` gives the YAML for each, ready to paste.",
			"Or set it aside for a while: downwind acknowledge FINDING --note TEXT --expires 30d"}})
	}
	return append(sections, o.tables...)
}

func writeReportMarkdown(w io.Writer, o reportOutline) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# %s, %s\n\n", markdownText(o.title), markdownText(o.period))
	write := func(sections ...section) {
		writeMarkdown(out, sections)
		fmt.Fprintln(out)
	}
	write(section{list: o.Summary})
	for _, g := range o.groups {
		write(section{heading: g.heading()})
		for _, f := range g.findings {
			fmt.Fprintf(out, "### %s: %s\n\n", f.State, markdownText(f.Workload.Name))
			facts := each([]string{activityWords(f, o.Window), reasonWords[f.Reason], "Reads " + readWords(f), "Ask " + askWords(f)}, markdownText)
			if f.Workload.URL != nil {
				facts = append(facts, markdownURL(*f.Workload.URL))
			}
			fmt.Fprintf(out, "- %s\n- %s\n\n", strings.Join(facts, "\n- "), strings.Join(append(marks(f), "`"+f.ID+"`"), ", "))
			for _, s := range snippets(f) {
				write(section{lines: []string{s.Title + ":"}, code: s.Code})
			}
		}
		if len(g.elsewhere) > 0 {
			write(section{lines: []string{"Also read by " + some(g.elsewhere) + "."}})
		}
	}
	for _, s := range o.tables {
		write(s)
	}
	return out.Flush()
}

type snippet struct{ Title, Code string }

// snippets leaves out the suggestions for a finding that is gone.
func snippets(f *report.Finding) []snippet {
	all := []snippet{{"Sample statement", strings.NewReplacer("\t", "    ", "\r\n", "\n").Replace(text(f.SampleSQL))}}
	if f.State != "GONE" {
		all = append(all, snippet{"To declare it, add this to your consumers", f.Declaration}, snippet{"Or add this to dbt's exposures", text(f.Exposure)})
	}
	return slices.DeleteFunc(all, func(s snippet) bool { return s.Code == "" })
}

func reportRecords(r *report.Report) [][]string {
	records := [][]string{{"id", "state", "headline", "principal", "namespace", "workload", "kind", "tool", "url", "reason", "attribution", "queryCount",
		"exports", "service", "rhythm", "firstSeen", "lastSeen", "nextExpected", "tier", "team", "datasets", "dataOwners", "ask", "sampleSql",
		"acknowledgedUntil", "upkeep"}}
	for i, f := range slices.Concat(r.Findings, r.Upkeep) {
		acknowledged := ""
		if f.Acknowledgement != nil {
			acknowledged = instant(f.Acknowledgement.Expires)
		}
		records = append(records, []string{f.ID, string(f.State), strconv.FormatBool(f.Headline), f.Principal.Name, f.Principal.Namespace,
			f.Workload.Name, f.Workload.Kind, text(f.Workload.Tool), text(f.Workload.URL), f.Reason, string(f.Attribution), number(f.QueryCount),
			strconv.FormatBool(f.Exports), strconv.FormatBool(f.Service), f.Rhythm, instant(f.FirstSeen), instant(f.LastSeen),
			optional(f.NextExpected, instant), optional(f.Tier, number[int]), text(f.Team), cell(each(f.Datasets, func(d report.Read) string { return d.Name })),
			cell(each(f.DataOwners, ownerWords)), cell(each(f.Ask, ownerWords)), strings.Join(strings.Fields(text(f.SampleSQL)), " "),
			acknowledged, strconv.FormatBool(i >= len(r.Findings))})
	}
	return records
}

// ReportSubject is one line for a mail's subject.
func ReportSubject(r *report.Report) string {
	counts := r.Totals.Headline
	return Plain(fmt.Sprintf("%s: %d new, %d continuing, %d gone (%s)", reportTitle(r), counts.New, counts.Continuing, counts.Gone,
		periodWords(r.Window, r.Location())))
}

// chatMarks are what Slack and its likes take for markup, a link or a mention.
var chatMarks = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "ˋ", "*", "∗", "~", "∼", "[", "［",
	"@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.")

// ReportMessage gives the summary and the chief changes, as text for a chat.
func ReportMessage(r *report.Report) string {
	const mostFindings, mostRunes = 10, 300
	lines := append([]string{reportTitle(r) + ", " + periodWords(r.Window, r.Location()), ""}, r.Summary...)
	changes := slices.DeleteFunc(slices.Clone(r.Findings), func(f *report.Finding) bool { return !f.Headline || f.State == "CONTINUING" })
	for i, f := range changes[:min(len(changes), mostFindings)] {
		if i == 0 {
			lines = append(lines, "")
		}
		lines = append(lines, fmt.Sprintf("• %s: %s (%s). Ask %s. It reads %s.", f.State, f.Workload.Name,
			strings.Join(append([]string{report.RhythmWords(f.Rhythm)}, marks(f)...), ", "), askWords(f),
			some(each(f.Datasets, func(d report.Read) string { return d.Name }))))
	}
	if more := len(changes) - mostFindings; more > 0 {
		lines = append(lines, fmt.Sprintf("• and %s more: run downwind report", report.Number(more)))
	}
	for _, gap := range r.Coverage.Gaps {
		if gap.Blocking {
			lines = append(lines, "Not seen: "+gap.Message)
		}
	}
	return strings.Join(each(lines, func(line string) string {
		if runes := []rune(line); len(runes) > mostRunes {
			line = string(runes[:mostRunes]) + "…"
		}
		return chatMarks.Replace(Plain(line))
	}), "\n")
}

// KeptReports is the view of the reports made on schedule. An item is one delivery, or a report that has none.
func KeptReports(kept *client.KeptReports) View {
	header := []string{"id", "due", "owner", "destination", "delivered", "attempts", "lastError"}
	rows := func() (all [][]string) {
		for _, r := range kept.KeptReports {
			if len(r.Deliveries) == 0 {
				all = append(all, []string{r.ID, instant(r.Due), text(r.Owner), "", "", "", ""})
			}
			for _, d := range r.Deliveries {
				all = append(all, []string{r.ID, instant(r.Due), text(r.Owner), d.Destination, strconv.FormatBool(d.Delivered), number(d.Attempts), text(d.LastError)})
			}
		}
		return all
	}
	return View{value: kept, records: func() [][]string { return append([][]string{header}, rows()...) }, sections: func() []section {
		s := section{heading: titled("Kept reports", len(kept.KeptReports)), rows: each(rows(), func(cells []string) row { return row{cells: cells} }),
			header: []string{"Id", "Due", "Owner", "Destination", "Delivered", "Attempts", "Last error"}}
		if len(s.rows) == 0 {
			s.lines = []string{"A server keeps one each time that report.schedule, in its configuration, calls for it."}
		}
		return []section{s}
	}}
}
