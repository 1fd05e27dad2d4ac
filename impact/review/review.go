// Package review says who a change hurts, and how.
//
// Each change starts signals on its dataset: a column is missing, rows repeat, values move. A signal is
// put to each dependent of that dataset, whose SQL decides its effect and what signals it passes on.
package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/change"
)

type Request struct {
	Namespace string
	// Migration is DDL, to be run in order.
	Migration []change.File
	change.Set
	// Updates names the consumers and principals whose code the same change updates.
	Updates []string
	Waivers []Waiver
	// NoticeDays is the notice that a contract needs. With 0 it is DefaultNoticeDays.
	NoticeDays int
}

const DefaultNoticeDays = 30

type Outcome string

const (
	Safe        Outcome = "SAFE"
	Unknown     Outcome = "UNKNOWN"
	NeedsReview Outcome = "NEEDS_REVIEW"
	Breaking    Outcome = "BREAKING"
)

func (o Outcome) rank() int { return slices.Index([]Outcome{Safe, Unknown, NeedsReview, Breaking}, o) }

func worse(a, b Outcome) Outcome {
	if b.rank() > a.rank() {
		return b
	}
	return a
}

type Effect string

const (
	Unaffected      Effect = "UNAFFECTED"
	UnknownEffect   Effect = "UNKNOWN"
	MayChange       Effect = "MAY_CHANGE"
	ChangesSilently Effect = "CHANGES_SILENTLY"
	GoesStale       Effect = "GOES_STALE"
	Fails           Effect = "FAILS"
)

var effects = []Effect{Unaffected, UnknownEffect, MayChange, ChangesSilently, GoesStale, Fails}

func (e Effect) rank() int { return slices.Index(effects, e) }

type Bump string

const (
	Patch Bump = "PATCH"
	Minor Bump = "MINOR"
	Major Bump = "MAJOR"
)

type Review struct {
	Outcome Outcome
	// FailsGate is set when a finding that is not waived fails the default gate.
	FailsGate bool
	// Understood is unset when a finding that is not waived stands for something unread or unknown.
	Understood bool
	// Bump is empty when the change could not be classified.
	Bump    Bump
	Upgrade change.Upgrade
	// Versioned is set when a contract, a public model or a registry governs what changes, so that Bump and Upgrade are asked for.
	Versioned bool
	// Findings are worst first.
	Findings []*Finding
	Gaps     []impact.Gap
}

// Finding is one change, or one fault of the proposal as a whole.
type Finding struct {
	change.Change
	// ID is the same for the same change, wherever it is written.
	ID string
	// Outcome and FailsGate are what they would be with no waiver.
	Outcome   Outcome
	FailsGate bool
	// Unsure is set when a consumer may have been missed, or could not be judged.
	Unsure bool
	Waiver *Waiver
	// Affected is worst first.
	Affected []Affected

	dataset *impact.Dataset
	column  *impact.Column
	// early is set for a removal before the announced date. noticed is set from it on, if the notice was long enough.
	deprecated, early, noticed bool
	// moved is what the window may still show of the consumers that have since left.
	moved deprecation.Movers
}

type Affected struct {
	*impact.Consumer
	Effect Effect
	Reason string
	// Certain is set when the evidence settles that the change reaches it.
	Certain bool
	// Counts is unset for upkeep, which never decides an outcome. A production loader that breaks does count.
	Counts bool
	// Updated is set when the same change updates its code. Effect is then what happens to the old code, and does not count.
	Updated bool
	// BuiltBy is the id of the job that builds a dataset, if one does.
	BuiltBy string

	// writer is set when it is hurt as a loader of the dataset.
	writer bool
}

type reviewer struct {
	Request
	ctx    context.Context
	g      *impact.Graph
	window impact.Window
	review *Review

	impacts      map[impact.Place]*indexedImpact
	dependents   map[*impact.Dataset][]*dependent
	catalogs     map[string]*objects
	proposal     proposal
	cache        *textCache
	deprecations *deprecation.Book
	// updates holds the ids of the workloads, principals and datasets whose code the change also updates.
	updates map[string]bool
}

