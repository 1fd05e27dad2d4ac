package configfile

import (
	"net/url"
	"strings"
)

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
