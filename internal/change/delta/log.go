package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
)

// state is a table after one commit.
type state struct {
	*metadata
	*protocol
	version int64
	at      time.Time
	// file and line are those of the last commit that changed either.
	file string
	line int
}

type metadata struct {
	ID, Name, Description, SchemaString string
	PartitionColumns                    []string
	Configuration                       settings

	root *nested.Field
}

type protocol struct {
	MinReaderVersion, MinWriterVersion json.Number
	ReaderFeatures, WriterFeatures     []string
}

// settings are an object in a commit, and a list of pairs in a checkpoint.
type settings map[string]string

func (s *settings) UnmarshalJSON(data []byte) error {
	var pairs []struct{ Key, Value string }
	if json.Unmarshal(data, &pairs) != nil {
		return json.Unmarshal(data, (*map[string]string)(s))
	}
	for _, pair := range pairs {
		*s = lists.Put(*s, pair.Key, pair.Value)
	}
	return nil
}

type action struct {
	MetaData   *metadata
	Protocol   *protocol
	CommitInfo struct{ Timestamp, InCommitTimestamp int64 }
}

// logName matches a commit, a checkpoint, or commits that were compacted up to a second version.
var logName = regexp.MustCompile(`^(?:\d{20}\.)?(\d{20})\.(checkpoint\b)?`)

func versionOf(f change.File) (version int64, isCheckpoint bool) {
	match := logName.FindStringSubmatch(filepath.Base(f.Name))
	if match == nil {
		return math.MaxInt64, false
	}
	version, _ = strconv.ParseInt(match[1], 10, 64)
	return version, match[2] != ""
}

// replay gives the table after each of some files that changes its schema, its settings or its protocol.
func replay(ctx context.Context, files []change.File, from state) (states []state, err error) {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b change.File) int {
		x, xIsCheckpoint := versionOf(a)
		y, yIsCheckpoint := versionOf(b)
		// A checkpoint comes after its commit.
		if x == y && xIsCheckpoint != yIsCheckpoint {
			return map[bool]int{true: 1, false: -1}[xIsCheckpoint]
		}
		return cmp.Compare(x, y)
	})
	now, missing := from, int64(-1)
	for i, f := range files {
		version, isCheckpoint := versionOf(f)
		if i > 0 && version != math.MaxInt64 && version > now.version+1 && !strings.Contains(f.Name, ".compacted.") {
			missing = now.version + 1
		}
		before := now
		now.version = version
		if err := now.apply(ctx, f); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		// A checkpoint only repeats its commit.
		if isCheckpoint && i > 0 && version == before.version && missing < 0 && before.metadata != nil {
			now.file, now.line = before.file, before.line
		}
		if isCheckpoint || now.metadata != before.metadata && now.protocol != before.protocol {
			missing = -1
		}
		// A checkpoint has no time, and the next commit's is the first at which it is known to hold.
		if last := len(states) - 1; last >= 0 && states[last].at.IsZero() && !now.at.IsZero() {
			states[last].at = now.at.Add(-time.Millisecond)
		}
		if now.metadata != nil && (now.metadata != before.metadata || now.protocol != before.protocol) {
			states = append(states, now)
		}
	}
	switch {
	case missing >= 0:
		return nil, fmt.Errorf("commit %d is missing from %s, and no later checkpoint stands for it", missing, filepath.Dir(files[0].Name))
	case now.metadata == nil:
		return nil, fmt.Errorf("%s has no schema: give the whole _delta_log, with its checkpoints", files[0].Name)
	}
	return states, nil
}

