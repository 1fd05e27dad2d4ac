// Package configfile reads and checks the configuration file, which docs/configuration.md describes.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/downwind-data/downwind/internal/auth"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/workload"
	"github.com/downwind-data/downwind/internal/yamllimit"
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
	root    ast.Node
	decoder *decoder
}

// Privacy says what may be stored of logged SQL.
type Privacy struct {
	KeepLiterals bool `yaml:"keep_literals"`
}

// Load reads a file. The error lists each mistake as "path:line: cause".
func Load(path string) (*File, error) {
	text, err := readSome(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	root, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	var file File
	d := newDecoder(path, root)
	d.into(root, &file, "")
	var inConsumerFiles error
	if len(d.problems) == 0 {
		file.validate(d)
		inConsumerFiles = file.loadConsumers(d)
	}
	if len(file.Report.Destinations) > 0 || file.Auth.OIDC != nil {
		file.root, file.decoder = root, d
	}
	file.Store = d.beside(file.Store)
	if err := errors.Join(d.err(), inConsumerFiles); err != nil {
		return nil, err
	}
	return &file, nil
}

// readSome reads no more of a file than shows it to be too large.
func readSome(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, yamllimit.MaxBytes+1))
}

// parse gives nil for a file with no settings.
func parse(path string, text []byte) (ast.Node, error) {
	if err := yamllimit.Check(text); err != nil {
		return nil, yamllimit.Locate(path, err)
	}
	parsed, err := parser.ParseBytes(bytes.TrimPrefix(text, []byte("\ufeff")), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		// The library's own wording quotes nearby lines, which may hold a secret.
		return nil, fmt.Errorf("%s:%d: %s", path, syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var root ast.Node
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here: put all settings in one", path, lineOf(document.Body))
		}
		root = document.Body
	}
	return root, nil
}
