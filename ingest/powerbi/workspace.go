package powerbi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Namespace is that of reports, dashboards and refreshes, and of each model under its id.
const Namespace = "powerbi"

func declaration(content lineage.Content) *lineage.Declaration {
	return &lineage.Declaration{Source: Kind, Content: content}
}

// A workspace's tables are listed apart from its items, as a scan can leave them out.
func (w *workspace) itemScope() string  { return "powerbi " + string(w.ID) }
func (w *workspace) tableScope() string { return w.itemScope() + " tables" }

func (r *reader) declare(w *workspace) error {
	deleted := w.State == "Deleted" || w.State == "Removing"
	if deleted {
		w = &workspace{ID: w.ID}
	}
	sound := true
	var failure error
	add := func(it item, kind string, content func() lineage.Content) {
		switch {
		case failure != nil:
		case it.ID == "":
			sound = false
			r.sink.Reject(w.line, fmt.Errorf("workspace %q: a %s has no id", w.Name, kind))
		default:
			failure = r.sink.Add(declaration(content()))
		}
	}
	for _, m := range w.Datasets {
		add(m.item, "dataset", func() lineage.Content { return r.model(w, m) })
	}
	for _, report := range w.Reports {
		if original := report.original(); original != "" && slices.ContainsFunc(w.Reports, original.isReport) {
			r.sink.Skip()
			continue
		}
		add(report.item, "report", func() lineage.Content { return lineage.Content{Consumer: r.report(w, report)} })
	}
	for _, d := range w.Dashboards {
		add(d.item, "dashboard", func() lineage.Content { return lineage.Content{Consumer: w.dashboard(d)} })
	}
	for _, flow := range slices.Concat(w.Dataflows, w.Datamarts) {
		r.sink.Skip()
		r.warnAbout("a scan does not say what dataflows and datamarts read, so only the logs can show it", w.Name+"/"+flow.Name)
	}
	// A workspace that the scanner could not open has no lists at all.
	if failure != nil || !sound || (!deleted && w.Reports == nil && w.Datasets == nil && w.Dashboards == nil) {
		return failure
	}
	listed := []lineage.Fact{declaration(lineage.Content{Listed: w.itemScope()})}
	if w.listsTables() {
		listed = append(listed, declaration(lineage.Content{Listed: w.tableScope()}))
	}
	return r.sink.AddGroup(0, listed...)
}

// listsTables reports whether the scan was asked for expressions, and got them for every model.
func (w *workspace) listsTables() bool {
	if slices.ContainsFunc(w.Datasets, func(m model) bool { return m.SchemaRetrievalError != "" }) {
		return false
	}
	return len(w.Datasets) == 0 || slices.ContainsFunc(w.Datasets, model.hasSources)
}

// original gives the report that an app's report is a copy of.
func (r report) original() guid {
	if original := cmp.Or(r.OriginalReportObjectID, r.OriginalReportID); original != r.ID {
		return original
	}
	return ""
}

func (g guid) isReport(r report) bool { return r.ID == g }

// consumer starts the consumer for an item. Its page is the part of its URL that says what it is.
func (w *workspace) consumer(it item, kind, page string) *lineage.Consumer {
	c := &lineage.Consumer{
		ConsumerName: lineage.ConsumerName{Namespace: Namespace, Name: kind + "/" + string(it.ID)},
		Kind:         lineage.KindDashboard,
		Label:        cmp.Or(it.Name, it.DisplayName),
		Tool:         "powerbi",
		URL:          fmt.Sprintf("https://app.powerbi.com/groups/%s/%s/%s", url.PathEscape(string(w.ID)), page, url.PathEscape(string(it.ID))),
		Owners:       w.owners(it),
		Keys:         []string{string(it.ID)},
		Scope:        w.itemScope(),
		Properties:   map[string]string{"workspace": w.Name},
	}
	if endorsement := it.EndorsementDetails.Endorsement; endorsement != "" {
		c.Properties["endorsement"] = endorsement
	}
	return c
}

// readsModel makes a consumer depend on all that a model loads. A scan does not say which visual shows
// which column, but the model cannot refresh without any of them.
func readsModel(c *lineage.Consumer, id guid) {
	if id != "" {
		source.EnsureInput(c, lineage.Input{DatasetName: ModelName(id), Star: true})
	}
}

func (r *reader) report(w *workspace, it report) *lineage.Consumer {
	page := "reports"
	if strings.EqualFold(it.ReportType, "PaginatedReport") {
		page = "rdlreports"
	}
	c := w.consumer(it.item, "report", page)
	for _, other := range w.Reports {
		if other.original() == it.ID {
			c.Keys = append(c.Keys, string(other.ID))
		}
	}
	readsModel(c, it.DatasetID)
	if c.Inputs == nil {
		c.Incomplete = true
		r.warnAbout("reports with no model run their own queries, which only the logs can show", w.Name+"/"+it.Name)
	}
	return c
}

func (w *workspace) dashboard(it dashboard) *lineage.Consumer {
	c := w.consumer(it.item, "dashboard", "dashboards")
	for _, tile := range it.Tiles {
		readsModel(c, tile.DatasetID)
		readsModel(c, lists.Find(w.Reports, tile.ReportID.isReport).DatasetID)
	}
	return c
}
