package protobuf_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/protobuf"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const (
	seeds       = 600
	bufVerdicts = "testdata/buf.txt"
)

type field struct {
	label, kind, name, oneof string
	number                   int
}

type message struct {
	fields   []field
	reserved []int
}

// file has the messages Order and Line, and the values of the enum State, which are kept as fields.
type file struct {
	proto2 bool
	parts  [3]message
}

var kinds = strings.Fields("int32 int64 uint32 uint64 sint32 sint64 fixed32 sfixed32 fixed64 sfixed64 bool float double string bytes State")

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (f *file) label(r *rand.Rand) string {
	if f.proto2 {
		return pick(r, []string{"optional", "optional", "required", "repeated"})
	}
	return pick(r, []string{"", "", "optional", "repeated"})
}

func generate(r *rand.Rand) *file {
	f := &file{proto2: r.IntN(4) == 0}
	for part := range f.parts {
		f.parts[part].reserved = []int{20}
		for i := range 5 {
			one := field{f.label(r), pick(r, kinds), fmt.Sprintf("f%d_%d", part, i), "", i + 1}
			if i >= 3 && r.IntN(2) == 0 {
				one.oneof = "choice"
			}
			f.parts[part].fields = append(f.parts[part].fields, one)
		}
	}
	return f
}

// edit makes one change, and names it. It never gives a number to a name that another had, where buf is blind.
func (f *file) edit(r *rand.Rand, nth int) string {
	part := r.IntN(3)
	m := &f.parts[part]
	i := r.IntN(len(m.fields))
	one, name := &m.fields[i], pick(r, strings.Fields("add rename delete delete+reserve renumber renumber+reserve retype retype relabel oneof unreserve reuse reorder"))
	if strings.HasSuffix(name, "+reserve") {
		m.reserved = append(m.reserved, one.number)
	}
	switch strings.TrimSuffix(name, "+reserve") {
	case "add":
		m.fields = append(m.fields, field{f.label(r), pick(r, kinds), fmt.Sprint("added", nth), pick(r, []string{"", "", "choice"}), 30 + nth})
	case "rename":
		one.name += "_new"
	case "delete":
		m.fields = slices.Delete(m.fields, i, i+1)
	case "renumber":
		one.number = 40 + nth
	case "retype":
		one.kind = pick(r, kinds)
	case "relabel":
		one.label = f.label(r)
	case "oneof":
		one.oneof = pick(r, []string{"", "choice", "other"})
	case "reuse", "unreserve":
		m.reserved = slices.DeleteFunc(m.reserved, func(n int) bool { return n == 20 })
		if name == "reuse" && nth == 0 {
			m.fields = append(m.fields, field{f.label(r), "string", "reused", "", 20})
		}
	case "reorder":
		slices.Reverse(m.fields)
	}
	return []string{"Order", "Line", "State"}[part] + ":" + name
}

func (f *file) text(seed int) string {
	out := fmt.Sprintf("syntax = \"proto%d\";\npackage p%d;\n", map[bool]int{true: 2, false: 3}[f.proto2], seed)
	for part, m := range f.parts {
		out += []string{"message Order {\n  repeated Line lines = 10;\n  repeated State states = 11;\n", "message Line {\n", "enum State {\n  UNSET = 0;\n"}[part]
		oneofs := map[string]string{}
		for _, one := range m.fields {
			switch line := fmt.Sprintf("%s = %d;\n", one.name, one.number); {
			case part == 2:
				out += "  " + line
			case one.oneof != "":
				oneofs[one.oneof] += "    " + one.kind + " " + line
			default:
				out += "  " + one.label + " " + one.kind + " " + line
			}
		}
		for _, name := range slices.Sorted(maps.Keys(oneofs)) {
			out += "  oneof " + name + " {\n" + oneofs[name] + "  }\n"
		}
		for _, number := range m.reserved {
			out += fmt.Sprintf("  reserved %d;\n", number)
		}
		out += "}\n"
	}
	return out
}

func edited(seed int) (before, after, edits string) {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	f := generate(r)
	before = f.text(seed)
	for nth := range 1 + r.IntN(2) {
		edits += " " + f.edit(r, nth)
	}
	return before, f.text(seed), edits
}

// TestBufAgrees replays what TestRealBuf saved.
func TestBufAgrees(t *testing.T) {
	text, err := os.ReadFile(bufVerdicts)
	if err != nil {
		t.Fatal(err)
	}
	verdicts, refused := strings.Split(strings.TrimSpace(string(text)), "\n"), 0
	for seed := range seeds {
		before, after, edits := edited(seed)
		rules, found := strings.CutPrefix(verdicts[seed], fmt.Sprint(seed, edits, " ->"))
		result, err := protobuf.Format.Compare(t.Context(), []change.File{{Name: "a.proto", Content: before}}, []change.File{{Name: "b.proto", Content: after}}, change.Options{})
		if !found || err != nil {
			t.Fatalf("seed %d: the generator has changed, so run scripts/judge buf; or %v", seed, err)
		}
		ours := lists.Filter(result.Changes, func(c change.Change) bool { return c.Code == protobuf.WireBreak || c.Code == protobuf.WireRisk })
		if (ours != nil) != (rules != "") {
			t.Errorf("%s, and we give %+v, for\n%s", verdicts[seed], ours, cmp.Diff(before, after))
		}
		refused += min(len(rules), 1)
	}
	t.Logf("buf refuses %d of %d", refused, seeds)
}

// TestRealBuf saves the rules of buf's WIRE category that each seed's edits break.
func TestRealBuf(t *testing.T) {
	buf, base, head := filepath.Join(testenv.Judge(t, "buf"), "bin", "buf"), t.TempDir(), t.TempDir()
	save := func(dir, name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for seed := range seeds {
		before, after, _ := edited(seed)
		save(base, fmt.Sprint(seed, ".proto"), before)
		save(head, fmt.Sprint(seed, ".proto"), after)
	}
	save(head, "buf.yaml", "version: v2\nbreaking: {use: [WIRE]}\n")
	command := exec.Command(buf, "breaking", "--against", base, "--error-format", "json")
	command.Dir, command.Stderr = head, os.Stderr
	output, _ := command.Output()
	rules := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		var broken struct{ Path, Type string }
		if err := json.Unmarshal([]byte(line), &broken); err != nil || broken.Type == "COMPILE" {
			t.Fatal(line)
		}
		rules[broken.Path] = append(rules[broken.Path], broken.Type)
	}
	if len(rules) == 0 {
		t.Fatal("buf refused nothing")
	}
	var verdicts strings.Builder
	for seed := range seeds {
		_, _, edits := edited(seed)
		fmt.Fprintln(&verdicts, strings.TrimSpace(fmt.Sprint(seed, edits, " -> ", strings.Join(lists.Distinct(rules[fmt.Sprint(seed, ".proto")]), " "))))
	}
	save(".", bufVerdicts, verdicts.String())
	TestBufAgrees(t)
}
