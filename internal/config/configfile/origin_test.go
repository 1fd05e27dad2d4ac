package configfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/config/configfile"
)

func TestOriginsAreSpelledAsABrowserSendsThem(t *testing.T) {
	const malformed = "must be a scheme and a host"
	for given, want := range map[string]string{
		"HTTPS://Catalog.example:443/": "https://catalog.example",
		"http://localhost:3000":        "http://localhost:3000",
		"http://[::1]:80":              "http://[::1]",
		"*":                            "cannot have a *",
		"https://*.example":            "cannot have a *",
		"":                             malformed,
		"null":                         malformed,
		"catalog.example":              malformed,
		"https://catalog.example/app":  malformed,
		"https://me@catalog.example":   malformed,
	} {
		path := filepath.Join(t.TempDir(), "downwind.yaml")
		if err := os.WriteFile(path, []byte("allowed_origins:\n  - '"+given+"'\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := configfile.Load(path)
		if err == nil && file.AllowedOrigins[0] != want {
			t.Errorf("%q became %q, want %q", given, file.AllowedOrigins[0], want)
		} else if err != nil && (!strings.Contains(err.Error(), ":2: ") || !strings.Contains(err.Error(), want) || strings.HasPrefix(want, "http")) {
			t.Errorf("%q: %v", given, err)
		}
	}
}
