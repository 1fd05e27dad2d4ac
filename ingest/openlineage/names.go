package openlineage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// reference names a job or a dataset.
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

func (r reference) whole() bool { return r.Namespace != "" && r.Name != "" }

func (r reference) dataset() lineage.DatasetName {
	return lineage.DatasetName{Namespace: withoutCredentials(r.Namespace), Name: withoutCredentials(r.Name)}
}

func (r reference) job() lineage.ConsumerName {
	return lineage.ConsumerName{Namespace: withoutCredentials(r.Namespace), Name: r.Name}
}

var (
	// Azure puts a container before the @, so outside HTTP only a user with a password goes.
	userInfo        = regexp.MustCompile(`(https?://)[^/]*@|(://)[^/@:]*:[^/]*@`)
	secretParameter = regexp.MustCompile(`(?i)[?;&][\w.-]*(?:password|pwd|secret|token|sig|signature|credential|(?:api|access|account|private)_?key)=[^;&]*`)
)

// withoutCredentials cleans an address, since some producers send whole connection strings.
func withoutCredentials(address string) string {
	if strings.Contains(address, "@") {
		address = userInfo.ReplaceAllString(address, "$1$2")
	}
	if strings.Contains(address, "=") {
		address = secretParameter.ReplaceAllString(address, "")
	}
	return address
}

func compareNames(a, b lineage.DatasetName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func sortedNames(names []lineage.DatasetName) []lineage.DatasetName {
	slices.SortFunc(names, compareNames)
	return slices.Compact(names)
}

// respell gives a dataset that lineage refers to the spelling under which the event lists it.
func (p *parser) respell(name lineage.DatasetName) lineage.DatasetName {
	if p.byName[name] != nil {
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
	if described := p.byName[dataset]; described != nil {
		return holder(described.Columns, field)
	}
	return field
}

func holder(columns []lineage.Column, field string) string {
	end := strings.IndexAny(field, ".[")
	if end <= 0 {
		return field
	}
	found := field
	for _, column := range columns {
		if column.Name == field {
			return field
		}
		if strings.EqualFold(column.Name, field[:end]) {
			found = column.Name
		}
	}
	return found
}
