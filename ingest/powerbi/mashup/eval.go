package mashup

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	maxSteps     = 100_000
	maxDepth     = 4_000
	maxTextBytes = 1 << 20
	maxItems     = 10_000
)

// scope holds the steps of a let, the fields of a record, or a model's queries.
type scope struct {
	names []string
	slots map[string]*slot
}

// slot is evaluated when it is first needed, so that a step which nothing uses reads nothing.
type slot struct {
	expr  expr
	env   environment
	value value
	busy  bool
}

type environment struct {
	scope *scope
	outer *environment
	// defining is the name whose own expression this is. There, it means an outer name if there is one.
	defining string
}

func newScope(bindings []binding, outer *environment) *scope {
	s := &scope{slots: make(map[string]*slot, len(bindings))}
	for _, b := range bindings {
		s.names = append(s.names, b.name)
		s.slots[b.name] = &slot{expr: b.value, env: environment{s, outer, b.name}}
	}
	return s
}

func (env *environment) find(name string) (found *slot) {
	for ; env != nil; env = env.outer {
		if s := env.scope.slots[name]; s != nil {
			found = s
			if name != env.defining {
				break
			}
		}
	}
	return found
}

// evaluator follows columns through expressions. It runs nothing, and connects to nothing.
type evaluator struct {
	steps, depth int
	// native gives the dataset that stands for a SQL query's result.
	native func(lineage.Query) lineage.DatasetName
}

var tooLarge = unreadCell("an expression that is too large or recursive")

// enter counts a step. Unless it refuses, the caller must leave.
func (e *evaluator) enter() bool {
	if e.steps++; e.steps > maxSteps || e.depth >= maxDepth {
		return false
	}
	e.depth++
	return true
}

func (e *evaluator) leave() { e.depth-- }

func (e *evaluator) force(s *slot) value {
	if s.busy {
		return tooLarge
	}
	if s.value == nil {
		s.busy = true
		s.value, s.busy = e.eval(s.expr, s.env), false
	}
	return s.value
}

func (e *evaluator) eval(x expr, env environment) value {
	if !e.enter() {
		return tooLarge
	}
	defer e.leave()
	switch x := x.(type) {
	case textExpr:
		return text(x)
	case nameExpr:
		if s := env.find(string(x)); s != nil {
			return e.force(s)
		}
		return libraryName(x)
	case listExpr:
		return e.evalAll(x, env)
	case recordExpr:
		return newScope(x, &env)
	case letExpr:
		return e.eval(x.result, environment{scope: newScope(x.bindings, &env), outer: &env})
	case functionExpr:
		return closure{x, env}
	case callExpr:
		return e.call(e.eval(x.function, env), e.evalAll(x.arguments, env))
	case itemExpr:
		return e.item(e.eval(x.target, env), e.eval(x.key, env))
	case fieldExpr:
		return e.field(e.eval(x.target, env), x)
	case binaryExpr:
		return e.operate(x.operator, e.eval(x.left, env), e.eval(x.right, env))
	case choiceExpr:
		return e.choose(x, env)
	case error:
		return unreadCell(x.Error())
	}
	return cell{}
}

func (e *evaluator) evalAll(items []expr, env environment) list {
	return lists.Map(items, func(item expr) value { return e.eval(item, env) })
}

func (e *evaluator) call(function value, arguments list) value {
	switch f := function.(type) {
	case closure:
		frame := &scope{slots: map[string]*slot{}}
		for i, name := range f.parameters {
			frame.slots[name] = &slot{value: arguments.at(i)}
		}
		return e.eval(f.body, environment{scope: frame, outer: &f.env})
	case libraryName:
		if result := e.library(string(f), arguments); result != nil {
			return result
		}
	case location:
		// Databricks.Query gives a function of the SQL.
		return e.query(f, arguments.at(0))
	}
	return e.opaque(append(list{function}, arguments...)...)
}

// library applies a function that is understood, and otherwise gives nil.
func (e *evaluator) library(name string, arguments list) value {
	if step, isStep := strings.CutPrefix(name, "Table."); isStep {
		if result, understood := e.step(step, arguments); understood {
			return result
		}
		return nil
	}
	switch name {
	case "Value.NativeQuery":
		if at, ok := arguments.at(0).(location); ok {
			return e.query(at, arguments.at(1))
		}
	case "Text.From", "Text.Trim":
		if known, ok := arguments.at(0).(text); ok && len(arguments) == 1 {
			return text(strings.TrimSpace(string(known)))
		}
	case "Text.Replace":
		return e.replaceText(arguments)
	case "Text.Combine":
		return e.combineText(arguments)
	}
	return e.connect(name, arguments)
}

func (e *evaluator) combineText(arguments list) value {
	parts, ok := arguments.at(0).(list)
	if !ok {
		return nil
	}
	var joined value = text("")
	for i, part := range parts {
		if separator := arguments.at(1); i > 0 && separator != nil {
			joined = e.operate("&", joined, separator)
		}
		joined = e.operate("&", joined, part)
	}
	return joined
}

