package pull

import (
	"cmp"
	"context"
	"crypto/rsa"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	sf "github.com/snowflakedb/gosnowflake/v2"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/internal/lists"
)

// ownName is the application name and query tag of Downwind's sessions.
const ownName = "downwind"

// configureDriver must run before the process's first connection. Left alone, the driver probes cloud
// metadata addresses, loads a native library that it writes to disk, and logs to standard error.
var configureDriver = sync.OnceValue(func() error {
	return errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		sf.GetLogger().SetLogLevel("off"),
	)
})

func connect(ctx context.Context, s Settings, key *rsa.PrivateKey) (*puller.Session, error) {
	if err := configureDriver(); err != nil {
		return nil, err
	}
	db := sql.OpenDB(sf.NewConnector(sf.SnowflakeDriver{}, driverConfig(s, key)))
	db.SetMaxOpenConns(1)
	var user string
	if err := db.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&user); err != nil {
		if err = errors.Join(err, db.Close()); hasCode(err, codeNoSuchRole) {
			return nil, fmt.Errorf("signing in: run GRANT ROLE %s TO USER %s (%w)", cmp.Or(s.Role, "<role>"), cmp.Or(s.User, "<user>"), err)
		}
		return nil, fmt.Errorf("signing in to %s: %w", s.Account, err)
	}
	return &puller.Session{
		Query: puller.Through(db, s.cause), Close: db.Close, Histories: histories(s, user), Covers: puller.Whole,
		Accounts: []puller.Table{users.table(s)}, Datasets: datasetTables(s),
		Dependents: lists.Map(dependentViews, func(v view) puller.Table { return v.table(s) }),
	}, nil
}

func (s Settings) cause(err error) error {
	switch {
	case hasCode(err, codeNotAuthorized):
		return puller.Because(puller.ErrDenied, err)
	case hasCode(err, codeNoSuchColumn):
		return puller.Because(puller.ErrNoColumn, err)
	case hasCode(err, codeNoWarehouse):
		return fmt.Errorf("no warehouse can run the query: set warehouse, and run GRANT USAGE ON WAREHOUSE %s TO ROLE %s (%w)",
			cmp.Or(s.Warehouse, "<warehouse>"), cmp.Or(s.Role, "<role>"), err)
	}
	return err
}

func driverConfig(s Settings, key *rsa.PrivateKey) sf.Config {
	config := sf.Config{
		Account: s.Account, User: s.User, Role: s.Role, Warehouse: s.Warehouse,
		Host: s.Host, Port: s.Port, Protocol: cmp.Or(s.Protocol, "https"), Application: ownName,
		Params: map[string]*string{
			"TIMEZONE":                 new("UTC"),
			"QUERY_TAG":                new(ownName),
			"CLIENT_TELEMETRY_ENABLED": new("false"),
			"GO_QUERY_RESULT_FORMAT":   new("JSON"),
		},
		// A pull that fails is tried again later from its position, so the driver need not persist.
		CleanupTimeout: 10 * time.Second, MaxRetryCount: 2,
		ClientStoreTemporaryCredential: sf.ConfigBoolFalse, ClientRequestMfaToken: sf.ConfigBoolFalse,
	}
	switch {
	case key != nil:
		config.Authenticator, config.PrivateKey = sf.AuthTypeJwt, key
	case s.AccessToken != "":
		config.Authenticator, config.Token = sf.AuthTypePat, s.AccessToken.Reveal()
	case s.OAuthToken != "":
		config.Authenticator, config.Token = sf.AuthTypeOAuth, s.OAuthToken.Reveal()
	case s.OAuthClientSecret != "":
		config.Authenticator, config.OauthScope = sf.AuthTypeOAuthClientCredentials, s.OAuthScope
		config.OauthClientID, config.OauthClientSecret = s.OAuthClientID, s.OAuthClientSecret.Reveal()
		config.OauthTokenRequestURL = s.OAuthTokenURL
	default:
		config.Password = s.Password.Reveal()
	}
	if s.Protocol == "http" {
		config.Transporter = onlyTo(net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
	}
	return config
}

// onlyTo keeps plain HTTP to the one local server, whatever addresses that server names.
func onlyTo(allowed string) *http.Transport {
	return &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != allowed {
				return nil, fmt.Errorf("with protocol http, only %s may be reached, and not %s", allowed, address)
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

// Snowflake's error numbers.
const (
	codeNoWarehouse   = 606
	codeNoSuchColumn  = 904
	codeNotAuthorized = 2003
	codeNoSuchRole    = 390189
)

func hasCode(err error, code int) bool {
	var failure *sf.SnowflakeError
	return errors.As(err, &failure) && failure.Number == code
}
