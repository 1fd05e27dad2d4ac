package evidence

import (
	"slices"
	"sort"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lists"
)

// Declarations files the declarations that count by what they are about. Each list is in order.
type Declarations struct {
	// Contents has each that is stated, by its key.
	Contents keyed.Results[*Content]
	// ByJob is keyed by JobKey. Runs has the events of runs, by the digest of their job's namespace.
	ByJob, Runs keyed.Index[*Declaration]
	// ByWarehouse has what is said of a warehouse's logs, by the digest of its namespace.
	ByWarehouse keyed.Index[*Declaration]

	byContent, byTopic keyed.Index[*Declaration]
}

// Topic is something else that declarations speak of.
type Topic keyed.Key

// ExpiredRuns says before when jobs' runs have been thinned out.
var ExpiredRuns = Topic(digest.Of("expired"))

func AccountOf(login Login) Topic { return Topic(login.Key().Add("account")) }

func SearchPathsOf(warehouse string) Topic { return Topic(digest.Of("path", warehouse)) }

func ToolObject(tool, kind, id string) Topic {
	return Topic(digest.Of("tool", tool, kind, strings.ToLower(id)))
}

// ListingsOf has the ends of a scope's listings, and the scripts that list it.
func ListingsOf(scope string) Topic { return Topic(digest.Of("scope", scope)) }

// Update files some declarations, and takes others out. namespace gives the spelling that is in use.
func (x *Declarations) Update(added, removed []*Declaration, namespace func(string) string) {
	for _, d := range removed {
		x.file(d, namespace, -1)
	}
	for _, d := range added {
		x.file(d, namespace, 1)
	}
	for _, index := range []*keyed.Index[*Declaration]{&x.ByJob, &x.Runs, &x.ByWarehouse, &x.byContent, &x.byTopic} {
		index.Commit()
	}
	x.Contents.Update(func(key keyed.Key, _ *keyed.Lookups) *Content {
		if stating := x.byContent.Get(nil, key); stating != nil {
			return stating[0].Content
		}
		return nil
	}, x.byContent.Changed)
}

func (x *Declarations) file(d *Declaration, namespace func(string) string, sign int) {
	about := func(topic Topic) { x.byTopic.Count(keyed.Key(topic), d, sign) }
	x.byContent.Count(d.Key, d, sign)
	if c := d.Consumer; c != nil {
		x.ByJob.Count(JobKey(c.ConsumerName), d, sign)
		if d.RunID != "" {
			x.Runs.Count(digest.Of(c.Namespace), d, sign)
		}
	}
	if d.Coverage != nil {
		x.ByWarehouse.Count(digest.Of(namespace(d.Coverage.Warehouse)), d, sign)
	}
	if e := d.Expired; e != nil && e.Warehouse == "" {
		about(ExpiredRuns)
	} else if e != nil {
		x.ByWarehouse.Count(digest.Of(namespace(e.Warehouse)), d, sign)
	}
	if a := d.Account; a != nil {
		about(AccountOf(Login{namespace(a.Warehouse), a.Name}))
		if a.SearchPath != nil {
			about(SearchPathsOf(namespace(a.Warehouse)))
		}
	}
	if n := d.Naming; n != nil {
		about(ToolObject(n.Tool, n.Kind, n.ID))
	}
	if d.Listed != "" {
		about(ListingsOf(d.Listed))
	}
	if d.Script != nil && d.Script.Scope != "" {
		about(ListingsOf(d.Script.Scope))
	}
}

// All visits them in no order.
func (x *Declarations) All(yield func(*Declaration) bool) {
	for key := range x.Contents.All() {
		if slices.ContainsFunc(x.byContent.Get(nil, key), func(d *Declaration) bool { return !yield(d) }) {
			return
		}
	}
}

func (x *Declarations) About(l *keyed.Lookups, topic Topic) []*Declaration {
	return x.byTopic.Get(l, keyed.Key(topic))
}

// Stating gives the declarations of some contents.
func (x *Declarations) Stating(l *keyed.Lookups, contents ...keyed.Key) (all []*Declaration) {
	if len(contents) == 1 {
		return x.byContent.Get(l, contents[0])
	}
	all = lists.FlatMap(contents, func(content keyed.Key) []*Declaration { return x.byContent.Get(l, content) })
	slices.SortFunc(all, (*Declaration).Compare)
	return all
}

// Unlisted gives the first listing that left out a member of a scope, which was declared at one time and next at another.
func (x *Declarations) Unlisted(l *keyed.Lookups, scope Scope, declared, next impact.Instant) (impact.Instant, bool) {
	if scope.Name == "" || declared == impact.Always {
		return 0, false
	}
	listings := x.About(l, ListingsOf(scope.Name))
	for _, d := range From(listings, declared+1) {
		if d.At >= next {
			break
		}
		// Without a time, the members that did not change were not stored again, and would seem to be missing.
		if d.Listed == scope.Name && d.Environment == scope.Environment && !d.Undated {
			return d.At, true
		}
	}
	return 0, false
}

// From gives the end of a list, from a time on.
func From(declarations []*Declaration, since impact.Instant) []*Declaration {
	return declarations[sort.Search(len(declarations), func(i int) bool { return declarations[i].At >= since }):]
}
