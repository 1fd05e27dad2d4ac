package client

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"

	"github.com/downwind-data/downwind/graph/model"
)

//go:embed questions.graphql
var questions string

const (
	pageSize = 1000
	// attempts bounds the fresh starts after a busy server has dropped the snapshot of a cursor.
	attempts = 3
)

type variables map[string]any

func (v variables) with(others variables) variables {
	all := variables{}
	maps.Copy(all, v)
	maps.Copy(all, others)
	return all
}

func ask[T any](ctx context.Context, conn Conn, operation string, v variables) (*T, error) {
	response, err := runPage(ctx, conn, Request{Query: questions, OperationName: operation, Variables: v})
	if err != nil {
		return nil, err
	}
	if err := response.Err(); err != nil {
		return nil, err
	}
	data := new(T)
	return data, json.Unmarshal(response.Data, data)
}

// runPage asks for a smaller page if the server finds one too costly. The cursor leads to the rest as it would have.
func runPage(ctx context.Context, conn Conn, request Request) (*Response, error) {
	for {
		response, err := Run(ctx, conn, request)
		size, _ := request.Variables["first"].(int)
		if err != nil || size <= 1 || len(response.Errors) == 0 || response.Errors[0].Extensions.Code != model.CodeTooCostly {
			return response, err
		}
		request.Variables = variables(request.Variables).with(variables{"first": max(1, size/5)})
	}
}

type page[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   *string
	}
}

// list reads the page that the variables choose.
type list[T any] func(variables) (page[T], error)

// listOf gives the list that pick finds in an operation's data.
func listOf[Data, T any](ctx context.Context, conn Conn, operation string, v variables, pick func(*Data) page[T]) list[T] {
	return func(paging variables) (page[T], error) {
		data, err := ask[Data](ctx, conn, operation, v.with(paging))
		if err != nil {
			return page[T]{}, err
		}
		return pick(data), nil
	}
}

// all gives the items of a page and of those after it.
func (l list[T]) all(first page[T]) ([]T, error) {
	items := append([]T{}, first.Nodes...)
	for p := first; p.PageInfo.HasNextPage; {
		var err error
		if p, err = l(variables{"first": pageSize, "after": p.PageInfo.EndCursor}); err != nil {
			return nil, err
		}
		items = append(items, p.Nodes...)
	}
	return items, nil
}

func (l list[T]) whole() ([]T, error) {
	first, err := l(variables{"first": pageSize})
	if err != nil {
		return nil, err
	}
	return l.all(first)
}

// afresh starts a question again when one of its cursors has expired.
func afresh[T any](question func() (T, error)) (answer T, err error) {
	for range attempts {
		answer, err = question()
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Extensions.Code != model.CodeCursorExpired {
			break
		}
	}
	return answer, err
}

// principalNode is a principal with one page of its workloads.
type principalNode struct {
	UnobservedPrincipal
	Workloads page[UnobservedWorkload] `json:"workloads"`
}

// allPrincipals reads every principal from a first page on, and every workload of each.
func allPrincipals(principals list[principalNode], first page[principalNode]) ([]UnobservedPrincipal, error) {
	all := []UnobservedPrincipal{}
	var start *string
	for p := first; ; {
		for i, node := range p.Nodes {
			var err error
			if node.UnobservedPrincipal.Workloads, err = workloadsOf(principals, start, i, node.Principal).all(node.Workloads); err != nil {
				return nil, err
			}
			all = append(all, node.UnobservedPrincipal)
		}
		if !p.PageInfo.HasNextPage {
			return all, nil
		}
		var err error
		start = p.PageInfo.EndCursor
		if p, err = principals(variables{"first": pageSize, "after": start}); err != nil {
			return nil, err
		}
	}
}

// workloadsOf gives the workloads of the principal at an index from a cursor. The only way to them
// is a page that holds that principal alone, so it first finds the cursor just before it.
func workloadsOf(principals list[principalNode], start *string, index int, principal Name) list[UnobservedWorkload] {
	return func(paging variables) (page[UnobservedWorkload], error) {
		if index > 0 {
			before, err := principals(variables{"first": index, "after": start})
			if err != nil {
				return page[UnobservedWorkload]{}, err
			}
			start, index = before.PageInfo.EndCursor, 0
		}
		p, err := principals(variables{"first": 1, "after": start, "workloadsAfter": paging["after"]})
		refusal, refused := errors.AsType[*Error](err)
		if refused && refusal.Extensions.Code == model.CodeBadInput || err == nil && (len(p.Nodes) != 1 || p.Nodes[0].Principal != principal) {
			// A first page has no cursor to pin it, and new evidence has changed the order.
			moved := &Error{Message: "the list kept changing while it was read: ask again"}
			moved.Extensions.Code = model.CodeCursorExpired
			err = moved
		}
		if err != nil {
			return page[UnobservedWorkload]{}, err
		}
		return p.Nodes[0].Workloads, nil
	}
}
