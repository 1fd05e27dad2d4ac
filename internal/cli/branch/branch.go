// Package branch finds the migrations that a git branch adds or changes, in the layouts of the usual tools.
// One that cannot be reviewed becomes a problem, and is never left out in silence.
package branch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/change"
)

// Options say where to look. Their paths are from Dir, which may be empty for the current folder.
type Options struct {
	Dir string
	// Since is the branch or commit that this one left.
	Since string
	// Within keeps the search to some files and folders.
	Within []string
	// Rendered supplies SQL for migrations that are code. Each is MIGRATION=FILE, or a folder with a file for each,
	// named as Migration.RenderedIn says.
	Rendered []string
	Encoding decode.Encoding
}

type Migration struct {
	// Path is from the top of the repository.
	Path string
	// Command prints its SQL when run in Dir, which is from the top too. It is nil where none is known, or needed.
	Command []string
	Dir     string

	content string
	// tool is nil for SQL, and for code in a folder of migrations that no tool claims.
	tool *tool
	// id is the name by which other migrations list it in after.
	id    string
	after []string
}

func (m *Migration) RenderedIn(folder string) string {
	return filepath.Join(folder, filepath.FromSlash(m.Path)+".sql")
}

// Dump is a whole schema, before the branch and after it.
type Dump struct{ Base, Head change.File }

type Proposal struct {
	Top string
	// SQL is in the order in which it would run.
	SQL   []change.File
	Dumps []Dump
	// Problems has one for each migration that cannot be reviewed in full.
	Problems []change.Problem
	// Unrendered are those that are code, and were given no SQL.
	Unrendered []*Migration
	// Notes say what was left out, and why.
	Notes []string
}

type finder struct {
	*repository
	*Proposal
	changed map[string]status
	// folders and files are the SQL that was supplied, the latter by the migration's path.
	folders []string
	files   map[string]string
}

// Find compares the working tree with the commit at which it left Options.Since.
func Find(ctx context.Context, o Options) (*Proposal, error) {
	r, err := open(ctx, o.Dir, o.Since)
	if err != nil {
		return nil, err
	}
	defer r.files.Close()
	r.encoding = o.Encoding
	f := &finder{repository: r, Proposal: &Proposal{Top: r.top}, files: map[string]string{}}
	if f.changed, err = r.changes(ctx, o.Dir, o.Within); err != nil {
		return nil, err
	}
	if err := f.takeRendered(o); err != nil {
		return nil, err
	}
	migrations, dumps := f.pick()
	// Where a tool keeps a dump beside its migrations, the dump only repeats them.
	repeated, needed := map[string]bool{}, map[string]bool{}
	for _, m := range inOrder(migrations) {
		if dump := f.add(ctx, m); dump != "" {
			needed[dump] = true
		} else if root, found := migrationRoot(m.Path); found {
			repeated[root], repeated[path.Dir(root)] = true, true
		}
	}
	for _, name := range dumps {
		if repeated[path.Dir(name)] && !needed[name] {
			f.note(name, "repeats what the migrations beside it do")
		} else {
			f.addDump(ctx, name)
		}
	}
	if unused := slices.Sorted(maps.Keys(f.files)); len(unused) > 0 {
		return nil, fmt.Errorf("SQL was supplied for %s, which is no changed migration that needs it", unused[0])
	}
	return f.Proposal, ctx.Err()
}

// takeRendered notes where the supplied SQL is, and keeps it from being taken for migrations of its own.
func (f *finder) takeRendered(o Options) error {
	dir, err := filepath.Abs(o.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	absolute := func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(dir, name)
	}
	fromTop := func(name string) string {
		relative, _ := filepath.Rel(f.top, absolute(name))
		return filepath.ToSlash(relative)
	}
	for _, given := range o.Rendered {
		migration, supplied, isPair := strings.Cut(given, "=")
		if info, err := os.Stat(absolute(given)); err == nil && info.IsDir() {
			supplied, f.folders = given, append(f.folders, absolute(given))
		} else if isPair {
			f.files[fromTop(migration)] = absolute(supplied)
		} else {
			return fmt.Errorf("%s is neither a folder nor MIGRATION=FILE", given)
		}
		supplied = fromTop(supplied)
		maps.DeleteFunc(f.changed, func(name string, _ status) bool {
			return name == supplied || (strings.HasPrefix(name, supplied+"/") && f.has(strings.TrimSuffix(strings.TrimPrefix(name, supplied+"/"), ".sql")))
		})
	}
	return nil
}

func (f *finder) note(name, why string) {
	f.Notes = append(f.Notes, fmt.Sprintf("%s %s, and is left out.", name, why))
}

func (f *finder) problem(name, content string, line int, format string, args ...any) {
	f.Problems = append(f.Problems, change.Problem{Code: change.NotUnderstood, Message: fmt.Sprintf(format, args...),
		Digest: change.Digest(name, content), File: name, Line: line})
}

