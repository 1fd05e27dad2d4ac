package stagetest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/stages"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Case is some evidence, and what the stages have made of it.
type Case struct {
	Evidence
	*stages.Stages
	output strings.Builder
}

// Run checks what show prints for each case of testdata/cases.txt.
func Run(t *testing.T, show func(*Case)) {
	const path = "testdata/cases.txt"
	archive, title, c := must(txtar.ParseFile(path)), "", &Case{}
	for i, section := range archive.Files {
		switch kind, argument, _ := strings.Cut(section.Name, " "); kind {
		case "case":
			title, c = argument, &Case{Evidence: Evidence{Namespace: platform.NormalNamespace(cmp.Or(strings.TrimSpace(string(section.Data)), "postgres://db"))}}
			c.Config.Warehouses = []config.Warehouse{{Namespace: c.Namespace, DefaultDatabase: "shop", DefaultSchema: "public"}}
		case "want":
			c.Stages = stages.New(tables.NewEstate(c.Config), c)
			c.Logs.Shapes, c.Logs.Accesses, c.Logs.Sessions = c.shapes, c.accesses, c.sessions
			must(0, c.Update(t.Context(), c.news))
			show(c)
			archive.Files[i].Data = []byte(regexp.MustCompile(`(?i)shop\.public\.`).ReplaceAllString(c.output.String(), ""))
			if got := string(archive.Files[i].Data); got != string(section.Data) && !testenv.Updating() {
				t.Errorf("%s\ngot:\n%swant:\n%s", title, got, section.Data)
			}
		default:
			c.add(kind, argument, string(section.Data))
		}
	}
	if testenv.Updating() {
		testenv.Golden(t, path, string(txtar.Format(archive)))
	}
}

// Activities gives those of some statements, in the order of their first runs.
func Activities(statements *keyed.Results[bind.Logged]) (all []bind.Activity) {
	for _, s := range statements.All() {
		all = slices.AppendSeq(all, s.Each)
	}
	slices.SortFunc(all, bind.Activity.Compare)
	return all
}

// Values lists the values of some results, in order of key.
func Values[V any](results *keyed.Results[V]) (all []V) {
	for _, value := range results.All() {
		all = append(all, value)
	}
	return all
}

// Print writes a line of output, and leaves out the values that are empty.
func (c *Case) Print(values ...any) {
	words := lists.Present(lists.Map(values, c.Text)...)
	fmt.Fprintln(&c.output, strings.Join(words, " "))
}

func (c *Case) Text(value any) (text string) {
	switch v := value.(type) {
	case tables.ID:
		if !v.IsZero() {
			text = c.Edges.Tables.Tables(nil).Get(v).Name()
		}
	case impact.Instant:
		if v != impact.Always && v != impact.Forever {
			text = strings.TrimSuffix(v.Time().Format("01-02T15:04"), "T00:00")
		}
	case impact.Spans:
		for _, span := range impact.Union(v...) {
			text += "[" + c.Text(span.Since) + ".." + c.Text(span.Until) + "]"
		}
	case impact.Flags:
		text = If(v&impact.Possible != 0, "possible ") + If(v&impact.RowsOnly != 0, "rows-only ") + If(v&impact.Upkeep != 0, "upkeep ") +
			If(v&impact.Indirect != 0, "indirect")
	case flow.Link:
		names := strings.Join(v.Names.All(), ",")
		text = c.Text(v.From) + map[flow.Extent]string{flow.OneColumn: "." + v.Column.Text(), flow.EveryColumn: ".*" + If(names != "", " except "+names),
			flow.KnownColumns: ".{" + names + "}"}[v.Extent] + If(v.Copies, " -> *") + If(!v.To.IsZero(), " -> "+v.To.Text()) + " " + c.Text(v.Flags)
	default:
		text = fmt.Sprint(value)
	}
	return strings.TrimRight(text, " ")
}

// PrintLinks writes a line for each. A link from a table's rows shows only the table.
func (c *Case) PrintLinks(label string, links []flow.Link) {
	for _, l := range links {
		c.Print("  "+label, l)
	}
}

func If(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
