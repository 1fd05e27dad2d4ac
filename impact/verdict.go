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

// verdictOf goes by the consumers alone. A blocking gap can still rule out NoUseSeen.
func verdictOf(certain, possible int) Verdict {
	switch {
	case certain > 0:
		return InUse
	case possible > 0:
		return Unknown
	}
	return NoUseSeen
}

func reasonOf(sure, possible, upkeep int) string {
	switch {
	case sure > 0 && possible > 0:
		return fmt.Sprintf("It has %s, and %d more possible.", Counted(sure, "certain consumer"), possible)
	case sure > 0:
		return fmt.Sprintf("It has %s.", Counted(sure, "certain consumer"))
	case possible > 0:
		return fmt.Sprintf("It has %s, and no evidence settles whether this is used.", Counted(possible, "possible consumer"))
	case upkeep > 0:
		return "The logs cover the window, and show no use but upkeep."
	}
	return "The logs cover the window, and show no use."
}

func (a *Impact) judge() {
	var sure, possible, upkeep int
	for _, c := range a.Consumers {
		switch {
		case c.Upkeep():
			upkeep++
		case c.Certain():
			sure++
		default:
			possible++
		}
	}
	a.Verdict, a.Reason = verdictOf(sure, possible), reasonOf(sure, possible, upkeep)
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
