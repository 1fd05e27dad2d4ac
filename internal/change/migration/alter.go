package migration

import (
	"cmp"
	"regexp"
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
	if old != nil {
		shape.Parts = old.Parts
		r.remove(old)
	} else if known, _ := r.schema.Relation(name); known != nil {
		shape.Parts = known.Parts
	}
	shape.Name = strings.Join(shape.Parts, ".")
	o := r.add(shape)
	o.places[""] = r.at
	for _, key := range c.Keys {
		o.nameKey(key, text)
	}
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

var (
	primaryName = regexp.MustCompile(`(?i)(^|_)(pkey|pk|primary)(_|$)`)
	uniqueName  = regexp.MustCompile(`(?i)(^|_)(key|uq|uk|ux|uniq|unique|uidx)\d*(_|$)`)
	otherName   = regexp.MustCompile(`(?i)(^|_)(fkey|fk|foreign|check|chk|ck|excl|not_null)\d*(_|$)`)
)

// dropKey has only a constraint's name to go by, unless the migration made it: the names of keys are not ingested.
func (r *replay) dropKey(o *object, c analyzer.Change) {
	o.places[""] = cmp.Or(o.places[""], r.at)
	key := o.keyNames[strings.ToLower(c.Constraint)]
	if c.Keys != nil {
		key = c.Keys[0]
	}
	if key == nil && otherName.MatchString(c.Constraint) {
		r.event(o, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: c.Constraint})
		return
	}
	for _, candidate := range o.Keys {
		if key == nil && strings.Contains(strings.ToLower(c.Constraint), strings.ToLower(strings.Join(candidate, "_"))) {
			key = candidate
		}
	}
	named := c.Constraint == "" || primaryName.MatchString(c.Constraint) || uniqueName.MatchString(c.Constraint)
	if key == nil && named && len(o.Keys) == 1 {
		key = o.Keys[0]
	}
	switch i := slices.IndexFunc(o.Keys, func(other []string) bool { return slices.Equal(other, key) }); {
	case i >= 0:
		o.Keys = slices.Delete(o.Keys, i, i+1)
	case named || key != nil:
		r.event(o, change.Change{Kind: change.GrainChanged, Code: change.KeyDropped, From: cmp.Or(strings.Join(key, ", "), c.Constraint, "the primary key")})
	default:
		r.event(o, change.Change{Kind: change.PromiseChanged, Code: change.ConstraintDropped, From: c.Constraint,
			Notes: []string{"Its name does not say whether it is a key. If it is, review it with --grain too."}})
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