func (s *state) apply(ctx context.Context, f change.File) error {
	return eachAction(ctx, f, func(line int, a action) (err error) {
		if at := cmp.Or(a.CommitInfo.InCommitTimestamp, a.CommitInfo.Timestamp); at > 0 {
			// Writers' clocks differ, and versions do not.
			s.at = slices.MaxFunc([]time.Time{time.UnixMilli(at).UTC(), s.at.Add(time.Millisecond)}, time.Time.Compare)
		}
		if a.Protocol != nil {
			s.protocol, s.file, s.line = a.Protocol, f.Name, line
		}
		if a.MetaData != nil {
			s.metadata, s.file, s.line = a.MetaData, f.Name, line
			s.root, err = parseSchema(s.SchemaString)
		}
		return err
	})
}

func isParquet(f change.File) bool { return decode.IsParquet(f.Head(1024)) }

func eachAction(ctx context.Context, f change.File, visit func(line int, a action) error) error {
	read := func(line int, text []byte) error {
		var a action
		err := json.Unmarshal(text, &a)
		if err == nil {
			err = visit(line, a)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		return nil
	}
	if isParquet(f) {
		return table.EachParquetRow(ctx, strings.NewReader(f.Content), []string{"metaData", "protocol"}, func(row *table.Row) error {
			return read(1, fmt.Appendf(nil, `{"metaData": %s, "protocol": %s}`, cmp.Or(row.Text("metaData"), "null"), cmp.Or(row.Text("protocol"), "null")))
		})
	}
	for records := jsonstream.NewReader(strings.NewReader(f.Content)); ; {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err = cmp.Or(err, record.Err); err != nil {
			return fmt.Errorf("line %d: %w", record.Line, err)
		} else if err := read(record.Line, record.Data); err != nil {
			return err
		}
	}
}

func parseSchema(text string) (*nested.Field, error) {
	var root any
	if _, err := fields.Lines(text); err != nil {
		return nil, fmt.Errorf("schemaString: %w", err)
	}
	err := json.Unmarshal([]byte(text), &root)
	f := &nested.Field{}
	if err = cmp.Or(err, setType(f, root)); err != nil || f.Type != "struct" {
		return nil, fmt.Errorf("schemaString: %w", cmp.Or(err, errors.New("it is no struct")))
	}
	return f, nil
}

const generated = "delta.generationExpression"

func setType(f *nested.Field, value any) (err error) {
	object, _ := value.(map[string]any)
	part := func(key, nullable string) *nested.Field {
		inner := &nested.Field{Required: object[nullable] == false}
		err = cmp.Or(err, setType(inner, object[key]))
		return inner
	}
	switch name, _ := value.(string); {
	case name != "":
		f.Type = name
	case object["type"] == "array":
		f.Type, f.Inner = "array", nested.Holding(part("elementType", "containsNull"))
	case object["type"] == "map":
		f.Type, f.Inner = "map", nested.Holding(part("keyType", ""), part("valueType", "valueContainsNull"))
	case object["type"] == "udt":
		return setType(f, object["sqlType"])
	case object["type"] == "struct":
		f.Type, f.Inner = "struct", &nested.Struct{}
		listed, _ := object["fields"].([]any)
		for _, item := range listed {
			own, _ := item.(map[string]any)
			said, _ := own["metadata"].(map[string]any)
			inner := &nested.Field{Name: fields.Text(own["name"]), Doc: fields.Text(said["comment"]), Required: own["nullable"] == false, Other: said, Own: said[generated]}
			// Files know a column by its physical name, which is its first name where mapping was turned on later.
			inner.Key = cmp.Or(fields.Text(said["delta.columnMapping.physicalName"]), inner.Name)
			maps.DeleteFunc(said, func(key string, _ any) bool { return harmlessOfColumn.MatchString(key) })
			if inner.Name == "" {
				return errors.New("a field has no name")
			}
			err = cmp.Or(err, setType(inner, own["type"]))
			f.Inner.Fields = append(f.Inner.Fields, inner)
		}
	default:
		return fmt.Errorf("%s has no type", cmp.Or(f.Name, "a part"))
	}
	return err
}

var harmlessOfColumn = regexp.MustCompile(`^(comment|delta\.(columnMapping\..*|generationExpression|typeChanges|identity\.highWaterMark))$`)
