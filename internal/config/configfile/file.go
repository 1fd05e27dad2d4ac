// Package configfile reads and checks the configuration file, which docs/reference/configuration.md describes.
package configfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/workload"
)

// File is the configuration. Its zero value is that of having none.
type File struct {
	Store  string `yaml:"store"`
	Listen string `yaml:"listen"`
	// AllowedHosts are the names, besides localhost, by which a browser may reach the server.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// AllowedOrigins are the other sites whose pages may ask questions, spelled as a browser sends them.
	AllowedOrigins []string `yaml:"allowed_origins"`

	Auth   auth.Settings `yaml:"auth"`
	TLS    config.TLS    `yaml:"tls"`
	Limits config.Limits `yaml:"limits"`
	Log    config.Log    `yaml:"log"`

	config.Estate `yaml:",inline"`
	Tools         []workload.Tool  `yaml:"tools"`
	Privacy       Privacy          `yaml:"privacy"`
	Retention     config.Retention `yaml:"retention"`
	Review        config.Review    `yaml:"review"`
	Sources       []Source         `yaml:"sources"`
	// ConsumerFiles are files and folders whose consumers Load adds to those of the Estate.
	ConsumerFiles []string      `yaml:"consumer_files"`
	Report        config.Report `yaml:"report"`

	// The report's destinations and auth are decoded anew when they are used, which is when their secrets are fetched.
	path string
	root *yaml.Node
}

// IsLoaded tells a file that was read from the empty one of a command that was given none.
func (f *File) IsLoaded() bool { return f.path != "" }

type Privacy struct {
	KeepLiterals bool `yaml:"keep_literals"`
}

// Load reads a file, whose sources may be of the given kinds. The error lists each mistake as "path:line: cause".
func Load(path string, kinds ...SourceKind) (*File, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	defer opened.Close()
	root, err := parse(path, opened)
	if err != nil {
		return nil, err
	}
	file, d := File{path: path, root: root}, newDecoder(path)
	d.kinds = kinds
	d.into(root, &file, "")
	var inConsumerFiles error
	if len(d.problems) == 0 {
		file.validate(d)
		inConsumerFiles = file.loadConsumers(d)
	}
	file.Store = d.resolvePath(file.Store)
	if err := errors.Join(d.err(), inConsumerFiles); err != nil {
		return nil, err
	}
	return &file, nil
}

// parse gives nil for a file with no settings.
func parse(path string, text io.Reader) (*yaml.Node, error) {
	roots, err := decode.YAML(decode.UTF8.Text(text))
	if mistake, ok := errors.AsType[decode.YAMLError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", path, mistake.Line, mistake.Cause)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case len(roots) == 0:
		return nil, nil
	case len(roots) > 1:
		return nil, fmt.Errorf("%s:%d: a second YAML document starts here: put all settings in one", path, roots[1].Line)
	}
	return roots[0], nil
}
