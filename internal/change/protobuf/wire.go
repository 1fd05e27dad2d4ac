package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

// wire holds what differs in the encoding of two messages. A risk breaks nothing by itself, and is one that buf breaking refuses.
type wire struct {
	backward, forward, risks []registry.Fault
	// registered adds the one rule that Confluent's registry has beyond the wire's.
	registered bool
	compared   map[[2]protoreflect.Descriptor]bool
}

func compareWire(before, after message, registered bool) *wire {
	w := &wire{registered: registered, compared: map[[2]protoreflect.Descriptor]bool{}}
	w.message(before, after, "")
	return w
}

func note(list *[]registry.Fault, path, kind, format string, args ...any) {
	*list = append(*list, registry.Fault{Path: path, Kind: kind, Detail: fmt.Sprintf(format, args...)})
}

func (w *wire) breaks(path, kind, format string, args ...any) {
	note(&w.backward, path, kind, format, args...)
	note(&w.forward, path, kind, format, args...)
}

func (w *wire) risk(path, format string, args ...any) { note(&w.risks, path, "", format, args...) }

func (w *wire) firstTime(before, after protoreflect.Descriptor) bool {
	pair := [2]protoreflect.Descriptor{before, after}
	seen := w.compared[pair]
	w.compared[pair] = true
	return !seen
}

func (w *wire) message(before, after message, path string) {
	if !w.firstTime(before, after) {
		return
	}
	for _, old := range each(before.Fields()) {
		at, now, reserved := nested.Join(path, string(old.Name())), after.Fields().ByNumber(old.Number()), after.ReservedRanges().Has(old.Number())
		switch namesake := after.Fields().ByName(old.Name()); {
		case namesake != nil && namesake != now && !reserved:
			w.breaks(at, "NUMBER_CHANGED", "its number goes from %d to %d", old.Number(), namesake.Number())
		case now != nil:
			w.field(old, now, at)
		case !reserved:
			w.risk(at, "the number %d is freed and not reserved, so a later field could be given old values", old.Number())
		}
		w.onlyIn(old, now, at, &w.forward, &w.backward)
	}
	for _, now := range each(after.Fields()) {
		at := nested.Join(path, string(now.Name()))
		if before.ReservedRanges().Has(now.Number()) {
			w.breaks(at, "RESERVED_NUMBER_USED", "%d was reserved", now.Number())
		}
		w.onlyIn(now, before.Fields().ByNumber(now.Number()), at, &w.backward, &w.forward)
	}
	for _, from := range unreserved(each(before.ReservedRanges()), each(after.ReservedRanges()), 0) {
		w.risk(path, "the numbers from %d are no longer all reserved", from)
	}
	w.names(before.ReservedNames(), after.ReservedNames(), path)
}

// onlyIn notes what one version asks of a field and the other does not. A fault goes in own if that version reads, and else in others.
func (w *wire) onlyIn(f, other protoreflect.FieldDescriptor, path string, own, others *[]registry.Fault) {
	if f.Cardinality() == protoreflect.Required && (other == nil || other.Cardinality() != protoreflect.Required) {
		note(own, path, "REQUIRED_FIELD_MISSING", "the reader requires it, and the writer need not send it")
	}
	if w.registered && other == nil && oneofOf(f) != "" {
		note(others, path, "ONEOF_FIELD_REMOVED", "the reader cannot tell it from %s being unset", oneofOf(f))
	}
}

// unreserved gives the start of each old range that the new ones do not cover. past is 1 if ranges include their ends, and else 0.
func unreserved[N ~int32](before, after [][2]N, past int) (starts []N) {
	slices.SortFunc(after, func(a, b [2]N) int { return cmp.Compare(a[0], b[0]) })
	for _, old := range before {
		next := int(old[0])
		for _, r := range after {
			if int(r[0]) <= next {
				next = max(next, int(r[1])+past)
			}
		}
		if next < int(old[1])+past {
			starts = append(starts, old[0])
		}
	}
	return starts
}

func (w *wire) names(before, after protoreflect.Names, path string) {
	for _, name := range each(before) {
		if !after.Has(name) {
			w.risk(path, "the name %s is no longer reserved", name)
		}
	}
}

func oneofOf(f protoreflect.FieldDescriptor) protoreflect.Name {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof.Name()
	}
	return ""
}

