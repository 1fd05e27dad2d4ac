package demo

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/report"
)

// history is everything that happened in the warehouse.
type history struct {
	plan   *plan
	random *rand.Rand
	// end is the present. Nothing finishes after it.
	end        time.Time
	sessions   []*session
	statements []*statement
	runs       []jobRun
	// lastBuild is when dbt last finished in production.
	lastBuild time.Time
}

type session struct {
	login
	id      int64
	created time.Time
	// clock is when its next statement starts.
	clock time.Time
}

type statement struct {
	id, kind, sql, tag string
	session            *session
	start, end         time.Time
	// access is nil for a statement that failed.
	access *access
}

type jobRun struct {
	id        string
	job       *job
	statement *statement
}

var (
	loaderLogin    = login{User: "LOADER_SVC", Role: "LOADER", Service: true, Driver: "JDBC 3.14.4", Application: "Fivetran"}
	dbtLogin       = login{User: "DBT_SVC", Role: "TRANSFORMER", Service: true, Driver: "PythonConnector 3.12.0", Application: "dbt"}
	ciLogin        = login{User: "DBT_CI", Role: "TRANSFORMER", Service: true, Driver: "PythonConnector 3.12.0", Application: "dbt"}
	developerLogin = login{User: "ANALYTICS_ENGINEER", Role: "DEVELOPER", Driver: "PythonConnector 3.12.0", Application: "dbt"}
	airflowLogin   = login{User: "AIRFLOW_SVC", Role: "TRANSFORMER", Service: true, Driver: "PythonConnector 3.12.0", Application: "AIRFLOW"}
	metabaseLogin  = login{User: "METABASE_SVC", Role: "REPORTER", Service: true, Driver: "JDBC 3.14.4", Application: "Metabase_Metabase"}
)

// simulateDay adds one day. Each day has a seed of its own, so little of it depends on which day is the last.
func (h *history) simulateDay(day time.Time) {
	h.random = rand.New(rand.NewPCG(seed, uint64(day.Unix())))
	h.eachRun(day, schedule{Hour: 0}, loaderLogin, h.load)
	h.eachRun(day, schedule{Hour: 2}, dbtLogin, h.buildProduction)
	h.eachRun(day, schedule{Hour: 4}, airflowLogin, h.runJobs)
	workingHours := schedule{Days: "weekdays", Hour: 9, Hours: 8, Times: 2, Chance: 0.5}
	h.eachRun(day, workingHours, developerLogin, func(s *session) { h.tryModel(s, "dev") })
	h.eachRun(day, workingHours, ciLogin, func(s *session) { h.tryModel(s, "ci") })
	for _, d := range h.plan.Dashboards {
		views := schedule{Hour: 8, Hours: 10, Times: d.Views, Chance: 0.7, UntilWeeksAgo: d.UntilWeeksAgo}
		if isWeekend(day) {
			views.Chance = 0.04
		}
		h.eachRun(day, views, metabaseLogin, func(s *session) { h.view(s, d) })
	}
	for _, r := range h.plan.Readers {
		h.eachRun(day, r.Schedule, r.Login, func(s *session) { h.read(s, r) })
	}
}

// eachRun opens a session for each of a day's runs.
func (h *history) eachRun(day time.Time, when schedule, who login, work func(*session)) {
	if !when.activeOn(day, h.end) {
		return
	}
	for _, start := range when.starts(day, h.random) {
		s := &session{login: who, id: 27021597760000000 + h.random.Int64N(1e15), created: start, clock: start}
		if start.Before(h.end) {
			h.sessions = append(h.sessions, s)
		}
		work(s)
	}
}

// run records a statement. It gives nil for one that has not finished yet.
func (h *history) run(s *session, kind, sql, tag string, touched *access) *statement {
	start := s.clock
	s.clock = start.Add(time.Duration(200+h.random.IntN(9000)) * time.Millisecond)
	ran := &statement{id: h.uuid(), kind: kind, sql: sql, tag: tag, session: s, start: start, end: s.clock, access: touched}
	if ran.end.After(h.end) {
		return nil
	}
	h.statements = append(h.statements, ran)
	return ran
}

func (h *history) uuid() string {
	hex := h.hex()
	return fmt.Sprintf("%s-%s-4%s-8%s-%s", hex[:8], hex[8:12], hex[13:16], hex[17:20], hex[20:])
}

func (h *history) hex() string {
	return fmt.Sprintf("%016x%016x", h.random.Uint64(), h.random.Uint64())
}

func (h *history) placeholders(s *session) *strings.Replacer {
	return strings.NewReplacer(
		"{day}", s.created.Format(time.DateOnly),
		"{month}", s.created.Format("2006-01")+"-01",
		"{run}", h.hex(),
		"{number}", strconv.Itoa(100000+h.random.IntN(900000)),
	)
}

func (h *history) load(s *session) {
	for _, t := range h.plan.raw {
		sql := fmt.Sprintf("copy into %s from @%s/%s/ file_format = (type = csv)", t.fullName(), inbox, t.name)
		h.run(s, "COPY", sql, "", loading(t))
	}
}

func dbtComment(target, node string) string {
	return fmt.Sprintf("\n"+`/* {"app": "dbt", "dbt_version": %q, "profile_name": %q, "target_name": %q, "node_id": %q} */`, dbtVersion, project, target, node)
}