// Run reviews a proposal. For a stated change to something that is not known, the error is an *impact.NameError,
// and for a request that makes no sense an impact.Refusal.
func Run(ctx context.Context, g *impact.Graph, window impact.Window, request Request) (*Review, error) {
	r := &reviewer{Request: request, ctx: ctx, g: g, window: window, review: &Review{}, impacts: map[impact.Place]*indexedImpact{}, cache: &textCache{g: g}}
	var err error
	if r.deprecations, err = deprecation.Open(g, window.Now); err != nil {
		return nil, err
	}
	if r.updates, err = r.findUpdates(); err != nil {
		return nil, err
	}
	r.Set = change.Set{}
	r.Add(request.Set)
	if r.Migration != nil {
		migrated, err := r.migrate()
		if err != nil {
			return nil, err
		}
		r.Add(migrated)
	}
	for _, c := range r.Changes {
		f, err := r.newFinding(c)
		if err != nil {
			return nil, err
		}
		if f != nil && !slices.ContainsFunc(r.review.Findings, func(other *Finding) bool { return other.ID == f.ID }) {
			r.review.Findings = append(r.review.Findings, f)
		}
	}
	r.propose()
	r.checkDefinitions(len(request.Definitions))
	for _, f := range r.review.Findings {
		if err := r.assess(f); err != nil {
			return nil, err
		}
	}
	r.conclude()
	return r.review, nil
}

func (r *reviewer) conclude() {
	review := r.review
	review.Bump, review.Upgrade = Patch, change.AnyOrder
	classified := r.Problems == nil
	for _, f := range review.Findings {
		switch severity := f.rule().Severity; {
		case severity == change.Incompatible:
			review.Bump = Major
		case severity == change.Additive && review.Bump != Major:
			review.Bump = Minor
		case severity == change.Unclassified:
			classified = false
		}
		review.Versioned = review.Versioned || f.Contract != "" || r.Upgrade != ""
		review.Upgrade = review.Upgrade.With(f.upgrade())
		if f.Outcome == Breaking && f.upgrade() == change.AnyOrder {
			review.Upgrade = review.Upgrade.With(change.ConsumersFirst)
		}
	}
	// That the bytes can be read in any order is no help to a consumer whose SQL fails.
	if r.Upgrade != change.AnyOrder || !slices.ContainsFunc(review.Findings, func(f *Finding) bool { return f.Outcome == Breaking }) {
		review.Upgrade = cmp.Or(r.Upgrade, review.Upgrade)
	}
	if !classified && review.Bump != Major {
		review.Bump = ""
	}
	review.Findings = append(review.Findings, r.contractFindings()...)
	for _, p := range r.Problems {
		f := &Finding{Change: change.Change{Code: p.Code, File: p.File, Line: p.Line, Message: p.Message},
			ID: change.Digest(string(p.Code), p.Message, p.Digest), Outcome: Unknown, Unsure: true}
		f.Advice, review.Findings = []string{waiveAdvice(f.ID)}, append(review.Findings, f)
	}

	review.Outcome, review.Understood = Safe, true
	for _, f := range review.Findings {
		r.waive(f)
		if f.Waiver == nil {
			review.Outcome, review.FailsGate = worse(review.Outcome, f.Outcome), review.FailsGate || f.FailsGate
			review.Understood = review.Understood && f.Code != change.NotUnderstood && f.Code != change.UnknownName
		}
	}
	slices.SortStableFunc(review.Findings, func(a, b *Finding) int {
		return cmp.Or(impact.TrueFirst(a.Waiver == nil, b.Waiver == nil), b.Outcome.rank()-a.Outcome.rank(), impact.TrueFirst(a.FailsGate, b.FailsGate),
			impact.TrueFirst(a.Kind != "", b.Kind != ""), strings.Compare(a.Dataset, b.Dataset))
	})
	r.completeGaps()
	slices.SortStableFunc(review.Gaps, func(a, b impact.Gap) int { return impact.TrueFirst(a.Code.Blocking(), b.Code.Blocking()) })
}
