package report

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

// trendPeriods is how many periods the trend has at most, the report's own included.
const trendPeriods = 12

type Request struct {
	Window impact.Window
	Zone   *time.Location
	// Owner is the name or contact of the one owner whose data to report on, if any.
	Owner  string
	Upkeep bool
}

type builder struct {
	Request
	graph  *impact.Graph
	survey *usage.Survey
	// owned is nil in a report on everyone's data.
	owned map[*impact.Dataset]bool
	// names counts the workloads of each name, since a suggested declaration needs one of its own.
	names map[string]int
	// matches remembers how many tables fit a pattern, by namespace and pattern.
	matches      sync.Map
	acknowledged map[string]*impact.Acknowledgement
}

func Build(ctx context.Context, g *impact.Graph, request Request) (*Report, error) {
	survey, err := usage.New(ctx, g, request.Window)
	if err != nil {
		return nil, err
	}
	b := &builder{Request: request, graph: g, survey: survey, names: map[string]int{}, acknowledged: g.Acknowledgements(request.Window.Now)}
	if request.Owner != "" {
		b.owned = map[*impact.Dataset]bool{}
		for _, d := range g.Datasets("") {
			b.owned[d] = IsOwner(request.Owner, d.Owners)
		}
	}
	r := &Report{Window: SpanOf(request.Window.Span), TimeZone: request.Zone.String(), Owner: conv.Optional(request.Owner),
		Baseline: survey.Baseline(), Findings: []*Finding{}, Upkeep: []*Finding{}}
	findings := survey.Findings()
	b.countNames(findings)
	findings = slices.DeleteFunc(findings, func(f *usage.Finding) bool { return !slices.ContainsFunc(f.Datasets, b.wanted) })
	b.addFindings(r, findings)
	r.Trend = b.trend(findings)
	b.addUsage(r)
	unsettled, err := b.addUnused(ctx, r)
	if err != nil {
		return nil, err
	}
	b.addFetched(r)
	r.Coverage = b.coverage(r, unsettled)
	if err := b.addDeprecations(r); err != nil {
		return nil, err
	}
	r.Summary = summarise(r)
	return r, ctx.Err()
}

func IsOwner(name string, owners []lineage.Owner) bool {
	return slices.ContainsFunc(owners, func(o lineage.Owner) bool {
		return strings.EqualFold(o.Name, name) || (o.Contact != "" && strings.EqualFold(o.Contact, name))
	})
}

func (b *builder) wanted(d *impact.Dataset) bool {
	return !d.Excluded && (b.owned == nil || b.owned[d])
}

func (b *builder) countNames(findings []*usage.Finding) {
	for _, f := range findings {
		b.names[suggestedName(f)]++
	}
	for _, w := range b.graph.DeclaredWorkloads() {
		b.names[w.Name]++
	}
	for name := range b.graph.Declarations() {
		b.names[name]++
	}
}

func (b *builder) addFindings(r *Report, findings []*usage.Finding) {
	findings = lists.Filter(findings, func(f *usage.Finding) bool {
		return (f.Upkeep && b.Upkeep && f.Runs > 0) || (!f.Upkeep && f.State != "")
	})
	described := make([]*Finding, len(findings))
	lists.InParallel(findings, func(i int, f *usage.Finding) { described[i] = b.finding(f) })
	var oneOffs []*usage.Finding
	for i, f := range findings {
		shown := described[i]
		if f.Upkeep {
			r.Upkeep = append(r.Upkeep, shown)
			continue
		}
		r.Findings = append(r.Findings, shown)
		r.Totals.Findings.add(f.State)
		switch {
		case shown.Acknowledgement != nil:
			r.Totals.Acknowledged++
		case shown.Headline:
			r.Totals.Headline.add(f.State)
		default:
			oneOffs = append(oneOffs, f)
		}
	}
	r.Groups, r.Teams = b.groups(r.Findings), b.teams(oneOffs)
}

func (c *StateCounts) add(state usage.State) {
	switch state {
	case usage.StateNew:
		c.New++
	case usage.StateContinuing:
		c.Continuing++
	case usage.StateGone:
		c.Gone++
	}
}

