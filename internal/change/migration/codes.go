package migration

import "github.com/downwind-data/downwind/internal/change"

const (
	ConstraintAdded    change.Code = "CONSTRAINT_ADDED"
	ReferenceAdded     change.Code = "REFERENCE_ADDED"
	DefaultChanged     change.Code = "DEFAULT_CHANGED"
	RoutineAdded       change.Code = "ROUTINE_ADDED"
	RoutineChanged     change.Code = "ROUTINE_CHANGED"
	SequenceChanged    change.Code = "SEQUENCE_CHANGED"
	TypeRedefined      change.Code = "TYPE_REDEFINED"
	ReplicationChanged change.Code = "REPLICATION_CHANGED"
	NameCaptured       change.Code = "NAME_CAPTURED"
	Refused            change.Code = "REFUSED"
)

const checkRows = "Check that the stored rows fit it, and that every writer's will."

// Codes are those of changes to a warehouse's own objects, which only migrations and dumps give.
var Codes = map[change.Code]change.Rule{
	ConstraintAdded: {Purpose: "A constraint or unique index is added, which stored rows or writers may not fit.", Advice: checkRows,
		Upgrade: change.ProducersFirst},
	ReferenceAdded: {Purpose: "A foreign key is added that no row uses yet.", Advice: checkRows, Severity: change.Additive, Upgrade: change.AnyOrder},
	DefaultChanged: {Purpose: "A column's default or identity is added, changed or removed.",
		Advice: "First make the writers give the value themselves, or agree on the new one with the readers."},
	RoutineAdded: {Purpose: "A function or procedure is added.", Severity: change.Additive, Upgrade: change.AnyOrder,
		Advice: "Check which routine each caller then gets, or give the new one another name."},
	RoutineChanged: {Purpose: "A function, procedure, trigger or rule changes or goes, or a trigger or rule is added.",
		Advice: "Test these statements against the new code, or add it under a new name and move them one by one."},
	SequenceChanged: {Purpose: "A sequence is removed or renamed, or gives other numbers.",
		Advice: "Check that no number is given twice, and first change the statements that name it."},
	TypeRedefined: {Purpose: "An enum, domain or other type is altered or removed.", Advice: "First change the code that names it, or its values."},
	ReplicationChanged: {Purpose: "A publication, a share or a replica identity changes.",
		Advice: "Give a published table a replica identity, and change its subscribers first."},
	NameCaptured: {Purpose: "A new table has the name of one in another schema.", Severity: change.Additive, Upgrade: change.AnyOrder,
		Advice: "First make these statements name their schema."},
	Refused: {Purpose: "The warehouse would refuse a statement.", Severity: change.Unclassified, Upgrade: change.AnyOrder, AlwaysBreaks: true,
		Advice: "Change the migration."},
}
