// Package superset reads Apache Superset's dashboards, charts and datasets through its API.
//
// Each chart is declared with the SQL that stands for what it would run, so the analyzer follows it through calculated columns,
// metrics and virtual datasets down to the warehouse.
package superset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
)

const kind = "superset"

// Settings say how to reach Superset. Give a username and a password, or a token.
type Settings struct {
	URL      string        `yaml:"url"`
	Username string        `yaml:"username"`
	Password source.Secret `yaml:"password"`
	// Provider is db or ldap. The default is db.
	Provider string        `yaml:"provider"`
	Token    source.Secret `yaml:"token"`
	// Databases gives the namespace of each of Superset's databases, by its name there. The default is from its connection.
	Databases map[string]string `yaml:"databases"`
}

type server struct {
	*rest.Client
	settings Settings
	options  source.Options
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	client, err := rest.New(settings.URL, "https://superset.example.com", rest.Bearer(settings.Token))
	if err != nil {
		return nil, err
	}
	if source.Given(settings.Password, settings.Token) != 1 || (settings.Username == "") != (settings.Password == "") {
		return nil, errors.New("give either username and password, or token")
	}
	s := &server{client, settings, options}
	if settings.Password != "" {
		client.SignIn = s.signIn
	}
	return s, nil
}

func (s *server) signIn(ctx context.Context) (string, error) {
	var answer struct{ AccessToken string }
	err := (&rest.Client{URL: s.URL}).Post(ctx, "/api/v1/security/login", map[string]string{
		"username": s.settings.Username, "password": s.settings.Password.Reveal(), "provider": cmp.Or(s.settings.Provider, "db"),
	}, &answer)
	return "Bearer " + answer.AccessToken, err
}

func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	sink.Reading(s.URL)
	return source.PullListing(sink, kind, from, func() ([]source.Stated, error) {
		site, err := s.fetch(ctx, sink)
		if err != nil {
			return nil, err
		}
		return site.declare(sink), nil
	})
}

func (s *server) Check(ctx context.Context) (checks []source.Check) {
	for _, resource := range []string{"dashboard", "chart", "dataset"} {
		var page struct{ Count int }
		err := s.Get(ctx, "/api/v1/"+resource+"/?q=(page_size:1)", &page)
		if rest.Status(err) == http.StatusForbidden {
			err = fmt.Errorf("give the user the role Admin, or one that can read each %s (%w)", resource, err)
		}
		checks = append(checks, source.Checked(fmt.Sprintf("list the %ss (%d are visible)", resource, page.Count), err))
		if err != nil {
			return checks
		}
	}
	return checks
}
