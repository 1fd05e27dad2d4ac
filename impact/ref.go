package impact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Refusal says why what a person asked to record makes no sense.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Place finds a column or a dataset. A bare word, or a dataset's whole name, is taken for the dataset.
// The error is a *NameError.
func (g *Graph) Place(name, namespace string) (Place, error) {
	name = strings.TrimSpace(name)
	d, notDataset := g.Dataset(name, namespace)
	if d != nil && (!strings.Contains(name, ".") || lineage.SameName(d.Name, name)) {
		return Place{Dataset: d}, nil
	}
	c, notColumn := g.Column(name, namespace)
	asDataset, _ := errors.AsType[*NameError](notDataset)
	asColumn, _ := errors.AsType[*NameError](notColumn)
	switch {
	case c != nil && d != nil:
		return Place{}, nameError(name, "", true, []Place{{c.Dataset, c}, {Dataset: d}})
	case asDataset != nil && asDataset.Ambiguous:
		return Place{}, asDataset
	case asColumn != nil && asColumn.Ambiguous:
		return Place{}, asColumn
	case c != nil:
		return Place{c.Dataset, c}, nil
	case d != nil:
		return Place{Dataset: d}, nil
	}
	candidates := slices.Concat(asDataset.Candidates, asColumn.Candidates)
	return Place{}, &NameError{Name: name, What: "column or dataset", Total: asDataset.Total + asColumn.Total,
		Candidates: append([]string{}, candidates[:min(len(candidates), maxCandidates)]...)}
}

// Ref names a place in the journal. It holds names and no id, since an alias can change an id.
// Its JSON is part of the store's format.
type Ref struct {
	// Spelled is what the person wrote. The rest is what that meant at the time.
	Spelled   string `json:"spelled"`
	Namespace string `json:"namespace"`
	Dataset   string `json:"dataset"`
	Column    string `json:"column,omitempty"`
}

func (p Place) Ref(spelled string) Ref {
	// The last name is never a label, which may change and need not be unique.
	name := p.Dataset.Names[0]
	if p.Dataset.InsideTool {
		name = p.Dataset.Names[len(p.Dataset.Names)-1]
	}
	ref := Ref{Spelled: spelled, Namespace: name.Namespace, Dataset: name.Text}
	if p.Column != nil {
		ref.Column = p.Column.Name
	}
	return ref
}

func (r Ref) FullName() string { return strings.TrimSuffix(r.Dataset+"."+r.Column, ".") }

// Resolve finds the place again, dropped or not. Its Dataset is nil if no evidence names it any more.
func (g *Graph) Resolve(ref Ref) Place {
	matches := g.matchDatasets(ref.Dataset, g.NamespaceInUse(ref.Namespace))
	matches = narrow(narrow(matches, func(m match) bool { return m.whole }), func(m match) bool { return m.exact })
	if len(matches) != 1 {
		return Place{}
	}
	if ref.Column == "" {
		return matches[0].Place
	}
	columns := narrow(g.matchColumns(matches, ref.Column), func(m match) bool { return m.Column.Name == ref.Column })
	if len(columns) == 0 {
		return Place{}
	}
	return columns[0].Place
}
