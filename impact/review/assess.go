package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// assess follows a change to its consumers, and judges it.
func (r *reviewer) assess(f *Finding) error {
	seen, err := r.findConsumers(f)
	if err != nil {
		return err
	}
	f.Outcome, f.Unsure = Safe, !seen && !f.ignoresGaps()
	if f.dataset != nil {
		f.Contract = cmp.Or(f.Contract, contractOf(f.dataset))
	}
	reaches := f.Contract != ""
	for _, a := range f.Affected {
		switch {
		case !a.hurt():
			continue
		case !a.Certain || a.Effect == UnknownEffect:
			f.Unsure = true
		case a.Effect == Fails:
			f.Outcome = Breaking
		default:
			f.Outcome = worse(f.Outcome, NeedsReview)
		}
		reaches = reaches || beyondTeam(f.dataset, a.Consumer)
	}
	// Nobody vouches for the stored rows, unless the code that writes them is changed too.
	if f.ChecksRows && f.Outcome == Safe && !slices.ContainsFunc(f.Affected, func(a Affected) bool { return a.Updated }) {
		f.Unsure = true
	}
	switch {
	case f.rule().AlwaysBreaks:
		f.Outcome = Breaking
	case f.early:
		f.Outcome, reaches = worse(f.Outcome, NeedsReview), true
	case f.rule().AlwaysNeedsReview || f.Kind == change.PromiseChanged && f.Contract != "":
		f.Outcome = worse(f.Outcome, NeedsReview)
	}
	if f.Unsure {
		f.Outcome = worse(f.Outcome, Unknown)
	}
	f.FailsGate = f.Outcome == Breaking || f.Outcome == NeedsReview && reaches
	if f.Advice == nil || f.Outcome == Safe {
		f.Advice = f.advise()
	}
	f.Advice = append(f.Advice, f.deployment()...)
	return nil
}

// findConsumers fills in a finding's consumers, and reports whether none can have been missed.
func (r *reviewer) findConsumers(f *Finding) (all bool, err error) {
	if f.dataset == nil && f.Hurts == nil {
		// What a refused statement is about may be a role, a type or a schema.
		if f.Kind != change.DatasetAdded && f.Code != migration.Refused {
			r.addGaps(unknownDataset(f.Dataset))
		}
		return false, nil
	}
	r.noteDeprecation(f)
	gaps, err := r.findHurt(f)
	if r.lacksColumn(f) {
		gaps = append(gaps, impact.Gap{Code: impact.GapNotReviewed, Message: fmt.Sprintf(
			"The ingested schema of %s has no column %s, so its consumers cannot be found. Ingest the base of this change.", f.Dataset, f.Column)})
	}
	r.addGaps(gaps...)
	return !impact.AnyBlocking(gaps), err
}

// lacksColumn reports whether a finding is about a column that its dataset is known not to have, and that the change does not bring.
func (r *reviewer) lacksColumn(f *Finding) bool {
	outer, _, _ := strings.Cut(f.Column, ".")
	return f.dataset != nil && f.Column != "" && f.column == nil && f.dataset.Complete && findColumn(f.dataset.Columns, outer) == nil &&
		!lineage.ContainsName(r.proposal.columnsAfter(f.dataset, true), f.newKey(f.Column))
}

// beyondTeam reports whether a consumer is one that the author of a change cannot answer for.
func beyondTeam(changed *impact.Dataset, c *impact.Consumer) bool {
	if c.Dataset == nil && c.Workload.Kind != lineage.KindJob || c.Dataset != nil && contractOf(c.Dataset) != "" {
		return true
	}
	owners := c.Entity().Owners
	return c.Dataset != nil && len(owners) > 0 && !slices.ContainsFunc(owners, func(owner lineage.Owner) bool {
		return changed != nil && slices.ContainsFunc(changed.Owners, func(ours lineage.Owner) bool { return lineage.SameName(ours.Name, owner.Name) })
	})
}

func (r *reviewer) addGaps(gaps ...impact.Gap) { r.review.Gaps = lists.AddNew(r.review.Gaps, gaps...) }

// completeGaps adds those that following no change would bring up, so that looking nowhere is not taken for seeing everything.
func (r *reviewer) completeGaps() {
	if len(r.Problems) > 0 {
		r.addGaps(impact.Gap{Code: impact.GapNotReviewed,
			Message: "Part of the change was not understood, or names something that is not known, so its consumers were not looked for."})
	}
	if slices.ContainsFunc(r.review.Findings, func(f *Finding) bool { return f.dataset != nil }) {
		return
	}
	namespaces := r.warehouses()
	if namespaces == nil {
		r.addGaps(impact.Gap{Code: impact.GapNoLogs,
			Message: "No query logs have been read for this review, so only declared consumers can be seen. Ingest them, and review against that store."})
	}
	for _, namespace := range namespaces {
		r.addGaps(r.g.Gaps(namespace, r.window)...)
	}
}

// warehouses lists the namespaces in which the proposal's SQL could run.
func (r *reviewer) warehouses() (namespaces []string) {
	for _, d := range r.g.Datasets(r.Namespace) {
		if !slices.Contains(namespaces, d.Namespace) && platform.Of(d.Namespace).Dialect != "" {
			namespaces = append(namespaces, d.Namespace)
		}
	}
	return namespaces
}

func unknownDataset(name string) impact.Gap {
	return impact.Gap{Code: impact.GapUnknownDataset, Message: "Nothing that has been ingested mentions " + name +
		", so none of its consumers can be seen. Ingest its lineage and logs, and review against that store."}
}
