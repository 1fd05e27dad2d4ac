package protobuf

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// builder turns messages into the fields that a table made from them has.
type builder struct {
	structs map[message]*nested.Struct
	// files has the name of each file that was given, by the path under which it is imported.
	files map[string]string
}

func (b builder) root(m message) *nested.Field {
	root := b.placed(m)
	root.Type, root.Inner, root.Other = "struct", b.inner(m), map[string]any{"name": string(m.FullName()), "options": optionsOf(m)}
	for _, x := range each(m.ParentFile().Extensions()) {
		root.Other["extension "+string(x.Name())] = fmt.Sprint(x.Number(), x.Cardinality(), x.Kind())
	}
	return root
}

func (b builder) placed(d protoreflect.Descriptor) *nested.Field {
	f, at := &nested.Field{File: b.files[d.ParentFile().Path()]}, d.ParentFile().SourceLocations().ByDescriptor(d)
	f.Doc = strings.TrimSpace(cmp.Or(at.LeadingComments, at.TrailingComments))
	if at.Path != nil && f.File != "" {
		f.Line = at.StartLine + 1
	}
	return f
}

func (b builder) inner(m message) *nested.Struct {
	if b.structs[m] == nil {
		s := &nested.Struct{Name: string(m.Name())}
		b.structs[m] = s
		s.Fields = lists.Map(each(m.Fields()), b.field)
	}
	return b.structs[m]
}

func (b builder) field(d protoreflect.FieldDescriptor) *nested.Field {
	f := b.placed(d)
	f.Key, f.Name, f.Other = strconv.Itoa(int(d.Number())), string(d.Name()), map[string]any{"options": optionsOf(d)}
	if plain := strings.NewReplacer("_", ""); !strings.EqualFold(plain.Replace(d.JSONName()), plain.Replace(f.Name)) {
		f.Other["json_name"] = d.JSONName()
	}
	switch {
	case d.IsMap():
		f.Type, f.Inner = "map", nested.Holding(b.typed(&nested.Field{}, d.MapKey()), b.typed(&nested.Field{}, d.MapValue()))
	case d.IsList():
		f.Type, f.Inner = "array", nested.Holding(b.typed(&nested.Field{}, d))
	default:
		b.typed(f, d).Required = d.Cardinality() == protoreflect.Required
		if d.HasDefault() {
			f.Default = d.Default().String()
		}
	}
	return f
}

func (b builder) typed(f *nested.Field, d protoreflect.FieldDescriptor) *nested.Field {
	f.Type, f.Own = d.Kind().String(), d
	switch {
	case d.Enum() != nil:
		f.Other = lists.Put(f.Other, "enum options", any(optionsOf(d.Enum())))
	case d.Message() == nil:
	case d.Message().ParentFile().Package() == "google.protobuf":
		f.Type = string(d.Message().FullName())
	default:
		f.Type, f.Inner, f.Other = "struct", b.inner(d.Message()), lists.Put(f.Other, "message options", any(optionsOf(d.Message())))
	}
	return f
}

// optionsOf leaves out those that change nothing that is read.
func optionsOf(d protoreflect.Descriptor) map[string]any {
	options, all := map[string]any{}, d.Options().ProtoReflect()
	all.Range(func(option protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch name := option.TextName(); {
		case name == "deprecated" || name == "packed" || name == "allow_alias":
		case option.IsList():
			options[name] = fmt.Sprint(lists.Map(each(value.List()), spell))
		default:
			options[name] = spell(value)
		}
		return true
	})
	// A descriptor set has its custom options only as bytes.
	options["custom"] = hex.EncodeToString(all.GetUnknown())
	return options
}

func spell(value protoreflect.Value) string {
	if m, isMessage := value.Interface().(protoreflect.Message); isMessage {
		// The library varies its spaces from build to build.
		return strings.Join(strings.Fields(prototext.MarshalOptions{}.Format(m.Interface())), " ")
	}
	return value.String()
}

// asColumn gives the SQL type that holds the values of each kind of number.
var asColumn = map[string]string{
	"int32": "int", "sint32": "int", "sfixed32": "int", "int64": "bigint", "sint64": "bigint", "sfixed64": "bigint",
	"uint32": "decimal(10,0)", "fixed32": "decimal(10,0)", "uint64": "decimal(20,0)", "fixed64": "decimal(20,0)",
}

func retyped(old, now *nested.Field) (changes []change.Change) {
	code, _ := change.CompareTypes(cmp.Or(asColumn[old.Type], old.Type), cmp.Or(asColumn[now.Type], now.Type), platform.Lake)
	if unsigned := "decimal"; asColumn[old.Type] != "" && !strings.HasPrefix(asColumn[old.Type], unsigned) && strings.HasPrefix(asColumn[now.Type], unsigned) {
		code = change.TypeNarrowed
	}
	changes = nested.Retyped(code, old.String(), now.String())
	was, _ := old.Own.(protoreflect.FieldDescriptor)
	is, _ := now.Own.(protoreflect.FieldDescriptor)
	if was == nil || is == nil {
		return changes
	}
	switch {
	case is.HasPresence() && !was.HasPresence() && code == "":
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: change.NullsAllowed})
	case was.HasPresence() && !is.HasPresence() && code == "":
		changes = append(changes, change.Change{Kind: change.MeaningChanged, From: "null when unset", To: "zero or empty when unset"})
	case is.HasDefault() && !was.HasDefault():
		changes = append(changes, change.Change{Kind: change.MeaningChanged, From: "no default", To: "default " + now.Default})
	}
	if was.Enum() != nil && is.Enum() != nil {
		changes = append(changes, enumChanges(was.Enum().Values(), is.Enum().Values())...)
	}
	return changes
}

// enumChanges goes by the values' names, which are what a table holds.
func enumChanges(before, after protoreflect.EnumValueDescriptors) (changes []change.Change) {
	var lost, gained []string
	for _, old := range each(before) {
		if now := after.ByNumber(old.Number()); now == nil {
			lost = append(lost, string(old.Name()))
		} else if was := before.ByNumber(old.Number()); was == old && now.Name() != old.Name() {
			changes = append(changes, change.Change{Kind: change.MeaningChanged, From: "value " + string(old.Name()), To: "value " + string(now.Name())})
		}
	}
	for _, now := range each(after) {
		if before.ByNumber(now.Number()) == nil {
			gained = append(gained, string(now.Name()))
		}
	}
	if lost != nil {
		changes = append(changes, nested.Retyped(change.TypeNarrowed, "an enum with "+strings.Join(lost, ", "), "one without")...)
	}
	if gained != nil {
		changes = append(changes, nested.Retyped(change.TypeWidened, "an enum", "one with "+strings.Join(gained, ", "))...)
	}
	return changes
}
