package ingest

import (
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	// problemLife is how long a problem is shown that nothing has settled, as that of a file mended under another name.
	problemLife        = 14 * 24 * time.Hour
	maxProblemsKept    = 200
	maxProblemMessages = 20
	// maxKnownRejections is how many of a live source's bad records are known again when it reads them again.
	maxKnownRejections = 1000
)

// IsLive reports whether a source of the store is one that the configuration names, or once did.
func IsLive(name string) bool {
	return !strings.HasPrefix(name, fileHealthPrefix) && !strings.HasPrefix(name, eventsHealthPrefix)
}

// updateHealth adds the outcomes of one attempt to a source's record.
func updateHealth(health *status.Health, outcomes ...*Outcome) {
	health.LastAttempt = time.Now().UTC()
	if !slices.ContainsFunc(outcomes, func(o *Outcome) bool { return o.Error != "" }) {
		health.LastSuccess = health.LastAttempt
	}
	for _, o := range outcomes {
		health.Kind = o.Kind
		if o.newest.After(health.Newest) {
			health.Newest = o.newest.UTC()
		}
		health.Stored += o.Stored
		health.Duplicate += o.Duplicate
		health.Skipped += o.Skipped
		updateProblems(health, o)
	}
	health.Problems = health.Problems[max(0, len(health.Problems)-maxProblemsKept):]
	health.LastError = lastError(health.Problems)
}

// updateProblems replaces the problems that an outcome settles with its own: all of the same file, or else a live
// source's last failure and warnings. Such a source does not read its bad records again in order to mend them.
func updateProblems(health *status.Health, o *Outcome) {
	var before int64
	health.Problems = slices.DeleteFunc(health.Problems, func(p status.Problem) bool {
		settled := p.File == "" && p.Kind != status.Rejected || p.File != "" && p.File == o.file
		if settled {
			before += p.Records
		}
		return settled
	})
	rejected := o.Rejected - int64(len(lists.Filter(o.rejected, lists.In(health.Known))))
	for _, id := range o.rejected {
		health.Known = append(slices.DeleteFunc(health.Known, func(known uint64) bool { return known == id }), id)
	}
	health.Known = health.Known[max(0, len(health.Known)-maxKnownRejections):]
	health.Rejected += rejected - before
	health.Mended += max(0, before-rejected)

	add := func(kind status.ProblemKind, records int64, messages ...string) {
		health.Problems = append(health.Problems, status.Problem{Kind: kind, At: health.LastAttempt, File: o.file, Records: records,
			Messages: messages[:min(len(messages), maxProblemMessages)]})
	}
	if len(o.Warnings) > 0 {
		add(status.Warned, 0, o.Warnings...)
	}
	// A file's unread rest counts as one rejected record.
	var unread int64
	if o.Error != "" && o.file != "" {
		unread = min(1, rejected)
	}
	if rejected > unread {
		add(status.Rejected, rejected-unread, lists.Map(o.Rejections, Rejection.String)...)
	}
	if o.Error != "" {
		add(status.Failed, unread, secrets.StripProse(o.Error))
	}
}

func lastError(problems []status.Problem) string {
	for _, p := range slices.Backward(problems) {
		if p.Kind == status.Failed {
			return p.Messages[0]
		}
	}
	return ""
}

// withoutStale leaves out the problems that are older than problemLife. A live source's failure lasts until it is tried again.
func withoutStale(source store.Source) store.Source {
	health := &source.Health
	health.Problems = slices.DeleteFunc(health.Problems, func(p status.Problem) bool {
		return time.Since(p.At) > problemLife && (p.Kind != status.Failed || !IsLive(source.Name))
	})
	if !IsLive(source.Name) {
		health.LastError = lastError(health.Problems)
	}
	return source
}
