package graph

import (
	"encoding/json" //nolint:depguard // gqlgen gives its Number.
	"reflect"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// A unit of cost is about the memory of one field of an answer.
const (
	bytesPerUnit = 64
	// An argument's values are not kept as an answer's are.
	argumentsPerUnit = 2
)

func textCost(text string) int64 { return int64(len(text) / bytesPerUnit) }

// valueCost is that of a resolved value besides its fields: the length of a text, or of a list.
func valueCost(value any) int64 {
	switch value := value.(type) {
	case string:
		return textCost(value)
	case *string:
		if value != nil {
			return textCost(*value)
		}
	case []string:
		cost := int64(len(value))
		for _, text := range value {
			cost += textCost(text)
		}
		return cost
	default:
		if v := reflect.ValueOf(value); v.Kind() == reflect.Slice {
			return int64(v.Len())
		}
	}
	return 0
}

// argumentCosts gives the cost of each field's arguments, and their sum with fragments spread out.
func argumentCosts(operation *graphql.OperationContext) (costs map[*ast.Field]int64, total int64) {
	variables := map[string]int64{}
	for name, value := range operation.Variables {
		variables[name] = variableSize(value)
	}
	costs = map[*ast.Field]int64{}
	var walk func(ast.SelectionSet)
	walk = func(selections ast.SelectionSet) {
		for _, selection := range selections {
			switch selection := selection.(type) {
			case *ast.Field:
				var size int64
				for _, argument := range selection.Arguments {
					size += argumentSize(argument.Value, variables)
				}
				if cost := size / argumentsPerUnit; cost > 0 {
					costs[selection] = cost
					total += cost
				}
				walk(selection.SelectionSet)
			case *ast.InlineFragment:
				walk(selection.SelectionSet)
			case *ast.FragmentSpread:
				walk(selection.Definition.SelectionSet)
			}
		}
	}
	walk(operation.Operation.SelectionSet)
	return costs, total
}

// argumentSize counts what lists and objects hold, so that a plain argument is free.
func argumentSize(value *ast.Value, variables map[string]int64) int64 {
	if value.Kind == ast.Variable {
		return variables[value.Raw]
	}
	size := textCost(value.Raw)
	for _, child := range value.Children {
		size += 1 + argumentSize(child.Value, variables)
	}
	return size
}

func variableSize(value any) (size int64) {
	switch value := value.(type) {
	case string:
		return textCost(value)
	case json.Number:
		return textCost(value.String())
	case map[string]any:
		for _, item := range value {
			size += 1 + variableSize(item)
		}
	default:
		// A single value that stands for a list is put in a slice of its own type.
		if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
			for i := range list.Len() {
				size += 1 + variableSize(list.Index(i).Interface())
			}
		}
	}
	return size
}
