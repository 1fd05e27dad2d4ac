package migration

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

func (r *replay) create(s *analyzer.Statement, c analyzer.Change, text statement) {
	name := s.Tables[c.Table].Name
	old, err := r.find(name)
	if ambiguous(err) && text.has("create", "or") {
		r.report(change.UnknownName, "Its readers cannot be found: %v", err)
	}
	if old != nil && (c.Conditional || s.Tables[c.Table].Temporary) {
		return
	}
	shape := Relation{Table: change.Table{Columns: c.Columns, Keys: c.Keys}, Parts: name, Complete: !c.Open, View: c.View}
	if c.Kind != lineage.ChangeCreate {
		source := r.need(s.Tables[c.To].Name)
		if shape.Complete = source != nil && source.Complete; source != nil {
			shape.Table = source.Table
		}
	}
	for _, write := range s.Writes {
		if write.Kind == analyzer.WriteCreate {
			shape.SQL, shape.Columns, shape.Complete = text.text, nil, !write.Open
			for _, output := range write.Outputs {
				shape.Columns = append(shape.Columns, lineage.Column{Name: output.Name})
			}
		}
	}
	if old != nil && !old.View && shape.SQL == "" && text.has("or", "alter") {
		r.reshape(old, shape.Table)
		return
	}
	if old != nil {
		shape.Parts = old.Parts
		r.remove(old)
	} else if known, _ := r.schema.Relation(name); known != nil {
		shape.Parts = known.Parts
	}
	shape.Name = strings.Join(shape.Parts, ".")
	o := r.add(shape)
	o.places[""], o.unfilled = r.at, c.Materialized && text.has("with", "no", "data")
	for _, key := range c.Keys {
		o.nameKey(key, text)
	}
}

// reshape is CREATE OR ALTER TABLE, which keeps the data of the columns that it still lists.
func (r *replay) reshape(o *object, shape change.Table) {
	o.Table, o.places[""] = shape, r.at
	maps.DeleteFunc(o.was, func(name, _ string) bool { return o.Index(name) < 0 })
}

func (o *object) nameKey(key []string, text statement) {
	if name := text.keyName(); name != "" {
		o.keyNames[name] = key
	}
}

func (r *replay) alter(o *object, c analyzer.Change, other []string, text statement) {
	switch c.Kind {
	case lineage.ChangeDrop:
		r.remove(o)
	case lineage.ChangeRename:
		if known, _ := r.schema.Relation(other); known != nil {
			r.load(known)
			other = known.Parts
		}
		r.move(o, other)
	case lineage.ChangeSwap:
		if second := r.need(other); second != nil {
			first := o.Parts
			r.move(o, second.Parts)
			r.move(second, first)
		}
	case lineage.ChangeTruncate:
		r.event(o, change.Change{Kind: change.DataRestated, To: "every row is deleted"})
	case lineage.ChangeDropKey:
		r.dropKey(o, c)
	default:
		for _, column := range c.Columns {
			r.alterColumn(o, c, column, text)
		}
		for _, key := range c.Keys {
			o.Keys = append(o.Keys, key)
			o.nameKey(key, text)
		}
	}
}

func (r *replay) event(o *object, c change.Change) {
	c.File, c.Line, c.Digest = r.at.file, r.at.line, r.at.digest
	if !slices.ContainsFunc(o.events, func(e change.Change) bool {
		return e.FindingCode() == c.FindingCode() && e.Column == c.Column && e.From == c.From && e.To == c.To
	}) {
		o.events = append(o.events, c)
	}
}

func (r *replay) alterColumn(o *object, c analyzer.Change, column lineage.Column, text statement) {
	i := slices.IndexFunc(o.Columns, func(have lineage.Column) bool { return have.Name == column.Name })
	o.places[cmp.Or(o.was[column.Name], column.Name)] = r.at
	switch {
	case c.Kind == lineage.ChangeAddColumn && i < 0:
		o.Columns = append(o.Columns, column)
		return
	case c.Kind == lineage.ChangeAddColumn:
		return
	case i < 0 && c.Conditional && c.Kind == lineage.ChangeDropColumn && o.Complete && text.has("drop", "column", "if"):
		return
	case i < 0:
		r.report(change.UnknownName, "%s is not known to have a column %s, so its readers cannot be found.", o.Name, column.Name)
		return
	}
	switch now := &o.Columns[i]; c.Kind {
	case lineage.ChangeDropColumn:
		o.Columns = slices.Delete(o.Columns, i, i+1)
		o.Keys = slices.DeleteFunc(o.Keys, func(key []string) bool { return slices.Contains(key, column.Name) })
		delete(o.was, column.Name)
	case lineage.ChangeRenameColumn:
		now.Name = c.NewColumn
		if first, ok := o.was[column.Name]; ok {
			delete(o.was, column.Name)
			o.was[c.NewColumn] = first
		} else {
			o.places[c.NewColumn] = r.at
		}
		for k, key := range o.Keys {
			if at := slices.Index(key, column.Name); at >= 0 {
				o.Keys[k] = slices.Replace(slices.Clone(key), at, at+1, c.NewColumn)
			}
		}
	default:
		first, existed := o.was[column.Name]
		if existed && column.Type != "" && now.Type == "" {
			r.event(o, change.Change{Kind: change.TypeChanged, Column: first, To: column.Type})
		}
		if existed && column.Type != "" && text.computesUsing() {
			r.event(o, change.Change{Kind: change.DataRestated, Column: first, To: "its values are computed anew by USING"})
		}
		if existed && now.Nullable == nil && column.Nullable != nil && *column.Nullable {
			r.event(o, change.Change{Kind: change.TypeChanged, Code: change.NullsAllowed, Column: first})
		}
		if column.Type == "" && column.Nullable == nil {
			now.HasDefault = column.HasDefault
		}
		now.Type, now.Nullable = cmp.Or(column.Type, now.Type), cmp.Or(column.Nullable, now.Nullable)
	}
}

// write notes a statement that rewrites what a table held. Filling a new column, or adding rows, is none.
func (r *replay) write(name []string, write analyzer.Write) {
	if write.Kind == analyzer.WriteCreate || write.Kind == analyzer.WriteComputed || write.Kind == analyzer.WriteInsert && r.schema == (noSchema{}) {
		return
	}
	o := r.need(name)
	switch {
	case o == nil, write.Kind == analyzer.WriteInsert:
	case write.Kind == analyzer.WriteUpdate:
		for _, output := range write.Outputs {
			fromItself := slices.ContainsFunc(output.Sources, func(s analyzer.Source) bool { return s.Table == write.Table && s.Column == output.Name })
			if first, existed := o.was[output.Name]; existed && fromItself && write.Rows == nil {
				r.event(o, change.Change{Kind: change.MeaningChanged, Column: first, To: "every value is converted"})
			} else if existed {
				r.event(o, change.Change{Kind: change.DataRestated, Column: first, To: "its values are updated"})
			} else if o.Index(output.Name) < 0 {
				r.report(change.UnknownName, "%s is not known to have a column %s, so its readers cannot be found.", o.Name, output.Name)
			}
		}
	default:
		r.event(o, change.Change{Kind: change.DataRestated, To: "rows are deleted or replaced"})
	}
}
