package rest

import (
	"context"
	"encoding/base64"
	"errors"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/downwind-data/downwind/ingest/source"
)

// SignIn gives the value of the Authorization header. It is called again when the server refuses the last one.
type SignIn func(context.Context) (string, error)

// Bearer gives nil if there is no token.
func Bearer(token source.Secret) SignIn {
	if token == "" {
		return nil
	}
	return func(context.Context) (string, error) { return "Bearer " + token.Reveal(), nil }
}

// BasicOrBearer signs in with a user's password, or with a token, or not at all.
func BasicOrBearer(user string, password, token source.Secret) (SignIn, error) {
	switch {
	case source.Given(password, token) > 1 || (user == "") != (password == ""):
		return nil, errors.New("give either username and password, or token")
	case password == "":
		return Bearer(token), nil
	}
	return func(context.Context) (string, error) {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password.Reveal())), nil
	}, nil
}

// OAuth makes its source of tokens anew each time, since one would keep a token that the server no longer takes.
func OAuth(tokens func(context.Context) oauth2.TokenSource) SignIn {
	return func(ctx context.Context) (string, error) {
		token, err := tokens(context.WithValue(ctx, oauth2.HTTPClient, HTTP)).Token()
		if err != nil {
			return "", err
		}
		return "Bearer " + token.AccessToken, nil
	}
}

func ClientCredentials(tokenURL, id string, secret source.Secret, scope string) SignIn {
	config := clientcredentials.Config{TokenURL: tokenURL, ClientID: id, ClientSecret: secret.Reveal(), Scopes: []string{scope}}
	return OAuth(config.TokenSource)
}
