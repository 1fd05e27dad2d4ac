package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
)

// traits is what follows from a finding's code alone.
type traits struct {
	// bump is empty for a change that could not be classified.
	bump    Bump
	upgrade change.Upgrade
	// harmless changes hurt only in the ways that are looked for, so thin coverage does not make them unknown.
	harmless bool
}

func traitsOf(code change.Code) traits {
	switch code {
	case change.Code(change.ColumnAdded), change.Code(change.DatasetAdded):
		return traits{Minor, change.AnyOrder, true}
	case change.TypeWidened:
		return traits{Minor, change.ConsumersFirst, true}
	case change.ColumnsReordered:
		return traits{Minor, change.AnyOrder, true}
	case change.Code(change.DataRestated):
		return traits{Patch, change.AnyOrder, false}
	case change.MeaningUnknown:
		return traits{"", change.AnyOrder, false}
	case change.RequiredColumnAdded, change.NullsForbidden, change.TypeNarrowed:
		return traits{Major, change.ProducersFirst, false}
	case change.Code(change.ColumnRenamed), change.Code(change.DatasetRenamed), change.TypeIncompatible:
		return traits{Major, change.Together, false}
	}
	return traits{Major, change.ConsumersFirst, false}
}

// findDataset tries a dbt node's id after its name, since the base may have been built for another target.
func (r *reviewer) findDataset(name, namespace, node string) (*impact.Dataset, error) {
	d, err := r.g.Dataset(name, cmp.Or(r.Namespace, namespace))
	if d == nil && r.Namespace == "" && namespace != "" {
		d, err = r.g.Dataset(name, "")
	}
	if d == nil && name == node {
		d, err = r.g.Dataset(name, "")
	}
	if d == nil && node != "" {
		if i := slices.IndexFunc(r.g.Datasets(r.Namespace), func(d *impact.Dataset) bool { return d.Properties["dbt_node"] == node && !d.Upkeep }); i >= 0 {
			return r.g.Datasets(r.Namespace)[i], nil
		}
	}
	return d, err
}

func findColumn(columns []*impact.Column, name string) *impact.Column {
	if len(columns) == 0 {
		return nil
	}
	part := lineage.ColumnPart(name)
	for _, key := range []string{part.Text, lineage.PlatformOf(columns[0].Dataset.Namespace).Columns.Fold(part)} {
		if i := slices.IndexFunc(columns, func(c *impact.Column) bool { return c.Key == key }); i >= 0 {
			return columns[i]
		}
	}
	if i := slices.IndexFunc(columns, func(c *impact.Column) bool { return strings.EqualFold(c.Key, part.Text) }); i >= 0 {
		return columns[i]
	}
	return nil
}

func validate(c change.Change) error {
	_, known := change.Codes[c.Code]
	switch {
	case c.Code != "" && !known:
		return &InputError{fmt.Sprintf("%q is no finding code", c.Code)}
	case c.Column == "" && c.Code == "" && (c.Kind == change.ColumnAdded || c.Kind == change.ColumnRemoved || c.Kind == change.ColumnRenamed || c.Kind == change.TypeChanged):
		return &InputError{fmt.Sprintf("a change of kind %s needs a column", c.Kind)}
	case c.Column != "" && (c.Kind == change.DatasetRemoved || c.Kind == change.DatasetRenamed):
		return &InputError{fmt.Sprintf("a change of kind %s takes no column", c.Kind)}
	}
	return nil
}

