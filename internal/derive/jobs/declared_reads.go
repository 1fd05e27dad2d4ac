package jobs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

// resolver finds the tables that one declaration names.
type resolver struct {
	addition
	result *applied
	known  *tables.Tables
}

func (d *resolver) applyTo(job lineage.ConsumerName, source string) {
	r, key := d.result, evidence.JobKey(job)
	for _, m := range d.Match {
		r.matches = append(r.matches, Match{Match: m, Job: job, Declaration: d.Name, URLKeys: workload.ConsumerKeys(&lineage.Consumer{URL: m.URL})})
	}
	for _, owned := range d.Owns {
		d.own(owned)
	}
	reads := lists.FlatMap(d.Reads, d.read)
	r.declared = lists.Put(r.declared, key, append(r.declared[key], Declared{flow.Distinct(reads), flow.Timeless(source, d.Name), d.Exports}))
	r.additions = lists.Put(r.additions, key, append(r.additions[key], d.addition))
}

func noneOrSeveral(n int, noun string) string {
	if n == 0 {
		return "no known " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (d *resolver) fault(format string, args ...any) {
	d.result.faults = append(d.result.faults, impact.Gap{Code: impact.GapDeclaration,
		Message: fmt.Sprintf("The declaration %q %s. Correct it, or ingest what it names.", d.Name, fmt.Sprintf(format, args...))})
}

// own accounts for a consumer's reads of its own tables. Which columns it uses is left to its statements.
func (d *resolver) own(pattern config.TablePattern) {
	owned := d.tablesNamed(config.Read{Dataset: string(pattern)})
	if pattern.Starred() {
		owned = d.tablesLike(pattern, "")
	}
	// One name in several warehouses is one table of the application, in production and in staging.
	isAnother := func(t *tables.Table) bool { return !lineage.SameName(t.Name(), owned[0].Name()) }
	if len(owned) == 0 || (!pattern.Starred() && slices.ContainsFunc(owned, isAnother)) {
		d.fault("owns %s, which names %s", pattern, noneOrSeveral(len(owned), "dataset"))
		return
	}
	if !pattern.Starred() {
		pattern = config.TablePattern(owned[0].Name())
	}
	d.owned = append(d.owned, pattern)
	d.declares = append(d.declares, tables.IDs(owned)...)
}

func (d *resolver) read(read config.Read) (links []flow.Link) {
	meant, pattern := d.tablesNamed(read), config.TablePattern(read.Dataset)
	// BigQuery's wildcard tables have a * in their names, so a name goes before a pattern.
	isPattern := len(meant) == 0 && pattern.Starred()
	if isPattern {
		meant = d.tablesLike(pattern, read.Namespace)
	}
	if len(meant) == 0 || (len(meant) > 1 && !isPattern) {
		d.fault("reads %s, which names %s", read.Dataset, noneOrSeveral(len(meant), "dataset"))
		return lists.Map(tables.IDs(meant), flow.AnyColumn)
	}
	if !isPattern {
		read.Dataset = meant[0].Name()
	}
	anyColumn := read.Columns == nil
	for _, name := range read.Columns {
		if name != "*" && !slices.ContainsFunc(meant, func(t *tables.Table) bool { return t.MayHave(lineage.ColumnPart(name)) }) {
			// It meant some column, and nothing says which.
			d.fault("reads %s, which is no column of %s", name, read.Dataset)
			anyColumn = true
		}
	}
	for _, t := range meant {
		d.declares = append(d.declares, t.ID)
		links = append(links, flow.Rows(t.ID))
		if anyColumn {
			links = append(links, flow.AnyColumn(t.ID))
		}
		for _, name := range read.Columns {
			if column := lineage.ColumnPart(name); name == "*" {
				links = append(links, flow.Star(t.ID))
			} else if t.MayHave(column) {
				links = append(links, flow.Column(t.ID, column, 0).With(impact.Named))
			}
		}
	}
	return links
}

// isIn reports whether a table is in a namespace, as a person spells it. Any is in "".
func (d *resolver) isIn(t *tables.Table, namespace string) bool {
	return namespace == "" || d.known.Estate.Namespace(namespace) == t.Namespace
}

func (d *resolver) tablesLike(pattern config.TablePattern, namespace string) []*tables.Table {
	candidates := d.known.WithLastWord(string(pattern))
	if strings.Contains(impact.LastWord(string(pattern)), "*") {
		candidates = slices.Collect(d.known.All())
	}
	return lists.Filter(candidates, func(t *tables.Table) bool { return t.InGraph() && d.isIn(t, namespace) && pattern.Matches(t.Name()) })
}

// tablesNamed gives the tables that a read may mean, by the closest fit that any has.
func (d *resolver) tablesNamed(read config.Read) []*tables.Table {
	wanted := config.Unquoted(read.Dataset)
	candidates := lists.Filter(d.known.WithLastWord(read.Dataset), func(t *tables.Table) bool { return !t.Hidden && d.isIn(t, read.Namespace) })
	for _, fits := range []func(*tables.Table) bool{
		func(t *tables.Table) bool { return t.Name() == read.Dataset },
		func(t *tables.Table) bool { return config.Unquoted(t.Name()) == wanted },
		func(t *tables.Table) bool {
			return !t.Dropped && strings.HasSuffix(config.Unquoted(t.Name()), "."+wanted)
		},
	} {
		if found := lists.Filter(candidates, fits); found != nil {
			return found
		}
	}
	if read.Namespace != "" && !config.TablePattern(read.Dataset).Starred() {
		if t := d.known.Named(lineage.DatasetName{Namespace: read.Namespace, Name: read.Dataset}); d.known.Holds(t.ID) {
			return []*tables.Table{t}
		}
	}
	return nil
}
