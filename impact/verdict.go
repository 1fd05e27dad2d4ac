package impact

import (
	"cmp"
	"fmt"
	"time"
)

type Verdict string

// The verdicts, as the API spells them.
const (
	InUse     Verdict = "IN_USE"
	NoUseSeen Verdict = "NO_USE_SEEN"
	Unknown   Verdict = "UNKNOWN"
)

// judge goes by the counts of consumers alone. A blocking gap can still rule out NoUseSeen.
func (u *ColumnUsage) judge() (_ Verdict, reason string) {
	switch {
	case u.Certain > 0 && u.Possible > 0:
		return InUse, fmt.Sprintf("It has %s, and %d more possible.", Counted(u.Certain, "certain consumer"), u.Possible)
	case u.Certain > 0:
		return InUse, fmt.Sprintf("It has %s.", Counted(u.Certain, "certain consumer"))
	case u.Possible > 0:
		return Unknown, fmt.Sprintf("It has %s, and no evidence settles whether this is used.", Counted(u.Possible, "possible consumer"))
	case u.Upkeep > 0:
		return NoUseSeen, "The logs cover the window, and show no use but upkeep."
	}
	return NoUseSeen, "The logs cover the window, and show no use."
}

func (a *Impact) judge() {
	var counts ColumnUsage
	counts.addAll(a.Consumers)
	a.Verdict, a.Reason = counts.judge()
	for _, gap := range a.Gaps {
		if a.Verdict == NoUseSeen && gap.Code.Blocking() {
			a.Verdict, a.Reason = Unknown, "No consumer was seen, but one could have been missed. "+gap.Message
		}
	}
	if a.Verdict == NoUseSeen && len(a.RestsOn) > 0 {
		claims := make([]string, len(a.RestsOn))
		for i, s := range a.RestsOn {
			claims[i] = fmt.Sprintf("%s's word that %s (until %s)", cmp.Or(s.Author, "somebody"), s.Claim(), s.Expires.Format(time.DateOnly))
		}
		a.Reason += " This rests on " + firstFew(claims, len(claims)) + "."
	}
}

func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
