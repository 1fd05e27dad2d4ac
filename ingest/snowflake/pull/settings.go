// Package pull reads a Snowflake account's usage views again and again. It is the only package that
// imports Snowflake's driver.
package pull

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/source"
)

// Settings say how to reach an account, and how much to read. Give exactly one way to sign in.
type Settings struct {
	// Account is the account identifier, such as myorg-prod.
	Account string `yaml:"account"`
	// User is the login name.
	User string `yaml:"user"`
	// Role is the role that holds the grants. It defaults to the user's.
	Role string `yaml:"role"`
	// Warehouse is the virtual warehouse that runs the queries. It defaults to the user's.
	Warehouse string `yaml:"warehouse"`

	// PrivateKey is the user's RSA key in PEM, for signing in with a key pair.
	PrivateKey           source.Secret `yaml:"private_key"`
	PrivateKeyPassphrase source.Secret `yaml:"private_key_passphrase"`
	AccessToken          source.Secret `yaml:"access_token"`
	OAuthToken           source.Secret `yaml:"oauth_token"`
	// OAuthClientID is the client that gets its own tokens, by the client credentials flow.
	OAuthClientID     string        `yaml:"oauth_client_id"`
	OAuthClientSecret source.Secret `yaml:"oauth_client_secret"`
	OAuthTokenURL     string        `yaml:"oauth_token_url"`
	// OAuthScope defaults to that of Role.
	OAuthScope string `yaml:"oauth_scope"`
	// Password is barred by Snowflake for service users.
	Password source.Secret `yaml:"password"`

	puller.Settings `yaml:",inline"`

	// Host replaces ACCOUNT.snowflakecomputing.com, as for PrivateLink.
	Host string `yaml:"host"`
	// Port is 443 by default.
	Port int `yaml:"port"`
	// Protocol is https, or http for a Host that is a loopback address.
	Protocol string `yaml:"protocol"`
}

func (s Settings) validate() error {
	var problems source.Problems
	require, ways := problems.Require, source.Given(s.PrivateKey, s.AccessToken, s.OAuthToken, s.OAuthClientSecret, s.Password)
	require(s.Account != "" && !strings.ContainsAny(s.Account, "/:@ ") && !strings.Contains(s.Account, "snowflakecomputing."),
		"account must be an account identifier such as myorg-prod, not an address")
	require(ways == 1, "give exactly one of private_key, access_token, oauth_token, oauth_client_secret and password")
	require(s.User != "" || s.OAuthToken != "" || s.OAuthClientSecret != "", "user is missing")
	require(s.PrivateKeyPassphrase == "" || s.PrivateKey != "", "private_key_passphrase needs private_key")
	require(s.OAuthClientSecret == "" || (s.OAuthClientID != "" && source.IsSafeURL(s.OAuthTokenURL)),
		"oauth_client_secret needs oauth_client_id, and an oauth_token_url that starts with https://")
	require(!strings.ContainsAny(s.Host, "/@ "), "host must be a host name, with no scheme or path")
	require(s.Port >= 0 && s.Port < 1<<16, "port must be from 1 to 65535")
	require(cmp.Or(s.Protocol, "https") == "https" || (s.Protocol == "http" && source.IsLoopback(s.Host) && s.Port > 0),
		"protocol must be https, or http with a port and a loopback host such as 127.0.0.1")
	return problems.Err()
}

func (s Settings) secrets() []source.Secret {
	return []source.Secret{s.PrivateKey, s.PrivateKeyPassphrase, s.AccessToken, s.OAuthToken, s.OAuthClientSecret, s.Password}
}

// privateKey drops the parsers' own errors, which describe the key's bytes and help nobody.
func (s Settings) privateKey() (*rsa.PrivateKey, error) {
	// A key in an environment variable often has its line breaks escaped.
	block, _ := pem.Decode([]byte(strings.ReplaceAll(s.PrivateKey.Reveal(), `\n`, "\n")))
	if block == nil {
		return nil, errors.New("private_key must be the key itself, in PEM: write {file: rsa_key.p8} to read it from a file")
	}
	var key *rsa.PrivateKey
	var err error
	switch block.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "ENCRYPTED PRIVATE KEY":
		if s.PrivateKeyPassphrase == "" {
			return nil, errors.New("private_key is encrypted: give private_key_passphrase")
		}
		if key, err = pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes, []byte(s.PrivateKeyPassphrase.Reveal())); err != nil {
			return nil, errors.New("private_key_passphrase does not open private_key, or the key's cipher is not one of PKCS#5 v2")
		}
	default:
		key, err = pkcs8.ParsePKCS8PrivateKeyRSA(block.Bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("private_key holds a %s that is not an RSA private key in PKCS#8: convert it with openssl pkcs8 -topk8", block.Type)
	}
	return key, nil
}
