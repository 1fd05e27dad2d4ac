package pull

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/bigquery"
	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/listing"
	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lists"
)

var engine = puller.Engine{
	Time:    func(at time.Time) string { return fmt.Sprintf("TIMESTAMP_MILLIS(%d)", at.UnixMilli()) },
	Seconds: "UNIX_SECONDS(%s)", Backslashes: true, Group: `\`,
}

// projectRegion is one region of one project, which has an INFORMATION_SCHEMA of its own.
type projectRegion struct {
	project, region string
	query           puller.Query
}

func (p projectRegion) view(name string) string {
	return fmt.Sprintf("`%s`.`region-%s`.INFORMATION_SCHEMA.%s", p.project, p.region, name)
}

func (p projectRegion) table(view string, kind table.Kind, role string) puller.Table {
	return puller.Table{Name: fmt.Sprintf("%s of %s in %s", view, p.project, p.region), Kind: kind, Query: p.query,
		Grant: fmt.Sprintf("grant roles/bigquery.%s on %s, and roles/bigquery.jobUser on the billing project", role, p.project)}
}

func (p projectRegion) jobs() puller.History {
	columns := strings.Fields("project_id job_id parent_job_id creation_time user_email job_type statement_type state query")
	for _, nested := range strings.Fields("error_result referenced_tables destination_table labels session_info") {
		columns = append(columns, fmt.Sprintf("TO_JSON_STRING(%s) AS %[1]s", nested))
	}
	return puller.Log{
		Engine: engine, From: p.view("JOBS_BY_PROJECT"), Columns: columns, Start: "creation_time", End: "end_time",
		ID: "job_id", Text: "query", Session: "COALESCE(session_info.session_id, parent_job_id)",
		// A query's result goes to an anonymous table, unless the job names one, and then it is a write.
		Read: "statement_type = 'SELECT' AND state = 'DONE' AND error_result IS NULL AND LENGTH(query) > 0 AND " +
			"REGEXP_CONTAINS(COALESCE(destination_table.dataset_id, '_script0'), '^_([0-9a-f]{40}|script[0-9a-f]+)$')",
		Same: []string{"user_email", "parent_job_id", "TO_JSON_STRING(labels)", "TO_JSON_STRING(referenced_tables)",
			"STARTS_WITH(job_id, " + engine.Quote(bigquery.SheetsJobID) + ")"},
	}.History(p.table("JOBS", bigquery.Jobs, "resourceViewer"))
}

// projectsWithJobs asks the organization's own view, which has no SQL and so cannot be read in their place.
func (p projectRegion) projectsWithJobs(ctx context.Context, since time.Time) ([]string, error) {
	projects, err := p.query.Texts(ctx, "SELECT DISTINCT project_id FROM "+p.view("JOBS_BY_ORGANIZATION")+
		" WHERE creation_time >= "+engine.Time(since)+" ORDER BY 1")
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading JOBS_BY_ORGANIZATION in %s, which needs roles/bigquery.resourceViewer on the organization: %w", p.region, err)
	case !lists.All(projects, name.MatchString):
		return nil, fmt.Errorf("JOBS_BY_ORGANIZATION in %s names a project by no valid id", p.region)
	}
	return projects, nil
}

func (p projectRegion) tables() puller.Table {
	t := p.table("TABLES", infoschema.Tables, "metadataViewer")
	t.Shows, t.SQL = "views that nobody has read", "SELECT table_catalog, table_schema, table_name, table_type, "+
		"CASE WHEN table_type LIKE '%VIEW' THEN ddl END AS view_definition FROM "+p.view("TABLES")
	return t
}

func (p projectRegion) columns() puller.Table {
	t := p.table("COLUMNS", infoschema.Columns, "metadataViewer")
	t.Shows, t.SQL = "the columns that * stands for", "SELECT table_catalog, table_schema, table_name, column_name, ordinal_position, "+
		"data_type, is_nullable, column_default FROM "+p.view("COLUMNS")+" WHERE is_hidden = 'NO'"
	return t
}

func (p projectRegion) routines() puller.Table {
	state := func(row *table.Row, _ source.Options) (database, statement string) { return p.project, row.Text("ddl") }
	t := p.table("ROUTINES", table.Kind{New: listing.Reader("bigquery-routines", state)}, "metadataViewer")
	t.Shows, t.SQL = "the columns that functions and procedures read", "SELECT ddl FROM "+p.view("ROUTINES")+" WHERE routine_body = 'SQL'"
	return t
}
