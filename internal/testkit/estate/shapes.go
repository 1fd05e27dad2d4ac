package estate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// The accounts that many workloads share.
const (
	biAccount  = "METABASE_SVC"
	etlAccount = "AIRFLOW_SVC"
)

// loggedJobs is the share of jobs, one in so many, whose own writes are in the logs.
const loggedJobs = 16

// shape is a statement, and who runs it when.
type shape struct {
	// sql ends where its one literal goes, and tail comes after that. Both, and the tag, are escaped for JSON.
	sql, tail            string
	kind                 string
	principal, role, tag string
	session              int
	// A scheduled shape runs every period days, so long into the day.
	period int
	at     time.Duration
	// direct, base and modified are the columns of ACCESS_HISTORY.
	direct, base, modified string
}

type queryMaker struct {
	*Estate
	random *rand.Rand
	// popular has a warehouse's datasets, the most read first.
	popular []int32
	seen    map[string]bool
}

func (e *Estate) newQueryMaker(namespace string) *queryMaker {
	s := &queryMaker{Estate: e, random: e.random(shapeStream), seen: map[string]bool{}}
	for i := range e.Datasets {
		if e.Datasets[i].Namespace == namespace {
			s.popular = append(s.popular, int32(i))
		}
	}
	s.random.Shuffle(len(s.popular), func(i, j int) { s.popular[i], s.popular[j] = s.popular[j], s.popular[i] })
	return s
}

// query makes a SELECT unlike any before it, and gives the columns that it reads.
func (s *queryMaker) query() (string, []int32) {
	for {
		tables := []int32{s.popular[skewed(s.random, len(s.popular))]}
		first := &s.Datasets[tables[0]]
		var reads []int32
		if len(first.Parents) > 0 && s.random.IntN(4) == 0 {
			tables = append(tables, first.Parents[len(first.Parents)-1])
			reads = append(reads, first.First, s.Datasets[tables[1]].First)
		}
		pick := func(table int32) string {
			column := s.Datasets[table].First + s.random.Int32N(s.Datasets[table].Width)
			reads = appendNew(reads, column)
			return s.reference(tables, column)
		}
		outputs := make([]string, 2+s.random.IntN(5))
		for i := range outputs {
			outputs[i] = fmt.Sprintf("%s as c%d", pick(tables[i%len(tables)]), i+1)
		}
		sql := "select " + strings.Join(outputs, ", ") + s.from(tables) + " where " + pick(tables[0]) + " > "
		if !s.seen[sql] {
			s.seen[sql] = true
			slices.Sort(reads)
			return sql, reads
		}
	}
}

func (e *Estate) postgresPrincipals() int {
	return max(1, e.scaled(fullPrincipals)/postgresPrincipals)
}

func (e *Estate) postgresShapes() []shape {
	s := e.newQueryMaker(Postgres)
	shapes := make([]shape, e.scaled(fullShapes)/postgresShapes)
	for i := range shapes {
		sql, _ := s.query()
		service := i % e.postgresPrincipals()
		shapes[i] = shape{sql: sql, tail: " order by 1 limit 50", principal: fmt.Sprint("service_", service), session: service}
	}
	return shapes
}

func (e *Estate) usualShapes() int { return e.scaled(fullShapes) - e.scaled(fullShapes)/postgresShapes }

// snowflakeShapes are the jobs' writes, and reads: 30% by dashboards, 15% on a schedule, of which
// a few are exports, and the rest by people.
func (e *Estate) snowflakeShapes() []shape {
	s, total := e.newQueryMaker(Snowflake), e.usualShapes()+FurtherHours*e.newShapes()
	shapes := make([]shape, 0, total)
	for jobs, i := e.Jobs(), 0; i < len(jobs); i += loggedJobs {
		shapes = append(shapes, e.jobShape(jobs[i]))
	}
	accounts := e.scaled(fullPrincipals) - e.postgresPrincipals() - 2
	services := max(1, accounts/10)
	var cards, scheduled, adHoc int
	for i := 0; len(shapes) < total; i++ {
		sql, reads := s.query()
		sh := shape{sql: sql, kind: "SELECT", modified: "[]"}
		sh.direct, sh.base = e.accessed(reads)
		switch share := i % 20; {
		case share < 6:
			sh.principal, sh.role, sh.session = biAccount, "REPORTER", 1
			sh.tail = fmt.Sprintf(`\n-- {\"client\":\"Metabase\",\"context\":\"dashboard\",\"queryType\":\"native\",\"cardId\":%d,\"dashboardId\":%d}`, cards+1, cards/12+1)
			cards++
		case share < 9:
			service := scheduled % services
			sh.principal, sh.role, sh.session = fmt.Sprint("SVC_", service), "SERVICE", 2+service
			sh.tag = fmt.Sprint("extract_", scheduled/services/6)
			sh.period, sh.at = 1+6*(scheduled/services/6%2), time.Duration(service%24)*time.Hour+time.Duration(i%600)*time.Second
			if scheduled%50 == 0 {
				sh.sql, sh.tail, sh.kind = "copy into 's3://exports/daily/' from ("+sql, ")", "UNLOAD"
				sh.modified = `[{"location":"s3://exports/daily/"}]`
			}
			scheduled++
		default:
			// Everyone runs something, and a few run most.
			person := adHoc
			if person >= accounts-services {
				person = skewed(s.random, accounts-services)
			}
			sh.principal, sh.role, sh.session, sh.tail = fmt.Sprint("ANALYST_", person), "ANALYST", 2+services+person, " limit 1000"
			adHoc++
		}
		shapes = append(shapes, sh)
	}
	return shapes
}

func (e *Estate) jobShape(dataset int32) shape {
	d := &e.Datasets[dataset]
	var names []string
	var reads []int32
	for _, c := range e.columnsOf(d) {
		names, reads = append(names, c.Name), append(reads, c.Sources...)
	}
	for _, parent := range d.Parents {
		reads = append(reads, e.Datasets[parent].First)
	}
	slices.Sort(reads)
	dag, task := d.Job()
	sh := shape{
		sql:  fmt.Sprintf("insert into %s (%s) %s limit ", d.Name, strings.Join(names, ", "), e.definition(d)),
		kind: "INSERT", principal: etlAccount, role: "TRANSFORMER", period: 1, at: d.buildTime(), modified: e.modified(dataset),
		tag: fmt.Sprintf(`{\"dag_id\":\"%s\",\"task_id\":\"%s\"}`, dag, task),
	}
	sh.direct, sh.base = e.accessed(slices.Compact(reads))
	return sh
}