// groups come in the order of their most important findings, and the data with no owner last.
func (b *builder) groups(findings []*Finding) []Group {
	groups, places := []Group{}, map[string]int{}
	var ownerless []string
	for _, f := range findings {
		if f.Headline && len(f.DataOwners) == 0 {
			ownerless = append(ownerless, f.ID)
		}
		for _, owner := range f.DataOwners {
			if !f.Headline || (b.Owner != "" && !IsOwner(b.Owner, []lineage.Owner{{Name: owner.Name, Contact: conv.Value(owner.Contact)}})) {
				continue
			}
			key := strings.ToLower(owner.Name)
			if _, placed := places[key]; !placed {
				places[key], groups = len(groups), append(groups, Group{Owner: &owner})
			}
			groups[places[key]].FindingIDs = append(groups[places[key]].FindingIDs, f.ID)
		}
	}
	if ownerless != nil {
		groups = append(groups, Group{FindingIDs: ownerless})
	}
	return groups
}

func (b *builder) teams(oneOffs []*usage.Finding) []Team {
	type sums struct {
		people   map[string]bool
		runs     int64
		datasets map[string]int
	}
	byName := map[string]*sums{}
	for _, f := range oneOffs {
		typical := f.Typical()
		team := lists.Ensure(&byName, typical.Team, func() *sums { return &sums{people: map[string]bool{}, datasets: map[string]int{}} })
		team.people[cmp.Or(typical.EndUser, f.Principal.ID)] = true
		team.runs += f.Runs
		for _, d := range f.Datasets {
			if b.wanted(d) {
				team.datasets[d.Name]++
			}
		}
	}
	teams := []Team{}
	for name, team := range byName {
		teams = append(teams, Team{Name: conv.Optional(name), People: len(team.people), QueryCount: team.runs, Datasets: commonestFirst(team.datasets)})
	}
	slices.SortFunc(teams, func(a, b Team) int {
		return cmp.Or(cmp.Compare(b.QueryCount, a.QueryCount), strings.Compare(conv.Value(a.Name), conv.Value(b.Name)))
	})
	return teams
}

// trend starts at the first period that any log covers.
func (b *builder) trend(findings []*usage.Finding) []Period {
	length := b.Window.Until - b.Window.Since
	// Whole days stay whole across a change of the clocks.
	days := int(math.Round(float64(length) / float64(impact.OneDay)))
	wholeDays := impact.At(b.Window.Since.Time().In(b.Zone).AddDate(0, 0, days)) == b.Window.Until
	back := func(periods int) impact.Instant {
		if wholeDays {
			return impact.At(b.Window.Until.Time().In(b.Zone).AddDate(0, 0, -periods*days))
		}
		return b.Window.Until - impact.Instant(periods)*length
	}
	var trend []Period
	for ago := trendPeriods - 1; ago >= 0; ago-- {
		span := impact.Span{Since: back(ago + 1), Until: back(ago)}
		period := Period{Span: SpanOf(span)}
		for _, w := range b.graph.Warehouses() {
			period.DaysCovered = max(period.DaysCovered, rounded(b.survey.DaysCovered(w.Namespace, span)))
		}
		for _, f := range findings {
			switch {
			case f.Upkeep || !f.Lasting() || !f.RanIn(span):
			case f.FirstSeen >= span.Since || (ago == 0 && f.State == usage.StateNew):
				period.New++
			default:
				period.Continuing++
			}
		}
		if len(trend) > 0 || ago == 0 || period.DaysCovered > 0 || period.New > 0 {
			trend = append(trend, period)
		}
	}
	return trend
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
}

func SpanOf(s impact.Span) Span { return Span{s.Since.Time(), s.Until.Time()} }

func rounded(n float64) float64 { return math.Round(n*1000) / 1000 }

func (b *builder) addDeprecations(r *Report) error {
	book, err := deprecation.Open(b.graph, b.Window.Now)
	if err != nil {
		return err
	}
	r.Deprecations = []Deprecation{}
	for _, d := range book.All {
		if !b.wanted(d.Old.Dataset) && !strings.EqualFold(d.Owner, b.Owner) {
			continue
		}
		m := d.Matrix(b.Window.Until)
		if stage := m.Stage(); stage == deprecation.Late || stage == deprecation.Stalled {
			left := lists.Map(m.Left(), func(row *deprecation.Row) string { return row.Name })
			r.Deprecations = append(r.Deprecations, Deprecation{d.Name(), d.Namespace(), d.Owner, m.RemovalDate(m.AsOf).Time(), stage, left})
		}
	}
	return nil
}
