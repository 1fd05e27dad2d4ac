package branch

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

// tool is one whose migrations are not SQL.
type tool struct {
	name       string
	extensions []string
	// marker is in each of its migrations.
	marker *regexp.Regexp
	// describe fills in what the migration's text says of its order, and how to render it. It may be nil.
	describe func(r *repository, m *Migration)
	// hint says how to get the SQL, where no command prints that of one migration.
	hint string
}

func (t *tool) takes(name string) bool { return slices.Contains(t.extensions, path.Ext(name)) }

func toolOf(name, content string) *tool {
	return lists.Find(tools, func(t *tool) bool { return t.takes(name) && t.marker.MatchString(content) })
}

var scripts = []string{".js", ".cjs", ".mjs", ".ts"}

var (
	django  = &tool{name: "Django", extensions: []string{".py"}, marker: regexp.MustCompile(`(?m)^class Migration\([\w.]*Migration\b`), describe: describeDjango}
	alembic = &tool{name: "Alembic", extensions: []string{".py"}, marker: regexp.MustCompile(`(?m)^down_revision\b`), describe: describeAlembic}
	rails   = &tool{name: "Rails", extensions: []string{".rb"}, marker: regexp.MustCompile(`(?m)^\s*class \S+ < (ActiveRecord|Gitlab::Database)::Migration`),
		hint: "Set `config.active_record.schema_format = :sql`, run `bin/rails db:migrate`, and commit db/structure.sql"}
	liquibase = &tool{name: "Liquibase", extensions: []string{".xml", ".yaml", ".yml", ".json", ".groovy"},
		marker: regexp.MustCompile(`(?m)^\s*\{?\s*[<"]?databaseChangeLog\b`), hint: "Render it with `liquibase update-sql`, against a database that has the base's changes"}

	tools = []*tool{django, alembic, rails, liquibase,
		{name: "Knex", extensions: scripts, marker: regexp.MustCompile(`\bup\b[^\n]{0,40}\bknex\b`),
			hint: "Run `DEBUG=knex:query npx knex migrate:up` on a scratch database, which logs its SQL"},
		{name: "Sequelize", extensions: scripts, marker: regexp.MustCompile(`\bup\b[^\n]{0,40}\bqueryInterface\b`),
			hint: "Run `npx sequelize-cli db:migrate` on a scratch database, with `logging` on"},
		{name: "TypeORM", extensions: scripts, marker: regexp.MustCompile(`\bimplements MigrationInterface\b`),
			hint: "Run `npx typeorm migration:run` on a scratch database, which logs its SQL"},
		{name: "node-pg-migrate", extensions: scripts, marker: regexp.MustCompile(`\bup\b[^\n]{0,40}\bpgm\b`), hint: "Render it with `npx node-pg-migrate up --dry-run`"},
		{name: "Entity Framework", extensions: []string{".cs"}, marker: regexp.MustCompile(`\bUp\(MigrationBuilder\b`), hint: "Render it with `dotnet ef migrations script FROM TO`"},
		{name: "Laravel", extensions: []string{".php"}, marker: regexp.MustCompile(`\bextends Migration\b`), hint: "Render it with `php artisan migrate --pretend`"},
		{name: "Doctrine", extensions: []string{".php"}, marker: regexp.MustCompile(`\bextends AbstractMigration\b`),
			hint: "Render it with `bin/console doctrine:migrations:migrate --dry-run --write-sql=FILE`"},
		{name: "Ecto", extensions: []string{".exs"}, marker: regexp.MustCompile(`(?m)^\s*use Ecto\.Migration\b`),
			hint: "Run `mix ecto.migrate --log-migrations-sql` on a scratch database"},
		{name: "goose", extensions: []string{".go"}, marker: regexp.MustCompile(`(?m)^\s*goose\.Add(Named)?Migration`)},
		{name: "Flyway", extensions: []string{".java", ".kt"}, marker: regexp.MustCompile(`(extends|:) BaseJavaMigration\b`)},
	}
)

var (
	djangoDependencies = regexp.MustCompile(`(?s)\bdependencies\s*=\s*\[(.*?)\]`)
	djangoReplaces     = regexp.MustCompile(`(?s)\n    replaces\s*=\s*\[(.*?)\]`)
	djangoLabel        = regexp.MustCompile(`(?m)^\s+label\s*=\s*["'](\w+)["']`)
	djangoReference    = regexp.MustCompile(`\(\s*["']([\w.]+)["']\s*,\s*["'](\w+)["']\s*,?\s*\)`)
)

