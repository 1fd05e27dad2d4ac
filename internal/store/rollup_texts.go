package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// stepTexts has what is needed to follow some sessions, by id.
type stepTexts struct {
	shapes   map[uint64]lineage.Shape
	accesses map[uint64]string
}

// readTexts also puts each history's steps in order. To one that folds, it adds the other executions that are wanted.
func (r *rollup) readTexts(histories map[string]*sessionHistory) (stepTexts, error) {
	t := stepTexts{map[uint64]lineage.Shape{0: {}}, map[uint64]string{}}
	if err := r.readShapes(histories, t.shapes); err != nil {
		return t, err
	}
	for _, h := range histories {
		slices.SortFunc(h.steps, (*execution).compare)
		h.folds = slices.ContainsFunc(h.steps, func(e *execution) bool { return r.rules.MakesGeneratedName(t.shapes[e.shape]) })
		if !h.folds {
			continue
		}
		var others []*execution
		for _, e := range h.wanted {
			if _, isStep := h.place(e); !isStep {
				e.passive, others = true, append(others, e)
			}
		}
		h.steps = slices.SortedFunc(slices.Values(append(h.steps, others...)), (*execution).compare)
		for _, e := range h.steps {
			for _, id := range e.accesses {
				t.accesses[id] = ""
			}
		}
	}
	var d Document
	return t, cmp.Or(r.readShapes(histories, t.shapes), r.eachByID("id, body", "accesses", slices.Collect(maps.Keys(t.accesses)), documentFields(&d),
		func() { t.accesses[d.ID] = d.Body }))
}

// readShapes adds those of the steps that a map lacks.
func (r *rollup) readShapes(histories map[string]*sessionHistory, shapes map[uint64]lineage.Shape) error {
	var missing []uint64
	for _, h := range histories {
		for _, e := range h.steps {
			if _, has := shapes[e.shape]; !has {
				shapes[e.shape], missing = lineage.Shape{}, append(missing, e.shape)
			}
		}
	}
	var shape lineage.Shape
	return r.eachByID(shapeColumns, "shapes", missing, shapeFields(&shape), func() { shapes[shape.ID] = shape })
}

func (t stepTexts) step(e *execution, withAccessRows bool) lineage.SessionStep {
	step := lineage.SessionStep{Reconnects: e.sequence == lineage.FirstOfConnection, Day: int32(dayOf(e.started)), Failed: e.failed,
		Database: e.sender.Value().database, Schema: e.sender.Value().schema, Accesses: e.accesses, Passive: e.passive}
	switch {
	case e.wrapper:
	case e.failed:
		step.FailedShape = t.shapes[e.shape]
	default:
		step.Shape = t.shapes[e.shape]
	}
	if withAccessRows && len(e.accesses) > 0 {
		step.AccessRows = lists.Map(e.accesses, func(id uint64) string { return t.accesses[id] })
	}
	return step
}

// fold gives an execution a folded step's texts, and adds those that differ to two lists.
func (e *execution) fold(step *lineage.SessionStep, shapes []lineage.Shape, accesses []Document) ([]lineage.Shape, []Document) {
	if shape := cmp.Or(step.Shape, step.FailedShape); shape.ID != 0 && shape.ID != e.shape {
		e.shape, shapes = shape.ID, append(shapes, shape)
	}
	for i, id := range step.Accesses {
		if !slices.Contains(e.accesses, id) {
			accesses = append(accesses, Document{ID: id, Body: step.AccessRows[i]})
		}
	}
	e.accesses = step.Accesses
	return shapes, accesses
}
