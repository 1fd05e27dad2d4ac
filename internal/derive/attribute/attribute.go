// Package attribute finds whose work each logged statement is.
//
// In: the bound statements with where their writes end up, the jobs, the declarations and the tables with their configuration.
// Out: each activity's principal and workload, which is a declared job or else a reader, and the rules that matched nothing.
//
// It works on all of one login's activities together, since names that are new in each run show only among them all.
package attribute

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/replay"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

type Input struct {
	Replay       *replay.Stage
	Jobs         *jobs.Stage
	Declarations *evidence.Declarations
}

type Stage struct {
	// Activities is keyed by id. So are Principals and Readers, by its digest.
	Activities keyed.Results[Activity]
	Principals keyed.Results[*impact.Principal]
	Readers    keyed.Results[*impact.Workload]

	byLogin keyed.Index[bind.Activity]
	logins  keyed.Results[login]
	senders keyed.Results[[]*sender]
	readers keyed.Results[*impact.Workload]
	// dashboards lists the declared ones that have a page.
	dashboards keyed.Index[page]
	pages      keyed.Results[map[keyed.Key]string]
	pageOf     keyed.Results[string]
	unmatched  keyed.Results[[]impact.Gap]
}

// Activity is a bound activity with whose work it is.
type Activity struct {
	bind.Activity
	*Attribution
	// Destinations are the lasting tables that its writes end up in.
	Destinations []tables.ID
}

func (a Activity) equal(other Activity) bool {
	return a.Activity == other.Activity && *a.Attribution == *other.Attribution && slices.Equal(a.Destinations, other.Destinations)
}

// login is the attribution of all of one login's activities.
type login struct {
	// activities are in order of id.
	activities []Activity
	principal  *impact.Principal
	senders    []*sender
	readers    map[keyed.Key]*impact.Workload
}

type Attribution struct {
	// PrincipalID and Workload are ids.
	PrincipalID, Workload string
	// Job is empty for a reader.
	Job           lineage.ConsumerName
	By            impact.Attribution
	Team, EndUser string
	// Upkeep is set for work that is no use of what it reads, such as a test or a developer's build.
	Upkeep bool
}

type attributor struct {
	login
	known        *tables.Tables
	estate       *tables.Estate
	jobs         jobs.Jobs
	declarations *evidence.Declarations
	account      *lineage.Account
	steady       steadyNames
	// byReader has the declared matches, by the reader that they name or else by "".
	byReader map[string][]jobs.Match
	bySender map[senderKey]*sender
}

func (s *Stage) Update(in Input) {
	keyed.File(&s.byLogin, in.Replay.Statements.Changes(), func(logged bind.Logged, give func(keyed.Key, bind.Activity)) {
		for a := range logged.Each {
			give(a.Login().Key(), a)
		}
	})
	s.logins.Update(func(key keyed.Key, l *keyed.Lookups) login {
		if activities := s.byLogin.Get(nil, key); activities != nil {
			return attributeAll(activities, in, l)
		}
		return login{}
	}, s.byLogin.Commit())

	logins := s.logins.Changes()
	s.Activities.Set(changedActivities(logins))
	s.Principals.Set(keyed.Split(nil, logins, func(each login, give func(keyed.Key, *impact.Principal)) {
		give(digest.Of(each.principal.ID), each.principal)
	}))
	s.readers.Set(keyed.Split(nil, logins, func(each login, give func(keyed.Key, *impact.Workload)) { keyed.GiveAll(each.readers, give) }))
	s.senders.Update(func(key keyed.Key, _ *keyed.Lookups) []*sender { return s.logins.Get(nil, key).senders }, s.logins.Keys())
	s.addPages(in.Jobs)
	s.unmatched.UpdateOnly(s.senders.Keys() != nil, func(l *keyed.Lookups) []impact.Gap {
		return findUnmatched(s.allSenders, in.Jobs.Find(l).Matches(), in.Jobs.Tables.Tables(l))
	})
}

// changedActivities is keyed.Split for only those that differ. In an hour most logins run something, and most activities do not.
func changedActivities(logins []keyed.Change[login]) map[keyed.Key]Activity {
	changed := map[keyed.Key]Activity{}
	for _, c := range logins {
		old, now := c.Old.activities, c.New.activities
		for len(old)+len(now) > 0 {
			switch {
			case len(now) == 0 || (len(old) > 0 && old[0].ID < now[0].ID):
				changed[old[0].Key()], old = Activity{}, old[1:]
			case len(old) > 0 && old[0].equal(now[0]):
				old, now = old[1:], now[1:]
			case len(old) > 0 && old[0].ID == now[0].ID:
				old = old[1:]
			default:
				changed[now[0].Key()], now = now[0], now[1:]
			}
		}
	}
	return changed
}

// Faults name each rule, match and exclusion that has no effect.
func (s *Stage) Faults() []impact.Gap { return s.unmatched.Get(nil, keyed.Only) }

func (s *Stage) allSenders(yield func(*sender) bool) {
	for _, senders := range s.senders.All() {
		for _, from := range senders {
			if !yield(from) {
				return
			}
		}
	}
}

