package parquet

import (
	"cmp"
	"fmt"
	"strings"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// layout is the schema that some files share, with the first of them.
type layout struct {
	*nested.Field
	file string
}

// read gives each schema once.
func read(files []change.File) ([]layout, error) {
	var layouts lists.Ordered[string, layout]
	for _, f := range files {
		file, err := table.OpenParquet(strings.NewReader(f.Content), int64(len(f.Content)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		l := layout{group(&nested.Field{}, file.Root().Columns()), f.Name}
		layouts.Ensure(l.key(), func() layout { return l })
	}
	return layouts.All, nil
}

func (l layout) key() (key string) {
	l.Paths(func(path string, f *nested.Field) { key += fmt.Sprintln(path, f.Type, f.Required) })
	return key
}

func group(f *nested.Field, columns []*library.Column) *nested.Field {
	f.Type, f.Inner = "struct", &nested.Struct{Fields: lists.Map(columns, field)}
	return f
}

func field(c *library.Column) *nested.Field {
	f := &nested.Field{Key: c.Name(), Name: c.Name(), Required: c.Required()}
	if c.Repeated() {
		f.Type, f.Inner = "array", nested.Holding(single(&nested.Field{}, c))
		return f
	}
	return single(f, c)
}

// single looks through the repeated group that a list or a map is wrapped in, whatever its writer called that.
func single(f *nested.Field, c *library.Column) *nested.Field {
	switch parts := c.Columns(); {
	case c.Leaf():
		f.Type = typeOf(c.Type())
	case len(parts) != 1 || !parts[0].Repeated() || c.Type().LogicalType() == nil:
		group(f, parts)
	case c.Type().String() == "MAP":
		f.Type, f.Inner = "map", nested.Holding(lists.Map(parts[0].Columns(), field)...)
	case len(parts[0].Columns()) == 1 && parts[0].Name() != "array" && !strings.HasSuffix(parts[0].Name(), "_tuple"):
		f.Type, f.Inner = "array", nested.Holding(field(parts[0].Columns()[0]))
	default:
		f.Type, f.Inner = "array", field(parts[0]).Inner
	}
	return f
}

var plainTypes = map[library.Kind]string{
	library.Boolean: "boolean", library.Int32: "int", library.Int64: "bigint", library.Int96: "timestamp(9) as int96",
	library.Float: "float", library.Double: "double", library.ByteArray: "binary",
}

func typeOf(t library.Type) string {
	if t.LogicalType() == nil {
		return cmp.Or(plainTypes[t.Kind()], fmt.Sprintf("binary(%d)", t.Length()))
	}
	switch logical := t.LogicalType().Value.(type) {
	case *format.IntType:
		name := map[int8]string{8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}[logical.BitWidth]
		if !logical.IsSigned {
			return "unsigned " + name
		}
		return name
	case *format.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", logical.Precision, logical.Scale)
	case *format.TimestampType:
		digits := 9
		switch logical.Unit.Value.(type) {
		case *format.MilliSeconds:
			digits = 3
		case *format.MicroSeconds:
			digits = 6
		}
		return fmt.Sprintf("%s(%d)", map[bool]string{true: "timestamptz", false: "timestamp_ntz"}[logical.IsAdjustedToUTC], digits)
	}
	return strings.ToLower(t.String())
}

// merged gives every column of some schemas, as a reader that merges them by name sees it.
func merged(all []*nested.Field) *nested.Field {
	f := *all[len(all)-1]
	for _, other := range all {
		f.Required = f.Required && other.Required
		if widens(&f, other) {
			f.Type = other.Type
		}
	}
	if f.Inner == nil {
		return &f
	}
	all = lists.Filter(all, func(other *nested.Field) bool { return other.Type == f.Type })
	parts := lists.FlatMap(all, func(other *nested.Field) []*nested.Field { return other.Inner.Fields })
	byKey := lists.GroupBy(parts, func(part *nested.Field) string { return part.Key })
	f.Inner = &nested.Struct{}
	for _, part := range parts {
		if same := byKey[part.Key]; same[0] == part {
			one := merged(same)
			one.Required, f.Inner.Fields = one.Required && len(same) == len(all), append(f.Inner.Fields, one)
		}
	}
	return &f
}

func widens(from, to *nested.Field) bool {
	code, _ := change.CompareTypes(from.Type, to.Type, platform.Lake)
	return code == change.TypeWidened
}