// encodings groups the kinds that read each other's bytes as the same values, where those fit.
var encodings = []string{"int32 uint32 int64 uint64 bool enum", "sint32 sint64", "fixed32 sfixed32", "fixed64 sfixed64", "string bytes"}

func (w *wire) field(old, now protoreflect.FieldDescriptor, path string) {
	from, to := old.Kind().String(), now.Kind().String()
	switch {
	case from != to && !slices.ContainsFunc(encodings, func(kinds string) bool { return lists.Subset([]string{from, to}, strings.Fields(kinds)) }):
		w.breaks(path, "TYPE_CHANGED", "%s and %s are encoded differently, under the number %d", from, to, old.Number())
	case from != to && (from == "enum" || to == "enum" || from == "bytes"):
		w.risk(path, "not every %s is a valid %s", from, to)
	case old.Enum() != nil:
		w.enum(old.Enum(), now.Enum(), path)
	case old.IsMap() && now.IsMap():
		w.field(old.MapKey(), now.MapKey(), path)
		w.field(old.MapValue(), now.MapValue(), path)
	case old.Message() != nil:
		if was, is := old.Message().FullName(), now.Message().FullName(); was != is {
			// That is no fault of the bytes, but a registry refuses it.
			if w.registered {
				w.breaks(path, "NAMED_TYPE_CHANGED", "%s becomes %s", was, is)
			}
			w.risk(path, "the type %s becomes %s", was, is)
		}
		w.message(old.Message(), now.Message(), path)
	}
	if repeats := old.Cardinality() == protoreflect.Repeated; repeats != (now.Cardinality() == protoreflect.Repeated) {
		if old.IsPacked() || now.IsPacked() {
			w.breaks(path, "CARDINALITY_CHANGED", "a list of numbers is packed, and a single one is not")
		} else {
			w.risk(path, "a reader of one value keeps only the last of a list")
		}
	}
	if (old.HasDefault() || now.HasDefault()) && old.Default().String() != now.Default().String() {
		w.risk(path, "the two versions fill in different defaults")
	}
	w.oneof(old, now, path)
}

// oneof finds a field that could be set together with another, and no longer can, or the other way round.
func (w *wire) oneof(old, now protoreflect.FieldDescriptor, path string) {
	if oneofOf(old) == oneofOf(now) {
		return
	}
	for _, sibling := range each(old.ContainingMessage().Fields()) {
		kept := now.ContainingMessage().Fields().ByNumber(sibling.Number())
		if kept == nil || kept == now {
			continue
		}
		if excluded := oneofOf(old) != "" && oneofOf(sibling) == oneofOf(old); excluded != (oneofOf(now) != "" && oneofOf(kept) == oneofOf(now)) {
			w.breaks(path, "ONEOF_CHANGED", "one version may set it together with %s, and the other keeps only one of them", sibling.Name())
			return
		}
	}
	w.risk(path, "its oneof goes from %s to %s", cmp.Or(oneofOf(old), "none"), cmp.Or(oneofOf(now), "none"))
}

func (w *wire) enum(before, after protoreflect.EnumDescriptor, path string) {
	if !w.firstTime(before, after) {
		return
	}
	if before.Name() != after.Name() {
		w.risk(path, "the type %s becomes %s", before.FullName(), after.FullName())
	}
	for _, old := range each(before.Values()) {
		switch now, reserved := after.Values().ByName(old.Name()), after.ReservedRanges().Has(old.Number()); {
		case now != nil && now.Number() != old.Number() && !reserved:
			w.breaks(path, "NUMBER_CHANGED", "%s goes from %d to %d", old.Name(), old.Number(), now.Number())
		case after.Values().ByNumber(old.Number()) == nil && !reserved:
			w.risk(path, "the number %d of %s is freed and not reserved", old.Number(), old.Name())
		}
	}
	for _, now := range each(after.Values()) {
		if before.ReservedRanges().Has(now.Number()) {
			w.breaks(path, "RESERVED_NUMBER_USED", "%s takes %d, which was reserved", now.Name(), now.Number())
		}
	}
	// An enum's ranges include their ends.
	for _, from := range unreserved(each(before.ReservedRanges()), each(after.ReservedRanges()), 1) {
		w.risk(path, "the enum's numbers from %d are no longer all reserved", from)
	}
	w.names(before.ReservedNames(), after.ReservedNames(), path)
}
