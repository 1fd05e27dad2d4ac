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
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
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

func suffix(f *usage.Finding) string { return f.ID[len(f.ID)-6:] }

// freeName gives a name that no declaration has, and that is suggested for no other finding.
func (b *builder) freeName(f *usage.Finding) string {
	name := suggestedName(f)
	if b.names[name] == 1 {
		return name
	}
	free := fmt.Sprintf("%s (%s)", name, suffix(f))
	for n := 2; b.names[free] > 0; n++ {
		free = fmt.Sprintf("%s (%s, %d)", name, suffix(f), n)
	}
	return free
}

const mostToName = 20

// declarationReads lists all that a finding ever read. Like tables become a pattern, which will cover the next tenant too,
// unless they are few enough to name and the pattern would take in others.
func (b *builder) declarationReads(f *usage.Finding) (reads []Read) {
	for _, family := range AlikeReads(b.reads(f.EverRead, slices.Concat(f.Reads, f.Later))) {
		if size := len(family.Members); size == 1 || size > mostToName || size == b.countLike(family.Name, family.Members[0].Namespace) {
			reads = append(reads, Merged(family))
		} else {
			reads = append(reads, family.Members...)
		}
	}
	return reads
}

// countLike stops once there are too many to name.
func (b *builder) countLike(pattern, namespace string) int {
	key := [2]string{namespace, pattern}
	count, known := b.matches.Load(key)
	if !known {
		count = len(b.graph.DatasetsLike(config.TablePattern(pattern), namespace, mostToName+1))
		b.matches.Store(key, count)
	}
	return count.(int)
}

// declaration gives an item for a list of declared consumers.
// It matches by the reader's id, since no pattern can say "and nothing else on this account".
func declaration(f *usage.Finding, shown *Finding) string {
	ask := shown.Ask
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
	field("- ", "name", shown.DeclarationName)
	if f.Reason == impact.UndeclaredRead {
		field("  ", "extends", f.Workload.ID)
	} else {
		if f.Workload.Page != "" {
			field("  ", "kind", "dashboard")
		}
		// An account's name or a user's number is a lead, and no owner.
		if len(f.Workload.Owners) > 0 || ask[0].Contact != nil {
			field("  ", "owner", ask[0].Name)
			field("  ", "contact", conv.Value(ask[0].Contact))
		}
		field("  ", "url", conv.Value(WorkloadOf(f.Workload).URL))
		if f.Exports {
			out.WriteString("  exports: true\n")
		}
		fmt.Fprintf(&out, "  match:\n    - {principal: %s, reader: %s}\n", scalar(f.Principal.Name), f.Workload.ID)
	}
	out.WriteString("  reads:\n")
	for _, read := range shown.DeclarationReads {
		field("    - ", "dataset", read.Name)
		field("      ", "namespace", read.Namespace)
		if read.Columns != nil {
			write("      columns: [", strings.Join(lists.Map(read.Columns, scalar), ", "), "]\n")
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
	if contact := conv.Value(ask[0].Contact); strings.Index(contact, "@") > 0 {
		fmt.Fprintf(&out, "    email: %s\n", inert(contact))
	}
	out.WriteString("  depends_on:\n")
	for _, d := range f.EverRead {
		fmt.Fprintf(&out, "    - %s\n", d.DbtRef)
	}
	return new(out.String())
}