// references gives the app and name of each migration in a list of Django's.
func references(list *regexp.Regexp, content string) (found [][]string) {
	if items := list.FindStringSubmatch(content); items != nil {
		for _, reference := range djangoReference.FindAllStringSubmatch(items[1], -1) {
			found = append(found, reference[1:])
		}
	}
	return found
}

func describeDjango(r *repository, m *Migration) {
	folder, name := path.Dir(m.Path), strings.TrimSuffix(path.Base(m.Path), ".py")
	app := path.Base(path.Dir(folder))
	m.after = lists.Map(references(djangoDependencies, m.content), func(reference []string) string { return strings.Join(reference, " ") })
	if config, err := r.read(path.Join(folder, "..", "apps.py")); err == nil {
		if label := djangoLabel.FindStringSubmatch(config); label != nil {
			app = label[1]
		}
	}
	m.id, m.Dir, m.Command = app+" "+name, r.nearest(m.Path, "manage.py"), []string{"python", "manage.py", "sqlmigrate", app, name}
}

// onlySquashes reports whether a Django migration stands for others, all of which are still there to be applied or reviewed.
func (r *repository) onlySquashes(m *Migration) bool {
	replaced := references(djangoReplaces, m.content)
	return m.tool == django && replaced != nil &&
		lists.All(replaced, func(reference []string) bool { return r.has(path.Join(path.Dir(m.Path), reference[1]+".py")) })
}

var (
	alembicRevision = regexp.MustCompile(`(?m)^revision\b[^=\n]*=\s*["'](\w[\w.-]*)["']`)
	alembicParents  = regexp.MustCompile(`(?m)^down_revision\b[^=\n]*=\s*(\([^)]*\)|.*)`)
	quotedRevision  = regexp.MustCompile(`["'](\w[\w.-]*)["']`)
	alembicOnline   = regexp.MustCompile(`\b(is_offline_mode|get_bind)\(|\.as_sql\b`)
	alembicDown     = regexp.MustCompile(`(?m)^def downgrade\(.*\n([ \t].*\n?|\r?\n)*`)
)

func describeAlembic(r *repository, m *Migration) {
	revision, parents := alembicRevision.FindStringSubmatch(m.content), alembicParents.FindStringSubmatch(m.content)
	if revision == nil || parents == nil {
		return
	}
	m.after = lists.Map(quotedRevision.FindAllStringSubmatch(parents[1], -1), func(parent []string) string { return parent[1] })
	span := revision[1]
	if len(m.after) > 0 {
		span = m.after[0] + ":" + span
	}
	m.id, m.Dir, m.Command = revision[1], r.nearest(m.Path, "alembic.ini"), []string{"alembic", "upgrade", span, "--sql"}
}

// needsConnection gives the first line by which an Alembic revision reads the database, or keeps a step out of its rendered SQL, or 0.
func needsConnection(m *Migration) int {
	upgrade := alembicDown.ReplaceAllStringFunc(m.content, blank)
	if at := alembicOnline.FindStringIndex(upgrade); m.tool == alembic && at != nil {
		return 1 + strings.Count(upgrade[:at[0]], "\n")
	}
	return 0
}

var emptyUpgrade = regexp.MustCompile(`(?s)\ndef upgrade\(\)[^\n]*:\s*("""[^"]*"""\s*)?pass\s*(\ndef downgrade\(|\z)`)

// onlyMerges reports whether an Alembic revision joins two heads and does nothing. Rendering it would repeat one of their histories.
func onlyMerges(m *Migration) bool { return m.tool == alembic && emptyUpgrade.MatchString(m.content) }

const sqitchPlan = "sqitch.plan"

// describeSqitch puts a change after all that its plan lists before it.
func describeSqitch(r *repository, m *Migration) {
	folder := r.nearest(m.Path, sqitchPlan)
	plan, err := r.read(path.Join(folder, sqitchPlan))
	if err != nil {
		return
	}
	m.id = strings.TrimSuffix(m.Path, path.Ext(m.Path))
	var earlier []string
	for line := range strings.Lines(plan) {
		if words := strings.Fields(line); len(words) > 0 {
			id := path.Join(folder, "deploy", words[0])
			// A change that was reworked is listed again, and its last place counts.
			if id == m.id {
				m.after = slices.Clone(earlier)
			}
			earlier = append(earlier, id)
		}
	}
}

