// Package pull reads the lineage in an Apache Atlas server or a Microsoft Purview account again and again.
package pull

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/downwind-data/downwind/ingest/atlas"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	pageSize = 1000
	// guidsPerRequest keeps an address short enough for a proxy.
	guidsPerRequest = 50
)

// AtlasSettings take a username and a password, or a token.
type AtlasSettings struct {
	URL      string        `yaml:"url"`
	Username string        `yaml:"username"`
	Password source.Secret `yaml:"password"`
	Token    source.Secret `yaml:"token"`
}

// PurviewSettings take a service principal's id and secret, or a token.
type PurviewSettings struct {
	URL string `yaml:"url"`
	// TokenURL is the tenant's, such as https://login.microsoftonline.com/TENANT/oauth2/v2.0/token.
	TokenURL     string        `yaml:"token_url"`
	ClientID     string        `yaml:"client_id"`
	ClientSecret source.Secret `yaml:"client_secret"`
	Token        source.Secret `yaml:"token"`
}

type server struct {
	*rest.Client
	options source.Options
	// bulk is the path that gives entities by their ids.
	bulk string
	// search gives a page of the ids to start from, and moves on.
	search func(ctx context.Context, c *rest.Client, page *cursor) ([]string, error)
}

// cursor is how far a search has got.
type cursor struct {
	offset int
	token  string
	done   bool
}

// NewAtlas checks the settings, and does not connect.
func NewAtlas(settings AtlasSettings, options source.Options) (source.Live, error) {
	signIn, problem := rest.BasicOrBearer(settings.Username, settings.Password, settings.Token)
	client, err := rest.New(settings.URL, "http://atlas:21000", signIn)
	return &server{client, options, "/api/atlas/v2/entity/bulk?", searchAtlas}, errors.Join(err, problem)
}

// NewPurview checks the settings, and does not connect.
func NewPurview(settings PurviewSettings, options source.Options) (source.Live, error) {
	signIn := rest.Bearer(settings.Token)
	if settings.ClientSecret != "" {
		signIn = rest.ClientCredentials(settings.TokenURL, settings.ClientID, settings.ClientSecret, "https://purview.azure.net/.default")
	}
	client, err := rest.New(settings.URL, "https://acme.purview.azure.com", signIn)
	problems := source.Problems{err}
	problems.Require(source.Given(settings.ClientSecret, settings.Token) == 1, "give either client_secret or token")
	problems.Require(settings.ClientSecret == "" || settings.ClientID != "" && source.IsSafeURL(settings.TokenURL),
		"client_secret needs client_id, and a token_url such as https://login.microsoftonline.com/TENANT/oauth2/v2.0/token")
	return &server{client, options, "/datamap/api/atlas/v2/entity/bulk?" + purviewVersion + "&", searchPurview}, problems.Err()
}

func searchAtlas(ctx context.Context, c *rest.Client, at *cursor) ([]string, error) {
	type hit struct{ GUID string }
	var page struct {
		QueryType string
		Entities  []hit
	}
	err := c.Post(ctx, "/api/atlas/v2/search/basic", map[string]any{
		"typeName": "Process", "includeSubTypes": true, "excludeDeletedEntities": true, "sortBy": "qualifiedName", "limit": pageSize, "offset": at.offset,
	}, &page)
	if err == nil && page.QueryType == "" {
		err = errors.New(c.URL + " gave no result of a search: is url the address of Atlas?")
	}
	// A server may cap a page at less than was asked for.
	at.offset, at.done = at.offset+len(page.Entities), len(page.Entities) == 0
	return lists.Map(page.Entities, func(h hit) string { return h.GUID }), err
}

const purviewVersion = "api-version=2023-09-01"

// searchPurview lists every asset, since lineage can also tie two of them with no process between.
func searchPurview(ctx context.Context, c *rest.Client, at *cursor) ([]string, error) {
	type hit struct{ ID, ObjectType string }
	var page struct {
		Value             []hit
		ContinuationToken string
	}
	query := map[string]any{"keywords": nil, "limit": pageSize}
	if at.token != "" {
		query["continuationToken"] = at.token
	}
	err := c.Post(ctx, "/datamap/api/search/query?"+purviewVersion, query, &page)
	if err == nil && page.Value == nil {
		err = errors.New(c.URL + " gave no result of a search: is url the address of Purview?")
	}
	at.token, at.done = page.ContinuationToken, page.ContinuationToken == "" || len(page.Value) == 0
	assets := lists.Filter(page.Value, func(h hit) bool { return h.ObjectType != "Glossary terms" })
	return lists.Map(assets, func(h hit) string { return h.ID }), err
}

func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	sink.Reading(s.URL)
	return source.PullListing(sink, atlas.Kind, from, func() ([]source.Stated, error) { return s.list(ctx, sink) })
}

func (s *server) list(ctx context.Context, sink source.Sink) ([]source.Stated, error) {
	all := &atlas.Entities{}
	for at := (cursor{}); !at.done; {
		guids, err := s.search(ctx, s.Client, &at)
		if err == nil {
			err = s.fetch(ctx, guids, all)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := s.fetch(ctx, all.Missing(), all); err != nil {
		return nil, err
	}
	scope := atlas.Kind + " " + s.URL
	return append(all.Declare(s.options, scope, sink), source.Stated{Content: lineage.Content{Listed: scope}}), nil
}

func (s *server) fetch(ctx context.Context, guids []string, into *atlas.Entities) error {
	for some := range slices.Chunk(guids, guidsPerRequest) {
		var answer atlas.Answer
		if err := s.Get(ctx, s.bulk+url.Values{"guid": some, "minExtInfo": {"true"}}.Encode(), &answer); err != nil {
			return err
		}
		into.Add(&answer, 0)
	}
	return nil
}

func (s *server) Check(ctx context.Context) []source.Check {
	guids, err := s.search(ctx, s.Client, &cursor{})
	checks := []source.Check{source.Checked("search", err)}
	if len(guids) > 0 {
		checks = append(checks, source.Checked("read an entity", s.fetch(ctx, guids[:1], &atlas.Entities{})))
	}
	return checks
}
