package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (f *Finding) risk() string {
	if f.Kind != change.TypeChanged {
		return ""
	}
	if f.Code == change.TypeIncompatible && f.From != "" && f.To != "" {
		return "comparisons, functions and casts may fail, sort differently or give null"
	}
	_, risk := change.CompareTypes(f.From, f.To, f.dialect())
	return cmp.Or(risk, "some values may no longer fit")
}

func (f *Finding) describe() string {
	switch {
	case f.Code == change.Code(change.MeaningChanged) && f.Column == "" && f.From != "":
		return "A filter or join of " + f.name() + " changes, and so may every column."
	case f.Kind.Renames() && f.To == "":
		return f.name() + " is renamed."
	}
	from, to, detail := f.From, f.To, strings.TrimSuffix(": "+f.From+f.To, ": ")
	switch {
	case from != "" && (f.Code == change.Code(change.GrainChanged) || f.Code == change.Code(change.MeaningChanged)):
		// The SQL before and after is shown apart.
		detail = ""
	case from != "" && to != "":
		detail = ": " + from + " becomes " + to
	case f.Code == change.TypeIncompatible:
		from, to = cmp.Or(from, "its type"), cmp.Or(to, "another")
	}
	message := cmp.Or(f.rule().Message, formats.Codes[change.Code(change.PromiseChanged)].Message)
	return strings.NewReplacer("{name}", f.name(), "{from}", from, "{to}", to, "{detail}", detail, "{risk}", f.risk()).Replace(message)
}

// consequence says what becomes of something that a change's values or promises reach.
func (f *Finding) consequence() string {
	switch text := f.rule().Consequence; {
	case text != "":
		return strings.ReplaceAll(text, "{risk}", f.risk())
	case f.Kind == change.PromiseChanged:
		return "of which less is promised"
	}
	return "whose values change"
}

func columnNames(columns []*impact.Column) string {
	return strings.Join(lists.Map(columns, func(c *impact.Column) string { return c.Name }), ", ")
}

const namesShown = 5

func waiveAdvice(id string) string {
	return "Check it by hand, and then waive the finding " + id + "."
}

// hurt reports whether a consumer is affected in a way that decides an outcome.
func (a Affected) hurt() bool { return a.Counts && a.Effect != Unaffected }

// advise words the next step. A comment shows that of the worst finding.
func (f *Finding) advise() []string {
	switch {
	case f.Outcome == Safe:
		return nil
	case f.rule().Advice != "":
		return []string{f.rule().Advice}
	case f.early:
		return []string{"Wait for the date that was announced."}
	case f.Code == change.MeaningUnknown:
		return []string{waiveAdvice(f.ID)}
	case f.Outcome == Unknown && !slices.ContainsFunc(f.Affected, Affected.hurt):
		return []string{"Close the gaps in coverage and review again, or waive the finding " + f.ID + "."}
	case f.Outcome == Unknown:
		return []string{"Ask the owners of these consumers whether they rely on " + f.name() + ", and then waive the finding " + f.ID + "."}
	}
	advice := f.safePath()
	if i := slices.IndexFunc(f.Affected, func(a Affected) bool { return a.Counts && a.writer && a.Workload != nil }); i >= 0 && f.Node == "" {
		advice = append(advice, fmt.Sprintf("If this change also updates the code of %s, say so with --updates.", f.Affected[i].Entity().Name))
	}
	return advice
}

func (f *Finding) safePath() []string {
	name := f.name()
	switch {
	case f.Kind == change.GrainChanged:
		return f.grainAdvice()
	case f.Code == change.RequiredColumnAdded || f.Code == change.NullsForbidden:
		return []string{"Leave " + name + " optional, or give it a default, until every writer fills it.", "Then backfill it, and require it."}
	case f.Kind == change.ColumnAdded || f.Code == change.ColumnsReordered:
		return []string{"First make these consumers name their columns, and qualify them."}
	case f.Code == change.TypeWidened:
		return []string{"Widen the columns that it is joined to or copied into first, and recreate the views that hold it in the same transaction."}
	case f.Kind == change.TypeChanged && f.Code != change.NullsAllowed:
		return []string{"Check each of these consumers against the new type, or add the new type as another column beside " + name + "."}
	case f.Kind == change.DatasetRenamed:
		return []string{"Leave a view named " + name + " until these consumers have moved.", f.retire()}
	// What a query computes needs no backfill, and has no writers.
	case f.Kind == change.ColumnRenamed && (f.Node != "" || f.dataset != nil && f.dataset.View):
		return []string{"Give both " + f.Column + " and " + cmp.Or(f.To, "the new name") + " until these consumers have moved.", f.retire()}
	case f.Kind == change.ColumnRenamed:
		return []string{"Add " + cmp.Or(f.To, "the new column") + " beside " + f.Column + ", and fill both until these consumers have moved.", f.retire()}
	case f.Kind.Removes():
		return []string{"Keep " + name + " until these consumers have stopped using it.", f.retire()}
	case f.Kind == change.MeaningChanged:
		return []string{"Tell the owners of these consumers that their figures will move, and from when.", "Or publish the new definition under a new name."}
	}
	return []string{"Tell the owners of these consumers, and agree on a date."}
}

func (f *Finding) retire() string {
	if f.deprecated {
		return "Remove it when its deprecation's gate is open."
	}
	return "Announce the removal with downwind deprecate, which follows who has moved."
}

func (f *Finding) grainAdvice() []string {
	if f.keepsGrain() {
		return []string{"First make these consumers join on, or look rows up by, a key that stays."}
	}
	advice := []string{"Publish the new grain as a new dataset, or tell the owners of these consumers that their figures will move."}
	if f.Contract != "" {
		advice[0] = "Publish the new grain as a new version, beside the old."
	}
	key := ""
	if f.Code == change.KeyDropped {
		key, advice[0] = f.From, "Keep the key, or first make these consumers allow for several rows for each "+f.From+"."
	} else if f.dataset != nil && len(f.dataset.Keys) > 0 {
		key = columnNames(f.dataset.Keys[0])
	}
	if key != "" {
		advice = append(advice, fmt.Sprintf("This test catches repeats: select %s from %s group by %[1]s having count(*) > 1 must give no row.", key, f.Dataset))
	}
	if slices.ContainsFunc(f.Affected, func(a Affected) bool { return a.hurt() && a.Uses()&lineage.UseJoin != 0 }) {
		advice = append(advice, "In each query that joins to it, test that the join leaves the number of rows as it was.")
	}
	return advice
}
