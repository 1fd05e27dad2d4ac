package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

const maxCandidates = 10

// NameError says that a name fits nothing, or more than one thing.
type NameError struct {
	Name string
	// What is "column" or "dataset".
	What      string
	Ambiguous bool
	// Candidates are the first few of Total.
	Candidates []string
	Total      int
}

func (e *NameError) Error() string {
	list := strings.Join(e.Candidates, ", ")
	if more := e.Total - len(e.Candidates); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case e.Ambiguous:
		return fmt.Sprintf("%q could be any of %s; give more of the name, or a namespace", e.Name, list)
	case list != "":
		return fmt.Sprintf("no %s is named %q; did you mean %s?", e.What, e.Name, list)
	}
	return fmt.Sprintf("no %s is named %q in what has been ingested", e.What, e.Name)
}

// LastWord is what a name is indexed by: its last word, in any case.
func LastWord(name string) string {
	name = strings.TrimRight(name, "\"`/")
	return lineage.NameKey(name[strings.LastIndexAny(name, "./\"`")+1:])
}

func (g *Graph) index(d *Dataset) {
	g.byID[d.ID] = d
	for _, name := range d.Names {
		key := LastWord(name.Text)
		if same := g.byLastWord[key]; len(same) == 0 || same[len(same)-1] != d {
			g.byLastWord[key] = append(same, d)
		}
	}
}

func (g *Graph) Find(id string) (Place, bool) {
	datasetID, _, isColumn := strings.Cut(id, "_col")
	d := g.byID[datasetID]
	if d == nil || !isColumn {
		return Place{Dataset: d}, d != nil
	}
	if c := lists.Find(d.Columns, func(c *Column) bool { return c.ID() == id }); c != nil {
		return Place{d, c}, true
	}
	return Place{}, false
}

// Table gives the dataset of a name that the analyzer completed, or nil.
func (g *Graph) Table(namespace string, name []string) *Dataset {
	if len(name) == 0 {
		return nil
	}
	return g.DatasetNamed(namespace, lineage.Exact(name...))
}

// DatasetNamed gives the dataset that has all of a name in a namespace, or nil.
func (g *Graph) DatasetNamed(namespace, name string) *Dataset {
	matches := slices.DeleteFunc(g.matchDatasets(name, g.NamespaceInUse(namespace)), func(m match) bool { return !m.whole })
	if matches = narrow(matches, func(m match) bool { return m.exact }); len(matches) == 0 {
		return nil
	}
	return matches[0].Dataset
}

// match is a place that a name may mean.
type match struct {
	Place
	// whole is set when the name is all of the dataset's, and exact when the platform would fold it to this one.
	whole, exact bool
}

// Dataset finds a dataset by any unambiguous suffix of one of its names. The error is a *NameError.
func (g *Graph) Dataset(name, namespace string) (*Dataset, error) {
	name, namespace = strings.TrimSpace(name), g.NamespaceInUse(namespace)
	place, err := g.choose(g.matchDatasets(name, namespace), name, "dataset", func() []Place { return g.similarDatasets(name, namespace) })
	return place.Dataset, err
}

// Column finds a column by any unambiguous suffix of its full name. The error is a *NameError.
func (g *Graph) Column(name, namespace string) (*Column, error) {
	name, namespace = strings.TrimSpace(name), g.NamespaceInUse(namespace)
	var matches []match
	// A column's own name may hold dots, so any of them may be the one after the dataset's.
	for dot := range len(name) {
		if name[dot] == '.' {
			matches = append(matches, g.matchColumns(g.matchDatasets(name[:dot], namespace), name[dot+1:])...)
		}
	}
	if len(matches) == 0 {
		all := lists.Map(g.Datasets(namespace), func(d *Dataset) match { return match{Place: Place{Dataset: d}, exact: true} })
		matches = g.matchColumns(all, name)
	}
	place, err := g.choose(matches, name, "column", func() []Place { return g.similarColumns(name, namespace) })
	return place.Column, err
}

func (g *Graph) matchDatasets(name, namespace string) []match {
	var matches []match
	for _, d := range g.byLastWord[LastWord(name)] {
		best, found := match{Place: Place{Dataset: d}}, false
		for _, known := range d.Names {
			if fits, whole, exact := known.endsWith(name); fits && (namespace == "" || namespace == known.Namespace) {
				best.whole, best.exact, found = best.whole || whole, best.exact || exact, true
			}
		}
		if found {
			matches = append(matches, best)
		}
	}
	return matches
}

func (n Name) endsWith(suffix string) (fits, whole, exact bool) {
	if n.Parts == nil {
		cut := len(n.Text) - len(suffix)
		if cut < 0 || !lineage.SameName(n.Text[cut:], suffix) {
			return false, false, false
		}
		return cut == 0 || n.Text[cut-1] == '.' || n.Text[cut-1] == '/', cut == 0, n.Text[cut:] == suffix
	}
	parts := lineage.SplitName(suffix)
	skipped := len(n.Parts) - len(parts)
	if skipped < 0 {
		return false, false, false
	}
	rule := platform.Of(n.Namespace).Tables
	exact = true
	for i, part := range parts {
		if !lineage.SameName(n.Parts[skipped+i], part.Text) {
			return false, false, false
		}
		exact = exact && n.Parts[skipped+i] == rule.Fold(part)
	}
	return true, skipped == 0, exact
}

