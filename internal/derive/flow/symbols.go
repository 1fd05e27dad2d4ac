package flow

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/symbol"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
)

var (
	columnNames symbol.Table[lineage.Part]
	nameLists   symbol.Table[[]string]
	viewLists   symbol.Table[viewList]
)

// Name is a column's name. The zero value is no name.
type Name struct{ number symbol.Number }

func NameOf(p lineage.Part) Name {
	if p.Text == "" {
		return Name{}
	}
	return Name{columnNames.Number(digest.Of(p.Text, strconv.FormatBool(p.Quoted)), func() lineage.Part { return p })}
}

func (n Name) IsZero() bool { return n == Name{} }

func (n Name) Part() lineage.Part { return columnNames.Value(n.number) }

func (n Name) Text() string { return n.Part().Text }

// Names is a list that never changes. The zero value is empty.
type Names struct{ number symbol.Number }

func NamesOf(names []string) Names {
	if len(names) == 0 {
		return Names{}
	}
	return Names{nameLists.Number(digest.Of(names...), func() []string { return slices.Clone(names) })}
}

func (n Names) All() []string { return slices.Clip(nameLists.Value(n.number)) }

// Views are those that a statement names. The zero value is none.
type Views struct{ number symbol.Number }

type viewList struct {
	ids       []tables.ID
	temporary map[tables.ID][]Link
}

// ViewsOf takes some views, and what the temporary ones among them were made from. It keeps both.
func ViewsOf(ids []tables.ID, temporary map[tables.ID][]Link) Views {
	if len(ids) == 0 {
		return Views{}
	}
	list := viewList{ids, temporary}
	return Views{viewLists.Number(digest.Of(fmt.Sprint(list)), func() viewList { return list })}
}

func (v Views) IsZero() bool { return v == Views{} }

func (v Views) IDs() []tables.ID { return slices.Clip(viewLists.Value(v.number).ids) }

// Temporary gives what one of them was made from, if it is a temporary view.
func (v Views) Temporary(view tables.ID) []Link { return viewLists.Value(v.number).temporary[view] }
