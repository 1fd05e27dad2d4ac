package derive

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/workload"
)

// attribute gives each activity its principal and its workload: a declared consumer, or else a reader.
func (b *build) attribute(declarations []declaration) {
	b.findDestinations()
	senders, byName := b.newSenders(declarations), b.jobs.byIDOrName()
	for _, a := range b.activities {
		from, node := senders.of(a), a.node
		node.Principal, node.Exports, node.Team, node.EndUser = from.principal, a.signature.Exports, from.team, from.endUser
		development := b.isDevelopment(a)
		node.Upkeep = development || a.signature.Upkeep || (from.rule != nil && from.rule.Upkeep)
		if !development {
			a.job, node.Attribution = b.jobOf(a, from, byName)
		}
		if a.job == nil {
			node.Workload, node.Attribution = senders.reader(from), attributions[a.signature.Via]
			continue
		}
		node.Workload, a.job.activities = a.job.Workload, append(a.job.activities, a)
		a.job.Activities = append(a.job.Activities, node)
		if len(a.reads) > 0 {
			node.Principal.Attributed = append(node.Principal.Attributed, node)
		}
		// Whoever else uses a pipeline's login is as hard to find as a service.
		node.Principal.Service = node.Principal.Service || (len(a.job.outputs) > 0 && len(a.destinations) > 0)
	}
	senders.findPages()
}

// attributions is keyed by how a signature was told.
var attributions = map[string]impact.Attribution{
	workload.ViaTag: impact.ByTag, workload.ViaComment: impact.ByComment, workload.ViaExport: impact.ByToolExport,
	workload.ViaClient: impact.ByClient, "": impact.ByAccount,
}

// findDestinations completes what the replay found: the targets of plain loads, and those of statements
// that only filled a temporary table on the way.
func (b *build) findDestinations() {
	type feeder struct {
		principal nameKey
		shape     uint64
	}
	fed := map[feeder][]*table{}
	for _, a := range b.activities {
		for _, f := range a.flows() {
			if !f.target.hidden {
				a.destinations = union(a.destinations, []*table{f.target})
			}
		}
		for _, shape := range a.fedBy {
			key := feeder{nameKey{a.Warehouse, a.Principal}, shape}
			fed[key] = union(fed[key], a.destinations)
		}
	}
	for _, a := range b.activities {
		a.destinations = union(a.destinations, fed[feeder{nameKey{a.Warehouse, a.Principal}, a.Shape}])
	}
}

func (b *build) isDevelopment(a *activity) bool {
	if config.AnyMatches(b.NonProduction.Roles, a.Role) || config.AnyMatches(b.NonProduction.Principals, a.Principal) {
		return true
	}
	return b.isNonProductionWork(config.AnyMatches(b.NonProduction.Targets, a.signature.Target), a.destinations, false)
}

// isNonProductionWork judges work by where it writes, and else by its target. "dev" is the name that dbt
// gives a project's first target, so many run production under it: a target never outweighs a declaration.
func (b *build) isNonProductionWork(developmentTarget bool, outputs []*table, isDeclared bool) bool {
	if len(outputs) > 0 && !slices.ContainsFunc(outputs, func(t *table) bool { return !b.isNonProduction(t) }) {
		return true
	}
	return developmentTarget && !isDeclared && !slices.ContainsFunc(outputs, func(t *table) bool { return len(b.jobs.byOutput[t]) > 0 })
}

// jobOf applies the rules of attribution, in their order.
func (b *build) jobOf(a *activity, from *sender, byName map[string][]*job) (*job, impact.Attribution) {
	var claimants []*job
	for _, claim := range a.Claims {
		source := b.namespace(claim.Source)
		if j := b.jobs.byName[claim.Consumer]; j != nil && (source == a.Warehouse || !b.names.logged[source]) {
			claimants = append(claimants, j.declaring())
		}
	}
	if j := bestJob(claimants, a); j != nil {
		return j, impact.ByQueryID
	}
	for _, key := range from.keys {
		if j := bestJob(b.jobs.byKey[key], a); j != nil {
			return j.declaring(), attributions[a.signature.Via]
		}
	}
	if rule := from.rule; rule != nil && rule.Consumer != "" {
		if j := bestJob(byName[rule.Consumer], a); j != nil {
			return j, impact.ByRule
		}
		return b.jobs.named(lineage.ConsumerName{Namespace: declaredNamespace, Name: rule.Consumer}, lineage.KindApplication), impact.ByRule
	}
	if j := bestJob(from.matched, a); j != nil {
		return j, impact.ByRule
	}
	var producers []*job
	for _, t := range a.destinations {
		producers = append(producers, b.jobs.byOutput[t]...)
	}
	if j := bestJob(producers, a); j != nil {
		return j, impact.ByOutput
	}
	// A reader is what the rules above leave, so a match that names one comes last.
	return bestJob(b.matching(b.people.byReader[from.readerID], from), a), impact.ByRule
}

// declaring gives the job itself, or its nearest ancestor with datasets where it has none.
// dbt reports each statement of a model as a child job.
func (j *job) declaring() *job {
	const deepest = 8
	for ancestor, depth := j, 0; ancestor != nil && depth < deepest; ancestor, depth = ancestor.parent, depth+1 {
		if len(ancestor.outputs) > 0 || (len(ancestor.declares) > 0 && (ancestor != j || j.parent == nil || len(j.parent.outputs) == 0)) {
			return ancestor
		}
	}
	return j
}

// bestJob picks, among jobs that fit alike, the one that declares most of what the statement reads and writes.
func bestJob(candidates []*job, a *activity) *job {
	switch len(candidates) {
	case 0:
		return nil
	case 1:
		return candidates[0]
	}
	tables := union(tablesOf(a.reads), a.destinations)
	undeclared := func(j *job) int {
		count := 0
		for _, t := range tables {
			if until, ok := j.declares[t]; !ok || until < a.lastRun() {
				count++
			}
		}
		return count
	}
	return slices.MinFunc(candidates, func(x, y *job) int {
		return cmp.Or(cmp.Compare(undeclared(x), undeclared(y)), cmp.Compare(x.ID, y.ID))
	})
}
