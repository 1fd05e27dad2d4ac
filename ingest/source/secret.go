package source

import (
	"errors"
	"strings"
)

const hidden = "[secret]"

// Secret is a password, token or key. It hides itself when printed, logged or encoded.
type Secret string

// Reveal gives the value, to hand to the system that it is for.
func (s Secret) Reveal() string { return string(s) }

func (s Secret) String() string { return hidden }

// GoString hides the value from the %#v verb.
func (s Secret) GoString() string { return hidden }

// MarshalText hides the value from encoders and from slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// Scrub removes secrets from an error, since a driver or a server may repeat what it was sent.
func Scrub(err error, secrets ...Secret) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret.Reveal(), hidden)
		}
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
