package client

import (
	"context"
)

// ReportQuestion says which report to give. With Kept, it is the one kept under that id.
type ReportQuestion struct {
	Window
	Owner, Kept string
	Upkeep      bool
}

// AskReport gives the report as JSON.
func AskReport(ctx context.Context, conn Conn, q ReportQuestion) (string, error) {
	if q.Kept != "" {
		data, err := getKeptReport(ctx, conn, q.Kept)
		return data.KeptReport.Json, err
	}
	data, err := getReport(ctx, conn, q.Window, q.Owner, q.Upkeep)
	return data.Report.Json, err
}

// AskKeptReports lists the reports that were made on schedule, newest first.
func AskKeptReports(ctx context.Context, conn Conn) ([]KeptReport, error) {
	return readAll(func(first int, after *string) (page[KeptReport], error) {
		data, err := listKeptReports(ctx, conn, first, after)
		return data.KeptReports, err
	})
}
