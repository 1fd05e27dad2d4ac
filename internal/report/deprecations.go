package report

import (
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact/deprecation"
)

// Deprecation is one that is overdue, or whose number left is not falling, at the period's end.
type Deprecation struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Owner     string            `json:"owner"`
	RemoveOn  time.Time         `json:"removeOn"`
	Stage     deprecation.Stage `json:"stage"`
	// Left names the consumers that have yet to move, the highest tier first.
	Left []string `json:"left"`
}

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
			late := Deprecation{Name: d.Name(), Namespace: d.Namespace(), Owner: d.Owner, RemoveOn: m.RemovalDate(m.AsOf).Time(), Stage: stage, Left: []string{}}
			for _, row := range m.Left() {
				late.Left = append(late.Left, row.Name)
			}
			r.Deprecations = append(r.Deprecations, late)
		}
	}
	return nil
}
