package server

import (
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// admit keeps pages on other sites from using a browser to read or write, whatever the settings are. It also requires
// the route's content type: a browser asks first before it sends any of ours to another site, and is never told yes.
func (s Settings) admit(w http.ResponseWriter, r *http.Request, to route) *Failure {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	listed := to.pages == listedPages && slices.Contains(s.AllowedOrigins, origin)
	if to.pages == listedPages {
		w.Header().Add("Vary", "Origin")
	}
	if listed {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		// A proxy in front may want its cookie.
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
	}
	// A browser gives its origin with every POST, so this is a program, using the name that it has for us.
	program := s.Exposed && r.Method == http.MethodPost && origin == ""
	foreign := (origin != "" && !s.isOwn(origin, r.Host)) || site == "cross-site" || site == "same-site"
	sent, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case to.pages == anyPage:
	// A page that has pointed its own name at us has no token, and gets none of our cookies.
	case !program && !s.knows(r.Host) && !s.Auth.Required():
		return fail(http.StatusForbidden, "this server is not known as %q: add the name to allowed_hosts in its configuration", hostName(r.Host))
	case foreign && !listed:
		return fail(http.StatusForbidden, "pages on other sites may not use this server, but those in allowed_origins may ask it questions")
	case to.contentType != "" && sent != to.contentType:
		return fail(http.StatusUnsupportedMediaType, "send this with the header Content-Type: %s", to.contentType)
	}
	return nil
}

// preflight tells a browser which methods a page of AllowedOrigins may use.
func preflight(methods []string) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		header := w.Header()
		header.Set("Access-Control-Allow-Methods", strings.Join(methods, ", "))
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "600")
		if r.Header.Get("Access-Control-Request-Private-Network") == "true" {
			header.Set("Access-Control-Allow-Private-Network", "true")
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}

// knows refuses a name that someone else controls, and could point at this machine.
func (s Settings) knows(host string) bool {
	name := hostName(host)
	return name == "localhost" || net.ParseIP(name) != nil || s.lists(name)
}

func (s Settings) lists(name string) bool {
	return slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool { return hostName(allowed) == name })
}

// isOwn allows for a proxy that passes on the origin and replaces the host.
func (s Settings) isOwn(origin, host string) bool {
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && (strings.EqualFold(u.Host, host) || u.Port() == "" && s.lists(hostName(u.Host)))
}

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
