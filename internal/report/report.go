// Package report makes the report of unobserved consumers. A Report is plain data, so that it can be
// kept, and its JSON is part of the interface: docs/reference/report.md describes it.
package report

import (
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/report/words"
)

// Report compares one period with those before it.
type Report struct {
	Window   Span   `json:"window"`
	TimeZone string `json:"timeZone"`
	// Owner is set when the report is about one owner's data.
	Owner    *string  `json:"owner"`
	Baseline bool     `json:"baseline"`
	Summary  []string `json:"summary"`
	Totals   Totals   `json:"totals"`
	// Findings are in order of importance.
	Findings        []*Finding       `json:"findings"`
	Groups          []Group          `json:"groups"`
	Teams           []Team           `json:"teams"`
	Trend           []Period         `json:"trend"`
	Accounts        []Account        `json:"accounts"`
	Datasets        []DatasetUsage   `json:"datasets"`
	SilentConsumers []SilentConsumer `json:"silentConsumers"`
	UnusedColumns   []UnusedColumns  `json:"unusedColumns"`
	FetchedColumns  []FetchedColumns `json:"fetchedColumns"`
	Deprecations    []Deprecation    `json:"deprecations"`
	// Upkeep is filled in on request.
	Upkeep   []*Finding `json:"upkeep"`
	Coverage Coverage   `json:"coverage"`
}

// Span is the time from Since, inclusive, to Until, exclusive.
type Span struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

type Totals struct {
	Findings             StateCounts `json:"findings"`
	Headline             StateCounts `json:"headline"`
	Acknowledged         int         `json:"acknowledged"`
	QueryCount           int64       `json:"queryCount"`
	UnobservedQueryCount int64       `json:"unobservedQueryCount"`
	UpkeepQueryCount     int64       `json:"upkeepQueryCount"`
}

// Accounted words the share of reads that lineage accounts for. It is nil where there is none.
func (t Totals) Accounted() *string {
	if t.QueryCount == 0 {
		return nil
	}
	return new(words.Percent(float64(t.QueryCount-t.UnobservedQueryCount) / float64(t.QueryCount)))
}

type StateCounts struct {
	New        int `json:"new"`
	Continuing int `json:"continuing"`
	Gone       int `json:"gone"`
}

// Finding is one workload's unobserved reads under one principal.
type Finding struct {
	ID          string             `json:"id"`
	State       usage.State        `json:"state"`
	Headline    bool               `json:"headline"`
	Principal   Principal          `json:"principal"`
	Workload    Workload           `json:"workload"`
	Reason      string             `json:"reason"`
	Attribution impact.Attribution `json:"attribution"`
	QueryCount  int64              `json:"queryCount"`
	Exports     bool               `json:"exports"`
	Service     bool               `json:"service"`
	Rhythm      string             `json:"rhythm"`
	FirstSeen   time.Time          `json:"firstSeen"`
	LastSeen    time.Time          `json:"lastSeen"`
	// NextExpected is the start of a UTC day.
	NextExpected *time.Time `json:"nextExpected"`
	// DaysCovered is how much of the time from LastSeen to the period's end the logs cover.
	DaysCovered float64 `json:"daysCovered"`
	Tier        *int    `json:"tier"`
	Team        *string `json:"team"`
	Datasets    []Read  `json:"datasets"`
	DataOwners  []Owner `json:"dataOwners"`
	Ask         []Owner `json:"ask"`
	SampleSQL   *string `json:"sampleSql"`
	Declaration string  `json:"declaration"`
	// DeclarationName and DeclarationReads are the parts of Declaration that a form needs.
	DeclarationName  string                  `json:"declarationName"`
	DeclarationReads []Read                  `json:"declarationReads"`
	Exposure         *string                 `json:"exposure"`
	Acknowledgement  *impact.Acknowledgement `json:"acknowledgement"`
}

type Principal struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type Workload struct {
	ID        string  `json:"id"`
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Namespace string  `json:"namespace"`
	Tier      *int    `json:"tier"`
	Owners    []Owner `json:"owners"`
	Tool      *string `json:"tool"`
	URL       *string `json:"url"`
}

type Owner struct {
	Name    string  `json:"name"`
	Contact *string `json:"contact"`
}