// pick finds the migrations and the dumps among the changed files.
func (f *finder) pick() (migrations []*Migration, dumps []string) {
	for _, name := range slices.Sorted(maps.Keys(f.changed)) {
		switch {
		case !mayMatter(name) && !migrationFolder.MatchString(path.Base(name)):
			continue
		case f.changed[name] == deleted:
			if inMigrationFolder(name) {
				f.note(name, "is deleted")
			}
			continue
		}
		content, err := f.read(name)
		if err != nil {
			if isSQL(name) || inMigrationFolder(path.Join(name, "any")) {
				f.problem(name, "", 1, "%s may be a migration, and cannot be read: %v.", name, err)
			}
			continue
		}
		m := &Migration{Path: name, content: content}
		switch f.classify(name, content) {
		case sqlMigration:
			describeSqitch(f.repository, m)
			migrations = append(migrations, m)
		case codeMigration:
			m.tool = toolOf(name, content)
			if m.tool != nil && m.tool.describe != nil {
				m.tool.describe(f.repository, m)
			}
			migrations = append(migrations, m)
		case rollback:
			f.note(name, "undoes a migration")
		case schemaDump:
			dumps = append(dumps, name)
		case unrelated:
		}
	}
	return migrations, dumps
}

// add gives the dump that must stand in for the migration, if one must.
func (f *finder) add(ctx context.Context, m *Migration) (dump string) {
	before := ""
	if f.changed[m.Path] != added {
		// Without its earlier text, all of it is reviewed.
		before, _ = f.before(ctx, m.Path)
	}
	if isSQL(m.Path) {
		// Liquibase keeps many changesets in one file, and runs only the new ones.
		if appended, ok := strings.CutPrefix(m.content, before); ok && appendedChangeSet.MatchString(appended) {
			m.content = blank(before) + appended
		}
		f.SQL = append(f.SQL, change.File{Name: m.Path, Content: m.content})
		return ""
	}
	if onlyMerges(m) || f.onlySquashes(m) || onlyIncludes(m, before, f.changed) {
		delete(f.files, m.Path)
		f.note(m.Path, "only joins other migrations")
		return ""
	}
	if f.addRendered(m) {
		return ""
	}
	dump = railsDump(m.Path)
	if m.tool == rails && f.dumpShows(ctx, dump, m) {
		if line := beyondSchema(m.content); line > 0 {
			f.problem(m.Path, m.content, line, "Line %d of %s may do more than %s shows, such as change data. Supply its SQL with --rendered %s=FILE, or have a person review it.",
				line, m.Path, dump, m.Path)
		}
		return dump
	}
	what := "a migration"
	if m.tool != nil {
		what += " for " + m.tool.name
	}
	f.Unrendered = append(f.Unrendered, m)
	f.problem(m.Path, m.content, 1, "%s is %s, and not SQL. %s. SQL can be supplied with --rendered %s=FILE.", m.Path, what, m.howToRender(), m.Path)
	return ""
}

func (f *finder) addRendered(m *Migration) bool {
	supplied, named := f.files[m.Path]
	delete(f.files, m.Path)
	for _, folder := range f.folders {
		if _, err := os.Stat(m.RenderedIn(folder)); supplied == "" && !errors.Is(err, fs.ErrNotExist) {
			supplied = m.RenderedIn(folder)
		}
	}
	if supplied == "" {
		return false
	}
	sql, err := f.readWith(os.Open, supplied)
	switch {
	case err != nil:
		f.problem(m.Path, m.content, 1, "The SQL for %s cannot be read: %v.", m.Path, err)
	case strings.TrimSpace(sql) == "":
		// That is what a redirected command leaves when it fails.
		f.problem(m.Path, m.content, 1, "The SQL for %s is empty. %s. If it truly has none, supply a comment that says so.", m.Path, m.howToRender())
	case named:
		f.SQL = append(f.SQL, change.File{Name: filepath.Base(supplied), Content: sql})
	default:
		f.SQL = append(f.SQL, change.File{Name: m.Path + ".sql", Content: sql})
	}
	if line := needsConnection(m); line > 0 {
		f.problem(m.Path, m.content, line, "Line %d of %s depends on a live database, so its rendered SQL may lack steps. Have a person review it.", line, m.Path)
	}
	return true
}

// dumpShows reports whether a Rails dump was made again after a migration, whose version it then lists for the first time.
func (f *finder) dumpShows(ctx context.Context, dump string, m *Migration) bool {
	version := "'" + number.FindString(path.Base(m.Path)) + "'"
	after, err := f.read(dump)
	before, _ := f.before(ctx, dump)
	_, changed := f.changed[dump]
	return err == nil && changed && strings.Contains(after, version) && !strings.Contains(before, version)
}

func (f *finder) addDump(ctx context.Context, name string) {
	head, err := f.read(name)
	base := ""
	if err == nil && f.changed[name] != added {
		base, err = f.before(ctx, name)
	}
	if err != nil {
		f.problem(name, head, 1, "%s cannot be compared with its earlier self: %v.", name, err)
		return
	}
	f.Dumps = append(f.Dumps, Dump{change.File{Name: name, Content: base}, change.File{Name: name, Content: head}})
}
