package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/downwind-data/downwind/internal/estate"
)

// optionsFile is written last, and so marks a folder whose files are whole.
const optionsFile = "estate.json"

// generate writes an estate into dir, unless it is there already, in which case it keeps its end.
func generate(options estate.Options, dir string) (*estate.Estate, error) {
	path := filepath.Join(dir, optionsFile)
	text, err := os.ReadFile(path)
	if err == nil {
		var kept estate.Options
		if err := json.Unmarshal(text, &kept); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if options.End = kept.End; options != kept {
			return nil, fmt.Errorf("%s holds the estate of --scale %v --executions %v --seed %d: give those, or another folder",
				dir, kept.Scale, kept.Executions, kept.Seed)
		}
		return estate.New(kept)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	e, err := estate.New(options)
	if err != nil {
		return nil, err
	}
	if err := e.Write(dir); err != nil {
		return nil, err
	}
	if text, err = json.Marshal(e.Options); err != nil {
		return nil, err
	}
	return e, os.WriteFile(path, text, 0o600)
}
