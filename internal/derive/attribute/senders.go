package attribute

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

// sender is a principal under one role and one signature. Whatever attribution can settle without
// looking at the statement is settled once for each.
type sender struct {
	login evidence.Login
	role  string
	// signature has the title and URL that the tool's export gives.
	signature workload.Signature
	// steady is the signature by which its reader is known, which lacks what is new in each run.
	steady  workload.Signature
	keys    []string
	owner   lineage.Owner
	team    string
	endUser string
	rule    *config.Rule
	// developer is set when its role or principal is outside production, and developmentTarget when its target is.
	developer, developmentTarget bool
	// matched are the jobs whose declarations recognise it, and fitted all the declared matches that have.
	matched  []lineage.ConsumerName
	fitted   []matchID
	readerID string
	// reader is set once one of its statements has gone to its reader.
	reader *impact.Workload
}

type senderKey struct{ role, signature string }

// serviceName fits the names that are commonly given to accounts with no person behind them.
var serviceName = regexp.MustCompile(`(?i)(^|[-_. ])(svc|srv|service|sa|bot|etl|elt|app|api|job|cron|sync|loader|robot)([-_.\d]|$)|\.gserviceaccount\.com$`)

func (at *attributor) addPrincipal(login evidence.Login) {
	for _, d := range at.declarations.About(at.known.Lookups, evidence.AccountOf(login)) {
		if a := d.Account; a.Service || a.Email+a.DisplayName != "" {
			at.account = a
		}
	}
	at.principal = &impact.Principal{ID: PrincipalID(login), Namespace: login.Warehouse, Name: login.Name,
		Service: (at.account != nil && at.account.Service) || serviceName.MatchString(login.Name) || config.AnyMatches(at.estate.ServiceAccounts, login.Name)}
}

func PrincipalID(login evidence.Login) string {
	return impact.NewID("principal", login.Warehouse, login.Name)
}

func readerID(login evidence.Login, said workload.Signature) string {
	return impact.NewID("reader", login.Warehouse, login.Name, said.Key())
}

func (at *attributor) senderOf(a *evidence.Activity) *sender {
	key := senderKey{a.Role, a.Signature}
	if known := at.bySender[key]; known != nil {
		return known
	}
	from := &sender{login: a.Login(), role: a.Role, signature: *a.Sender, readerID: readerID(a.Login(), *a.Sender)}
	at.bySender[key], at.senders = from, append(at.senders, from)
	at.describe(from)
	from.steady = from.signature
	// A name that somebody has declared is a workload, however briefly it was seen.
	if steady := at.steady.of(*a.Sender); steady != *a.Sender && at.byReader[from.readerID] == nil {
		from.readerID, from.steady = readerID(from.login, steady), at.steady.of(from.signature)
	}
	from.team = at.teamOf(from)
	development := at.estate.NonProduction
	from.developer = config.AnyMatches(development.Roles, a.Role) || config.AnyMatches(development.Principals, a.Principal)
	from.developmentTarget = config.AnyMatches(development.Targets, a.Sender.Target)
	if i := slices.IndexFunc(at.estate.Rules, func(r config.Rule) bool { return from.fits(jobs.Match{Match: r.Match()}, at.estate) }); i >= 0 {
		from.rule = &at.estate.Rules[i]
	}
	from.matched = at.matching("", from)
	return from
}

// matching gives the jobs that a sender fits, among the matches that name a reader, or with "", among the rest.
func (at *attributor) matching(reader string, from *sender) (matched []lineage.ConsumerName) {
	for _, m := range at.byReader[reader] {
		if from.fits(m, at.estate) {
			matched, from.fitted = append(matched, m.Job), lists.AddNew(from.fitted, matchID{m.Declaration, m.Match})
		}
	}
	return matched
}

