// Package schemaregistry pulls the subjects of a registry with Confluent's API, and ties each to its topic. It only ever sends GET.
package schemaregistry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const kind = "schema_registry"

// Settings take a username and a password, which Confluent Cloud calls an API key and its secret, or a token, or neither.
type Settings struct {
	URL      string        `yaml:"url"`
	Username string        `yaml:"username"`
	Password source.Secret `yaml:"password"`
	Token    source.Secret `yaml:"token"`
	// Topics gives the topic of each subject that is not named after one.
	Topics map[string]string `yaml:"topics"`
}

type server struct {
	*rest.Client
	topics    map[string]string
	namespace string
}

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	signIn, problem := rest.BasicOrBearer(settings.Username, settings.Password, settings.Token)
	client, err := rest.New(settings.URL, "http://schema-registry:8081", signIn)
	problems := source.Problems{err}
	problems.Require(options.Namespace != "", "it needs warehouse, the namespace of its topics, such as kafka://broker:9092")
	problems.Add(problem)
	return &server{client, settings.Topics, options.Namespace}, problems.Err()
}

// position has what was last reported of each dataset, by its name. Its keys are part of the store's format.
type position map[string]reported

type reported struct {
	Namespace string   `json:"namespace"`
	Subjects  []string `json:"subjects"`
	Digest    string   `json:"digest"`
}

// datasetOf leaves a subject with no topic in the registry's own namespace.
func (s *server) datasetOf(subject string) lineage.DatasetName {
	if topic := cmp.Or(s.topics[subject], registry.Topic(subject)); topic != "" {
		return lineage.DatasetName{Namespace: s.namespace, Name: topic}
	}
	_, address, _ := strings.Cut(s.URL, "://")
	return lineage.DatasetName{Namespace: "schema-registry://" + address, Name: subject}
}

func (s *server) subjects(ctx context.Context) (names []string, err error) {
	if err = s.Get(ctx, "/subjects", &names); err == nil && names == nil {
		err = errors.New(s.URL + " gave no list of subjects: is url the address of a schema registry?")
	}
	return lists.Distinct(names), err
}

func (s *server) Pull(ctx context.Context, from string, sink source.LiveSink) error {
	at := position{}
	if err := source.ReadPosition(kind, from, &at); err != nil {
		return err
	}
	sink.Reading(s.URL)
	names, err := s.subjects(ctx)
	if err != nil {
		return err
	}
	byDataset := lists.GroupBy(names, s.datasetOf)
	for key, last := range at {
		if name := (lineage.DatasetName{Namespace: last.Namespace, Name: strings.TrimPrefix(key, last.Namespace+" ")}); byDataset[name] == nil {
			byDataset[name] = nil
		}
	}
	p := pull{s, sink, at, map[registry.Reference]registry.Entry{}}
	for _, name := range slices.SortedFunc(maps.Keys(byDataset), func(a, b lineage.DatasetName) int { return cmp.Compare(a.Name, b.Name) }) {
		if err = p.dataset(ctx, name, byDataset[name]); err != nil {
			break
		}
	}
	// What was read before a failure is kept, so that a large registry gets through in the end.
	return cmp.Or(err, source.CommitPosition(sink, at))
}

type pull struct {
	*server
	sink source.LiveSink
	at   position
	// entries are keyed by subject and version.
	entries map[registry.Reference]registry.Entry
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) + "/versions" }

// dataset reads the older versions of its subjects only if something has changed.
func (p pull) dataset(ctx context.Context, name lineage.DatasetName, subjects []string) error {
	key, modes, versions, signs := name.Namespace+" "+name.Name, map[string]string{}, map[string][]int{}, []string{}
	for _, subject := range subjects {
		var numbers []int
		if err := p.Get(ctx, subjectPath(subject), &numbers); rest.Status(err) == http.StatusNotFound || err == nil && len(numbers) == 0 {
			continue
		} else if err != nil {
			return err
		}
		latest, err := p.entry(ctx, subject, slices.Max(numbers))
		if err == nil {
			modes[subject], err = p.mode(ctx, subject)
		}
		if err != nil {
			return err
		}
		versions[subject], signs = lists.Distinct(numbers), append(signs, fmt.Sprint(modes[subject], numbers, latest))
	}
	now := reported{name.Namespace, slices.Sorted(maps.Keys(versions)), change.Digest(signs...)}
	if now.Digest == p.at[key].Digest {
		for range now.Subjects {
			p.sink.Skip()
		}
		return nil
	}
	dataset := lineage.Dataset{DatasetName: name, Complete: len(now.Subjects) > 0, Properties: map[string]string{}}
	for _, gone := range p.at[key].Subjects {
		dataset.Properties[lineage.SubjectProperty+gone] = ""
	}
	for _, subject := range now.Subjects {
		entries, err := p.withReferences(ctx, subject, versions[subject])
		if err != nil {
			return err
		}
		p.add(ctx, &dataset, subject, registry.Subject{Mode: modes[subject], Entries: entries})
	}
	// A key alone says nothing of the other columns.
	dataset.Complete = dataset.Complete && !lists.All(now.Subjects, isKey)
	if err := p.sink.AddGroup(len(now.Subjects), &lineage.Declaration{Source: kind, At: time.Now().UTC(), Content: lineage.Content{Datasets: []lineage.Dataset{dataset}}}); err != nil {
		return err
	}
	p.at[key] = now
	if len(now.Subjects) == 0 {
		delete(p.at, key)
	}
	return nil
}

