package derive

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/workload"
)

// sender is a principal under one role and one signature. Whatever attribution can settle without
// looking at the statement is settled once for each.
type sender struct {
	principal *impact.Principal
	role      string
	// signature has the title and URL that the tool's export gives.
	signature workload.Signature
	keys      []string
	owner     lineage.Owner
	team      string
	endUser   string
	rule      *config.Rule
	// matched are the jobs whose declarations recognise it.
	matched  []*job
	readerID string
}

type senderKey struct {
	principal nameKey
	role      string
	signature *workload.Signature
}

// senders finds each activity's sender, and its reader if it needs one.
type senders struct {
	*build
	accounts   map[nameKey]*lineage.Account
	namings    namings
	principals map[nameKey]*impact.Principal
	known      map[senderKey]*sender
	readers    map[string]*reader
}

// reader is a workload that matches nothing declared.
type reader struct {
	*impact.Workload
	senders []*sender
}

func (b *build) newSenders(declarations []declaration) *senders {
	s := &senders{build: b, accounts: map[nameKey]*lineage.Account{}, namings: findNamings(declarations),
		principals: map[nameKey]*impact.Principal{}, known: map[senderKey]*sender{}, readers: map[string]*reader{}}
	for _, d := range declarations {
		if d.Account != nil && (d.Account.Service || d.Account.Email+d.Account.DisplayName != "") {
			s.accounts[nameKey{b.namespace(d.Account.Warehouse), d.Account.Name}] = d.Account
		}
	}
	return s
}

// serviceName fits the names that are commonly given to accounts with no person behind them.
var serviceName = regexp.MustCompile(`(?i)(^|[-_. ])(svc|srv|service|sa|bot|etl|elt|app|api|job|cron|sync|loader|robot)([-_.\d]|$)|\.gserviceaccount\.com$`)

func (s *senders) principal(key nameKey) *impact.Principal {
	if s.principals[key] == nil {
		account := s.accounts[key]
		s.principals[key] = &impact.Principal{ID: impact.NewID("principal", key.namespace, key.name), Namespace: key.namespace, Name: key.name,
			Service: (account != nil && account.Service) || serviceName.MatchString(key.name) || config.AnyMatches(s.ServiceAccounts, key.name)}
	}
	return s.principals[key]
}

func (s *senders) of(a *activity) *sender {
	key := senderKey{nameKey{a.Warehouse, cmp.Or(a.Principal, "(unknown)")}, a.Role, a.signature}
	if known := s.known[key]; known != nil {
		return known
	}
	from := &sender{principal: s.principal(key.principal), role: a.Role, signature: *a.signature,
		readerID: impact.NewID("reader", key.principal.namespace, key.principal.name, a.signature.Key())}
	s.known[key] = from
	s.name(from)
	from.team = s.teamOf(from)
	if i := slices.IndexFunc(s.Rules, func(r config.Rule) bool { return s.fits(match{Match: r.Match()}, from) }); i >= 0 {
		from.rule = &s.Rules[i]
	}
	from.matched = s.matching(s.people.matches, from)
	return from
}

func (b *build) matching(matches []match, from *sender) (jobs []*job) {
	for _, m := range matches {
		if b.fits(m, from) {
			jobs = append(jobs, m.job)
		}
	}
	return jobs
}

// name applies what the tool's own export says of the sender.
func (s *senders) name(from *sender) {
	said := &from.signature
	own, within := s.namings.of(said.Tool, said.Kind, said.ID), s.namings.of(said.Tool, said.AltKind, said.AltID)
	user := s.namings.of(said.Tool, lineage.UserObject, said.EndUser).Owner
	*said = said.Resolved("", "", own.Title, cmp.Or(own.URL, within.URL), cmp.Or(user.Contact, user.Name))
	if from.endUser = said.EndUser; strings.Trim(said.EndUser, "0123456789abcdef-") == "" && said.EndUser != "" {
		from.endUser = cmp.Or(said.ToolLabel, said.Tool) + " user " + said.EndUser
	}
	if from.owner = cmp.Or(own.Owner, within.Owner); said.ID == "" {
		from.owner = user
	}
	from.keys = said.Keys()
	for _, other := range slices.Concat(own.Also, within.Also) {
		from.keys = append(from.keys, workload.Signature{Tool: said.Tool, Kind: other.Kind, ID: other.ID}.Keys()...)
	}
}

