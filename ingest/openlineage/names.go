package openlineage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
)

type reference struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r reference) validate(place string) error {
	switch {
	case r.Name == "":
		return fmt.Errorf("%s has no name", place)
	case r.Namespace == "":
		return fmt.Errorf("%s has no namespace", place)
	}
	return nil
}

func (r reference) isNamed() bool { return r.Namespace != "" && r.Name != "" }

func (r reference) dataset() lineage.DatasetName {
	return lineage.DatasetName{Namespace: secrets.Strip(r.Namespace), Name: secrets.Strip(r.Name)}
}

func (r reference) job() lineage.ConsumerName {
	return lineage.ConsumerName{Namespace: secrets.Strip(r.Namespace), Name: r.Name}
}

func compareNames(a, b lineage.DatasetName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func sortedNames(names []lineage.DatasetName) []lineage.DatasetName {
	slices.SortFunc(names, compareNames)
	return slices.Compact(names)
}

// listedSpelling gives a dataset that lineage refers to the spelling under which the event lists it.
func (p *parser) listedSpelling(r reference) lineage.DatasetName {
	// The listed names have been stripped already.
	name := lineage.DatasetName{Namespace: r.Namespace, Name: r.Name}
	if p.listed.Get(name) == nil {
		name = r.dataset()
	}
	if p.listed.Get(name) != nil {
		return name
	}
	found := name
	for _, input := range p.Inputs {
		if !strings.EqualFold(input.Name, name.Name) {
			continue
		}
		listed := input.dataset()
		if !strings.EqualFold(listed.Namespace, name.Namespace) {
			continue
		}
		if found != name && found != listed {
			return name
		}
		found = listed
	}
	return found
}

// topLevel gives the column that holds a nested field, as far as the event's schemas tell.
func (p *parser) topLevel(dataset lineage.DatasetName, field string) string {
	end := strings.IndexAny(field, ".[")
	if end <= 0 || p.listed.Get(dataset) == nil {
		return field
	}
	found := field
	for _, column := range p.listed.Get(dataset).Columns {
		if column.Name == field {
			return field
		}
		if strings.EqualFold(column.Name, field[:end]) {
			found = column.Name
		}
	}
	return found
}
