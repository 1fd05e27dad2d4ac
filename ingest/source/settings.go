package source

import (
	"errors"
	"net/netip"
	"net/url"
)

// Problems gathers what is wrong with a source's settings, so that all of it is told at once.
type Problems []error

func (p *Problems) Require(ok bool, problem string) {
	if !ok {
		*p = append(*p, errors.New(problem))
	}
}

// Add takes an error that may be nil.
func (p *Problems) Add(err error) { *p = append(*p, err) }

func (p Problems) Err() error { return errors.Join(p...) }

// Given counts the secrets that are set.
func Given(secrets ...Secret) (count int) {
	for _, secret := range secrets {
		if secret != "" {
			count++
		}
	}
	return count
}

func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}

// IsSafeURL reports whether a secret can be sent there unseen.
func IsSafeURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || (parsed.Scheme == "http" && IsLoopback(parsed.Hostname())))
}
