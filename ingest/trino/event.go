package trino

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

var (
	queryState = regexp.MustCompile(`"queryState"\s*:`)
	// refusal matches the errors of a statement that never began to read.
	refusal = regexp.MustCompile(`^(?:SYNTAX_ERROR|PERMISSION_DENIED|AMBIGUOUS_NAME|TYPE_MISMATCH|MISSING_(?:CATALOG|SCHEMA)_NAME|` +
		`(?:CATALOG|SCHEMA|TABLE|COLUMN|FUNCTION|TYPE)_NOT_FOUND)$`)
)

type event struct {
	// EventPayload is the event, where the Kafka listener has wrapped it.
	EventPayload *event
	Metadata     struct {
		QueryID, Query, PreparedQuery, QueryState, UpdateType string
		// Tables comes from the analysis, and has each column that is referred to. The plan's inputs lack those that it prunes.
		Tables []referenced
	}
	Context struct {
		User, OriginalUser, Source, UserAgent, ClientInfo, Catalog, Schema, QueryType string
		ClientTags                                                                    []string
	}
	IOMetadata struct {
		Inputs []name
		Output *output
	}
	FailureInfo *struct{ ErrorCode struct{ Name string } }
	CreateTime  jsontext.Value
}

type name struct{ Catalog, CatalogName, Schema, Table string }

func (n name) String() string {
	return lineage.Exact(cmp.Or(n.Catalog, n.CatalogName), n.Schema, n.Table)
}

type referenced struct {
	name
	Columns []struct{ Column string }
	// DirectlyReferenced is false for what lies under a view. Old releases leave it out.
	DirectlyReferenced *bool
	ViewText           string
}

func (r referenced) isDirect() bool { return r.DirectlyReferenced == nil || *r.DirectlyReferenced }

type output struct {
	name
	Columns []struct {
		ColumnName    string
		SourceColumns []struct {
			name
			ColumnName string
		}
	}
}

// Parse reads one event. It gives no fact for one that only says that a query has begun.
func Parse(data []byte, namespace string) ([]lineage.Fact, error) {
	e := &event{}
	if err := jsonstream.Unmarshal(data, e); err != nil {
		return nil, fmt.Errorf("not an event of Trino's: %w", err)
	}
	e = cmp.Or(e.EventPayload, e)
	switch m := e.Metadata; {
	case m.QueryID == "" && jsonstream.Get(data, "splitId") == nil && jsonstream.Get(data, "taskId") == nil:
		return nil, errors.New("not an event of Trino's: metadata.queryId is missing")
	case m.QueryID != "" && m.QueryState == "":
		return nil, errors.New("metadata.queryState is missing")
	case m.QueryState != "FINISHED" && m.QueryState != "FAILED":
		return nil, nil
	}
	at, err := new(timestamp.Parser).Parse(jsonstream.String(e.CreateTime))
	if err != nil {
		return nil, fmt.Errorf("createTime: %w", err)
	}
	c := e.Context
	execution := &lineage.Execution{
		Warehouse: namespace, Source: Kind, ID: e.Metadata.QueryID, At: at, Principal: cmp.Or(c.OriginalUser, c.User),
		Client: cmp.Or(c.Source, c.UserAgent), Tag: cmp.Or(strings.Join(lists.Distinct(c.ClientTags), ","), c.ClientInfo),
		Database: c.Catalog, Schema: c.Schema, SQL: cmp.Or(e.Metadata.PreparedQuery, e.Metadata.Query), Failed: e.Metadata.QueryState == "FAILED",
	}
	if c.User != execution.Principal {
		execution.Role = c.User
	}
	execution.Refused = execution.Failed && e.FailureInfo != nil && refusal.MatchString(e.FailureInfo.ErrorCode.Name)
	// With no tables, the list proves nothing: a procedure or a table function shows none.
	if !execution.Failed && len(e.Metadata.Tables) > 0 {
		execution.Access = e.access()
	}
	return []lineage.Fact{execution}, nil
}

func (e *event) access() *lineage.Access {
	access := &lineage.Access{}
	throughViews := !lists.All(e.Metadata.Tables, referenced.isDirect)
	for _, t := range e.Metadata.Tables {
		object := lineage.AccessedObject{Name: t.String(), View: t.ViewText != ""}
		object.Columns = lists.Distinct(lists.Map(t.Columns, func(c struct{ Column string }) string { return lineage.Exact(c.Column) }))
		if t.isDirect() {
			access.Direct = append(access.Direct, object)
		}
		// Releases that do not mark a view still never scan one.
		scanned := slices.ContainsFunc(e.IOMetadata.Inputs, func(input name) bool { return input.String() == object.Name })
		if !object.View && (scanned || !t.isDirect() || !throughViews) {
			access.Base = append(access.Base, object)
		}
	}
	for _, objects := range [][]lineage.AccessedObject{access.Direct, access.Base} {
		slices.SortFunc(objects, func(a, b lineage.AccessedObject) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Columns, b.Columns))
		})
	}
	switch out := e.IOMetadata.Output; {
	case out == nil:
	case strings.HasPrefix(e.Metadata.UpdateType, "CREATE") && strings.HasSuffix(e.Metadata.UpdateType, "VIEW"):
		access.Changes = []lineage.ObjectChange{{Kind: lineage.ChangeCreate, Name: out.String(), View: true}}
	case slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "MERGE"}, e.Context.QueryType):
		access.Writes = []lineage.WrittenObject{out.written()}
	}
	return access
}

func (o *output) written() lineage.WrittenObject {
	object := lineage.WrittenObject{Name: o.String(), ColumnsUnknown: o.Columns == nil}
	for _, c := range o.Columns {
		column := lineage.WrittenColumn{Name: lineage.Exact(c.ColumnName)}
		for _, from := range c.SourceColumns {
			column.Direct = append(column.Direct, lineage.ObjectColumn{Object: from.String(), Column: lineage.Exact(from.ColumnName)})
		}
		slices.SortFunc(column.Direct, func(a, b lineage.ObjectColumn) int {
			return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Column, b.Column))
		})
		object.Columns = append(object.Columns, column)
	}
	return object
}
