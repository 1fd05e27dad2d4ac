package protobuf

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

const maxSet = 16 << 20

// builtIn has the files that Confluent's registry lets a schema import without a reference, as Kafka Connect's do.
//
//go:embed builtin
var builtIn embed.FS

type record struct {
	*nested.Field
	message message
}

// parse gives each outermost message that no other in its file holds.
func parse(ctx context.Context, source registry.Source) (records []registry.Record[record], err error) {
	b := builder{structs: map[message]*nested.Struct{}, files: map[string]string{}}
	var files []protoreflect.FileDescriptor
	if isSet(source.File) {
		files, err = readSet(source.Content)
	} else {
		files, err = b.compile(ctx, source)
	}
	for _, file := range files {
		for _, m := range outermost(file) {
			root := b.root(m)
			records = append(records, registry.Record[record]{Name: string(m.Name()), FullName: string(m.FullName()), Schema: record{root, m}, Columns: root.Columns(),
				Holds: lists.Map(lists.Reach(m, heldBy), func(held message) string { return string(held.FullName()) })})
		}
	}
	return records, err
}

func (b builder) compile(ctx context.Context, source registry.Source) ([]protoreflect.FileDescriptor, error) {
	// The compiler asks for several files at once.
	var mutex sync.Mutex
	const root = "\x00"
	find := func(name string) (io.ReadCloser, error) {
		mutex.Lock()
		defer mutex.Unlock()
		f, found := source.File, true
		if name != root {
			f, found = source.Find(name)
		}
		switch {
		case len(f.Content) > registry.MaxBytes:
			return nil, fmt.Errorf("%s is larger than %d MiB", f.Name, registry.MaxBytes>>20)
		case found:
			b.files[name] = f.Name
			return io.NopCloser(strings.NewReader(f.Content)), nil
		}
		if own, err := builtIn.Open("builtin/" + name); err == nil {
			return own, nil
		}
		return nil, fmt.Errorf("the import %s is not among the files: give it too, or its folder", name)
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: find}), SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(ctx, root)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(root+":", "line ", root, source.Name).Replace(err.Error()))
	}
	return []protoreflect.FileDescriptor{files[0]}, nil
}

// readSet gives the files of a descriptor set that no other imports.
func readSet(content string) (own []protoreflect.FileDescriptor, err error) {
	var set descriptorpb.FileDescriptorSet
	switch {
	case len(content) > maxSet:
		err = fmt.Errorf("it is larger than %d MiB", maxSet>>20)
	case setInJSON.MatchString(content):
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(content), &set)
	default:
		err = proto.Unmarshal([]byte(content), &set)
	}
	if err != nil {
		return nil, fmt.Errorf("not a descriptor set: %w", err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("%w: make the set with protoc --include_imports, or with buf build", err)
	}
	imported := lists.FlatMap(set.File, (*descriptorpb.FileDescriptorProto).GetDependency)
	for _, f := range set.File {
		if file, err := files.FindFileByPath(f.GetName()); err == nil && !slices.Contains(imported, f.GetName()) {
			own = append(own, file)
		}
	}
	return own, nil
}

// each makes a slice of one of the library's lists.
func each[T any](list interface {
	Len() int
	Get(int) T
}) []T {
	all := make([]T, list.Len())
	for i := range all {
		all[i] = list.Get(i)
	}
	return all
}

func heldBy(m message) []message {
	return lists.Present(lists.Map(each(m.Fields()), protoreflect.FieldDescriptor.Message)...)
}

// outermost takes the first of some messages that only hold each other.
func outermost(file protoreflect.FileDescriptor) (found []message) {
	all, reached := each(file.Messages()), map[message]bool{}
	held := lists.GroupBy(lists.FlatMap(all, heldBy), func(m message) message { return m })
	for _, m := range slices.Concat(lists.Filter(all, func(m message) bool { return held[m] == nil }), all) {
		if !reached[m] {
			found = append(found, m)
			for _, inner := range lists.Reach(m, heldBy) {
				reached[inner] = true
			}
		}
	}
	// One that is held only from within a nested message or a map was taken too soon.
	inside := lists.FlatMap(found, func(m message) []message {
		return lists.Reach(m, heldBy)[1:]
	})
	return slices.DeleteFunc(found, lists.In(inside))
}