// replaceText follows the filling of a template, which is a usual way to build SQL.
func (e *evaluator) replaceText(arguments list) value {
	template, templateKnown := partialText(arguments.at(0))
	old, oldKnown := partialText(arguments.at(1))
	replacement, replacementKnown := partialText(arguments.at(2))
	if !oldKnown || len(template)+strings.Count(template, old)*len(replacement) > maxTextBytes {
		return nil
	}
	filled := e.opaque(arguments...)
	filled.partialText = strings.ReplaceAll(template, old, replacement)
	if templateKnown && replacementKnown {
		return text(filled.partialText)
	}
	return filled
}

func (e *evaluator) item(target, key value) value {
	record, isRecord := key.(*scope)
	switch target := target.(type) {
	case location:
		if isRecord && !target.isTable() {
			return e.navigate(target, record)
		}
		return e.item(e.table(target), key)
	case table:
		if isRecord {
			return target.using(lineage.UseFilter, record.names...)
		}
		return target
	}
	return e.opaque(target, key)
}

func (e *evaluator) field(target value, x fieldExpr) value {
	switch target := target.(type) {
	case *scope:
		if !x.project && target.slots[x.names[0]] != nil {
			return e.force(target.slots[x.names[0]])
		}
	case location:
		if !x.project && x.names[0] == "Data" {
			return target
		}
		return e.field(e.table(target), x)
	case table:
		if x.project {
			return target.only(x.names...)
		}
		found := target.column(x.names[0])
		if found.nested != nil {
			return *found.nested
		}
		return cell{dependencies: target.dependencies, sources: found.sources}
	}
	return e.opaque(target)
}

func (e *evaluator) operate(operator string, left, right value) value {
	if operator != "&" {
		return e.opaque(left, right)
	}
	if isTable(left) && isTable(right) {
		return e.table(left).append(e.table(right))
	}
	if a, ok := left.(list); ok {
		if b, ok := right.(list); ok && len(a)+len(b) <= maxItems {
			return slices.Concat(a, b)
		}
	}
	a, aKnown := partialText(left)
	b, bKnown := partialText(right)
	switch {
	case len(a)+len(b) > maxTextBytes:
		return tooLarge
	case aKnown && bKnown:
		return text(a + b)
	}
	joined := e.opaque(left, right)
	joined.partialText = a + b
	return joined
}

// unknownText stands for a computed part of a text. It is sound SQL both inside quotes and out.
const unknownText = "0"

// partialText gives as much of a text as is known, and whether that is all of it.
func partialText(v value) (string, bool) {
	if known, ok := v.(text); ok {
		return string(known), true
	}
	if c, ok := v.(cell); ok && c.partialText != "" {
		return c.partialText, false
	}
	return unknownText, false
}

// choose follows one branch where a parameter decides it, and otherwise both.
func (e *evaluator) choose(x choiceExpr, env environment) value {
	var condition cell
	if test, ok := x.condition.(binaryExpr); ok && (test.operator == "=" || test.operator == "<>") {
		left, right := e.eval(test.left, env), e.eval(test.right, env)
		a, aKnown := partialText(left)
		b, bKnown := partialText(right)
		switch {
		case aKnown && bKnown && (a == b) == (test.operator == "="):
			return e.eval(x.then, env)
		case aKnown && bKnown:
			return e.eval(x.otherwise, env)
		}
		condition = e.opaque(left, right)
	} else {
		condition = e.opaque(e.eval(x.condition, env))
	}
	then, otherwise := e.eval(x.then, env), e.eval(x.otherwise, env)
	if isTable(then) || isTable(otherwise) {
		return e.table(then).append(e.table(otherwise)).append(e.table(condition))
	}
	return e.opaque(condition, then, otherwise)
}

func isTable(v value) bool {
	at, isLocation := v.(location)
	_, ok := v.(table)
	return ok || (isLocation && at.isTable())
}

// table takes a value as a table. Of one that is not, the columns are unknown.
func (e *evaluator) table(v value) table {
	switch v := v.(type) {
	case table:
		return v
	case location:
		return v.table()
	}
	c := e.opaque(v)
	c.rows = union(c.rows, usedAs(0, c.sources))
	return table{dependencies: c.dependencies}
}

// opaque gives the result of doing something unknown with some values.
func (e *evaluator) opaque(values ...value) (result cell) {
	if !e.enter() {
		return tooLarge
	}
	defer e.leave()
	for _, v := range values {
		var part cell
		switch v := v.(type) {
		case cell:
			part = v
		case list:
			part = e.opaque(v...)
		case *scope:
			for _, name := range v.names {
				part = e.opaque(part, e.force(v.slots[name]))
			}
		case closure:
			part = e.opaque(e.call(v, nil))
		case libraryName:
			if !isHarmless(string(v)) {
				part = unreadCell(string(v))
			}
		case table, location:
			part.dependencies = e.table(v).dependencies
			part.anyColumn = part.anyColumn || len(part.inputs) > 0
		}
		result.dependencies, result.sources = result.and(part.dependencies), union(result.sources, part.sources)
	}
	return result
}