func (h *history) buildProduction(s *session) {
	for _, m := range h.plan.Models {
		built := *m.table
		built.query = cmp.Or(h.queryOn(m.Earlier, s.created), built.query)
		h.create(s, &built, dbtComment("prod", m.nodeID()))
		if m.test != nil {
			sql := fmt.Sprintf("select count(*) as failures from (\n%s\n) dbt_internal_test", m.test.sql)
			h.run(s, "SELECT", sql+dbtComment("prod", m.testID()), "", reading(m.test))
		}
	}
	if s.clock.Before(h.end) {
		h.lastBuild = s.clock
	}
}

// tryModel builds one model into a schema of the target's own, from the production tables.
func (h *history) tryModel(s *session, target string) {
	m := h.plan.Models[h.random.IntN(len(h.plan.Models))]
	trial := *m.table
	trial.schema = "dbt_" + target
	h.create(s, &trial, dbtComment(target, m.nodeID()))
}

func (h *history) create(s *session, t *table, comment string) *statement {
	kind, object := "CREATE_TABLE_AS_SELECT", "transient table"
	if t.view {
		kind, object = "CREATE_VIEW", "view"
	}
	return h.run(s, kind, fmt.Sprintf("create or replace %s %s as (\n%s\n)%s", object, t.fullName(), t.query.sql, comment), "", creating(t))
}

func (h *history) runJobs(s *session) {
	for _, j := range h.plan.Jobs {
		id := h.uuid()
		if ran := h.create(s, j.table, ""); ran != nil {
			h.runs = append(h.runs, jobRun{id: id, job: j, statement: ran})
		}
	}
}

func (h *history) view(s *session, d *dashboard) {
	fill, viewer := h.placeholders(s), 1+h.random.IntN(40)
	for i, card := range d.queries {
		comment := fmt.Sprintf(`-- {"client":"Metabase","context":"dashboard","queryType":"native","userId":%d,"pulseId":null,"cardId":%d,"dashboardId":%d,"databaseId":2,"queryHash":%q}`,
			viewer, d.ID*10+i, d.ID, h.hex())
		h.run(s, "SELECT", fill.Replace(card.sql)+"\n"+comment, "", reading(card))
	}
}

func (h *history) read(s *session, r *reader) {
	fill, queries := h.placeholders(s), r.queries
	if earlier := h.queryOn(r.Earlier, s.created); earlier != nil {
		queries = []*query{earlier}
	}
	if r.Pick {
		queries = queries[h.random.IntN(len(queries)):][:1]
		// People mistype.
		if h.random.IntN(12) == 0 {
			h.run(s, "SELECT", fill.Replace(strings.Replace(queries[0].sql, "select ", "select totl, ", 1)), "", nil)
		}
	}
	for _, q := range queries {
		kind, sql, touched := "SELECT", q.sql, reading(q)
		if r.Unload != "" {
			kind, sql = "UNLOAD", fmt.Sprintf("copy into '%s' from (%s)", r.Unload, sql)
			touched.Modified = []object{{Location: fill.Replace(r.Unload)}}
		}
		h.run(s, kind, fill.Replace(strings.TrimSpace(sql+"\n"+r.Comment)), fill.Replace(r.Tag), touched)
	}
}

type schedule struct {
	// Days is daily, weekdays, mondays, month-end or quarter-end.
	Days string `yaml:"days"`
	// A run starts within Hours of Hour, or within a few minutes of it if Hours is 0.
	Hour  int `yaml:"hour"`
	Hours int `yaml:"hours"`
	// There are Times runs a day, each with this Chance of happening. Both default to 1.
	Times  int     `yaml:"times"`
	Chance float64 `yaml:"chance"`
	// FromWeeksAgo and UntilWeeksAgo, where set, count back from this week's Monday to its start and its end.
	FromWeeksAgo  int `yaml:"from_weeks_ago"`
	UntilWeeksAgo int `yaml:"until_weeks_ago"`
}

func (s schedule) due(day time.Time) bool {
	monthEnd := day.AddDate(0, 0, 1).Day() == 1
	switch s.Days {
	case "weekdays":
		return !isWeekend(day)
	case "mondays":
		return day.Weekday() == time.Monday
	case "month-end":
		return monthEnd
	case "quarter-end":
		return monthEnd && day.Month()%3 == 0
	}
	return true
}

func (s schedule) activeOn(day, now time.Time) bool {
	monday := report.LastFullWeek(now).Until
	return (s.FromWeeksAgo == 0 || !day.Before(monday.AddDate(0, 0, -7*s.FromWeeksAgo))) &&
		(s.UntilWeeksAgo == 0 || day.Before(monday.AddDate(0, 0, -7*s.UntilWeeksAgo)))
}

func isWeekend(day time.Time) bool {
	return day.Weekday() == time.Saturday || day.Weekday() == time.Sunday
}

func (s schedule) starts(day time.Time, random *rand.Rand) []time.Time {
	if !s.due(day) {
		return nil
	}
	spread := cmp.Or(time.Duration(s.Hours)*time.Hour, 5*time.Minute)
	var starts []time.Time
	for range max(s.Times, 1) {
		if random.Float64() < cmp.Or(s.Chance, 1) {
			delay := time.Duration(random.Int64N(int64(spread))).Truncate(time.Millisecond)
			starts = append(starts, day.Add(time.Duration(s.Hour)*time.Hour+delay))
		}
	}
	return starts
}
