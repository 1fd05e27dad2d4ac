package client

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"time"
)

//go:embed lifecycle.graphql
var lifecycleOperations string

func operate[T any](ctx context.Context, conn Conn, operation string, v variables) (data T, err error) {
	response, err := runPage(ctx, conn, Request{Query: lifecycleOperations, OperationName: operation, Variables: v})
	if err == nil {
		err = response.Err()
	}
	if err == nil {
		err = json.Unmarshal(response.Data, &data)
	}
	return data, err
}

// wholeList reads every page of an operation whose one field is called list.
func wholeList[T any](ctx context.Context, conn Conn, operation string, v variables) ([]T, error) {
	return afresh(list[T](func(paging variables) (page[T], error) {
		data, err := operate[struct{ List page[T] }](ctx, conn, operation, v.with(paging))
		return data.List, err
	}).whole)
}

// Input is the fields of a GraphQL input.
type Input map[string]any

// Contact is whom to ask.
type Contact struct {
	Name    string  `json:"name"`
	Contact *string `json:"contact"`
}

// DeprecationSummary is a deprecation's terms, and how it is going.
type DeprecationSummary struct {
	Name        string          `json:"name"`
	Namespace   string          `json:"namespace"`
	Replacement *string         `json:"replacement"`
	Owner       string          `json:"owner"`
	Reason      string          `json:"reason"`
	Effect      *string         `json:"effect"`
	Author      string          `json:"author"`
	FromDbt     bool            `json:"fromDbt"`
	AnnouncedAt time.Time       `json:"announcedAt"`
	UsableFrom  time.Time       `json:"usableFrom"`
	RemoveOn    time.Time       `json:"removeOn"`
	Stage       string          `json:"stage"`
	Counts      MigrationCounts `json:"counts"`
	CutOver     Gate            `json:"cutOver"`
	Removal     Gate            `json:"removal"`
	Warnings    []struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"warnings"`
}

// Deprecation is all that is known of one.
type Deprecation struct {
	DeprecationSummary
	JudgedUntil *time.Time        `json:"judgedUntil"`
	Migrations  []Migration       `json:"migrations"`
	BurnDown    []MigrationCounts `json:"burnDown"`
	Milestones  []Milestone       `json:"milestones"`
	Extensions  []Decision        `json:"extensions"`
	Overrides   []Decision        `json:"overrides"`
	Exceptions  []Exception       `json:"exceptions"`
	Coverage    Coverage          `json:"coverage"`
}

// Gate is whether a step may be taken.
type Gate struct {
	State      string   `json:"state"`
	Reasons    []string `json:"reasons"`
	Overridden bool     `json:"overridden"`
}

// MigrationCounts is how many consumers had each status at a time.
type MigrationCounts struct {
	AsOf       time.Time `json:"asOf"`
	Left       int       `json:"left"`
	NotStarted int       `json:"notStarted"`
	UsingBoth  int       `json:"usingBoth"`
	Excepted   int       `json:"excepted"`
	Moved      int       `json:"moved"`
	Quiet      int       `json:"quiet"`
}

// Migration is one row of the matrix.
type Migration struct {
	Consumer struct {
		Entity Entity `json:"entity"`
	} `json:"consumer"`
	Status               string     `json:"status"`
	Certainty            string     `json:"certainty"`
	Contacts             []Contact  `json:"contacts"`
	Tier                 *int       `json:"tier"`
	Uses                 []string   `json:"uses"`
	Columns              []string   `json:"columns"`
	MoveBy               time.Time  `json:"moveBy"`
	Overdue              bool       `json:"overdue"`
	LastReadOld          *time.Time `json:"lastReadOld"`
	LastReadNew          *time.Time `json:"lastReadNew"`
	Rhythm               *string    `json:"rhythm"`
	NextRun              *time.Time `json:"nextRun"`
	NewSinceAnnouncement bool       `json:"newSinceAnnouncement"`
	Exception            *Exception `json:"exception"`
}

// Milestone is a step with its date.
type Milestone struct {
	Kind    string    `json:"kind"`
	Tier    *int      `json:"tier"`
	Date    time.Time `json:"date"`
	Reached bool      `json:"reached"`
}

// RecordedConsumer is a consumer as it was named when something was recorded.
type RecordedConsumer struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Decision is an extension, an override or a cancellation.
type Decision struct {
	DecidedAt time.Time          `json:"decidedAt"`
	Owner     string             `json:"owner"`
	Reason    string             `json:"reason"`
	Author    string             `json:"author"`
	Previous  *time.Time         `json:"previous"`
	RemoveOn  *time.Time         `json:"removeOn"`
	Fault     *string            `json:"fault"`
	Left      []RecordedConsumer `json:"left"`
}

// Exception is leave for one consumer to stay.
type Exception struct {
	Consumer  RecordedConsumer `json:"consumer"`
	Reason    string           `json:"reason"`
	GrantedAt time.Time        `json:"grantedAt"`
	ExpiresAt time.Time        `json:"expiresAt"`
	Author    string           `json:"author"`
}

// Notice is what to tell one owner.
type Notice struct {
	Owner     *Contact  `json:"owner"`
	MoveBy    time.Time `json:"moveBy"`
	Subject   string    `json:"subject"`
	Body      string    `json:"body"`
	Consumers []string  `json:"consumers"`
}

// DeprecationQuestion names a deprecation, and a time to ask about it.
type DeprecationQuestion struct {
	Name, Namespace string
	AsOf            *time.Time
}

func askDeprecation[T any](ctx context.Context, conn Conn, operation string, q DeprecationQuestion, more variables) (*T, error) {
	data, err := operate[struct{ Deprecation *T }](ctx, conn, operation, more.with(variables{"name": q.Name, "namespace": q.Namespace, "asOf": q.AsOf}))
	if err == nil && data.Deprecation == nil {
		err = fmt.Errorf("%s is not deprecated: `downwind deprecations` lists what is", q.Name)
	}
	return data.Deprecation, err
}

// AskDeprecations sums up each of them.
func AskDeprecations(ctx context.Context, conn Conn, asOf *time.Time) ([]DeprecationSummary, error) {
	return wholeList[DeprecationSummary](ctx, conn, "Deprecations", variables{"asOf": asOf})
}

// AskGates sums up one.
func AskGates(ctx context.Context, conn Conn, q DeprecationQuestion) (*DeprecationSummary, error) {
	return askDeprecation[DeprecationSummary](ctx, conn, "Gates", q, nil)
}

// AskDeprecation gives one with its whole matrix.
func AskDeprecation(ctx context.Context, conn Conn, q DeprecationQuestion) (*Deprecation, error) {
	type firstPage struct {
		Deprecation
		Migrations page[Migration] `json:"migrations"`
	}
	more := list[Migration](func(paging variables) (page[Migration], error) {
		found, err := askDeprecation[firstPage](ctx, conn, "Migrations", q, paging)
		if err != nil {
			return page[Migration]{}, err
		}
		return found.Migrations, nil
	})
	return afresh(func() (*Deprecation, error) {
		found, err := askDeprecation[firstPage](ctx, conn, "Deprecation", q, nil)
		if err != nil {
			return nil, err
		}
		found.Deprecation.Migrations, err = more.all(found.Migrations)
		return &found.Deprecation, err
	})
}

// AskNotices gives one for each owner who has a consumer left.
func AskNotices(ctx context.Context, conn Conn, q DeprecationQuestion) ([]Notice, error) {
	return afresh(list[Notice](func(paging variables) (page[Notice], error) {
		found, err := askDeprecation[struct{ Notices page[Notice] }](ctx, conn, "Notices", q, paging)
		if err != nil {
			return page[Notice]{}, err
		}
		return found.Notices, nil
	}).whole)
}

// Act is a mutation that answers with the deprecation.
type Act string

// The acts.
const (
	Deprecate Act = "Deprecate"
	Extend    Act = "Extend"
	Except    Act = "Except"
	Override  Act = "Override"
)

// Record records the act.
func (a Act) Record(ctx context.Context, conn Conn, input Input) (*DeprecationSummary, error) {
	data, err := operate[struct{ Deprecation *DeprecationSummary }](ctx, conn, string(a), variables{"input": input})
	return data.Deprecation, err
}

// CancelDeprecation ends one without a removal.
func CancelDeprecation(ctx context.Context, conn Conn, input Input) (Decision, error) {
	data, err := operate[struct{ CancelDeprecation Decision }](ctx, conn, "Cancel", variables{"input": input})
	return data.CancelDeprecation, err
}