func (o Owner) String() string {
	if o.Contact != nil && *o.Contact != "" && *o.Contact != o.Name {
		return o.Name + " (" + *o.Contact + ")"
	}
	return o.Name
}

type Read struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Columns is ["*"] for a star, and nil where the logs do not say.
	Columns []string `json:"columns"`
}

// Group lists the headline findings on one owner's data.
type Group struct {
	// Owner is nil for the data that has none.
	Owner      *Owner   `json:"owner"`
	FindingIDs []string `json:"findingIds"`
}

// Team sums up the one-off queries of its people.
type Team struct {
	Name       *string `json:"name"`
	People     int     `json:"people"`
	QueryCount int64   `json:"queryCount"`
	// Datasets has the most widely read first.
	Datasets []string `json:"datasets"`
}

// Period counts the recurring, service and exporting readers that read in it.
type Period struct {
	Span
	New         int     `json:"new"`
	Continuing  int     `json:"continuing"`
	DaysCovered float64 `json:"daysCovered"`
}

// Account says how far one principal's reads could be told apart.
type Account struct {
	Principal            Principal          `json:"principal"`
	Workloads            int                `json:"workloads"`
	QueryCount           int64              `json:"queryCount"`
	UnresolvedQueryCount int64              `json:"unresolvedQueryCount"`
	UnresolvedShare      float64            `json:"unresolvedShare"`
	Attributions         []AttributionCount `json:"attributions"`
}

type AttributionCount struct {
	Attribution impact.Attribution `json:"attribution"`
	QueryCount  int64              `json:"queryCount"`
}

// DatasetUsage says how well one dataset's readers are known.
type DatasetUsage struct {
	Name                string `json:"name"`
	Namespace           string `json:"namespace"`
	HasOwner            bool   `json:"hasOwner"`
	StatedConsumers     int    `json:"statedConsumers"`
	QueryCount          int64  `json:"queryCount"`
	AccountedQueryCount int64  `json:"accountedQueryCount"`
	UpkeepQueryCount    int64  `json:"upkeepQueryCount"`
	// AccountedShare is nil where there is no read.
	AccountedShare *float64 `json:"accountedShare"`
}

// SilentConsumer is a declared consumer that the logs no longer show.
type SilentConsumer struct {
	Workload    Workload  `json:"workload"`
	LastSeen    time.Time `json:"lastSeen"`
	Rhythm      string    `json:"rhythm"`
	DaysCovered float64   `json:"daysCovered"`
}

type UnusedColumns struct {
	Dataset     string   `json:"dataset"`
	Namespace   string   `json:"namespace"`
	Columns     []string `json:"columns"`
	Verdict     string   `json:"verdict"`
	Window      Span     `json:"window"`
	DaysCovered float64  `json:"daysCovered"`
	Coverage    Coverage `json:"coverage"`
}

// FetchedColumns is the columns of one table that its own application only fetches along with all the others.
type FetchedColumns struct {
	Dataset   string   `json:"dataset"`
	Namespace string   `json:"namespace"`
	Columns   []string `json:"columns"`
	By        []string `json:"by"`
}

// Coverage is what could not be seen.
type Coverage struct {
	Complete bool  `json:"complete"`
	Gaps     []Gap `json:"gaps"`
}

// Gap is one thing that could not be seen, and how to close it.
type Gap struct {
	Code     string `json:"code"`
	Message  string `json:"message"`
	Blocking bool   `json:"blocking"`
}

func (r *Report) Location() *time.Location { return config.Report{TimeZone: r.TimeZone}.Zone() }

// LastFullWeek gives the newest week from Monday to Monday that has ended, in the zone of now.
func LastFullWeek(now time.Time) Span {
	year, month, day := now.Date()
	monday := day - (int(now.Weekday())+6)%7
	return Span{time.Date(year, month, monday-7, 0, 0, 0, 0, now.Location()), time.Date(year, month, monday, 0, 0, 0, 0, now.Location())}
}

// Deprecation is one that is overdue, or whose number left is not falling, at the period's end.
type Deprecation struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Owner     string            `json:"owner"`
	RemoveOn  time.Time         `json:"removeOn"`
	Stage     deprecation.Stage `json:"stage"`
	// Left names the consumers that have yet to move, the highest tier first.
	Left []string `json:"left"`
}
