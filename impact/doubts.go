package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// Doubt is a reason to think that more was read than could be seen.
type Doubt struct {
	// Activity raises it whenever it runs. One with none always holds.
	*Activity
	Code GapCode
	// Detail is the parser's complaint, or the name of what was not understood.
	Detail string
	// Subject is what a person would look into: a routine or a name. It is empty for the statement itself.
	Subject string
	// Body is that routine's definition. What a person said of one does not hold for the next.
	Body string
	// Dynamic is set for SQL that is built at run time, of which no log has more text.
	Dynamic bool
	Scope   Scope
}

// OpenDoubt sums up the doubts about one subject that reach an answer.
type OpenDoubt struct {
	// ID lasts, so that a person can settle it.
	ID        string
	Namespace string
	Code      GapCode
	Detail    string
	// Scope says in words what it can reach.
	Scope string
	// Runs counts the executions that raise it in the window, and SQL is one of their statements.
	Runs int64
	SQL  string

	dynamic bool
}

func (d *Doubt) id(namespace string) string {
	if d.Subject == "" && d.Activity != nil && d.SQL != "" {
		return NewID("doubt", namespace, d.SQL)
	}
	if d.Subject == "" && d.Activity != nil {
		return NewID("doubt", namespace, string(d.Code), d.Principal.Name)
	}
	return NewID("doubt", namespace, string(d.Code), d.Subject, d.Body)
}

// runsIn counts the executions on a window's days that raise the doubt.
func (d *Doubt) runsIn(window Span) (runs int64, holds bool) {
	if d.Activity == nil {
		return 0, true
	}
	for _, day := range d.DaysIn(window) {
		runs += day.Runs
	}
	return runs, runs > 0
}

// doubtSurvey collects the doubts that reach some places, and the settlements that keep others away.
type doubtSurvey struct {
	g      *Graph
	window Window
	// settled has the current settlements, by the id of their doubt.
	settled map[string]*Settlement
	// reached gives the places in a namespace that a change would affect. It is nil when every doubt counts.
	reached func(namespace string) []Place

	open    []*OpenDoubt
	restsOn []*Settlement
}

func (g *Graph) newDoubtSurvey(window Window, reached func(namespace string) []Place) *doubtSurvey {
	s := &doubtSurvey{g: g, window: window, reached: reached}
	for _, settlement := range g.Settlements(window.Now) {
		s.settled = lists.Put(s.settled, settlement.Doubt, settlement)
	}
	return s
}

// gaps gives one for each kind of doubt in a warehouse that reaches the places.
func (s *doubtSurvey) gaps(namespace string) []Gap {
	w := s.g.warehouses[namespace]
	if w == nil {
		return nil
	}
	var found lists.Ordered[[2]string, *OpenDoubt]
	for i := range w.Doubts {
		doubt := &w.Doubts[i]
		runs, holds := doubt.runsIn(s.window.Span)
		if !holds || (s.reached != nil && !slices.ContainsFunc(s.reached(namespace), doubt.Scope.reaches)) {
			continue
		}
		id, scope := doubt.id(namespace), doubt.Scope.String()
		if settlement := s.settled[id]; settlement != nil && !s.stillReaches(namespace, settlement) {
			s.restsOn = lists.AddNew(s.restsOn, settlement)
			continue
		} else if settlement != nil {
			scope = settlement.readsInWords()
		}
		open := found.Ensure([2]string{id, string(doubt.Code)}, func() *OpenDoubt {
			return &OpenDoubt{ID: id, Namespace: namespace, Code: doubt.Code, Detail: doubt.Detail, Scope: scope, dynamic: doubt.Dynamic}
		})
		if doubt.Activity != nil {
			open.Runs, open.SQL = open.Runs+runs, cmp.Or(open.SQL, doubt.SQL)
			if doubt.Code == GapUnparsed {
				open.Detail = "by " + doubt.Principal.Name
			}
		}
	}
	var gaps []Gap
	byCode := lists.GroupBy(found.All, func(d *OpenDoubt) GapCode { return d.Code })
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		doubts := byCode[code]
		slices.SortFunc(doubts, func(a, b *OpenDoubt) int { return cmp.Or(cmp.Compare(b.Runs, a.Runs), strings.Compare(a.ID, b.ID)) })
		gaps = append(gaps, Gap{code, describeDoubts(doubts)})
		if code.Blocking() {
			s.open = append(s.open, doubts...)
		}
	}
	return gaps
}

// stillReaches reports whether a settled doubt is said to read some of the places.
func (s *doubtSurvey) stillReaches(namespace string, settlement *Settlement) bool {
	if s.reached == nil {
		return false
	}
	return slices.ContainsFunc(settlement.Reads, func(ref Ref) bool {
		return slices.ContainsFunc(s.reached(namespace), s.g.Resolve(ref).overlaps)
	})
}

func (p Place) overlaps(other Place) bool {
	return p.Dataset == other.Dataset && (p.Column == nil || other.Column == nil || p.Column == other.Column)
}

// describeDoubts words the doubts of one kind, with the steps that would close them.
func describeDoubts(doubts []*OpenDoubt) string {
	var runs int64
	var details nameSample
	for _, doubt := range doubts {
		runs += doubt.Runs
		details.add(doubt.Detail)
	}
	first := doubts[0]
	kind, message := first.Code.kind(), details.String()
	if kind.doubt != "" {
		message = fmt.Sprintf(kind.doubt, Counted(runs, "statement"), first.Namespace, message)
	}
	if !first.Code.Blocking() {
		return message
	}
	var steps []string
	if kind.step != "" && !first.dynamic {
		steps = append(steps, kind.step)
	}
	if inside := platform.Of(first.Namespace).ShowInside; kind.seenInside && inside != "" {
		steps = append(steps, inside)
	}
	steps = append(steps, fmt.Sprintf("record what is read with `downwind settle %s --reads TABLE --note WHY`", first.ID))
	message += " To close this, " + strings.Join(steps, ", or ") + "."
	if len(doubts) > 1 {
		message += fmt.Sprintf(" That is the first of %d doubts, which `downwind consumers` lists.", len(doubts))
	}
	return message
}

// Unparsed is a logged statement that could not be analysed.
type Unparsed struct {
	Namespace, SQL, Reason string
	Runs                   int64
}

// Unparsed lists such statements, commonest first.
func (g *Graph) Unparsed() []Unparsed {
	runs := map[Unparsed]int64{}
	for _, w := range g.warehouses {
		// A statement with several faults is listed by its first.
		listed := map[*Activity]bool{}
		for _, doubt := range w.Doubts {
			if doubt.Activity == nil || listed[doubt.Activity] || (doubt.Code != GapUnparsed && doubt.Code != GapUnreadable) {
				continue
			}
			listed[doubt.Activity] = true
			for _, day := range doubt.Days {
				runs[Unparsed{Namespace: w.Namespace, SQL: doubt.SQL, Reason: doubt.Detail}] += day.Runs
			}
		}
	}
	all := make([]Unparsed, 0, len(runs))
	for statement, n := range runs {
		statement.Runs = n
		all = append(all, statement)
	}
	slices.SortFunc(all, func(a, b Unparsed) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.SQL, b.SQL),
			strings.Compare(a.Reason, b.Reason))
	})
	return all
}
