package toolexport

import (
	"context"
	"errors"
	"regexp"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

var tableauResponse = regexp.MustCompile(`^[\s\[]*\{\s*"data"\s*:\s*\{\s*"(workbooks|dashboards|publishedDatasources)(Connection)?"`)

// tableauMetadata is one or more responses of Tableau's Metadata API.
func tableauMetadata() source.Format {
	return source.Format{
		Kind:   "tableau-metadata",
		Detect: func(head []byte, _ source.Options) bool { return tableauResponse.Match(head) },
		Read: func(ctx context.Context, file source.File, _ source.Options, sink source.Sink) error {
			return jsonstream.Each(ctx, file.Body, sink, func(response jsonstream.Value) error { return readTableau(response, sink) })
		},
	}
}

func readTableau(response jsonstream.Value, sink source.Sink) error {
	data, found := jsonstream.Get(response.Data, "data"), false
	for _, list := range [][2]string{{"workbooks", "workbook"}, {"dashboards", "dashboard"}, {"publishedDatasources", "data source"}} {
		for _, node := range nodes(data, list[0]) {
			found = true
			if facts := tableauFacts(list[1], node); facts == nil {
				sink.Reject(response.Line, errors.New("a "+list[1]+" has no luid: ask for that field, since query tags do not hold its id"))
			} else if err := sink.Add(facts...); err != nil {
				return err
			}
		}
	}
	if !found {
		sink.Skip()
	}
	if jsonstream.Get(response.Data, "errors") != nil {
		sink.Warn("a response holds errors, so Tableau may have left some workbooks out")
	}
	return nil
}

// nodes gives the items of a field, in its plain or its paged form.
func nodes(parent []byte, field string) (all [][]byte) {
	for _, list := range [][]byte{jsonstream.Get(parent, field), jsonstream.Get(parent, field+"Connection", "nodes")} {
		for node := range jsonstream.Elements(list) {
			all = append(all, node)
		}
	}
	return all
}

func tableauFacts(kind string, node []byte) (facts []lineage.Fact) {
	text := func(path ...string) string { return jsonstream.String(node, path...) }
	if text("luid") == "" {
		return nil
	}
	n := &lineage.Naming{Tool: "tableau", ToolObject: lineage.ToolObject{Kind: kind, ID: text("luid")}, Title: text("name"),
		Owner: owner(text("owner", "name"), text("owner", "email"))}
	if id := text("vizportalUrlId"); id != "" {
		n.Also = append(n.Also, lineage.ToolObject{Kind: kind, ID: id})
	}
	if path := text("path"); path != "" {
		n.Also = append(n.Also, lineage.ToolObject{Kind: "view", ID: path})
	}
	facts = append(facts, declare(n))
	if user := text("owner", "luid"); user != "" {
		facts = append(facts, declare(&lineage.Naming{Tool: "tableau", ToolObject: lineage.ToolObject{Kind: lineage.UserObject, ID: user}, Owner: n.Owner}))
	}
	if kind == "dashboard" {
		return append(facts, tableauFacts("workbook", jsonstream.Get(node, "workbook"))...)
	}
	// A dashboard that was never published has no luid, and sends no query of its own.
	for _, dashboard := range nodes(node, "dashboards") {
		facts = append(facts, tableauFacts("dashboard", dashboard)...)
	}
	return facts
}
