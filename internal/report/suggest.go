package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/config"
)

var (
	// keywords are the plain words that some version of YAML takes for other than text.
	keywords = strings.Fields("y n yes no on off true false null nan inf")
	// dbt renders its YAML as a template.
	templateMark = regexp.MustCompile(`\{+`)
	notForName   = regexp.MustCompile(`[^a-z0-9]+`)
)

// scalar writes text so that YAML reads it back as the same text, on one line.
func scalar(text string) string {
	if isPlain(text) && !slices.ContainsFunc(keywords, func(word string) bool { return len(word) == len(text) && strings.EqualFold(word, text) }) {
		return text
	}
	return strconv.Quote(text)
}

// isPlain takes a name that starts with a letter, and any more words after single spaces.
// A report asks it of millions of names, which is too many for a regular expression.
func isPlain(text string) bool {
	laterWord := false
	for i := range len(text) {
		switch c := text[i]; {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z':
		case i == 0:
			return false
		case c >= '0' && c <= '9', c == '_', c == '.':
		case c == ' ' && text[i-1] != ' ' && i < len(text)-1:
			laterWord = true
		case !laterWord || !strings.ContainsRune("/()-", rune(c)):
			return false
		}
	}
	return text != ""
}

func suggestedName(f *usage.Finding) string {
	if f.Reason == impact.UndeclaredRead {
		return "More reads of " + f.Workload.Name
	}
	return f.Workload.Name
}

// suffix tells a finding from others of its name.
func suffix(f *usage.Finding) string { return f.ID[len(f.ID)-6:] }

// declaration gives an item for a list of declared consumers. It names all that the finding ever read,
// and matches by the reader's id, since no pattern can say "and nothing else on this account".
func (b *builder) declaration(f *usage.Finding, ask []Owner) string {
	var out strings.Builder
	write := func(texts ...string) {
		for _, text := range texts {
			out.WriteString(text)
		}
	}
	field := func(indent, key, value string) {
		if value != "" {
			write(indent, key, ": ", scalar(value), "\n")
		}
	}
	name := suggestedName(f)
	if b.names[name] > 1 {
		name += " (" + suffix(f) + ")"
	}
	field("- ", "name", name)
	if f.Reason == impact.UndeclaredRead {
		field("  ", "extends", f.Workload.ID)
	} else {
		if f.Workload.Page != "" {
			field("  ", "kind", "dashboard")
		}
		// An account's name or a user's number is a lead, and no owner.
		if len(f.Workload.Owners) > 0 || ask[0].Contact != nil {
			field("  ", "owner", ask[0].Name)
			field("  ", "contact", valueOf(ask[0].Contact))
		}
		field("  ", "url", valueOf(workloadOf(f.Workload).URL))
		if f.Exports {
			out.WriteString("  exports: true\n")
		}
		fmt.Fprintf(&out, "  match:\n    - {principal: %s, reader: %s}\n", scalar(f.Principal.Name), f.Workload.ID)
	}
	out.WriteString("  reads:\n")
	for _, read := range b.reads(f.EverRead, f.Reads) {
		field("    - ", "dataset", read.Name)
		field("      ", "namespace", read.Namespace)
		if read.Columns != nil {
			for i, column := range read.Columns {
				read.Columns[i] = scalar(column)
			}
			write("      columns: [", strings.Join(read.Columns, ", "), "]\n")
		}
	}
	// The report would otherwise hold on to the builder's spare room.
	return strings.Clone(out.String())
}

// exposure gives an item for a dbt project's exposures, where its URL alone would match the reader and dbt builds all that it reads.
func exposure(f *usage.Finding, ask []Owner) *string {
	page := f.Workload.Page
	if !config.IsWebURL(page) || templateMark.MatchString(page) || slices.ContainsFunc(f.EverRead, func(d *impact.Dataset) bool { return d.DbtRef == "" }) {
		return nil
	}
	inert := func(text string) string { return scalar(templateMark.ReplaceAllString(text, "(")) }
	label := strings.TrimPrefix(f.Workload.Name, f.Principal.Name+" / ")
	name := cmp.Or(strings.Trim(notForName.ReplaceAllString(strings.ToLower(label), "_"), "_"), "dashboard")
	var out strings.Builder
	fmt.Fprintf(&out, "- name: %s\n  label: %s\n  type: dashboard\n  url: %s\n  owner:\n    name: %s\n",
		scalar(name+"_"+suffix(f)), inert(label), scalar(page), inert(ask[0].Name))
	if contact := valueOf(ask[0].Contact); strings.Index(contact, "@") > 0 {
		fmt.Fprintf(&out, "    email: %s\n", inert(contact))
	}
	out.WriteString("  depends_on:\n")
	for _, d := range f.EverRead {
		fmt.Fprintf(&out, "    - %s\n", d.DbtRef)
	}
	return new(out.String())
}
