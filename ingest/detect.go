package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/platform"
)

// The reasons for which a file is passed over.
const (
	ignoredHidden   = "it is hidden"
	ignoredDocument = "it is documentation"
	ignoredMarker   = "it only marks the progress of an export"
	ignoredEmpty    = "it is empty"
	ignoredUnknown  = "it is of no known kind"
)

// namespaceError means that a file needs a namespace, or another one.
type namespaceError struct{ kind, given string }

func (e namespaceError) Error() string {
	example := cmp.Or(platform.For(dialectOfKind(e.kind)).Example, "snowflake://ORG-ACCOUNT or postgres://HOST:5432")
	if schemaFormat(e.kind) != nil {
		example = "kafka://BROKER:9092 or s3://BUCKET"
	}
	problem := "does not say which warehouse it belongs to: name that"
	if e.given != "" {
		problem = "cannot belong to " + e.given + ": ingest it by itself, and name its warehouse"
	}
	return fmt.Sprintf("a file of the kind %s %s with --namespace, such as %s, spelled as any OpenLineage events spell it", e.kind, problem, example)
}

// dialectOfKind is empty for a kind of file that any warehouse may have.
func dialectOfKind(kind string) string {
	scheme, _, _ := strings.Cut(kind, "-")
	return platform.Of(scheme).Dialect
}

func checkNamespace(format source.Format, options source.Options) error {
	own := dialectOfKind(format.Kind)
	if format.NeedsNamespace && (options.Namespace == "" || own != "" && options.Dialect != own && options.Dialect != fallbackDialect) {
		return namespaceError{format.Kind, options.Namespace}
	}
	return nil
}

// kindMatches reports whether a value of --kind allows a kind. A system's name allows all of its kinds.
func kindMatches(given, kind string) bool {
	return given == "" || given == kind || strings.HasPrefix(kind, given+"-")
}

// opened is an input whose kind has been looked for.
type opened struct {
	source.File
	format source.Format
	// ignored is set when there is nothing to read.
	ignored string
	close   func()
}

func open(input Input, request Request, options source.Options) (*opened, error) {
	raw, err := input.Open()
	if err != nil {
		return nil, err
	}
	file, decoder, err := decode.Open(input.Name, raw, request.Encoding)
	if err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	// Nothing is written, so a failure to close loses nothing.
	o := &opened{File: file, close: func() { _, _ = decoder.Close(), raw.Close() }}
	if err := catchPanic(func() error { return o.detect(input, request, options) }); err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *opened) detect(input Input, request Request, options source.Options) error {
	if len(o.Head) < decode.HeadSize && isBlank(o.Head) {
		o.ignored = ignoredEmpty
		_, err := io.Copy(io.Discard, o.Body)
		return err
	}
	for _, format := range formats() {
		// A table's folder has files of several kinds.
		schema := schemaFormat(format.Kind)
		forced := format.Kind == request.Kind && (schema == nil || !input.InFolder)
		switch {
		case !forced && (!kindMatches(request.Kind, format.Kind) || !format.Detect(o.Head, options)):
		case schema == nil || isWantedSchema(schema, input, request):
			o.format = format
			return checkNamespace(format, options)
		case input.InFolder && !decode.IsParquet(o.Head):
			o.ignored = ignoredSchema
			return nil
		}
	}
	if input.InFolder {
		o.ignored = ignoredUnknown
		return nil
	}
	return fmt.Errorf("%s: say which it is with --kind (%s), or map a query log's headings with --column; %s",
		ignoredUnknown, strings.Join(Kinds(), ", "), decode.EncodingAdvice)
}

// isBlank reports whether content holds no record, as an export of no rows may not.
func isBlank(content []byte) bool { return len(bytes.Trim(content, "[] \t\r\n")) == 0 }

// Check looks at the start of each input, so that a mistake is found before anything is stored.
// It marks the files of a folder that will not be read. The request must be complete.
func Check(inputs []Input, request Request) error {
	const maxProblems = 20
	options, err := request.Options()
	if err != nil {
		return err
	}
	var problems []error
	usable := false
	told := map[namespaceError]bool{}
	for i := range inputs {
		input := &inputs[i]
		if !input.Wanted() {
			continue
		}
		o, err := open(*input, request, options)
		namespace, isNamespace := errors.AsType[namespaceError](err)
		switch {
		case err == nil:
			o.close()
			input.Ignored = o.ignored
			usable = usable || o.ignored != ignoredUnknown && o.ignored != ignoredSchema
		case isNamespace:
			if !told[namespace] {
				problems = append(problems, fmt.Errorf("%s: %w", input.Name, err))
			}
			told[namespace] = true
		case input.InFolder:
			input.Problem = err.Error()
		default:
			problems = append(problems, fmt.Errorf("%s: %w", input.Name, err))
		}
	}
	if len(problems) == 0 && !usable {
		problems = append(problems, errors.New("found no file of a known kind: name one to see why it is not recognised, or for schemas give --dataset or --kind"))
	}
	return errors.Join(problems[:min(len(problems), maxProblems)]...)
}
