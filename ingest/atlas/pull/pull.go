// Package pull reads the lineage in an Apache Atlas server or a Microsoft Purview account again and again.
package pull

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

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
	signIn := rest.Bearer(settings.Token)
	if settings.Password != "" {
		signIn = rest.Basic(settings.Username, settings.Password)
	}
	client, err := rest.New(settings.URL, "http://atlas:21000", signIn)
	if source.Given(settings.Password, settings.Token) > 1 || (settings.Username == "") != (settings.Password == "") {
		err = errors.Join(err, errors.New("give either username and password, or token"))
	}
	return &server{client, options, "/api/atlas/v2/entity/bulk?", searchAtlas}, err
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

// Pull reads everything before it reports anything, so that one which is cut off ends no consumer.
func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) (err error) {
	var last struct {
		Digest string `json:"digest"`
	}
	if err := source.ReadPosition(atlas.Kind, from, &last); err != nil {
		return err
	}
	sink.Reading(s.URL)
	started, all := time.Now().UTC(), &atlas.Entities{}
	for at := (cursor{}); !at.done; {
		guids, err := s.search(ctx, s.Client, &at)
		if err == nil {
			err = s.fetch(ctx, guids, all)
		}
		if err != nil {
			return err
		}
	}
	if err := s.fetch(ctx, all.Missing(), all); err != nil {
		return err
	}
	scope := atlas.Kind + " " + s.URL
	stated := append(all.Declare(s.options, scope, sink), source.Stated{Content: lineage.Content{Listed: scope}})
	if last.Digest, err = source.ReportIfChanged(sink, atlas.Kind, started, stated, last.Digest); err != nil {
		return err
	}
	return source.CommitPosition(sink, last)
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
