package derive

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

// attribute gives each activity its principal and its workload: a declared consumer, or else a reader.
func (b *build) attribute(declarations []declaration) {
	b.findDestinations()
	accounts := map[nameKey]*lineage.Account{}
	for _, d := range declarations {
		if d.Account != nil && d.Account.Email+d.Account.DisplayName != "" {
			accounts[nameKey{b.namespace(d.Account.Warehouse), d.Account.Name}] = d.Account
		}
	}
	principals := map[nameKey]*impact.Principal{}
	readers := map[[3]string]*impact.Workload{}
	for _, a := range b.activities {
		key := nameKey{a.Warehouse, cmp.Or(a.Principal, "(unknown)")}
		if principals[key] == nil {
			principals[key] = &impact.Principal{ID: impact.NewID("principal", key.namespace, key.name), Namespace: key.namespace, Name: key.name}
		}
		node := a.node
		node.Principal, node.Exports = principals[key], a.signature.Exports
		rule := b.ruleFor(a)
		development := b.isDevelopment(a)
		node.Upkeep = development || a.signature.Upkeep || (rule != nil && rule.Upkeep)
		if !development {
			a.job = b.jobOf(a, rule)
		}
		if a.job != nil {
			node.Workload, a.job.activities = a.job.Workload, append(a.job.activities, a)
			a.job.Activities = append(a.job.Activities, node)
			if len(a.reads) > 0 {
				node.Principal.Attributed = append(node.Principal.Attributed, node)
			}
			continue
		}
		identity := [3]string{key.namespace, key.name, a.signature.Key()}
		if readers[identity] == nil {
			readers[identity] = newReader(identity, a, accounts[key])
		}
		node.Workload = readers[identity]
	}
}

func newReader(identity [3]string, a *activity, account *lineage.Account) *impact.Workload {
	reader := &impact.Workload{Tool: a.signature.Tool, URL: webURL(a.signature.URL), Entity: impact.Entity{
		ID: impact.NewID("reader", identity[:]...), Kind: lineage.KindReader, Namespace: identity[0], Name: identity[1]}}
	if label := a.signature.Label(); label != "" {
		reader.Name += " / " + label
	}
	if account != nil {
		reader.Owners = []lineage.Owner{{Name: cmp.Or(account.DisplayName, account.Name), Contact: account.Email}}
	}
	return reader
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

func (b *build) ruleFor(a *activity) *config.Rule {
	fits := func(pattern config.Pattern, texts ...string) bool {
		return pattern == "" || slices.ContainsFunc(texts, pattern.Matches)
	}
	for i, rule := range b.Rules {
		if (rule.Warehouse == "" || b.namespace(rule.Warehouse) == a.Warehouse) && fits(rule.Principal, a.Principal) && fits(rule.Role, a.Role) &&
			fits(rule.Client, a.signature.Client, a.signature.Tool) && fits(rule.Tag, a.signature.Tag, a.signature.ID) {
			return &b.Rules[i]
		}
	}
	return nil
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
func (b *build) jobOf(a *activity, rule *config.Rule) *job {
	var claimants []*job
	for _, claim := range a.Claims {
		source := b.namespace(claim.Source)
		if j := b.jobs.byName[claim.Consumer]; j != nil && (source == a.Warehouse || !b.names.logged[source]) {
			claimants = append(claimants, j.declaring())
		}
	}
	if j := bestJob(claimants, a); j != nil {
		return j
	}
	for _, key := range a.signature.Keys() {
		if j := bestJob(b.jobs.byKey[key], a); j != nil {
			return j.declaring()
		}
	}
	if rule != nil && rule.Consumer != "" {
		named := slices.DeleteFunc(slices.Clone(b.jobs.all), func(j *job) bool { return j.Name != rule.Consumer && j.name.Name != rule.Consumer })
		if j := bestJob(named, a); j != nil {
			return j
		}
		return b.jobs.named(lineage.ConsumerName{Namespace: "configuration", Name: rule.Consumer}, lineage.KindApplication)
	}
	var producers []*job
	for _, t := range a.destinations {
		producers = append(producers, b.jobs.byOutput[t]...)
	}
	return bestJob(producers, a)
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
	if len(candidates) == 0 {
		return nil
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
