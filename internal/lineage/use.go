package lineage

import "strings"

// Uses is a set of the ways in which a statement or job uses a column.
type Uses uint16

// The kinds of use, in the order in which they are shown.
const (
	UseOutput Uses = 1 << iota
	UseAggregate
	UseCondition
	UseFilter
	UseJoin
	UseGroup
	UseSort
	UseWindow
	UseStar
	UseWrite
)

// RowUses are the uses that decide which rows there are, and carry no value.
const RowUses = UseFilter | UseJoin | UseGroup | UseSort

var useNames = [...]string{
	"OUTPUT", "AGGREGATE", "CONDITION", "FILTER", "JOIN", "GROUP", "SORT", "WINDOW", "STAR", "WRITE",
}

// OnlyRows reports whether the uses are known and none of them carries a value.
func (u Uses) OnlyRows() bool { return u&RowUses != 0 && u&^(RowUses|UseWrite) == 0 }

// Names spells the set as the API does.
func (u Uses) Names() []string {
	names := []string{}
	for i, name := range useNames {
		if u&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (u Uses) String() string { return strings.Join(u.Names(), ",") }