// teamOf falls back on the role, which in most warehouses is given by team.
func (s *senders) teamOf(from *sender) string {
	for _, team := range s.Teams {
		if config.AnyMatches(team.Principals, from.principal.Name) || config.AnyMatches(team.Roles, from.role) ||
			(from.endUser != "" && config.AnyMatches(team.Principals, from.endUser)) {
			return team.Name
		}
	}
	return from.role
}

func (s *senders) reader(from *sender) *impact.Workload {
	r := s.readers[from.readerID]
	if r == nil {
		r = &reader{Workload: s.newReader(from)}
		s.readers[from.readerID] = r
	}
	if last := len(r.senders) - 1; last < 0 || r.senders[last] != from {
		r.senders = append(r.senders, from)
	}
	return r.Workload
}

// builtKinds leaves out questions, notebooks and the like, which people also make to ask something once.
var builtKinds = []string{"dashboard", "workbook", "task", "dag", "job", "pipeline", "alert", "model", "snapshot", "route", "application"}

func (s *senders) newReader(from *sender) *impact.Workload {
	said, p := &from.signature, from.principal
	w := &impact.Workload{Tool: said.Tool, URL: webURL(said.URL), Named: said.ID != "" || said.Tag != "", Personal: said.ID == "" && said.EndUser != "",
		Entity: impact.Entity{ID: from.readerID, Kind: lineage.KindReader, Namespace: p.Namespace, Name: p.Name}}
	w.Built = slices.Contains(builtKinds, said.Kind)
	if label := said.Label(); label != "" {
		w.Name += " / " + label
	}
	if account := s.accounts[nameKey{p.Namespace, p.Name}]; from.owner.Name != "" {
		w.Owners = []lineage.Owner{from.owner}
	} else if account != nil && (account.Email != "" || (account.DisplayName != "" && !strings.EqualFold(account.DisplayName, account.Name))) {
		w.Owners = []lineage.Owner{{Name: cmp.Or(account.DisplayName, account.Name), Contact: account.Email}}
	}
	return w
}

// findPages gives a page to each reader that a declared consumer with that URL would match, and nothing else would.
func (s *senders) findPages() {
	holders := map[string][]*sender{}
	for _, from := range s.known {
		for _, key := range from.keys {
			holders[key] = append(holders[key], from)
		}
	}
	var declaredPages []string
	for _, j := range s.jobs.all {
		if j.Kind == lineage.KindDashboard && j.URL != "" {
			declaredPages = append(declaredPages, j.URL)
		}
	}
	sites := workload.FindSites(declaredPages)
	for _, r := range s.readers {
		page := cmp.Or(r.URL, sites.Page(r.senders[0].signature))
		if page == "" {
			continue
		}
		matched, alone := map[*sender]bool{}, true
		for _, key := range workload.ConsumerKeys(&lineage.Consumer{URL: page}) {
			for _, from := range holders[key] {
				matched[from], alone = true, alone && from.readerID == r.ID
			}
		}
		if alone && !slices.ContainsFunc(r.senders, func(from *sender) bool { return !matched[from] }) {
			r.Page = page
		}
	}
}

var dbtRelation = regexp.MustCompile(`^(?:model|seed|snapshot)\.[^.]+\.(\w+)(?:\.v(\w+))?$`)

// nameDbtRelations says how a dbt exposure would refer to each dataset that dbt builds.
func (b *build) nameDbtRelations() {
	for _, j := range b.jobs.all {
		if found := dbtRelation.FindStringSubmatch(j.name.Name); found != nil && len(j.outputs) == 1 && j.outputs[0].dataset != nil {
			arguments := "'" + found[1] + "'"
			if found[2] != "" {
				arguments += ", v='" + found[2] + "'"
			}
			j.outputs[0].dataset.DbtRef = "ref(" + arguments + ")"
		}
	}
}
