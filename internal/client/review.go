package client

import (
	"context"
	_ "embed"
	"encoding/json"
	"time"

	"github.com/downwind-data/downwind/graph/model"
)

//go:embed review.graphql
var reviewDocument string

// Review is the review of a proposal, with every page of its lists.
type Review struct {
	Outcome     string    `json:"outcome"`
	FailsGate   bool      `json:"failsGate"`
	Understood  bool      `json:"understood"`
	VersionBump *string   `json:"versionBump"`
	Upgrade     string    `json:"upgrade"`
	Findings    []Finding `json:"findings"`
	Coverage    Coverage  `json:"coverage"`
}

// Finding is one change, or one fault of the proposal.
type Finding struct {
	ID        string   `json:"id"`
	Code      string   `json:"code"`
	Message   string   `json:"message"`
	Kind      *string  `json:"kind"`
	Dataset   *string  `json:"dataset"`
	Column    *string  `json:"column"`
	Before    *string  `json:"before"`
	After     *string  `json:"after"`
	Notes     []string `json:"notes"`
	Advice    []string `json:"advice"`
	File      *string  `json:"file"`
	Line      *int     `json:"line"`
	Outcome   string   `json:"outcome"`
	FailsGate bool     `json:"failsGate"`
	Waiver    *struct {
		Reason    string    `json:"reason"`
		Owner     string    `json:"owner"`
		ExpiresAt time.Time `json:"expiresAt"`
	} `json:"waiver"`
	Affected []Affected `json:"affected"`
}

// Affected is what a finding does to one consumer.
type Affected struct {
	Consumer  Consumer `json:"consumer"`
	Effect    string   `json:"effect"`
	Reason    string   `json:"reason"`
	Certainty string   `json:"certainty"`
	Counts    bool     `json:"counts"`
}

type findingNode struct {
	Finding
	Affected page[Affected] `json:"affected"`
}

type reviewData struct {
	Review
	Findings page[findingNode] `json:"findings"`
	Finding  findingNode       `json:"finding"`
}

// AskReview reviews a proposal in a question's window.
func AskReview(ctx context.Context, conn Conn, q Question, input model.ReviewInput) (*Review, error) {
	run := func(operation string, v variables) (reviewData, error) {
		var data struct{ Review reviewData }
		v = v.with(variables{"input": input, "window": q.variables()["window"]})
		response, err := runPage(ctx, conn, Request{Query: reviewDocument, OperationName: operation, Variables: v})
		if err == nil {
			err = response.Err()
		}
		if err == nil {
			err = json.Unmarshal(response.Data, &data)
		}
		return data.Review, err
	}
	return afresh(func() (*Review, error) {
		first, err := run("Review", variables{"first": pageSize})
		if err != nil {
			return nil, err
		}
		nodes, err := list[findingNode](func(paging variables) (page[findingNode], error) {
			data, err := run("Review", paging)
			return data.Findings, err
		}).all(first.Findings)
		review := &first.Review
		review.Findings = []Finding{}
		for i := 0; err == nil && i < len(nodes); i++ {
			finding := nodes[i].Finding
			finding.Notes, finding.Advice = append([]string{}, finding.Notes...), append([]string{}, finding.Advice...)
			finding.Affected, err = list[Affected](func(paging variables) (page[Affected], error) {
				data, err := run("Affected", paging.with(variables{"finding": finding.ID}))
				return data.Finding.Affected, err
			}).all(nodes[i].Affected)
			review.Findings = append(review.Findings, finding)
		}
		return review, err
	})
}

// Locate gives the dataset that a name means, and the column if it means one.
func Locate(ctx context.Context, conn Conn, q Question) (dataset Name, column string, err error) {
	found, err := lookup(ctx, conn, q)
	if err != nil {
		return Name{}, "", err
	} else if found.Kind == "DATASET" {
		return Name{found.Name, found.Namespace}, "", nil
	}
	const document = `query($name: String!, $namespace: String) { column(name: $name, namespace: $namespace) { name dataset { name namespace } } }`
	response, err := Run(ctx, conn, Request{Query: document, Variables: variables{"name": q.Name, "namespace": found.Namespace}})
	if err == nil {
		err = response.Err()
	}
	var data struct {
		Column struct {
			Name    string
			Dataset Name
		}
	}
	if err == nil {
		err = json.Unmarshal(response.Data, &data)
	}
	return data.Column.Dataset, data.Column.Name, err
}
