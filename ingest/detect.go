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
	"github.com/downwind-data/downwind/internal/lineage"
)

// The reasons for which a file is passed over.
const (
	ignoredHidden   = "it is hidden"
	ignoredDocument = "it is documentation"
	ignoredEmpty    = "it is empty"
	ignoredUnknown  = "it is of no known kind"
)

// namespaceError means that a file needs a namespace, or another one.
type namespaceError struct{ kind, given string }

func (e namespaceError) Error() string {
	example := cmp.Or(map[string]string{
		"snowflake": "snowflake://ORG-ACCOUNT", "postgres": "postgres://HOST:5432", "redshift": "redshift://CLUSTER.REGION:5439",
		"bigquery": "bigquery", "databricks": "databricks://WORKSPACE",
	}[dialectOfKind(e.kind)], "snowflake://ORG-ACCOUNT or postgres://HOST:5432")
	problem := "does not say which warehouse it belongs to: name that"
	if e.given != "" {
		problem = "cannot belong to " + e.given + ": ingest it by itself, and name its warehouse"
	}
	return fmt.Sprintf("a file of the kind %s %s with --namespace, such as %s, spelled as any OpenLineage events spell it", e.kind, problem, example)
}

// dialectOfKind is empty for a kind of file that any warehouse may have.
func dialectOfKind(kind string) string {
	platform, _, _ := strings.Cut(kind, "-")
	return lineage.PlatformOf(platform).Dialect
}

func checkNamespace(format source.Format, options source.Options) error {
	own := dialectOfKind(format.Kind)
	if format.NeedsNamespace && (options.Namespace == "" || own != "" && options.Dialect != own && options.Dialect != fallbackDialect) {
		return namespaceError{format.Kind, options.Namespace}
	}
	return nil
}

// Kinds lists the kinds of file, in the order in which they are tried.
func Kinds() []string {
	var kinds []string
	for _, format := range formats() {
		kinds = append(kinds, format.Kind)
	}
	return kinds
}

// admits reports whether a value of --kind allows a kind. A system's name allows all of its kinds.
func admits(given, kind string) bool {
	return given == "" || given == kind || strings.HasPrefix(kind, given+"-")
}

// opened is an input whose kind has been looked for.
type opened struct {
	source.File
	format source.Format
	// ignored is set when there is nothing to read.
	ignored string
	closers []io.Closer
}

func (o *opened) close() {
	for _, closer := range o.closers {
		// Nothing was written, so a failure to close loses nothing.
		_ = closer.Close()
	}
}

func open(input Input, kind string, options source.Options) (*opened, error) {
	raw, err := input.Open()
	if err != nil {
		return nil, err
	}
	o := &opened{closers: []io.Closer{raw}}
	file, decoder, err := decode.Open(input.Name, raw)
	if err == nil {
		o.File, o.closers = file, []io.Closer{decoder, raw}
		err = guarded(func() error { return o.detect(input, kind, options) })
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *opened) detect(input Input, kind string, options source.Options) error {
	if len(o.Head) < decode.HeadSize && isBlank(o.Head) {
		o.ignored = ignoredEmpty
		_, err := io.Copy(io.Discard, o.Body)
		return err
	}
	for _, format := range formats() {
		if format.Kind == kind || admits(kind, format.Kind) && format.Detect(o.Head, options) {
			o.format = format
			return checkNamespace(format, options)
		}
	}
	if input.InFolder {
		o.ignored = ignoredUnknown
		return nil
	}
	return fmt.Errorf("%s: say which it is with --kind (%s), or map a query log's headings with --column",
		ignoredUnknown, strings.Join(Kinds(), ", "))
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
		o, err := open(*input, request.Kind, options)
		namespace, isNamespace := errors.AsType[namespaceError](err)
		switch {
		case err == nil:
			o.close()
			input.Ignored = o.ignored
			usable = usable || o.ignored != ignoredUnknown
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
		problems = append(problems, errors.New("found no file of a known kind: name one to see why it is not recognised"))
	}
	return errors.Join(problems[:min(len(problems), maxProblems)]...)
}
