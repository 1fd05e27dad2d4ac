package auth

import "github.com/downwind-data/downwind/ingest/source"

// Settings is the configuration's key auth.
type Settings struct {
	// Required keeps the server closed even if the store's tokens have gone missing.
	Required bool    `yaml:"required"`
	Tokens   []Token `yaml:"tokens"`
	OIDC     *OIDC   `yaml:"oidc"`
}

// OIDC names the issuer whose tokens are taken.
type OIDC struct {
	Issuer    string   `yaml:"issuer"`
	Audiences []string `yaml:"audiences"`
	CAFile    string   `yaml:"ca_file"`
	// NameClaim names the caller. The default is email. A token without it goes by its subject.
	NameClaim string  `yaml:"name_claim"`
	Grants    []Grant `yaml:"grants"`
	SignIn    *Client `yaml:"sign_in"`
}

// Grant gives scopes to the tokens that have all of some claims.
type Grant struct {
	Claims map[string]string `yaml:"claims"`
	Scopes []Scope           `yaml:"scopes"`
}

// Client is how the issuer knows the page.
type Client struct {
	ID     string        `yaml:"client_id"`
	Secret source.Secret `yaml:"client_secret"`
	// RequestScopes are the issuer's scopes to ask for besides openid. The default is email and profile.
	RequestScopes []string `yaml:"request_scopes"`
}