func (g *Graph) matchColumns(datasets []match, name string) []match {
	part := lineage.ColumnPart(name)
	var matches []match
	for _, m := range datasets {
		for _, c := range m.Dataset.Columns {
			if lineage.SameName(c.Key, part.Text) {
				exact := m.exact && c.Key == platform.Of(m.Dataset.Namespace).Columns.Fold(part)
				matches = append(matches, match{Place{m.Dataset, c}, m.whole, exact})
			}
		}
	}
	return matches
}

// choose takes the one match. Inside a namespace, a closer fit settles it where nothing else could:
// a name that is whole, or that differs from the others only by case.
func (g *Graph) choose(matches []match, name, what string, similar func() []Place) (Place, error) {
	if len(matches) == 0 {
		return Place{}, nameError(name, what, false, similar())
	}
	matches = narrow(matches, func(m match) bool { return !m.Dataset.Dropped })
	first := matches[0]
	if !slices.ContainsFunc(matches, func(m match) bool { return m.Dataset.Namespace != first.Dataset.Namespace }) {
		matches = narrow(matches, func(m match) bool { return m.whole })
		first = matches[0]
		if !slices.ContainsFunc(matches, func(m match) bool { return !lineage.SameName(m.unquoted(), first.unquoted()) }) {
			matches = narrow(matches, func(m match) bool { return m.exact })
		}
	}
	if len(matches) == 1 {
		return matches[0].Place, nil
	}
	// Only the first few are shown, so copies for development and CI must not crowd out what was probably meant.
	var production, copies []Place
	for _, m := range matches {
		if g.IsNonProduction(m.Dataset) {
			copies = append(copies, m.Place)
		} else {
			production = append(production, m.Place)
		}
	}
	return Place{}, nameError(name, what, true, append(production, copies...))
}

func (m match) unquoted() string { return strings.ReplaceAll(m.FullName(), `"`, "") }

// narrow keeps the matches that pass a test, if any do.
func narrow(matches []match, keep func(match) bool) []match {
	if !slices.ContainsFunc(matches, keep) {
		return matches
	}
	return slices.DeleteFunc(matches, func(m match) bool { return !keep(m) })
}

func nameError(name, what string, ambiguous bool, places []Place) *NameError {
	err := &NameError{Name: name, What: what, Ambiguous: ambiguous, Total: len(places), Candidates: []string{}}
	several := slices.ContainsFunc(places, func(p Place) bool { return p.Dataset.Namespace != places[0].Dataset.Namespace })
	for _, place := range places[:min(len(places), maxCandidates)] {
		candidate := place.FullName()
		if several {
			candidate += " (" + place.Dataset.Namespace + ")"
		}
		err.Candidates = append(err.Candidates, candidate)
	}
	return err
}

func (g *Graph) similarDatasets(name, namespace string) []Place {
	all := lists.Map(g.datasets, func(d *Dataset) Place { return Place{Dataset: d} })
	similar := nearest(all, LastWord(name), func(p Place) string { return LastWord(p.Dataset.Name) })
	// A name that is right in another namespace is worth showing, after any in the one asked for.
	slices.SortStableFunc(similar, func(a, b Place) int {
		return TrueFirst(a.Dataset.Namespace == namespace, b.Dataset.Namespace == namespace)
	})
	return similar
}

func (g *Graph) similarColumns(name, namespace string) []Place {
	datasets, isNamed := g.datasetsMeant(name, namespace)
	var columns []Place
	for _, d := range datasets {
		for _, c := range d.Columns {
			columns = append(columns, Place{d, c})
		}
	}
	similar := nearest(columns, LastWord(name), func(p Place) string { return lineage.NameKey(p.Column.Key) })
	if len(similar) == 0 && isNamed {
		return columns
	}
	return similar
}

// datasetsMeant gives those in which a misspelled column may be, and whether its name has theirs right.
func (g *Graph) datasetsMeant(column, namespace string) (_ []*Dataset, isNamed bool) {
	dot := strings.LastIndexByte(column, '.')
	if dot < 0 {
		return g.Datasets(namespace), false
	}
	if named := g.matchDatasets(column[:dot], namespace); len(named) > 0 {
		return lists.Map(named, func(m match) *Dataset { return m.Dataset }), true
	}
	return lists.Map(g.similarDatasets(column[:dot], namespace), func(p Place) *Dataset { return p.Dataset }), false
}

// nearest gives the places whose word is a likely misspelling of the one wanted, contains it, or is a wildcard
// that covers it. The closest come first.
func nearest(places []Place, wanted string, word func(Place) string) []Place {
	limit := 1 + len(wanted)/4
	distances := map[Place]int{}
	var near []Place
	for _, p := range places {
		text, distance := word(p), limit+2
		if len(text) <= len(wanted)+limit && len(wanted) <= len(text)+limit {
			distance = levenshtein.ComputeDistance(text, wanted)
		}
		if distance > limit && len(wanted) >= 3 && strings.Contains(text, wanted) {
			distance = limit
		}
		if family, sharded := strings.CutSuffix(text, "*"); sharded && family != "" && strings.HasPrefix(wanted, family) {
			distance = 0
		}
		if distance <= limit {
			distances[p], near = distance, append(near, p)
		}
	}
	slices.SortStableFunc(near, func(a, b Place) int { return cmp.Compare(distances[a], distances[b]) })
	return near
}