func attributeAll(activities []bind.Activity, in Input, l *keyed.Lookups) login {
	name, known := activities[0].Login(), in.Jobs.Tables.Tables(l)
	destinations := in.Replay.Destinations.Get(l, name.Key())
	at := &attributor{known: known, estate: known.Estate, jobs: in.Jobs.Find(l), declarations: in.Declarations,
		steady: findSteadyNames(activities), bySender: map[senderKey]*sender{}}
	at.byReader = lists.GroupBy(at.jobs.Matches(), func(m jobs.Match) string { return m.Reader })
	at.addPrincipal(name)
	shared := map[Attribution]*Attribution{}
	at.activities = lists.Map(activities, func(bound bind.Activity) Activity {
		a := Activity{Activity: bound, Destinations: destinations.Of(bound.Activity)}
		found := at.attribute(a)
		a.Attribution = lists.Ensure(&shared, found, func() *Attribution { return new(found) })
		return a
	})
	return at.login
}

// RuleJob gives the job that stands for a consumer which only a rule names.
func RuleJob(rule *config.Rule) *jobs.Job {
	return jobs.New(lineage.ConsumerName{Namespace: jobs.DeclaredNamespace, Name: rule.Consumer}, lineage.KindApplication)
}

func (at *attributor) attribute(a Activity) Attribution {
	from := at.senderOf(a.Activity.Activity)
	// What leaves the warehouse is read out of sight, whoever sends it. Only a rule that names the sender can say otherwise.
	exports := a.Statement.Exports || a.Sender.Exports
	development := !exports && at.isDevelopment(a, from)
	found := Attribution{PrincipalID: at.principal.ID, Team: from.team, EndUser: from.endUser,
		Upkeep: development || (!exports && a.Sender.Upkeep) || (from.rule != nil && from.rule.Upkeep)}
	var job *jobs.Job
	if !development {
		job, found.By = at.jobOf(a, from)
	}
	if job == nil || (exports && job.Workload.Upkeep) {
		found.Workload, found.By = at.addReader(from), attributions[a.Sender.Via]
		return found
	}
	found.Workload, found.Job = job.Workload.ID, job.Name
	// Whoever else uses a pipeline's login is as hard to find as a service.
	at.principal.Service = at.principal.Service || (len(job.Outputs) > 0 && len(a.Destinations) > 0)
	return found
}

// attributions is keyed by how a signature was told.
var attributions = map[string]impact.Attribution{
	workload.ViaTag: impact.ByTag, workload.ViaComment: impact.ByComment, workload.ViaExport: impact.ByToolExport,
	workload.ViaClient: impact.ByClient, "": impact.ByAccount,
}

// isDevelopment judges work by who sends it, by where it writes, and else by its target. "dev" is the name that dbt
// gives a project's first target, so many run production under it: a target never outweighs a declared output.
func (at *attributor) isDevelopment(a Activity, from *sender) bool {
	if from.developer || at.known.AllNonProduction(a.Destinations) {
		return true
	}
	return from.developmentTarget && !slices.ContainsFunc(a.Destinations, func(table tables.ID) bool { return len(at.jobs.Producers(table)) > 0 })
}

func (at *attributor) jobOf(a Activity, from *sender) (*jobs.Job, impact.Attribution) {
	var claimants []*jobs.Job
	for _, claim := range a.Claims {
		source := at.estate.Namespace(claim.Source)
		if j := at.jobs.Named(claim.Consumer); j != nil && (source == a.Warehouse || !at.known.HasLogs(source)) {
			claimants = append(claimants, at.jobs.Declaring(j))
		}
	}
	if j := at.best(claimants, a); j != nil {
		return j, impact.ByQueryID
	}
	for _, key := range from.keys {
		if j := at.best(at.jobs.WithKey(key), a); j != nil {
			return at.jobs.Declaring(j), attributions[a.Sender.Via]
		}
	}
	if rule := from.rule; rule != nil && rule.Consumer != "" {
		if j := at.best(at.jobs.WithIDOrName(rule.Consumer), a); j != nil {
			return j, impact.ByRule
		}
		return RuleJob(rule), impact.ByRule
	}
	if j := at.best(lists.Map(from.matched, at.jobs.Named), a); j != nil {
		return j, impact.ByRule
	}
	producers := lists.FlatMap(a.Destinations, at.jobs.Producers)
	if j := at.best(producers, a); j != nil {
		return j, impact.ByOutput
	}
	// A reader is what the rules above leave, so a match that names one comes last.
	return at.best(lists.Map(at.matching(from.readerID, from), at.jobs.Named), a), impact.ByRule
}

// best picks, among jobs that fit alike, the one that declares most of what the statement reads and writes.
func (at *attributor) best(candidates []*jobs.Job, a Activity) *jobs.Job {
	switch len(candidates) {
	case 0:
		return nil
	case 1:
		return candidates[0]
	}
	used := lists.AddNew(flow.Sources(a.Statement.Reads), a.Destinations...)
	undeclared := func(j *jobs.Job) (count int) {
		for _, table := range used {
			if until, ok := j.Declares[table]; !ok || until < a.LastRun() {
				count++
			}
		}
		return count
	}
	return slices.MinFunc(candidates, func(x, y *jobs.Job) int {
		return cmp.Or(cmp.Compare(undeclared(x), undeclared(y)), cmp.Compare(x.Workload.ID, y.Workload.ID))
	})
}
