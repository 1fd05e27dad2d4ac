package impact

import "fmt"

// Verdict says whether something is in use.
type Verdict string

// The verdicts, as the API spells them.
const (
	InUse     Verdict = "IN_USE"
	NoUseSeen Verdict = "NO_USE_SEEN"
	Unknown   Verdict = "UNKNOWN"
)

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
	switch {
	case sure > 0 && possible > 0:
		a.Verdict, a.Reason = InUse, fmt.Sprintf("It has %s, and %d more possible.", count(sure, "certain consumer"), possible)
	case sure > 0:
		a.Verdict, a.Reason = InUse, fmt.Sprintf("It has %s.", count(sure, "certain consumer"))
	case possible > 0:
		a.Verdict, a.Reason = Unknown, fmt.Sprintf("It has %s, and no evidence settles whether this is used.", count(possible, "possible consumer"))
	case upkeep > 0:
		a.Verdict, a.Reason = NoUseSeen, "The logs cover the window, and show no use but upkeep."
	default:
		a.Verdict, a.Reason = NoUseSeen, "The logs cover the window, and show no use."
	}
	for _, gap := range a.Gaps {
		if a.Verdict == NoUseSeen && gap.Code.Blocking() {
			a.Verdict, a.Reason = Unknown, "No consumer was seen, but one could have been missed. "+gap.Message
		}
	}
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
