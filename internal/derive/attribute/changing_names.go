package attribute

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

// A request id in a tag, or a pod's name as the client, makes a new name for each run. No pattern knows every such id.
// What gives them away is that one principal runs the same statement under names that come and go.
const (
	// fewestNames is how many short-lived names it takes.
	fewestNames = 5
	// turnovers is how many times over they must outnumber those that are in use at once.
	turnovers = 3
)

// nameField is a part of a signature that may be new in each run.
type nameField int

const (
	tagField nameField = iota
	clientField
	idField
	altIDField
)

// runKinds are the kinds of id that a program may make up. A dashboard's or a model's names something that lasts.
var runKinds = []string{"job", "task", "dag", "pipeline", "route", "application", "query"}

// in gives the field, or nil where it is no part of the workload's identity or cannot be made up.
func (f nameField) in(s *workload.Signature) *string {
	switch {
	case f == tagField && s.ID == "":
		return &s.Tag
	case f == clientField && s.ID == "" && s.Tool == "":
		return &s.Client
	case f == idField && slices.Contains(runKinds, s.Kind):
		return &s.ID
	case f == altIDField && slices.Contains(runKinds, s.AltKind):
		return &s.AltID
	}
	return nil
}

// seenName is one value, from its first use to its last.
type seenName struct {
	text string
	impact.Span
	// changing is set once it is known to be one of a statement's ever-new names.
	changing bool
}

func (n *seenName) life() impact.Instant { return n.Until - n.Since }

// steadyNames gives, for each of one principal's ever-new names, the name with a * for what changes.
type steadyNames [altIDField + 1]map[string]string

func findSteadyNames(activities []bind.Activity) steadyNames {
	var byField [altIDField + 1]struct {
		names   map[string]*seenName
		byShape map[uint64][]*seenName
	}
	for _, a := range activities {
		for field := tagField; field <= altIDField && len(a.Statement.Reads) > 0; field++ {
			text := field.in(a.Sender)
			if text == nil || *text == "" {
				continue
			}
			u := &byField[field]
			n := lists.Ensure(&u.names, *text, func() *seenName {
				return &seenName{text: *text, Span: impact.Span{Since: impact.Forever, Until: impact.Always}}
			})
			n.Since, n.Until = min(n.Since, a.FirstRun()), max(n.Until, a.LastRun())
			u.byShape = lists.Put(u.byShape, a.Shape, append(u.byShape[a.Shape], n))
		}
	}
	var steady steadyNames
	for field, u := range byField {
		lasting, longest := map[string]bool{}, impact.Always
		for _, names := range u.byShape {
			changing := shortLivedNames(names)
			for _, n := range changing {
				n.changing, longest = true, max(longest, n.life())
			}
			addLastingWords(lasting, changing)
		}
		if longest != impact.Always {
			steady[field] = maskNames(u.names, lasting, longest)
		}
	}
	return steady
}

// shortLivedNames gives the short-lived among one statement's names, oldest first, if they keep taking each other's place.
func shortLivedNames(names []*seenName) []*seenName {
	if len(names) < fewestNames {
		return nil
	}
	slices.SortFunc(names, func(a, b *seenName) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), strings.Compare(a.text, b.text))
	})
	names = slices.Compact(names)
	lives, end := make([]impact.Instant, len(names)), impact.Always
	for i, n := range names {
		lives[i], end = n.life(), max(end, n.Until)
	}
	slices.Sort(lives)
	// A name that outlasts most by far belongs to another job, which happens to run the same statement.
	longest := min((end-names[0].Since)/2, max(impact.OneDay, 8*lives[len(lives)/2]))
	names = slices.DeleteFunc(names, func(n *seenName) bool { return n.life() > longest })
	if len(names) < max(fewestNames, turnovers*mostAtOnce(names)) {
		return nil
	}
	return names
}

// mostAtOnce takes names in the order of their first use.
func mostAtOnce(names []*seenName) (most int) {
	ends := lists.Map(names, func(n *seenName) impact.Instant { return n.Until })
	slices.Sort(ends)
	for i, n := range names {
		ended, _ := slices.BinarySearch(ends, n.Since)
		most = max(most, i+1-ended)
	}
	return most
}

var (
	nameWord = regexp.MustCompile(`[\pL\pN]+`)
	// An id can hold marks as well as letters, even at its end.
	maskedID = regexp.MustCompile(`\*(?:[-_:.+/= ]*\*)*(?:[-_+/=]+$)?`)
)

// addLastingWords notes the words that most of the oldest third of some names have, and most of the newest third too.
func addLastingWords(lasting map[string]bool, names []*seenName) {
	third := (len(names) + 2) / 3
	count := func(names []*seenName) map[string]int {
		counts := map[string]int{}
		for _, n := range names {
			for _, word := range lists.Distinct(nameWord.FindAllString(n.text, -1)) {
				counts[word]++
			}
		}
		return counts
	}
	newest := count(names[len(names)-third:])
	for word, oldest := range count(names[:third]) {
		if 2*min(oldest, newest[word]) > third {
			lasting[word] = true
		}
	}
}

// maskNames gives the changing names that have the same lasting words their commonest masked form. A name that is as
// short-lived and has those words joins them, though its own statement ran too seldom to show it.
func maskNames(names map[string]*seenName, lasting map[string]bool, longest impact.Instant) map[string]string {
	type family struct {
		members []string
		// forms counts the masked forms of its changing members.
		forms map[string]int
	}
	families := map[string]*family{}
	for _, n := range names {
		var words []string
		form := maskedID.ReplaceAllString(nameWord.ReplaceAllStringFunc(n.text, func(word string) string {
			if !lasting[word] {
				return "*"
			}
			words = append(words, word)
			return word
		}), "*")
		if !n.changing && (n.life() > longest || words == nil || form == n.text) {
			continue
		}
		f := lists.Ensure(&families, strings.Join(words, " "), func() *family { return &family{forms: map[string]int{}} })
		f.members = append(f.members, n.text)
		if n.changing {
			f.forms[form]++
		}
	}
	masked := map[string]string{}
	for key, f := range families {
		if len(f.forms) == 0 || len(f.members) < 2 {
			continue
		}
		form := slices.MinFunc(slices.Collect(maps.Keys(f.forms)), func(a, b string) int { return cmp.Or(f.forms[b]-f.forms[a], strings.Compare(a, b)) })
		if key == "" {
			form = "*"
		}
		for _, member := range f.members {
			masked[member] = form
		}
	}
	return masked
}

// of gives a signature without what is new in each run, spelled as if a pattern had found that.
func (steady steadyNames) of(s workload.Signature) workload.Signature {
	for field := tagField; field <= altIDField; field++ {
		text := field.in(&s)
		if text == nil {
			continue
		}
		form, found := steady[field][*text]
		switch {
		case !found:
		case field == clientField:
			s.Client = strings.Trim(strings.ReplaceAll(form, "*", ""), " -_:/.,#")
		case field == tagField && form == "*":
			s.Tag = ""
		case field == tagField:
			s.Tag = form
		default:
			// The title and the page are those of one run.
			*text, s.Title, s.URL = form, "", ""
		}
	}
	return s
}
