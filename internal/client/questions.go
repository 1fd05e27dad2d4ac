package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/graph/model"
)

// Question says what to ask about. Any field may be left out.
type Question struct {
	// Name is that of a column or dataset.
	Name, Namespace string
	Since, Until    *time.Time
	// Evidence asks for the newest record behind each hop.
	Evidence bool
}

func (q Question) variables() variables {
	v := variables{"window": variables{"since": q.Since, "until": q.Until}}
	if q.Namespace != "" {
		v["namespace"] = q.Namespace
	}
	if q.Name != "" {
		v["name"] = q.Name
	}
	return v
}

// lookup tells whether a name is that of a column or of a dataset.
func lookup(ctx context.Context, conn Conn, q Question) (*Impact, error) {
	v := q.variables().with(variables{"name": q.Name})
	response, err := Run(ctx, conn, Request{Query: questions, OperationName: "Lookup", Variables: v})
	if err != nil {
		return nil, err
	}
	var found struct {
		Column *struct {
			Impact
			Dataset Name
		}
		Dataset *Impact
	}
	refusals := map[any]*Error{}
	for _, refusal := range response.Errors {
		if code := refusal.Extensions.Code; len(refusal.Path) != 1 || code != model.CodeNotFound && code != model.CodeAmbiguous {
			return nil, response.Err()
		}
		refusals[refusal.Path[0]] = refusal
	}
	if err := json.Unmarshal(response.Data, &found); err != nil {
		return nil, err
	}
	var column *Impact
	if found.Column != nil {
		column = &found.Column.Impact
		column.Kind, column.Namespace = "COLUMN", found.Column.Dataset.Namespace
	}
	if found.Dataset != nil {
		found.Dataset.Kind = "DATASET"
	}
	return choose(q.Name, column, found.Dataset, refusals["column"], refusals["dataset"])
}

// choose takes a bare word, or a dataset's whole name, for the dataset. It guesses at nothing else.
func choose(name string, column, dataset *Impact, notColumn, notDataset *Error) (*Impact, error) {
	ambiguous := slices.DeleteFunc([]*Error{notColumn, notDataset}, func(e *Error) bool {
		return e == nil || e.Extensions.Code != model.CodeAmbiguous
	})
	switch {
	case dataset != nil && (!strings.Contains(name, ".") || strings.EqualFold(dataset.Name, name)):
		return dataset, nil
	case column != nil && dataset != nil:
		return nil, fmt.Errorf("%q may be the column %s or the dataset %s: give more of its name", name, column.Name, dataset.Name)
	case len(ambiguous) > 0:
		return nil, (&Response{Errors: ambiguous}).Err()
	case column != nil || dataset != nil:
		return cmp.Or(column, dataset), nil
	}
	return nil, errors.Join(notColumn, notDataset)
}

type impactData struct {
	Column, Dataset *struct{ Impact impactFields }
}

type impactFields struct {
	Verdict, Reason      string
	Window               Span
	Coverage             Coverage
	Consumers            page[Consumer]
	UnobservedPrincipals page[principalNode]
}

func (d *impactData) fields() impactFields { return cmp.Or(d.Column, d.Dataset).Impact }

// AskImpact gives the whole impact of a column or dataset.
func AskImpact(ctx context.Context, conn Conn, q Question) (*Impact, error) {
	return askImpact(ctx, conn, q, true)
}

func askImpact(ctx context.Context, conn Conn, q Question, withConsumers bool) (*Impact, error) {
	impact, err := lookup(ctx, conn, q)
	if err != nil {
		return nil, err
	}
	v := q.variables().with(variables{"isColumn": impact.Kind == "COLUMN", "evidence": q.Evidence})
	consumers := listOf(ctx, conn, "Impact", v.with(variables{"consumers": true}),
		func(d *impactData) page[Consumer] { return d.fields().Consumers })
	principals := listOf(ctx, conn, "Impact", v.with(variables{"principals": true}),
		func(d *impactData) page[principalNode] { return d.fields().UnobservedPrincipals })
	return afresh(func() (*Impact, error) {
		// One request for the verdict and both first pages keeps them to one snapshot.
		data, err := ask[impactData](ctx, conn, "Impact",
			v.with(variables{"verdict": true, "consumers": withConsumers, "principals": true, "first": pageSize}))
		if err != nil {
			return nil, err
		}
		first := data.fields()
		impact.Verdict, impact.Reason, impact.Window, impact.Coverage = first.Verdict, first.Reason, first.Window, first.Coverage
		if impact.Consumers, err = consumers.all(first.Consumers); err != nil {
			return nil, err
		}
		impact.UnobservedPrincipals, err = allPrincipals(principals, first.UnobservedPrincipals)
		return impact, err
	})
}

// Unobserved is the principals that lineage does not account for.
type Unobserved struct {
	// Name and Coverage are set when the question was about one column or dataset.
	Name                 string                `json:"name,omitempty"`
	UnobservedPrincipals []UnobservedPrincipal `json:"unobservedPrincipals"`
	Coverage             *Coverage             `json:"coverage,omitempty"`
}

// AskUnobserved gives every unobserved principal of a column or dataset, or with no name, of all.
func AskUnobserved(ctx context.Context, conn Conn, q Question) (*Unobserved, error) {
	if q.Name != "" {
		impact, err := askImpact(ctx, conn, q, false)
		if err != nil {
			return nil, err
		}
		return &Unobserved{impact.Name, impact.UnobservedPrincipals, &impact.Coverage}, nil
	}
	principals := listOf(ctx, conn, "Unobserved", q.variables(),
		func(d *struct{ UnobservedPrincipals page[principalNode] }) page[principalNode] {
			return d.UnobservedPrincipals
		})
	return afresh(func() (*Unobserved, error) {
		first, err := principals(variables{"first": pageSize})
		if err != nil {
			return nil, err
		}
		all, err := allPrincipals(principals, first)
		return &Unobserved{UnobservedPrincipals: all}, err
	})
}

// AskStatus gives the state of the evidence.
func AskStatus(ctx context.Context, conn Conn) (*Status, error) {
	type lists struct {
		Status struct {
			UnparsedStatements page[UnparsedStatement]
			Twins              page[Twin]
		}
	}
	data, err := ask[struct{ Status Status }](ctx, conn, "Status", nil)
	if err != nil {
		return nil, err
	}
	status := &data.Status
	unparsed := listOf(ctx, conn, "Unparsed", nil, func(d *lists) page[UnparsedStatement] { return d.Status.UnparsedStatements })
	if status.UnparsedStatements, err = afresh(unparsed.whole); err != nil {
		return nil, err
	}
	status.Twins, err = afresh(listOf(ctx, conn, "Twins", nil, func(d *lists) page[Twin] { return d.Status.Twins }).whole)
	return status, err
}
