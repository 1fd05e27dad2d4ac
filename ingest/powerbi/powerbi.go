// Package powerbi reads the results of Power BI's scanner API: reports and dashboards, their semantic
// models, and the warehouse columns that those load.
package powerbi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const Kind = "powerbi-scan"

func Formats() []source.Format {
	return []source.Format{{Kind: Kind, Shared: true, Detect: detect, Read: read}}
}

// apiPrefix starts the keys of a file in which responses were saved under their URLs.
const apiPrefix = "https://api.powerbi.com/"

var listsWorkspaces = regexp.MustCompile(`"workspaces"\s*:\s*\[\s*[{\]]`)

func detect(head []byte, _ source.Options) bool {
	return slices.ContainsFunc(jsonstream.Keys(head), func(keys []string) bool {
		return (slices.Contains(keys, "workspaces") && listsWorkspaces.Match(head)) || slices.Contains(keys, "datasourceInstances") ||
			slices.Contains(keys, "activityEventEntities") || strings.HasPrefix(keys[0], apiPrefix) ||
			(slices.Contains(keys, "Workload") && slices.Contains(keys, "Activity"))
	})
}

func read(ctx context.Context, file source.File, _ source.Options, sink source.Sink) error {
	r := &reader{sink: sink, viewed: map[guid]bool{}, warnedAbout: map[string][]string{}}
	if err := jsonstream.Each(ctx, file.Body, sink, r.collect); err != nil {
		return err
	}
	for _, w := range r.workspaces {
		if err := cmp.Or(ctx.Err(), r.declare(w)); err != nil {
			return err
		}
	}
	r.warn()
	return nil
}

// reader gathers a file's workspaces first, since a report may come before its model.
type reader struct {
	sink       source.Sink
	workspaces []*workspace
	// viewed holds the ids of the models that something in the file is built on.
	viewed map[guid]bool
	// warnedAbout holds the names of the things that each warning is about.
	warnedAbout map[string][]string
	warnings    []string
}

func (r *reader) collect(value jsonstream.Record) error {
	scans := [][]byte{value.Data}
	for _, member := range value.Members {
		if strings.HasPrefix(string(member.Key), apiPrefix) {
			scans = append(scans, member.Value, jsonstream.Get(member.Value, "json"))
		}
	}
	found := false
	for _, scan := range scans {
		workspaces := jsonstream.Get(scan, "workspaces")
		found = found || workspaces != nil
		for data := range jsonstream.Elements(workspaces) {
			r.addWorkspace(data, value.Line)
		}
	}
	switch events := jsonstream.Get(value.Data, "activityEventEntities"); {
	case found:
	case events != nil, jsonstream.Get(value.Data, "Workload") != nil:
		r.sink.Skip()
		r.warnAbout("activity events name no columns, and were skipped; lineage comes from the scanner API's result", "")
	default:
		r.sink.Reject(value.Line, errors.New("not a scan result: it has no workspaces"))
	}
	return nil
}

func (r *reader) addWorkspace(data []byte, line int) {
	w := &workspace{line: line}
	err := jsonstream.Unmarshal(data, w)
	if err == nil && w.ID == "" {
		err = errors.New("it has no id")
	}
	if err != nil {
		r.sink.Reject(line, fmt.Errorf("workspace %q: %w", jsonstream.String(data, "name"), err))
		return
	}
	r.workspaces = append(r.workspaces, w)
	for _, report := range w.Reports {
		r.viewed[report.DatasetID] = true
	}
	for _, dashboard := range w.Dashboards {
		for _, tile := range dashboard.Tiles {
			r.viewed[tile.DatasetID] = true
		}
	}
}

func (r *reader) warnAbout(warning, name string) {
	if r.warnedAbout[warning] == nil {
		r.warnings = append(r.warnings, warning)
	}
	r.warnedAbout[warning] = append(r.warnedAbout[warning], name)
}

func (r *reader) warn() {
	for _, warning := range r.warnings {
		if names := r.warnedAbout[warning]; names[0] != "" {
			warning += " (" + lists.Abridge(lists.Map(names, strconv.Quote), 1) + ")"
		}
		r.sink.Warn(warning)
	}
}