func (from *sender) fits(m jobs.Match, estate *tables.Estate) bool {
	like := func(pattern config.Pattern, texts ...string) bool {
		return pattern == "" || slices.ContainsFunc(texts, pattern.Matches)
	}
	is := func(wanted string, texts ...string) bool { return wanted == "" || lineage.ContainsName(texts, wanted) }
	said := &from.signature
	return like(m.Principal, from.login.Name) && like(m.Role, from.role) && like(m.Client, said.Client, said.Tool) && like(m.Tag, said.Tag, said.ID) &&
		is(m.Tool, said.Tool, said.ToolLabel) && is(m.ID, said.ID, said.AltID, said.Kind+" "+said.ID, said.AltKind+" "+said.AltID) &&
		(m.Warehouse == "" || estate.Namespace(m.Warehouse) == from.login.Warehouse) &&
		(m.URL == "" || slices.ContainsFunc(from.keys, lists.In(m.URLKeys)))
}

// teamOf falls back on the role, which in most warehouses is given by team.
func (at *attributor) teamOf(from *sender) string {
	for _, team := range at.estate.Teams {
		if config.AnyMatches(team.Principals, from.login.Name) || config.AnyMatches(team.Roles, from.role) ||
			(from.endUser != "" && config.AnyMatches(team.Principals, from.endUser)) {
			return team.Name
		}
	}
	return from.role
}

// toolObject gives what a BI tool's exports last said of one of its dashboards, users and the like, which may be nothing.
func (at *attributor) toolObject(tool, kind, id string) (found lineage.Naming) {
	if tool != "" {
		for _, d := range at.declarations.About(at.known.Lookups, evidence.ToolObject(tool, kind, id)) {
			found.Absorb(d.Naming)
		}
	}
	return found
}

func (at *attributor) describe(from *sender) {
	said := &from.signature
	own, within := at.toolObject(said.Tool, said.Kind, said.ID), at.toolObject(said.Tool, said.AltKind, said.AltID)
	user := at.toolObject(said.Tool, lineage.UserObject, said.EndUser).Owner
	*said = said.Resolved("", "", own.Title, cmp.Or(own.URL, within.URL), cmp.Or(user.Contact, user.Name))
	from.endUser, from.owner, from.keys = said.EndUser, cmp.Or(own.Owner, within.Owner), said.Keys()
	if said.EndUser != "" && strings.Trim(said.EndUser, "0123456789abcdef-") == "" {
		from.endUser = cmp.Or(said.ToolLabel, said.Tool) + " user " + said.EndUser
	}
	if said.ID == "" {
		from.owner = user
	}
	for _, other := range slices.Concat(own.Also, within.Also) {
		from.keys = append(from.keys, workload.Signature{Tool: said.Tool, Kind: other.Kind, ID: other.ID}.Keys()...)
	}
}

// addReader gives the id of the workload that stands for a sender's statements which match nothing declared.
func (at *attributor) addReader(from *sender) string {
	if from.reader == nil {
		from.reader = lists.Ensure(&at.readers, digest.Of(from.readerID), func() *impact.Workload { return at.newReader(from) })
	}
	return from.readerID
}

// builtKinds leaves out questions, notebooks and the like, which people also make to ask something once.
var builtKinds = []string{"dashboard", "workbook", "task", "dag", "job", "pipeline", "alert", "model", "snapshot", "route", "application"}

func (at *attributor) newReader(from *sender) *impact.Workload {
	said, p := &from.steady, at.principal
	w := &impact.Workload{Tool: said.Tool, URL: jobs.WebURL(said.URL), Built: slices.Contains(builtKinds, said.Kind),
		Named: said.ID != "" || said.Tag != "", Personal: said.ID == "" && said.EndUser != "",
		Entity: impact.Entity{ID: from.readerID, Kind: lineage.KindReader, Namespace: p.Namespace, Name: p.Name}}
	if label := said.Label(); label != "" {
		w.Name += " / " + label
	}
	if account := at.account; from.owner.Name != "" {
		w.Owners = []lineage.Owner{from.owner}
	} else if account != nil && (account.Email != "" || (account.DisplayName != "" && !lineage.SameName(account.DisplayName, account.Name))) {
		w.Owners = []lineage.Owner{{Name: cmp.Or(account.DisplayName, account.Name), Contact: account.Email}}
	}
	return w
}
