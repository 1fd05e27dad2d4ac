package configfile

import (
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/server/auth"
)

func (f *File) validateServer(d *decoder) {
	// An empty block must not leave open a server that its writer meant to close.
	if _, written := d.lines["auth"]; written && !f.Auth.Required && f.Auth.OIDC == nil && len(f.Auth.Tokens) == 0 {
		if _, stated := d.lines["auth.required"]; !stated {
			d.fail("auth", "is empty: give required, tokens or oidc")
		}
	}
	validateAuth(d, &f.Auth)
	if _, written := d.lines["tls"]; written {
		d.require("tls", "cert_file", f.TLS.CertFile, "key_file", f.TLS.KeyFile)
		f.TLS = config.TLS{CertFile: d.resolvePath(f.TLS.CertFile), KeyFile: d.resolvePath(f.TLS.KeyFile)}
	}
	d.oneOf("log.format", f.Log.Format, config.LogFormats)
	d.oneOf("log.level", f.Log.Level, config.LogLevels)
	for key, value := range fieldsOf(reflect.ValueOf(f.Limits)) {
		if _, written := d.lines["limits."+key]; written && value.Int() <= 0 {
			d.fail("limits."+key, "must be above 0")
		}
	}
}

func (d *decoder) oneOf(place, value string, choices []string) {
	if value != "" && !slices.Contains(choices, value) {
		d.fail(place, "must be one of %s", strings.Join(choices, ", "))
	}
}

func validateAuth(d *decoder, settings *auth.Settings) {
	taken := map[string]bool{}
	each(settings.Tokens, "auth.tokens", func(token *auth.Token, place string) {
		if err := token.Check(); err != nil {
			d.fail(place, "%v", err)
		} else if taken[token.Name] || taken[token.SHA256] {
			d.fail(place, "another token has this name or this sha256")
		}
		taken[token.Name], taken[token.SHA256] = true, true
	})
	if settings.OIDC != nil {
		validateOIDC(d, settings.OIDC)
	}
}

func validateOIDC(d *decoder, o *auth.OIDC) {
	o.CAFile = d.resolvePath(o.CAFile)
	d.check("auth.oidc.issuer", auth.CheckIssuerURL(o.Issuer))
	if o.SignIn != nil {
		d.require("auth.oidc.sign_in", "client_id", o.SignIn.ID)
	}
	if len(o.Audiences) == 0 && o.SignIn == nil || slices.Contains(o.Audiences, "") {
		d.fail("auth.oidc.audiences", "is missing: say which aud marks a token as meant for this server")
	}
	if len(o.Grants) == 0 {
		d.fail("auth.oidc.grants", "is missing: say which claims give which scopes")
	}
	each(o.Grants, "auth.oidc.grants", func(grant *auth.Grant, place string) {
		if len(grant.Claims) == 0 {
			d.fail(place+".claims", `is missing: for everyone that the issuer knows, write {sub: "*"}`)
		}
		for name, pattern := range grant.Claims {
			d.require(place+".claims", name, pattern)
		}
		if len(grant.Scopes) == 0 {
			d.fail(place+".scopes", "is missing")
		}
		each(grant.Scopes, place+".scopes", func(scope *auth.Scope, place string) {
			d.check(place, scope.Check())
		})
	})
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// validateOrigin also respells an origin as a browser sends it, so that the server can compare the two.
func validateOrigin(d *decoder, origin *string, place string) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(*origin), "/"))
	switch {
	case strings.Contains(*origin, "*"):
		d.fail(place, "cannot have a *: list each site, since its pages can read and record everything")
	case err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || u.String() != u.Scheme+"://"+u.Host:
		d.fail(place, "must be a scheme and a host with no path, such as https://catalog.example or http://localhost:3000")
	default:
		*origin = strings.TrimSuffix(u.String(), defaultPorts[u.Scheme])
	}
}
