package toolexport

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Headings ignore punctuation, so "history.slug" is also a download's "History Slug".
var (
	lookerDashboard = []string{"history.real_dash_id", "history.dashboard_id", "dashboard.id", "Dashboard ID (Inclusive)", "Dashboard ID (User-defined only)"}
	lookerLook      = []string{"look.id", "history.look_id"}
)

// lookerHistory is the History explore of Looker's System Activity.
var lookerHistory = table.Kind{
	Name:   "looker-history",
	Needs:  [][]string{{"history.slug", "history.id"}, slices.Concat(lookerDashboard, lookerLook)},
	Advice: "export System Activity's History explore with those fields",
	New:    gather(lookerRow),
}

func lookerRow(row *table.Row) []lineage.Naming {
	object := func(kind string, headings ...string) lineage.ToolObject {
		return lineage.ToolObject{Kind: kind, ID: number(row, headings...)}
	}
	sender := lineage.Naming{Tool: "looker", ToolObject: object("dashboard", lookerDashboard...),
		Title: row.Text("dashboard.title", "Dashboard Title (User-defined only)"), URL: row.Text("dashboard.url", "dashboard.link"),
		Owner: owner(row.Text("dashboard_creator.name", "dashboard.owner"), row.Text("dashboard_creator.email"))}
	if sender.ID == "" {
		sender = lineage.Naming{Tool: "looker", ToolObject: object("look", lookerLook...), Title: row.Text("look.title"),
			URL: row.Text("look.url", "look.link"), Owner: owner(row.Text("look_creator.name", "look.owner"), row.Text("look_creator.email"))}
	}
	sender.Opaque = lists.Present(row.Text("history.slug"), number(row, "history.id"))
	return []lineage.Naming{sender, {Tool: "looker", ToolObject: object(lineage.UserObject, "user.id", "history.user_id"),
		Owner: owner(row.Text("user.name"), row.Text("user.email"))}}
}

// number undoes the formatting that a download gives to an id: "1,204" or "1204.0".
func number(row *table.Row, headings ...string) string {
	return strings.TrimSuffix(strings.ReplaceAll(row.Text(headings...), ",", ""), ".0")
}
