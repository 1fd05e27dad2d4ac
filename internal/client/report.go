package client

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/report"
)

//go:embed report.graphql
var reportOperations string

// ReportQuestion says which report to give. With Kept, it is the one kept under that id.
type ReportQuestion struct {
	Since, Until *time.Time
	Owner, Kept  string
	Upkeep       bool
}

func runReportOperation(ctx context.Context, conn Conn, operation string, v variables, data any) error {
	response, err := runPage(ctx, conn, Request{Query: reportOperations, OperationName: operation, Variables: v})
	if err == nil {
		err = response.Err()
	}
	if err != nil || data == nil {
		return err
	}
	return json.Unmarshal(response.Data, data)
}

// AskReport gives a whole report.
func AskReport(ctx context.Context, conn Conn, q ReportQuestion) (*report.Report, error) {
	operation, v := "Report", variables{"window": variables{"since": q.Since, "until": q.Until}, "owner": q.Owner, "upkeep": q.Upkeep}
	if q.Kept != "" {
		operation, v = "KeptReport", variables{"id": q.Kept}
	}
	var data struct{ Report struct{ JSON string } }
	if err := runReportOperation(ctx, conn, operation, v, &data); err != nil {
		return nil, err
	}
	whole := new(report.Report)
	return whole, json.Unmarshal([]byte(data.Report.JSON), whole)
}

// KeptReports is the reports that were made on schedule, newest first.
type KeptReports struct {
	KeptReports []KeptReport `json:"keptReports"`
}

// KeptReport says when one was made, and how sending it has gone.
type KeptReport struct {
	ID         string    `json:"id"`
	Due        time.Time `json:"due"`
	Owner      *string   `json:"owner"`
	Deliveries []struct {
		Destination string     `json:"destination"`
		Delivered   bool       `json:"delivered"`
		Attempts    int        `json:"attempts"`
		LastAttempt *time.Time `json:"lastAttempt"`
		LastError   *string    `json:"lastError"`
	} `json:"deliveries"`
}

// AskKeptReports lists them all.
func AskKeptReports(ctx context.Context, conn Conn) (*KeptReports, error) {
	all, err := afresh(list[KeptReport](func(paging variables) (page[KeptReport], error) {
		var data struct{ KeptReports page[KeptReport] }
		err := runReportOperation(ctx, conn, "KeptReports", paging, &data)
		return data.KeptReports, err
	}).whole)
	return &KeptReports{all}, err
}

// Declare records consumers, all or none.
func Declare(ctx context.Context, conn Conn, consumers []config.Consumer, author string) error {
	consumers = slices.Clone(consumers)
	for i := range consumers {
		consumers[i].Kind = string(consumers[i].EntityKind())
	}
	return runReportOperation(ctx, conn, "Declare", variables{"consumers": consumers, "author": author}, nil)
}

// WithdrawConsumer takes back what Declare recorded.
func WithdrawConsumer(ctx context.Context, conn Conn, name, author string) error {
	return runReportOperation(ctx, conn, "WithdrawConsumer", variables{"name": name, "author": author}, nil)
}

// Acknowledge takes a finding out of the headlines until it expires.
func Acknowledge(ctx context.Context, conn Conn, finding, note string, expires time.Time, author string) error {
	return runReportOperation(ctx, conn, "Acknowledge", variables{"finding": finding, "note": note, "expires": expires, "author": author}, nil)
}

// WithdrawAcknowledgement takes back what Acknowledge recorded.
func WithdrawAcknowledgement(ctx context.Context, conn Conn, finding, author string) error {
	return runReportOperation(ctx, conn, "WithdrawAcknowledgement", variables{"finding": finding, "author": author}, nil)
}
