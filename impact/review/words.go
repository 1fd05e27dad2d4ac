package review

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
)

func (f *Finding) risk() string {
	if f.Code == change.TypeIncompatible && f.From != "" && f.To != "" {
		return "comparisons, functions and casts may fail, sort differently or give null"
	}
	_, risk := change.CompareTypes(f.From, f.To, f.dialect())
	return cmp.Or(risk, "some values may no longer fit")
}

// detail puts From and To in a phrase.
func (f *Finding) detail() string {
	if f.From != "" && f.To != "" {
		return ": " + f.From + " becomes " + f.To
	}
	return strings.TrimSuffix(": "+f.From+f.To, ": ")
}

func (f *Finding) describe() string {
	name := f.name()
	switch f.Code {
	case change.Code(change.ColumnAdded), change.Code(change.DatasetAdded):
		return name + " is added."
	case change.RequiredColumnAdded:
		return name + " is added, and is required with no default."
	case change.Code(change.ColumnRemoved), change.Code(change.DatasetRemoved):
		return name + " is removed."
	case change.Code(change.ColumnRenamed), change.Code(change.DatasetRenamed):
		return strings.TrimSuffix(name+" is renamed to "+f.To, " to ") + "."
	case change.ColumnsReordered:
		return "The columns of " + name + " are in a new order."
	case change.TypeWidened:
		return fmt.Sprintf("%s widens from %s to %s.", name, f.From, f.To)
	case change.TypeNarrowed:
		return fmt.Sprintf("%s narrows from %s to %s: %s.", name, f.From, f.To, f.risk())
	case change.TypeIncompatible:
		return fmt.Sprintf("%s changes from %s to %s: %s.", name, cmp.Or(f.From, "its type"), cmp.Or(f.To, "another"), f.risk())
	case change.NullsAllowed:
		return name + " may now be null."
	case change.NullsForbidden:
		return name + " must now have a value."
	case change.LogicalTypeChanged:
		return fmt.Sprintf("%s changes its logical type from %s to %s. A registry accepts that, and the same bytes then mean something else.", name, f.From, f.To)
	case change.AvroIncompatible:
		return fmt.Sprintf("%s fails %s.", name, f.To)
	case change.KeyDropped:
		return fmt.Sprintf("%s is no longer known to be unique by %s.", name, f.From)
	case change.MeaningUnknown:
		return "The definition of " + name + " changes in a way that could not be compared."
	case change.Code(change.GrainChanged):
		return "The grain of " + name + " changes" + f.stated() + "."
	case change.Code(change.MeaningChanged):
		if f.Column == "" && f.From != "" {
			return "A filter or join of " + name + " changes, and so may every column."
		}
		return "The meaning of " + name + " changes" + f.stated() + "."
	case change.Code(change.DataRestated):
		return "The data of " + name + " is rewritten" + f.detail() + "."
	case change.DeliveryLater:
		return name + " is delivered later" + f.detail() + "."
	case change.RetentionShorter:
		return name + " is kept for less time" + f.detail() + "."
	case change.AccessNarrowed:
		return "Access to " + name + " narrows" + f.detail() + "."
	case change.ConstraintDropped:
		return name + " loses a constraint" + f.detail() + "."
	case change.ContractDropped:
		return name + " loses its contract."
	}
	return "A promise about " + name + " is weakened" + f.detail() + "."
}

// stated gives a change that was told in words, and has no SQL before and after to show.
func (f *Finding) stated() string {
	if f.From != "" {
		return ""
	}
	return f.detail()
}

// consequence says what becomes of something that a change's values or promises reach.
func (f *Finding) consequence() string {
	switch f.Code {
	case change.TypeNarrowed, change.TypeIncompatible:
		return "where " + f.risk()
	case change.NullsAllowed:
		return "which may now be null"
	case change.AvroIncompatible:
		return "whose records it may be unable to decode"
	case change.MeaningUnknown:
		return "whose definition changes in a way that could not be compared"
	case change.DeliveryLater:
		return "which arrives later"
	case change.RetentionShorter:
		return "which holds less history"
	case change.AccessNarrowed:
		return "to which access narrows"
	}
	if f.Kind == change.PromiseChanged {
		return "of which less is promised"
	}
	return "whose values change"
}

func (f *Finding) advise() []string {
	if f.Outcome == Safe {
		return nil
	}
	name := f.name()
	switch {
	case f.Kind == change.GrainChanged:
		key := "its old key"
		if f.Code == change.KeyDropped {
			key = f.From
		} else if f.dataset != nil && len(f.dataset.Keys) > 0 {
			key = columnNames(f.dataset.Keys[0])
		}
		return append([]string{
			fmt.Sprintf("Test that %s is unique by %s: select %s from %s group by %[3]s having count(*) > 1 must give no row.", f.Dataset, key,
				strings.Replace(key, "its old key", "KEY", 1), f.Dataset),
			"In each model that joins to it, test that the row count after the join equals the count before it.",
		}, safePath(f.Dataset, "a new dataset, or a new version, at the new grain")...)
	case f.Code == change.RequiredColumnAdded || f.Code == change.NullsForbidden:
		return []string{"Leave " + name + " optional, or give it a default.", "Change every writer to fill it.", "Backfill it.", "Then require it."}
	case f.Kind == change.ColumnAdded || f.Code == change.ColumnsReordered:
		return []string{"First make these consumers name their columns, and qualify them."}
	case f.Kind == change.PromiseChanged || f.Kind == change.DataRestated:
		return []string{"Tell the owners of these consumers, and agree on a date."}
	case f.Code == change.TypeWidened:
		return []string{"Widen the columns that it is joined to or copied into first, and recreate the views that hold it in the same transaction."}
	case f.Code == change.MeaningUnknown:
		return nil
	case f.Kind == change.ColumnRenamed || f.Kind == change.DatasetRenamed:
		return safePath(name, cmp.Or(f.To, "the new name"))
	case f.Kind == change.ColumnRemoved || f.Kind == change.DatasetRemoved:
		return safePath(name, "its replacement, if it has one,")
	}
	return safePath(name, "the new form under a new name")
}

func safePath(old, replacement string) []string {
	return []string{
		"Add " + replacement + " beside " + old + ".", "Backfill it.", "Write both.", "Move the readers.",
		"Deprecate " + old + ", with a date.", "Drop it when nobody is left.",
	}
}

func columnNames(columns []*impact.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}
