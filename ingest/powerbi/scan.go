package powerbi

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/ingest/powerbi/mashup"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// guid is an id in lower case, since the service writes them in either.
type guid string

func (g *guid) UnmarshalText(text []byte) error {
	*g = guid(strings.ToLower(string(text)))
	return nil
}

type workspace struct {
	ID                   guid
	Name, State          string
	Reports              []report
	Dashboards           []dashboard
	Datasets             []model
	Dataflows, Datamarts []struct{ Name string }
	Users                []user
	line                 int
}

// item holds what reports, dashboards and models have in common.
type item struct {
	ID                                  guid
	Name, DisplayName, Description      string
	ConfiguredBy, CreatedBy, ModifiedBy string
	Users                               []user
	EndorsementDetails                  struct{ Endorsement string }
}

type report struct {
	item
	ReportType                                          string
	DatasetID, OriginalReportObjectID, OriginalReportID guid
}

type dashboard struct {
	item
	Tiles []struct{ ReportID, DatasetID guid }
}

// model is a semantic model, which the API calls a dataset.
type model struct {
	item
	Tables                                                       []modelTable
	Expressions                                                  []mashup.Query
	UpstreamDatasets                                             []struct{ TargetDatasetID guid }
	TargetStorageMode, ContentProviderType, SchemaRetrievalError string
}

type modelTable struct {
	Name, Description string
	Columns           []struct{ Name, DataType, ColumnType, Expression string }
	Source            []struct{ Expression string }
}

type user struct {
	DisplayName, EmailAddress                                                                     string
	GroupUserAccessRight, ReportUserAccessRight, DashboardUserAccessRight, DatasetUserAccessRight string
}

// owners gives whoever made or last changed an item. Failing that it gives those with the right of
// owner, who are many in a shared workspace, and then the workspace's administrators.
func (w *workspace) owners(it item) []lineage.Owner {
	var owners []lineage.Owner
	add := func(name, email string) {
		if name+email != "" {
			owners = lists.AddNew(owners, lineage.Owner{Name: cmp.Or(name, email), Contact: email})
		}
	}
	for _, email := range []string{it.ConfiguredBy, it.CreatedBy, it.ModifiedBy} {
		add("", email)
	}
	for _, users := range [][]user{it.Users, w.Users} {
		if owners != nil {
			break
		}
		for _, u := range users {
			if u.GroupUserAccessRight == "Admin" || cmp.Or(u.ReportUserAccessRight, u.DashboardUserAccessRight, u.DatasetUserAccessRight) == "Owner" {
				add(u.DisplayName, u.EmailAddress)
			}
		}
	}
	return owners
}
