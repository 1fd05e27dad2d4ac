package estate

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// Growth is a small estate whose history grows, as one thing is done again and again. Each reads Watched.
type Growth struct {
	Name  string
	every time.Duration
	// namespace is Snowflake if it is empty.
	namespace string
	// script and tag are those of one run. $n is its number, $old that of two days before, and $id and $uuid are random.
	script []string
	tag    string
	// sessions is how many last for ever. With none, each run has its own.
	sessions int64
}

const (
	orders  = "shop.raw.orders"
	Watched = orders + ".status"
	// FurtherRuns can follow a history, and still be in the past.
	FurtherRuns = 6
)

var Growths = []Growth{
	{Name: "plain", every: 30 * time.Second, sessions: 20, script: []string{"select status, total from orders where id = $n"}},
	{Name: "aliases", every: 100 * time.Second, sessions: 1, script: []string{"select t_$id.status, sum(t_$id.total) as c_$id from orders t_$id group by 1"}},
	{Name: "tags", every: 100 * time.Second, sessions: 1, script: []string{"select status from orders"}, tag: `{"app":"checkout","request":"req_$id"}`},
	{Name: "temp-tables", every: 5 * time.Minute, script: []string{
		"create temporary table frame_$id as select id, status, total from orders",
		"insert into shop.mart.scores (id, state) select id, status from frame_$id",
		"drop table if exists frame_$id",
	}},
	{Name: "staging", every: 7 * time.Minute, script: []string{
		`create table shop.loads."ORDERS-$uuid" (id int, status int)`,
		`copy into shop.loads."ORDERS-$uuid" from @shop.loads.files`,
		mergeInto(orders, `shop.loads."ORDERS-$uuid"`),
		`drop table shop.loads."ORDERS-$uuid"`,
	}},
	{Name: "ci-schemas", every: 2 * time.Hour, script: pullRequest()},
	{Name: "pooler", namespace: Postgres, every: 10 * time.Minute, sessions: 4, script: []string{
		"begin", "set local search_path to raw, public",
		"create temp table batch_$n on commit drop as select id, status from orders",
		"select status from batch_$n", "commit",
	}},
	{Name: "rebuilds", every: time.Minute, script: []string{"create or replace table shop.mart.live as select id, status, total from orders"}},
	{Name: "merges", every: time.Minute, script: []string{
		"create or replace temporary view shop.mart.live__dbt_tmp as select id, status from orders where id > $n",
		mergeInto("shop.mart.live", "shop.mart.live__dbt_tmp"),
		"drop view if exists shop.mart.live__dbt_tmp cascade",
	}},
	{Name: watermarks, every: 3 * time.Minute},
	{Name: manifests, every: day},
}

// These two have no log.
const (
	watermarks = "watermarks"
	manifests  = "manifests"
)

func mergeInto(target, source string) string {
	return "merge into " + target + " t using " + source + " s on t.id = s.id when matched then update set status = s.status" +
		" when not matched then insert (id, status) values (s.id, s.status)"
}

// pullRequest builds 30 models in a schema of its own, and drops that of an earlier one.
func pullRequest() []string {
	script, parent := []string{"drop schema if exists shop.pr_$old cascade", "create schema shop.pr_$n"}, orders
	for i := range 30 {
		model := fmt.Sprint("shop.pr_$n.model_", i)
		script, parent = append(script, "create or replace table "+model+" as select id, status, total from "+parent), model
	}
	return script
}

// Runs gives the length of a short history. Ten times as many take a year at scale 1.
func (e *Estate) Runs(g Growth) int { return max(1, e.scaled(int(365*day/g.every))/10) }

// WriteRuns writes the runs numbered from first to before end. Those below 0 are the history, which comes with the schema.
func (e *Estate) WriteRuns(g Growth, dir string, first, end int) (Batch, error) {
	var times []time.Time
	for run := first; run < end; run++ {
		times = append(times, e.End.Add(time.Duration(run-FurtherRuns)*g.every))
	}
	batch := Batch{Namespace: cmp.Or(g.namespace, Snowflake), Paths: []string{dir}, Column: Watched, Last: times[len(times)-1]}
	files := fileSet{}
	if first < 0 {
		files["schema.sql"] = func(w *bufio.Writer) { fmt.Fprintf(w, "create table %s (id int, status int, total int);\n", orders) }
	}
	switch g.Name {
	case manifests:
		for _, at := range times {
			files[at.Format("manifest-20060102.json.zst")] = func(w *bufio.Writer) { e.writeManifest(w, at, 50, at.Format("'2006-01-02' as built_on")) }
		}
	case watermarks:
		files["events.jsonl.zst"] = func(w *bufio.Writer) { writeWatermarks(w, times) }
	default:
		batch.Executions = len(times)*len(g.script) + 1
		files["log.zst"] = func(w *bufio.Writer) { g.writeLog(w, times) }
	}
	return batch, files.write(dir)
}

