package superset

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// query gathers the expressions that something takes from a dataset.
type query struct {
	dataset   *dataset
	warehouse warehouse

	columns, metrics, where, having []string
}

var (
	// cosmetic matches the keys whose values are words to show, which may happen to be a column's name.
	cosmetic = regexp.MustCompile(`(?i)title|label$|subheader|format|colou?r_?(scheme|picker)|viz_type|comparator|operator|_type$|_mode$|^(val|op|url_params|column_config)$`)
	jinjaTag = regexp.MustCompile(`(?s)\{%.*?%\}|\{#.*?#\}`)
)

// column gives what a column stands for. One that the dataset no longer lists is still sent to the warehouse.
func (q *query) column(name string) (expression string, listed bool) {
	for _, c := range q.dataset.Columns {
		if c.ColumnName == name && c.Expression != "" {
			return enclosed(c.Expression), true
		}
		listed = listed || c.ColumnName == name
	}
	return q.warehouse.quote(name), listed
}

// enclosed keeps a comment at an expression's end from swallowing what follows.
func enclosed(expression string) string {
	if strings.Contains(expression, "--") {
		expression += "\n"
	}
	return "(" + expression + ")"
}

func (q *query) filterOn(name string) {
	expression, _ := q.column(name)
	q.where = append(q.where, expression+" IS NOT NULL")
}

// addParams takes each column, metric and piece of SQL in a chart's settings. Every kind of chart has keys of its own for
// them, and plugins add more, so it goes by the values.
func (q *query) addParams(key string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			q.addParams(key, item)
		}
	case map[string]any:
		if q.addAdhoc(value) {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !cosmetic.MatchString(key) {
				q.addParams(key, value[key])
			}
		}
	case string:
		q.addText(key, value)
	}
}

func (q *query) addText(key, text string) {
	var nested []any
	expression, isColumn := q.column(text)
	switch {
	case text == "":
	case key == "where":
		q.where = append(q.where, enclosed(text))
	case key == "having":
		q.having = append(q.having, enclosed(text))
	// A table's order is saved as ["name", true].
	case jsonstream.Unmarshal([]byte(text), &nested) == nil:
		q.addParams(key, nested)
	case isColumn && (key == "col" || strings.HasPrefix(key, "granularity")):
		q.filterOn(text)
	case isColumn:
		q.columns = append(q.columns, expression)
	}
	for _, m := range q.dataset.Metrics {
		if m.MetricName == text {
			q.metrics = append(q.metrics, enclosed(m.Expression))
		}
	}
}

// addAdhoc takes a column, a metric or a filter that is defined in the chart itself.
func (q *query) addAdhoc(object map[string]any) bool {
	text := func(of any, key string) string {
		members, _ := of.(map[string]any)
		value, _ := members[key].(string)
		return value
	}
	sql, subject, aggregate := text(object, "sqlExpression"), text(object, "subject"), text(object, "aggregate")
	// The editor keeps what was typed in its other tab.
	isSQL := sql != "" && text(object, "expressionType") != "SIMPLE"
	_, isMetric := object["aggregate"]
	switch clause := strings.ToUpper(text(object, "clause")); {
	case isSQL && clause != "":
		q.addText(strings.ToLower(clause), sql)
	case isSQL && (isMetric || object["optionName"] != nil):
		q.metrics = append(q.metrics, enclosed(sql))
	case isSQL:
		q.addExpression(sql)
	case subject != "" && clause == "HAVING":
		q.addText("", subject)
	case subject != "":
		q.filterOn(subject)
	case aggregate != "" && text(object["column"], "column_name") != "":
		expression, _ := q.column(text(object["column"], "column_name"))
		function, distinct := strings.CutSuffix(aggregate, "_DISTINCT")
		if distinct {
			expression = "DISTINCT " + expression
		}
		q.metrics = append(q.metrics, function+"("+expression+")")
	default:
		return false
	}
	return true
}

// addExpression takes SQL that may be only a column's name, as that of an axis is.
func (q *query) addExpression(sql string) {
	expression, isColumn := q.column(sql)
	if !isColumn {
		expression = enclosed(sql)
	}
	q.columns = append(q.columns, expression)
}

// declared writes it as Superset would.
func (q *query) declared() lineage.Query {
	d, columns := q.dataset, lists.AddNew(nil, q.columns...)
	from := strings.Join(lists.Map(lists.Present(d.Schema, d.TableName), q.warehouse.quote), ".")
	if d.SQL != "" {
		from = enclosed(strings.TrimRight(d.SQL, "; \t\r\n")) + " AS virtual_table"
	}
	sql := "SELECT " + cmp.Or(strings.Join(lists.AddNew(columns, q.metrics...), ", "), "1") + " FROM " + from
	clause := func(keyword, separator string, expressions []string) {
		if len(expressions) > 0 {
			sql += keyword + strings.Join(lists.AddNew(nil, expressions...), separator)
		}
	}
	clause(" WHERE ", " AND ", slices.Concat(q.where, lists.Map(d.rules, enclosed)))
	if q.metrics != nil {
		clause(" GROUP BY ", ", ", columns)
	}
	clause(" HAVING ", " AND ", q.having)
	// Without its tags, a template has all its branches. The analyzer takes {{ .. }} for a value.
	return lineage.Query{SQL: jinjaTag.ReplaceAllString(sql, " "), Namespace: q.warehouse.namespace,
		Database: q.warehouse.exact(cmp.Or(d.Catalog, q.warehouse.database)), Schema: q.warehouse.exact(d.Schema)}
}
