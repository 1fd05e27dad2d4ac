package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

type fault = registry.Fault

var promotions = map[string][]string{
	"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"}, "string": {"bytes"}, "bytes": {"string"},
}

// resolver applies Avro's rules of schema resolution.
type resolver registry.Compared[schema]

func reads(reader, writer *schema) bool { return resolver{}.faults(reader, writer, "") == nil }

func (r resolver) faults(reader, writer *schema, path string) []fault {
	return registry.Compared[schema](r).Once(reader, writer, path, r.compare)
}

func (r resolver) compare(reader, writer *schema, path string) (faults []fault) {
	one := func(kind, format string, args ...any) []fault {
		return []fault{{Path: path, Kind: kind, Detail: fmt.Sprintf(format, args...)}}
	}
	switch {
	case writer.kind == "union":
		return lists.FlatMap(writer.members, func(branch *schema) []fault { return r.faults(reader, branch, path) })
	case reader.kind == "union":
		if slices.ContainsFunc(reader.members, func(branch *schema) bool { return r.faults(branch, writer, path) == nil }) {
			return nil
		}
		return one("MISSING_UNION_BRANCH", "no branch of %s can read %s", reader, writer)
	case reader.kind != writer.kind:
		if slices.Contains(promotions[writer.kind], reader.kind) {
			return nil
		}
		return one("TYPE_MISMATCH", "%s cannot read %s", reader, writer)
	case reader.members != nil:
		return r.faults(reader.members[0], writer.members[0], path)
	case reader.shortName() != writer.shortName() && !slices.Contains(reader.aliases, writer.name):
		return one("NAME_MISMATCH", "%s has no alias for %s", reader.name, writer.name)
	case reader.size != writer.size:
		return one("FIXED_SIZE_MISMATCH", "%s cannot read %s", reader, writer)
	}
	missing := slices.DeleteFunc(slices.Clone(writer.symbols), lists.In(reader.symbols))
	if len(missing) > 0 && !reader.hasDefault {
		return one("MISSING_ENUM_SYMBOLS", "the reader lacks %s, and has no default", strings.Join(missing, ", "))
	}
	for _, f := range reader.fields {
		at := nested.Join(path, f.name)
		switch found := f.among(writer.fields); {
		case len(found) > 1:
			faults = append(faults, fault{Path: at, Kind: "NAME_MISMATCH", Detail: "its aliases match more than one field of the writer"})
		case len(found) == 1:
			faults = append(faults, r.faults(f.schema, found[0].schema, at)...)
		case f.defaultJSON == "":
			faults = append(faults, fault{Path: at, Kind: "READER_FIELD_MISSING_DEFAULT_VALUE", Detail: "the writer lacks the field, and the reader has no default"})
		}
	}
	return faults
}

// among finds a reader's field in a writer's, by its name or its aliases.
func (f field) among(fields []field) []field {
	return lists.Filter(fields, func(other field) bool { return f.goesBy(other.name) })
}

func (f field) goesBy(name string) bool { return name == f.name || slices.Contains(f.aliases, name) }
