package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/internal/config"
)

// ParseConsumers reads a file of declared consumers: a list, by itself or under the key `consumers`.
func ParseConsumers(path string, text []byte) ([]config.Consumer, error) {
	return parseConsumers(path, bytes.NewReader(text), map[string]string{})
}

func parseConsumers(path string, text io.Reader, declared map[string]string) ([]config.Consumer, error) {
	root, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	var file struct {
		Consumers []config.Consumer `yaml:"consumers"`
	}
	d := newDecoder(path)
	if root != nil && root.Kind == yaml.SequenceNode {
		d.into(root, &file.Consumers, "consumers")
	} else {
		d.into(root, &file, "")
	}
	if len(d.problems) == 0 {
		validateConsumers(d, file.Consumers, declared)
	}
	return file.Consumers, d.err()
}

// validateConsumers notes in declared the file that has each name.
func validateConsumers(d *decoder, consumers []config.Consumer, declared map[string]string) {
	each(consumers, "consumers", func(c *config.Consumer, place string) {
		c.Check(func(part, problem string) { d.fail(place+"."+part, "%s", problem) })
		if other, taken := declared[c.Name]; taken && c.Name != "" {
			d.fail(place+".name", "another consumer in %s is named %q", other, c.Name)
		}
		declared[c.Name] = d.path
	})
}

// loadConsumers adds the consumers of the files and folders that the configuration names to its own.
func (f *File) loadConsumers(d *decoder) error {
	declared := map[string]string{}
	validateConsumers(d, f.Consumers, declared)
	var errs []error
	each(f.ConsumerFiles, "consumer_files", func(named *string, place string) {
		// With the separator, a link to a folder is followed.
		root := d.resolvePath(*named)
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator)
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
			switch {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case err != nil || hidden || entry.IsDir() || (path != root && !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path))):
				return err
			}
			text, err := os.Open(path)
			if err != nil {
				return fmt.Errorf("read the consumers: %w", err)
			}
			defer text.Close()
			consumers, err := parseConsumers(path, text, declared)
			f.Consumers, errs = append(f.Consumers, consumers...), append(errs, err)
			return nil
		})
		d.check(place, err)
	})
	return errors.Join(errs...)
}