func isKey(subject string) bool { return strings.HasSuffix(subject, "-key") }

func (p pull) add(ctx context.Context, dataset *lineage.Dataset, name string, subject registry.Subject) {
	text, _ := json.Marshal(subject) // It has only strings and numbers.
	dataset.Properties[lineage.SubjectProperty+name] = string(text)
	schemas, err := formats.Describe(ctx, subject.Files(), change.Options{Dataset: dataset.Name})
	if err != nil {
		p.sink.Warn(fmt.Sprintf("the columns of the subject %s are not known: %v", name, err))
		dataset.Complete = false
	}
	for _, schema := range schemas {
		// Each subject numbers its fields from 1.
		for i, column := range schema.Columns {
			schema.Columns[i].ID = name + " " + cmp.Or(column.ID, column.Name)
		}
		dataset.Columns = lists.AddNewFunc(dataset.Columns, schema.Columns, func(a, b lineage.Column) bool { return a.Name == b.Name })
		dataset.Complete = dataset.Complete && (schema.Complete || isKey(name))
	}
}

// withReferences leaves out the versions from before a subject moved to another kind of schema.
func (p pull) withReferences(ctx context.Context, subject string, versions []int) (entries []registry.Entry, err error) {
	wanted := lists.Map(versions, func(version int) registry.Reference { return registry.Reference{Subject: subject, Version: version} })
	latest := p.entries[wanted[len(wanted)-1]]
	for i := 0; i < len(wanted); i++ {
		entry, err := p.entry(ctx, wanted[i].Subject, wanted[i].Version)
		if err != nil {
			return nil, err
		} else if entry.SchemaType != latest.SchemaType {
			continue
		}
		for _, ref := range entry.References {
			wanted = lists.AddNew(wanted, registry.Reference{Subject: ref.Subject, Version: ref.Version})
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// prose matches a schema's comments and descriptions, which no review compares, as groups 1 and 2. The last choice passes over other strings.
var prose = regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|("(?:doc|description|\$comment)"\s*:\s*)"(?:[^"\\]|\\.)*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'`)

func withoutProse(schema string) string {
	return prose.ReplaceAllStringFunc(schema, func(found string) string {
		switch match := prose.FindStringSubmatch(found); {
		case match[1] != "":
			return " "
		case match[2] != "":
			return match[2] + `""`
		}
		return found
	})
}

func (p pull) entry(ctx context.Context, subject string, version int) (entry registry.Entry, err error) {
	key := registry.Reference{Subject: subject, Version: version}
	if known, found := p.entries[key]; found {
		return known, nil
	}
	// A version that is referred to may have been deleted since.
	if err = p.Get(ctx, fmt.Sprint(subjectPath(subject), "/", version, "?deleted=true"), &entry); err == nil && entry.Schema == "" {
		err = fmt.Errorf("version %d of %s came with no schema", version, subject)
	}
	entry.Subject, entry.Version, entry.SchemaType, entry.Schema = subject, version, cmp.Or(entry.SchemaType, "AVRO"), withoutProse(entry.Schema)
	p.entries[key] = entry
	return entry, err
}

// mode asks again for a registry that does not know defaultToGlobal.
func (s *server) mode(ctx context.Context, subject string) (string, error) {
	var config struct{ CompatibilityLevel, Compatibility string }
	err := s.Get(ctx, "/config/"+url.PathEscape(subject)+"?defaultToGlobal=true", &config)
	if rest.Status(err) == http.StatusNotFound || err == nil && config.CompatibilityLevel+config.Compatibility == "" {
		err = s.Get(ctx, "/config", &config)
	}
	return cmp.Or(config.CompatibilityLevel, config.Compatibility, "BACKWARD"), err
}

func (s *server) Check(ctx context.Context) []source.Check {
	names, err := s.subjects(ctx)
	checks := []source.Check{source.Checked("list the subjects", err)}
	if len(names) > 0 {
		_, err := s.mode(ctx, names[0])
		checks = append(checks, source.Checked("read a subject's versions", s.Get(ctx, subjectPath(names[0]), new([]int))), source.Checked("read its mode", err))
	}
	return checks
}
