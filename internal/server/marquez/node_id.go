package marquez

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// name is what Marquez calls a dataset's or a job's id.
type name struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (n name) nodeID(kind string) string { return kind + ":" + n.Namespace + ":" + n.Name }

// origin is what a nodeId means, and how the caller spelled it. The answer keeps that spelling,
// since scripts look for their own id in it.
type origin struct {
	impact.Subject
	name  name
	field string
}

var versioned = regexp.MustCompile(`#[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// find tries each colon as the one after the namespace, since an id escapes none.
func find(g *impact.Graph, id string) (origin, *refusal) {
	kind, rest, _ := strings.Cut(id, ":")
	switch {
	case !slices.Contains([]string{"dataset", "datasetField", "job"}, kind) || !strings.Contains(rest, ":"):
		return origin{}, refuse(http.StatusBadRequest, "nodeId must be dataset:NAMESPACE:NAME, job:NAMESPACE:NAME or datasetField:NAMESPACE:NAME:FIELD")
	case versioned.MatchString(id):
		return origin{}, refuse(http.StatusBadRequest, "versions are not kept: leave the part from # out of nodeId")
	case kind == "job":
		for _, s := range g.Actors() {
			if w := s.Workload; w != nil && w.Kind != lineage.KindReader && w.Namespace+":"+w.Name == rest {
				return origin{Subject: s, name: name{w.Namespace, w.Name}}, nil
			}
		}
	case kind == "dataset":
		if o, ok := findDataset(g, rest); ok {
			return o, nil
		}
	default:
		for _, colon := range colons(rest) {
			if o, ok := findDataset(g, rest[:colon]); ok {
				field := rest[colon+1:]
				o.Place.Column, o.field = findColumn(o.Place.Dataset, field), field
				if o.Place.Column != nil {
					return o, nil
				}
			}
		}
	}
	return origin{}, refuse(http.StatusNotFound, "nothing has the nodeId %q", id)
}

// colons gives the offset of each colon, for as many as a real id could have.
func colons(text string) (offsets []int) {
	const mostColons = 32
	for i := 1; i < len(text) && len(offsets) < mostColons; i++ {
		if text[i] == ':' {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func findDataset(g *impact.Graph, id string) (origin, bool) {
	for _, colon := range colons(id) {
		namespace, text := id[:colon], id[colon+1:]
		if d := g.DatasetNamed(namespace, text); d != nil {
			return origin{Subject: impact.Subject{Place: impact.Place{Dataset: d}}, name: name{namespace, text}}, true
		}
	}
	return origin{}, false
}

func findColumn(d *impact.Dataset, field string) *impact.Column {
	exact := lists.Find(d.Columns, func(c *impact.Column) bool { return c.Name == field })
	return cmp.Or(exact, lists.Find(d.Columns, func(c *impact.Column) bool { return lineage.SameName(c.Name, field) }))
}

func (q *question) datasetName(d *impact.Dataset) name {
	if d == q.origin.Place.Dataset {
		return q.origin.name
	}
	return name{d.Namespace, d.Name}
}

func (q *question) fieldName(c *impact.Column) string {
	if c == q.origin.Place.Column {
		return q.origin.field
	}
	return c.Name
}
