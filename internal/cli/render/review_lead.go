package render

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

// This file writes the part of a comment that is not folded. These limits keep it to 25 lines.
const (
	leadFindings = 3
	leadOwners   = 6
	leadNames    = 3
	leadSentence = 300
)

// effectPhrases say what one consumer does and what several do, worst first.
var effectPhrases = []struct{ effect, one, several string }{
	{"FAILS", "fails", "fail"}, {"GOES_STALE", "goes stale", "go stale"}, {"CHANGES_SILENTLY", "changes silently", "change silently"},
	{"MAY_CHANGE", "may change", "may change"}, {"UNKNOWN", "may be affected", "may be affected"},
}

// severity is a hurtConsumer's place in effectPhrases. One that is only possible may be affected, whatever would happen to it.
func (p hurtConsumer) severity() int {
	for i, phrase := range effectPhrases {
		if phrase.effect == p.Effect && p.Certainty == "CERTAIN" {
			return i
		}
	}
	return len(effectPhrases) - 1
}

func bySeverity(a, b hurtConsumer) int { return a.severity() - b.severity() }

// lead gives the outcome, what changes, who must be told, and the next step.
func lead(r *client.Review) []layout.Section {
	open := lists.Filter(r.Findings, func(f client.Finding) bool { return f.Waiver == nil })
	consumers := decisiveConsumers(open)
	title := outcomeWords(r, consumers)
	if waived := len(r.Findings) - len(open); waived > 0 {
		title += ", with " + impact.Counted(waived, "finding") + " waived"
	}
	sections := []layout.Section{{Heading: r.Outcome + ": " + title, List: whatChanges(open)}, whomToTell(consumers)}
	var closing []string
	if next := nextStep(open); next != "" {
		closing = append(closing, "Next: "+next)
	}
	if r.Versioned {
		closing = append(closing, versionWords(r))
	}
	// A part that was not reviewed is a finding already.
	gaps := lists.Filter(r.Coverage.Gaps, func(gap client.Gap) bool { return gap.Blocking && gap.Code != "NOT_REVIEWED" })
	if len(gaps) > 0 {
		closing = append(closing, "Not seen: "+clipped(gaps[0].Message))
	}
	if len(gaps) > 1 {
		closing[len(closing)-1] += " (" + impact.Counted(len(gaps)-1, "more gap") + " below)"
	}
	return append(sections, layout.Section{Lines: closing})
}

func clipped(sentence string) string {
	if runes := []rune(sentence); len(runes) > leadSentence {
		return string(runes[:leadSentence]) + "..."
	}
	return sentence
}

// decisiveConsumers gives each consumer that decides the outcome once, with its worst effect.
func decisiveConsumers(findings []client.Finding) []hurtConsumer {
	all := lists.Filter(lists.FlatMap(findings, hurtBy), func(p hurtConsumer) bool { return p.Counts })
	slices.SortStableFunc(all, bySeverity)
	byConsumer := lists.Groups(all, func(p hurtConsumer) string { return p.Consumer.Entity.Id })
	return lists.Map(byConsumer, func(worstFirst []hurtConsumer) hurtConsumer { return worstFirst[0] })
}

// byEffect words consumers that are in order of severity, given how to name those with one effect.
func byEffect(consumers []hurtConsumer, name func([]hurtConsumer) string) (phrases []string) {
	for _, same := range lists.Groups(consumers, hurtConsumer.severity) {
		verb := effectPhrases[same[0].severity()].several
		if len(same) == 1 {
			verb = effectPhrases[same[0].severity()].one
		}
		phrases = append(phrases, name(same)+" "+verb)
	}
	return phrases
}

func outcomeWords(r *client.Review, consumers []hurtConsumer) string {
	switch {
	case len(consumers) > 0:
		phrases := byEffect(consumers, func(same []hurtConsumer) string { return impact.Counted(len(same), "consumer") })
		return strings.Join(phrases, ", ")
	case len(r.Findings) == 0:
		return "nothing changes for any consumer"
	case r.Outcome == "SAFE":
		return "nobody needs to be told"
	case !r.Understood:
		return "part of the change was not understood"
	case r.Outcome == "UNKNOWN":
		return "no consumer was seen, but one could have been missed"
	}
	return "no consumer was seen, but the change itself is at fault"
}

// whatChanges gives the first few findings. Those that are safe are left to the fold when others are not.
func whatChanges(findings []client.Finding) (list []string) {
	for _, f := range findings[:min(len(findings), leadFindings)] {
		if f.Outcome == "SAFE" && findings[0].Outcome != "SAFE" {
			break
		}
		line := clipped(f.Message)
		if at := location(f); at != "" {
			line += " (" + at + ")"
		}
		list = append(list, line)
	}
	if more := len(findings) - len(list); more > 0 {
		list = append(list, impact.Counted(more, "more finding")+" below")
	}
	return list
}

// whomToTell has a row for each owner, the worst hurt first, and then one for the consumers that nobody owns.
func whomToTell(consumers []hurtConsumer) layout.Section {
	ownersOf := func(theirs []hurtConsumer) string { return words.Some(theirs[0].owners()) }
	unowned := func(p hurtConsumer) bool { return words.Some(p.owners()) == "" }
	byOwner := lists.Groups(slices.DeleteFunc(slices.Clone(consumers), unowned), func(p hurtConsumer) string { return strings.ToLower(words.Some(p.owners())) })
	s := layout.Section{Header: []string{"Tell", "That"}}
	add := func(whom string, theirs []hurtConsumer) {
		slices.SortStableFunc(theirs, bySeverity)
		s.Rows = append(s.Rows, layout.Row{Cells: []string{whom, strings.Join(byEffect(theirs, fewNames), "; ")}})
	}
	named := min(len(byOwner), leadOwners-1)
	for _, theirs := range byOwner[:named] {
		add(ownersOf(theirs), theirs)
	}
	if rest := byOwner[named:]; len(rest) > 0 {
		add(words.Some(lists.Map(rest, ownersOf)), slices.Concat(rest...))
	}
	if theirs := lists.Filter(consumers, unowned); theirs != nil {
		add("(no known owner)", theirs)
	}
	return s
}

func fewNames(consumers []hurtConsumer) string {
	return lists.Abridge(lists.Map(consumers, hurtConsumer.name), leadNames)
}

// nextStep is the advice of the worst finding that has any. A finding that is safe has only an order of deployment.
func nextStep(findings []client.Finding) string {
	worst := lists.Find(findings, func(f client.Finding) bool { return len(f.Advice) > 0 })
	return clipped(strings.Join(worst.Advice, " "))
}
