package review

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// GapUnknownDataset is for a dataset that the compared files describe, and nothing ingested does.
	GapUnknownDataset impact.GapCode = "UNKNOWN_DATASET"
	// GapNotReviewed is for a part of the proposal that was not understood, or names what is not known.
	GapNotReviewed impact.GapCode = "NOT_REVIEWED"
)

// Blocking reports whether a gap may hide a first consumer.
func Blocking(code impact.GapCode) bool {
	return code == GapUnknownDataset || code == GapNotReviewed || code.Blocking()
}

func (r *reviewer) addGap(gap impact.Gap) {
	if !slices.Contains(r.review.Gaps, gap) {
		r.review.Gaps = append(r.review.Gaps, gap)
	}
}

// completeGaps adds those that following no change would bring up, so that looking nowhere is not taken for seeing everything.
func (r *reviewer) completeGaps() {
	if len(r.Problems) > 0 {
		r.addGap(impact.Gap{Code: GapNotReviewed,
			Message: "Part of the change was not understood, or names something that is not known, so its consumers were not looked for."})
	}
	if slices.ContainsFunc(r.review.Findings, func(f *Finding) bool { return f.dataset != nil }) {
		return
	}
	namespaces := r.warehouses()
	if namespaces == nil {
		r.addGap(impact.Gap{Code: impact.GapNoLogs,
			Message: "No query logs have been read for this review, so only declared consumers can be seen. Ingest them, and review against that store."})
	}
	for _, namespace := range namespaces {
		for _, gap := range r.g.Gaps(namespace, r.window) {
			r.addGap(gap)
		}
	}
}

// warehouses lists the namespaces in which the proposal's SQL could run.
func (r *reviewer) warehouses() (namespaces []string) {
	for _, d := range r.g.Datasets(r.Namespace) {
		if !slices.Contains(namespaces, d.Namespace) && lineage.PlatformOf(d.Namespace).Dialect != "" {
			namespaces = append(namespaces, d.Namespace)
		}
	}
	return namespaces
}
