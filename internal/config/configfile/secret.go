package configfile

import (
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/server/auth"
)

// unfetched stands for a secret until its source is used.
const unfetched source.Secret = "unfetched"

// holdsPassword matches a connection string that has one, before an @ or as a parameter.
var holdsPassword = regexp.MustCompile(`(?i)://[^/]*:.*@|password`)

func (d *decoder) secret(node *yaml.Node, place string) source.Secret {
	if node.Tag == "!!str" && strings.HasSuffix(place, ".url") && !holdsPassword.MatchString(node.Value) {
		return source.Secret(node.Value)
	}
	var from struct {
		Env  string `yaml:"env"`
		File string `yaml:"file"`
	}
	if node.Kind == yaml.MappingNode {
		d.into(node, &from, place)
	}
	if (from.Env == "") == (from.File == "") {
		d.fail(place, "a secret is not written in this file: give {env: NAME} or {file: PATH}")
		return ""
	}
	if !d.reveal {
		return unfetched
	}
	value := os.Getenv(from.Env)
	if from.File != "" {
		content, err := os.ReadFile(d.resolvePath(from.File))
		d.check(place, err)
		if value = strings.TrimRight(string(content), "\r\n"); value == "" && err == nil {
			d.fail(place, "the file %s is empty", d.resolvePath(from.File))
		}
	} else if value == "" {
		d.fail(place, "the environment variable %s is not set", from.Env)
	}
	d.secrets = append(d.secrets, source.Secret(value))
	return source.Secret(value)
}

// Authentication gives the key auth with its secret, which only a server needs.
func (f *File) Authentication() (auth.Settings, error) {
	return revealed(f, "auth", f.Auth, validateAuth)
}

// ReportSettings gives the key report with its destinations' secrets, which only a server needs.
func (f *File) ReportSettings() (config.Report, error) {
	return revealed(f, "report", f.Report, validateReport)
}

// revealed decodes one of the file's keys again, with its secrets.
func revealed[T any](f *File, key string, unrevealed T, validate func(*decoder, *T)) (settings T, err error) {
	if resolved(f.root) == nil {
		return unrevealed, nil
	}
	d := &decoder{path: f.path, lines: map[string]int{}, reveal: true}
	for _, e := range d.entries(f.root, "") {
		if e.key == key {
			d.into(e.value, &settings, e.place)
		}
	}
	validate(d, &settings)
	return settings, d.err()
}