var (
	// railsSchemaStep fits the lines of a migration whose whole effect shows in a dump of the schema.
	railsSchemaStep = regexp.MustCompile(`^(#|$|end$|class |def (change|up|down)$|disable_ddl_transaction!$|safety_assured do$|t\.\w+|[\w"]+: |[)\]}]|:\w+|` +
		`(create|drop|change)_(table|join_table|enum|schema)\b|(add|remove)_(columns?|index|reference|belongs_to|foreign_key|timestamps|\w+_constraint|enum_value)\b|` +
		`change_(column(_default|_null|_comment)?|table_comment)\b|rename_(column|table|index)\b|validate_\w+|(enable|disable)_extension\b)`)
	// railsRewrite fits the arguments and tails by which such a line changes values too.
	railsRewrite = regexp.MustCompile(`^[^#]*(;|\busing: *["']|\bforce: |change_column_null\b[^,]*(,[^,]*){3})`)
	railsDown    = regexp.MustCompile(`(?ms)^  def (self\.)?down\n.*?^  end\n`)
	railsRemoves = regexp.MustCompile(`(?m)^\s*(?:remove_column|drop_table|t\.remove)[ (]+((?:[:"']\w+["']?)(?:, *[:"']\w+["']?)?)`)
)

// railsDump gives the dump that goes with a folder of migrations: db/structure.sql for db/migrate, db/x_structure.sql for db/x_migrate.
func railsDump(name string) string {
	root, _ := migrationRoot(name)
	return path.Join(path.Dir(root), strings.TrimSuffix(path.Base(root), "migrate")+"structure.sql")
}

// beyondSchema gives the first line of a Rails migration that a comparison of dumps may not show, or 0.
func beyondSchema(content string) int {
	content = railsDown.ReplaceAllStringFunc(content, blank)
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if !railsSchemaStep.MatchString(line) || railsRewrite.MatchString(line) {
			return i + 1
		}
	}
	// What is dropped and made again looks the same in both dumps, and has lost its data.
	for _, at := range railsRemoves.FindAllStringSubmatchIndex(content, -1) {
		again := regexp.MustCompile(`(add_column|create_table|t\.\w+)[ (]+` + regexp.QuoteMeta(content[at[2]:at[3]]) + `[,\s)]`)
		if again.MatchString(content[at[1]:]) {
			return 1 + strings.Count(content[:at[2]], "\n")
		}
	}
	return 0
}

// blank keeps only the line ends, so that later lines keep their numbers.
func blank(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

var (
	liquibaseChangeSet = regexp.MustCompile(`\bchangeSet\b`)
	liquibaseInclude   = regexp.MustCompile(`\b(?:file|path)"?\s*[:=]\s*["']?([^"'\s,]+)`)
	appendedChangeSet  = regexp.MustCompile(`(?i)\A\s*--\s*changeset\s`)
)

// onlyIncludes reports whether a Liquibase changelog has no change of its own, and newly includes only files that changed too.
func onlyIncludes(m *Migration, before string, changes map[string]status) bool {
	if m.tool != liquibase || liquibaseChangeSet.MatchString(m.content) {
		return false
	}
	for _, included := range liquibaseInclude.FindAllStringSubmatch(m.content, -1) {
		reviewed := strings.Contains(before, included[1])
		for name := range changes {
			reviewed = reviewed || path.Base(name) == path.Base(included[1]) || path.Base(path.Dir(name)) == path.Base(included[1])
		}
		if !reviewed {
			return false
		}
	}
	return true
}

func (m *Migration) howToRender() string {
	switch {
	case m.Command != nil && m.Dir != ".":
		return "Render it with `" + strings.Join(m.Command, " ") + "` in " + m.Dir
	case m.Command != nil:
		return "Render it with `" + strings.Join(m.Command, " ") + "`"
	}
	return cmp.Or(cmp.Or(m.tool, &tool{}).hint, "Apply it to a scratch database that logs its statements")
}