// writeLog ends with a plain read, which shows when the log is in the answers.
func (g Growth) writeLog(w *bufio.Writer, times []time.Time) {
	write := func(at time.Time, step int, session int64, sql, tag string) {
		serial := at.Unix()*100 + int64(step)
		at = at.Add(time.Duration(step) * time.Millisecond)
		if g.namespace == Postgres {
			writeCSVRow(w, at, "app", "shop", connection{pid: 1000 + int(session), since: time.Unix(0, 0).UTC(), lines: int(serial % 1e9)}, sql)
			return
		}
		fmt.Fprintf(w, `{"QUERY_ID":"01c0a7e1-0604-4b2d-0000-%012x","START_TIME":%q,"USER_NAME":"SERVICE","QUERY_TEXT":%q,"QUERY_TAG":%q,`+
			`"DATABASE_NAME":"SHOP","SCHEMA_NAME":"RAW","EXECUTION_STATUS":"SUCCESS","SESSION_ID":%d}`+"\n", serial, at.Format(snowflakeTime), sql, tag, session)
	}
	for _, at := range times {
		n := at.Unix() / int64(g.every.Seconds())
		id := uuidOf(at)
		values := map[string]string{"n": strconv.FormatInt(n, 10), "old": strconv.FormatInt(n-int64(2*day/g.every), 10), "uuid": id, "id": id[24:]}
		fill := func(text string) string { return os.Expand(text, func(name string) string { return values[name] }) }
		if g.sessions > 0 {
			n = 1 + n%g.sessions
		}
		for step, sql := range g.script {
			write(at, step, n, fill(sql), fill(g.tag))
		}
	}
	write(times[len(times)-1], len(g.script), 99, "select status from "+orders, "")
}

func uuidOf(at time.Time) string { return uuid.NewSHA1(uuid.Nil, []byte(at.String())).String() }

// writeWatermarks writes the runs of a job whose SQL holds a new number each time.
func writeWatermarks(w *bufio.Writer, times []time.Time) {
	for _, at := range times {
		for i, state := range []string{"START", "COMPLETE"} {
			fmt.Fprintf(w, `{"eventType":%q,"eventTime":%q,"producer":%q,"run":{"runId":%q},"job":{"namespace":"airflow","name":"live.load",`+
				`"facets":{"sql":{"query":"insert into shop.mart.live select id, status from %[6]s where id > %[7]d"}}},`+
				`"inputs":[{"namespace":%[5]q,"name":%[6]q}],"outputs":[{"namespace":%[5]q,"name":"shop.mart.live","facets":{"columnLineage":`+
				`{"fields":{"status":{"inputFields":[{"namespace":%[5]q,"name":%[6]q,"field":"status"}]}}}}}]}`+"\n",
				state, at.Add(time.Duration(i)*time.Second).Format(time.RFC3339), producer, uuidOf(at), Snowflake, orders, at.Unix())
		}
	}
}

// WriteManifest writes a version of a dbt project, in which only the first model has a column of that version's own.
func (e *Estate) WriteManifest(dir string, version int) (Batch, error) {
	at, column := e.End.Add(time.Duration(version)*time.Minute), fmt.Sprint("added_", version)
	batch := Batch{Namespace: Snowflake, Paths: []string{filepath.Join(dir, "manifest.json")}, Column: "shop.mart.model_0.id", Added: column}
	return batch, fileSet{"manifest.json": func(w *bufio.Writer) { e.writeManifest(w, at, e.Models(), "total as "+column) }}.write(dir)
}

// Models is the size of the dbt project.
func (e *Estate) Models() int { return e.capped(5000) }

// writeManifest gives one model in so many a further output.
func (e *Estate) writeManifest(w *bufio.Writer, at time.Time, oneIn int, output string) {
	const source = "source.shop.raw.orders"
	fmt.Fprintf(w, `{"metadata":{"dbt_schema_version":"https://schemas.getdbt.com/dbt/manifest/v12.json","dbt_version":"1.9.0","generated_at":%q,`+
		`"invocation_id":%q,"project_name":"shop","adapter_type":"snowflake"},"sources":{%[3]q:{"unique_id":%[3]q,"resource_type":"source",`+
		`"package_name":"shop","source_name":"raw","name":"orders","identifier":"orders","database":"shop","schema":"raw"}},"nodes":{`,
		at.Format(time.RFC3339), uuidOf(at), source)
	for i := range e.Models() {
		outputs, table, node := "id, status, total", orders, source
		if i%oneIn == 0 {
			outputs += ", " + output
		}
		if i > 0 {
			table, node = fmt.Sprint("shop.mart.model_", i/5), fmt.Sprint("model.shop.model_", i/5)
			fmt.Fprint(w, ",")
		}
		fmt.Fprintf(w, `"model.shop.model_%[1]d":{"unique_id":"model.shop.model_%[1]d","resource_type":"model","package_name":"shop","name":"model_%[1]d",`+
			`"alias":"model_%[1]d","database":"shop","schema":"mart","language":"sql","config":{"materialized":"table","enabled":true},`+
			`"depends_on":{"nodes":[%q]},"compiled":true,"compiled_code":"select %s from %s"}`, i, node, outputs, table)
	}
	fmt.Fprint(w, "}}")
}