// newFinding gives nil for a change that turns out to be none.
func (r *reviewer) newFinding(c change.Change) (*Finding, error) {
	if err := validate(c); err != nil {
		return nil, err
	}
	f := &Finding{Change: c}
	f.Notes = slices.Clone(f.Notes)
	var err error
	if c.Kind != change.DatasetAdded {
		f.dataset, err = r.findDataset(c.Dataset, c.Namespace, c.Node)
	}
	if name, _ := errors.AsType[*impact.NameError](err); err != nil && (c.File == "" || name.Ambiguous) {
		return nil, err
	}
	f.Dataset = strings.NewReplacer(`"`, "", "`", "").Replace(f.Dataset)
	if d := f.dataset; d != nil {
		f.Dataset, f.Namespace, f.column = d.Name, d.Namespace, findColumn(r.g.Columns(d), c.Column)
		if f.column != nil {
			f.Column = f.column.Name
		} else if c.Column != "" && c.File == "" && c.Kind != change.ColumnAdded {
			_, err := r.g.Column(d.Name+"."+c.Column, d.Namespace)
			return nil, err
		}
	}
	if c.Kind == change.TypeChanged && c.Code == "" {
		if f.column != nil {
			f.From = cmp.Or(f.From, f.column.Type)
		}
		if f.Code, _ = change.CompareTypes(f.From, f.To, f.dialect()); f.Code == "" {
			return nil, nil
		}
	}
	f.Code = f.FindingCode()
	sql := ""
	if i := slices.IndexFunc(r.Definitions, func(d change.Definition) bool { return d.Dataset == c.Dataset }); i >= 0 &&
		(c.Kind == change.MeaningChanged || c.Kind == change.GrainChanged) {
		sql = r.Definitions[i].SQL
	}
	f.ID = change.Digest(string(f.Code), strings.ToLower(f.name()), f.From, f.To, f.Digest, sql)
	f.Message = f.describe()
	return f, nil
}

func (f *Finding) dialect() string { return lineage.PlatformOf(f.Namespace).Dialect }

func (f *Finding) name() string { return strings.TrimSuffix(f.Dataset+"."+f.Column, ".") }

// assess follows a change to its consumers, and judges it.
func (r *reviewer) assess(f *Finding) error {
	f.Outcome = Safe
	thin := f.dataset == nil
	if f.dataset != nil {
		gaps, err := r.follow(f)
		if err != nil {
			return err
		}
		r.citeDeprecation(f)
		for _, gap := range gaps {
			if f.cleared && gap.Code == impact.GapUsedBefore {
				continue
			}
			r.addGap(gap)
			thin = thin || gap.Code.Blocking()
		}
	} else if f.Kind != change.DatasetAdded {
		r.addGap(impact.Gap{Code: GapUnknownDataset, Message: fmt.Sprintf(
			"Nothing that has been ingested mentions %s, so none of its consumers can be seen. Ingest its lineage and logs, and review against that store.", f.Dataset)})
	}
	if thin && !traitsOf(f.Code).harmless {
		f.Outcome = Unknown
	}
	reaches := f.Contract != "" || f.dataset != nil && contractOf(f.dataset) != ""
	if f.Code == change.AvroIncompatible {
		f.Outcome = Breaking
	} else if f.Code == change.LogicalTypeChanged || f.Kind == change.PromiseChanged && reaches {
		f.Outcome = NeedsReview
	}
	for _, a := range f.Affected {
		switch {
		case !a.Counts || a.Effect == Unaffected:
			continue
		case !a.Certain || a.Effect == UnknownEffect:
			f.Outcome = worse(f.Outcome, Unknown)
		case a.Effect == Fails:
			f.Outcome = Breaking
		default:
			f.Outcome = worse(f.Outcome, NeedsReview)
		}
		reaches = reaches || beyondTeam(f.dataset, a.Consumer)
	}
	if f.early {
		f.Outcome, reaches = worse(f.Outcome, NeedsReview), true
	}
	f.FailsGate = f.Outcome == Breaking || f.Outcome == NeedsReview && reaches
	f.Advice = f.advise()
	return nil
}

// beyondTeam reports whether a consumer is one that the author of a change cannot answer for.
func beyondTeam(changed *impact.Dataset, c *impact.Consumer) bool {
	if c.Dataset == nil {
		return c.Workload.Kind != lineage.KindJob
	}
	shared := slices.ContainsFunc(c.Dataset.Owners, func(owner lineage.Owner) bool {
		return slices.ContainsFunc(changed.Owners, func(ours lineage.Owner) bool { return strings.EqualFold(ours.Name, owner.Name) })
	})
	return contractOf(c.Dataset) != "" || len(c.Dataset.Owners) > 0 && !shared
}
