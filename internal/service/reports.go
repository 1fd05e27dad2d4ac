package service

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/report"
)

// ReportZone is where a report's days begin.
func (s *Service) ReportZone() *time.Location { return s.config.Report.Zone() }

// KeptReports lists the reports that were made on schedule, oldest first.
func (s *Service) KeptReports(ctx context.Context) ([]status.Report, error) {
	return s.store.Reports(ctx)
}

func (s *Service) KeptReport(ctx context.Context, id string) (*report.Report, error) {
	body, err := s.store.ReportBody(ctx, id)
	if err != nil || body == "" {
		return nil, err
	}
	kept := new(report.Report)
	if err := json.Unmarshal([]byte(body), kept); err != nil {
		return nil, fmt.Errorf("kept report %s: %w", id, err)
	}
	return kept, nil
}

// ReportedUntil gives the time after which reports are due: that of the newest, or else the now of the first call.
func (s *Service) ReportedUntil(ctx context.Context, now time.Time) (time.Time, error) {
	return s.store.ReportedUntil(ctx, now)
}

// KeepReports makes each report from all that is stored, and keeps them together.
func (s *Service) KeepReports(ctx context.Context, period report.Span, now time.Time, reports []status.Report) error {
	window, err := impact.NewWindow(&period.Since, &period.Until, now)
	if err != nil {
		return err
	}
	if err := s.snapshots.catchUp(ctx); err != nil {
		return err
	}
	g, err := s.Snapshot(ctx)
	if err != nil {
		return err
	}
	for i := range reports {
		made, err := report.Build(ctx, g, report.Request{Window: window, Zone: s.ReportZone(), Owner: reports[i].Owner})
		if err != nil {
			return err
		}
		body, err := json.Marshal(made)
		if err != nil {
			return err
		}
		reports[i].Body = string(body)
	}
	return s.store.KeepReports(ctx, reports...)
}

func (s *Service) NoteDelivery(ctx context.Context, id string, d status.Delivery) error {
	return s.store.NoteDelivery(ctx, id, d)
}

// PulledSince reports whether every configured source has caught up since a time.
func (s *Service) PulledSince(ctx context.Context, since time.Time) (bool, error) {
	for _, configured := range s.config.Sources {
		source, err := s.store.Source(ctx, configured.Name)
		if err != nil || source.Health.LastSuccess.Before(since) {
			return false, err
		}
	}
	return true, nil
}
