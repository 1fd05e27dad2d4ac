package contractdiff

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
	add := func(code change.Code, from, to string, words ...string) {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: code, From: from, To: to, Line: p.after.file.Line(words...)})
	}
	if is(p.after.Status, "retired") && !is(p.before.Status, "retired") {
		add(change.ContractDropped, string(p.before.Status), "retired", "status")
	}
	for _, role := range p.before.Roles {
		if !slices.ContainsFunc(p.after.Roles, func(other odcs.Role) bool {
			return other.Role == role.Role && (other.Access == role.Access || !is(other.Access, "read"))
		}) {
			add(change.AccessNarrowed, "", "the role "+string(role.Role)+" loses its "+string(cmp.Or(role.Access, "stated"))+" access", "roles")
		}
	}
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
			add("", from, "no promise", "slaProperties")
		} else if i >= 0 {
			if code, worse := weakened(old, left[i]); worse {
				add(code, from, left[i].String(), "slaProperties", string(left[i].Property), string(left[i].Value))
			}
			left = slices.Delete(left, i, i+1)
		}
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

var (
	clockTime = regexp.MustCompile(`^T?(\d{1,2}):(\d\d)(?::\d\d)?\s*(?:([+-]\d\d):?(\d\d)?|Z|UTC)?$`)
	quantity  = regexp.MustCompile(`^([\d.]+)\s*([a-z%]*)$`)
	isoPeriod = regexp.MustCompile(`^p(?:([\d.]+)y)?(?:([\d.]+)m)?(?:([\d.]+)w)?(?:([\d.]+)d)?(?:t(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?)?$`)
)

const hour, day = 60 * 60, 24 * 60 * 60

var seconds = map[string]float64{
	"": 1, "%": 1, "percent": 1, "ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": hour, "hr": hour, "hour": hour,
	"d": day, "day": day, "w": 7 * day, "wk": 7 * day, "week": 7 * day, "mo": 365 * day / 12, "month": 365 * day / 12,
	"y": 365 * day, "yr": 365 * day, "year": 365 * day,
}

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
	text := strings.ToLower(p.String())
	if m := isoPeriod.FindStringSubmatch(text); m != nil {
		total := 0.0
		for i, unit := range []string{"y", "mo", "w", "d", "h", "m", "s"} {
			total += number(m[i+1]) * seconds[unit]
		}
		return total, true
	}
	if m := quantity.FindStringSubmatch(text); m != nil {
		unit := cmp.Or(seconds[m[2]], seconds[strings.TrimSuffix(m[2], "s")])
		return number(m[1]) * unit, unit != 0
	}
	at, err := new(timestamp.Parser).Parse(string(p.Value))
	return float64(at.Unix()), err == nil
}

func date(c *odcs.Contract, key string) *time.Time {
	for _, p := range c.Promises {
		if at, err := new(timestamp.Parser).Parse(string(p.Value)); p.Key() == key && err == nil {
			return &at
		}
	}
	return nil
}
