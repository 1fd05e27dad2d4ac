package contract

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
)

// rule says which way a promise gets worse.
type rule struct {
	code          change.Code
	higherIsWorse bool
}

var rules = map[string]rule{
	"latency": {change.DeliveryLater, true}, "freshness": {change.DeliveryLater, true}, "frequency": {change.DeliveryLater, true},
	"timeofavailability": {change.DeliveryLater, true}, "retention": {change.RetentionShorter, false},
	"availability": {}, "throughput": {}, "endofsupport": {}, "endoflife": {},
	"errorrate": {"", true}, "timetodetect": {"", true}, "timetonotify": {"", true}, "timetorepair": {"", true},
}

// promises finds those about an object that are weakened or withdrawn.
func (p pair) promises(object odcs.Property) []change.Change {
	var changes []change.Change
	add := func(code change.Code, from, to string, line int) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: code, From: from, To: to, Line: line})
	}
	switch was, now := p.before.Status, p.after.Status; {
	case is(now, string(was)), is(now, "active"), is(now, "deprecated"), is(was, "retired"):
	case is(now, "retired") || !isDraft(was):
		add(change.ContractDropped, string(was), string(now), p.after.Line("status"))
	}
	changes = append(changes, lostRoles(p.before.Roles, p.after.Roles, p.after.Line("roles"))...)
	left := slices.Clone(p.after.Promises)
	for _, old := range p.before.Promises {
		if old.Key() == "generalavailability" || !p.before.Governs(old, object) {
			continue
		}
		from := string(old.Property) + " " + old.String()
		i := slices.IndexFunc(left, func(now odcs.Promise) bool {
			return now.Key() == old.Key() && now.Element == old.Element && now.Driver == old.Driver
		})
		if i < 0 {
			i = slices.IndexFunc(left, func(now odcs.Promise) bool { return now.Key() == old.Key() && now.Element == old.Element })
		}
		if i < 0 && !strings.HasPrefix(old.Key(), "endof") {
			add("", from, "no promise", p.after.Line("slaProperties"))
		} else if i >= 0 {
			if code, worse := weakened(old, left[i]); worse {
				add(code, from, left[i].String(), left[i].Line("value"))
			}
			changes = append(changes, promiseLevel.leftOver(old.Source, left[i].Source, "the promise of "+string(old.Property))...)
			left = slices.Delete(left, i, i+1)
		}
	}
	return append(changes, contractLevel.leftOver(p.before.Source, p.after.Source, "the contract")...)
}

func isDraft(status odcs.Text) bool { return is(status, "draft") || is(status, "proposed") }

// lostRoles finds the roles that go, or whose access changes in any way but from reading to writing too.
func lostRoles(before, after []odcs.Role, line int) (changes []change.Change) {
	for _, role := range before {
		i := slices.IndexFunc(after, func(other odcs.Role) bool {
			return other.Role == role.Role && (is(other.Access, string(role.Access)) || role.Access == "" ||
				is(role.Access, "read") && strings.Contains(strings.ToLower(string(other.Access)), "write"))
		})
		if i >= 0 {
			changes = append(changes, roleLevel.leftOver(role.Source, after[i].Source, "the role "+string(role.Role))...)
			continue
		}
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed, Line: line,
			To: "the role " + string(role.Role) + " loses its " + string(cmp.Or(role.Access, "stated")) + " access"})
	}
	return changes
}

// weakened takes a change that cannot be measured to be for the worse.
func weakened(old, now odcs.Promise) (code change.Code, worse bool) {
	if old.String() == now.String() {
		return "", false
	}
	a, measuredBefore := measure(old)
	b, measuredAfter := measure(now)
	r, known := rules[old.Key()]
	if clockTime.MatchString(string(old.Value)) {
		r, known = rules["timeofavailability"], true
	}
	if !measuredBefore || !measuredAfter || !known {
		return "", true
	}
	return r.code, a != b && (b > a) == r.higherIsWorse
}

var clockTime = regexp.MustCompile(`^T?(\d{1,2}):(\d\d)(?::\d\d)?\s*(?:([+-]\d\d):?(\d\d)?|Z|UTC)?$`)

const hour = 60 * 60

// measure gives a promise's value as a number: a duration, a time of day in UTC, a date or a rate.
func measure(p odcs.Promise) (float64, bool) {
	number := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	if m := clockTime.FindStringSubmatch(string(p.Value)); m != nil {
		offset := number(m[3])*hour + math.Copysign(number(m[4])*60, number(m[3]))
		return number(m[1])*hour + number(m[2])*60 - offset, true
	}
	if value, known := change.Measure(p.String()); known {
		return value, true
	}
	at, err := new(timestamp.Parser).Parse(string(p.Value))
	return float64(at.Unix()), err == nil
}

func (d document) date(key string) *time.Time {
	for _, p := range d.Promises {
		if at, err := new(timestamp.Parser).Parse(string(p.Value)); p.Key() == key && err == nil {
			return &at
		}
	}
	return nil
}

func (d document) endDate() *time.Time { return cmp.Or(d.date("endofsupport"), d.date("endoflife")) }

// serves reports whether consumers may rely on a server: it is not marked as one for development or testing.
func serves(s odcs.Server) bool {
	return !slices.ContainsFunc([]string{"dev", "test", "qa", "uat", "stag", "sandbox", "ci", "local", "preprod"}, func(prefix string) bool {
		return strings.HasPrefix(strings.ToLower(string(s.Environment)), prefix)
	})
}

// servingChanges compares where an object is served.
func (p pair) servingChanges(old, now odcs.Property) (changes []change.Change) {
	main, next := p.before.Production(), p.after.Production()
	if len(p.before.Servers) == 0 || len(p.after.Servers) == 0 {
		next = main
	}
	from, to := main.NameOf(old), next.NameOf(now)
	if main.Namespace() != next.Namespace() {
		to = strings.TrimPrefix(next.Namespace()+"/"+to, "/")
		from = main.Namespace() + "/" + from
	}
	moved := !lineage.SameName(from, to)
	if moved && lineage.SameName(old.RealName(), now.RealName()) {
		changes = append(changes, change.Change{Kind: change.DatasetRenamed, To: to, Line: next.Line("")})
	} else if moved {
		changes = append(changes, change.Change{Kind: change.DatasetRenamed, To: to, Line: now.Line("physicalName")})
	}
	for _, server := range p.before.Servers {
		isMain := server.Line("") == main.Line("") && server.Name == main.Name
		i := slices.IndexFunc(p.after.Servers, func(s odcs.Server) bool { return s.Name == server.Name })
		switch {
		case isMain && len(p.after.Servers) > 0:
			changes = append(changes, lostRoles(server.Roles, next.Roles, next.Line("roles"))...)
			if !moved {
				changes = append(changes, serverLevel.leftOver(server.Source, next.Source, "the server "+string(server.Name))...)
			}
		case !isMain && !serves(server):
		case i < 0:
			changes = append(changes, change.Change{Kind: change.PromiseChanged, To: "the server " + string(server.Name) + " is withdrawn", Line: p.after.Line("servers")})
		default:
			kept := p.after.Servers[i]
			changes = slices.Concat(changes, lostRoles(server.Roles, kept.Roles, kept.Line("roles")),
				serverLevel.leftOver(server.Source, kept.Source, "the server "+string(server.Name)))
		}
	}
	return changes
}
