// Package pull reads BigQuery's INFORMATION_SCHEMA again and again.
package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Settings say what to read. Give exactly one way to sign in.
type Settings struct {
	// Projects hold the tables. Their jobs and their catalogs are read.
	Projects []string `yaml:"projects"`
	// Organization adds the jobs of every other project in the first one's organization.
	Organization bool `yaml:"organization"`
	// Regions are locations, such as us or europe-west1. The default is each that has a dataset.
	Regions []string `yaml:"regions"`
	// BillingProject runs the queries. The default is the first of Projects.
	BillingProject string `yaml:"billing_project"`

	// Key is a service account's key, in JSON.
	Key         source.Secret `yaml:"key"`
	AccessToken source.Secret `yaml:"access_token"`
	// MetadataServer takes tokens from the Google Cloud machine that this runs on. Nothing else ever asks that server.
	MetadataServer bool `yaml:"metadata_server"`

	// URL replaces https://bigquery.googleapis.com, as for Private Service Connect.
	URL             string `yaml:"url"`
	puller.Settings `yaml:",inline"`
}

const scope = "https://www.googleapis.com/auth/bigquery"

// name matches a project or a region. Nothing else is written into a query.
var name = regexp.MustCompile(`^[a-zA-Z][-\w.:]*$`)

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	var problems source.Problems
	signIn, err := settings.signIn()
	problems.Add(err)
	address := cmp.Or(settings.URL, "https://bigquery.googleapis.com")
	client, err := rest.New(address, "https://bigquery.googleapis.com", signIn)
	problems.Add(err)
	problems.Require(source.IsSafeURL(address), "url must start with https://")
	problems.Require(len(settings.Projects) > 0, "projects is missing: list those that hold the tables")
	problems.Require(lists.All(slices.Concat(settings.Projects, settings.Regions, lists.Present(settings.BillingProject)), name.MatchString),
		"a project or a region must be an id, such as acme-prod or europe-west1")
	live, err := puller.New(puller.Warehouse{
		Kind: "bigquery", KeptDays: 180, Latency: 5 * time.Minute, Arrival: 15 * time.Minute, LongestRun: puller.Day,
		Secrets: []source.Secret{settings.Key, settings.AccessToken},
		Connect: func(ctx context.Context, since time.Time) (*puller.Session, error) {
			return settings.connect(ctx, api{client, cmp.Or(settings.BillingProject, settings.Projects[0])}, since)
		},
	}, settings.Settings, options)
	return live, errors.Join(problems.Err(), err)
}

// signIn never looks for Google's default credentials, which probes a metadata address.
func (s Settings) signIn() (rest.SignIn, error) {
	switch given := source.Given(s.Key, s.AccessToken); {
	case s.MetadataServer && given == 0:
		return rest.OAuth(func(context.Context) oauth2.TokenSource { return google.ComputeTokenSource("", scope) }), nil
	case s.MetadataServer || given != 1:
		return nil, errors.New("give exactly one of key, access_token and metadata_server")
	case s.AccessToken != "":
		return rest.Bearer(s.AccessToken), nil
	}
	config, err := google.JWTConfigFromJSON([]byte(s.Key.Reveal()), scope)
	if err != nil || !source.IsSafeURL(config.TokenURL) {
		return nil, errors.New("key must be a service account's key, in JSON: write {file: key.json} to read it from a file")
	}
	return rest.OAuth(config.TokenSource), nil
}

func (s Settings) connect(ctx context.Context, api api, since time.Time) (*puller.Session, error) {
	regions := lists.Map(s.Regions, func(region string) string { return strings.TrimPrefix(strings.ToLower(region), "region-") })
	session := &puller.Session{Scope: strings.Join(slices.Concat(lists.Distinct(s.Projects), lists.Distinct(regions)), " ")}
	for _, project := range s.Projects {
		held, err := api.regionsOf(ctx, project)
		if err != nil {
			return nil, fmt.Errorf("listing the datasets of %s, which needs roles/bigquery.metadataViewer: %w", project, err)
		}
		session.Covers = append(session.Covers, lineage.Coverage{Database: project, Pulled: true})
		for _, region := range held {
			if s.Regions == nil {
				regions = append(regions, region)
			} else if !slices.Contains(regions, region) {
				session.Covers = append(session.Covers, lineage.Coverage{Database: project, Hole: &lineage.Hole{Kind: lineage.HoleElsewhere, Name: "region " + region,
					Text: fmt.Sprintf("%s has datasets in %s, whose jobs are not pulled. Add that to the source's regions.", project, region)}})
				continue
			}
			in := projectRegion{project, region, api.in(region)}
			session.Datasets, session.Dependents = append(session.Datasets, in.tables(), in.columns()), append(session.Dependents, in.routines())
		}
	}
	for _, region := range lists.Distinct(regions) {
		projects := s.Projects
		if s.Organization {
			others, err := projectRegion{s.Projects[0], region, api.in(region)}.projectsWithJobs(ctx, since)
			if err != nil {
				return nil, err
			}
			projects = lists.AddNew(projects, others...)
		}
		for _, project := range projects {
			session.Histories = append(session.Histories, projectRegion{project, region, api.in(region)}.jobs())
		}
	}
	return session, nil
}
