package snowflake

import (
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// exact spells a bare name from a catalog so that folding leaves it as it is.
func exact(name string) string {
	for i := range len(name) {
		if c := name[i]; (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '_' && c != '$' {
			return lineage.Exact(name)
		}
	}
	return name
}

// partsOf gives the parts of a dotted name, without their quotes.
func partsOf(name string) []string {
	return lists.Map(lineage.SplitName(name), func(part lineage.Part) string { return part.Text })
}

// columnName is exact for ACCESS_HISTORY, which may have quoted the name already.
func columnName(name string) string {
	if strings.HasPrefix(name, `"`) && lineage.ColumnPart(name).Quoted {
		return name
	}
	return exact(name)
}

// domain is what kind of object something is, as far as lineage cares.
type domain uint8

const (
	domainUnknown domain = iota
	domainTable
	domainTemporary
	domainView
	domainStream
	domainStage
	domainContainer
	// domainCode is a function or a procedure.
	domainCode
)

// domainOf goes by the last word, since new kinds of table and view keep being added.
func domainOf(name string) domain {
	switch name {
	case "Table":
		return domainTable
	case "View":
		return domainView
	}
	name = strings.ToLower(strings.TrimSpace(name))
	switch name[strings.LastIndexAny(name, " _")+1:] {
	case "table":
		if strings.HasPrefix(name, "temp") {
			return domainTemporary
		}
		return domainTable
	case "view":
		return domainView
	case "stream":
		return domainStream
	case "stage":
		return domainStage
	case "schema", "database":
		return domainContainer
	case "function", "procedure":
		return domainCode
	}
	return domainUnknown
}

func (d domain) isDataset() bool { return d == domainTable || d == domainTemporary || d.isView() }

// isView counts a stream, which like a view holds no rows of its own.
func (d domain) isView() bool { return d == domainView || d == domainStream }
