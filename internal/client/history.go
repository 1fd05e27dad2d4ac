package client

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// History is what happened to a column or dataset and to all that is upstream of it, newest first.
type History struct {
	// Kind is COLUMN or DATASET.
	Kind      string   `json:"kind"`
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Events    []Event  `json:"events"`
	Coverage  Coverage `json:"coverage"`
}

// Event is something that may have moved a number.
type Event struct {
	At       time.Time `json:"at"`
	Kind     string    `json:"kind"`
	Change   *string   `json:"change"`
	Dataset  Name      `json:"dataset"`
	Depth    int       `json:"depth"`
	Columns  []string  `json:"columns"`
	Summary  string    `json:"summary"`
	Before   *string   `json:"before"`
	After    *string   `json:"after"`
	Evidence *struct {
		Source    string  `json:"source"`
		Reference string  `json:"reference"`
		SQL       *string `json:"sql"`
	} `json:"evidence"`
	Workload  *Name `json:"workload"`
	Principal *Name `json:"principal"`
}

// AskHistory gives every event in the question's window.
func AskHistory(ctx context.Context, conn Conn, q Question) (*History, error) {
	found, err := lookup(ctx, conn, q)
	if err != nil {
		return nil, err
	}
	type events struct {
		History struct {
			page[Event]
			Coverage Coverage
		}
	}
	h := &History{Kind: found.Kind, Name: found.Name, Namespace: found.Namespace}
	h.Events, err = afresh(list[Event](func(paging variables) (page[Event], error) {
		data, err := operate[struct{ Column, Dataset *events }](ctx, conn, "History",
			q.variables().with(paging).with(variables{"isColumn": found.Kind == "COLUMN"}))
		if err != nil {
			return page[Event]{}, err
		}
		answer := cmp.Or(data.Column, data.Dataset).History
		h.Coverage = answer.Coverage
		return answer.page, nil
	}).whole)
	return h, err
}

// Restatement is a period of a dataset that was corrected, and what that calls for.
type Restatement struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Dataset       *Name     `json:"dataset"`
	From          time.Time `json:"from"`
	To            time.Time `json:"to"`
	RestatedAt    time.Time `json:"restatedAt"`
	Owner         string    `json:"owner"`
	Reason        string    `json:"reason"`
	External      bool      `json:"external"`
	Author        string    `json:"author"`
	Advice        string    `json:"advice"`
	AdviceReasons []string  `json:"adviceReasons"`
	Readers       []Reader  `json:"readers"`
	Coverage      Coverage  `json:"coverage"`
}

// Reader is a consumer that had the old figures.
type Reader struct {
	Entity     Entity     `json:"entity"`
	Certainty  string     `json:"certainty"`
	Depth      int        `json:"depth"`
	QueryCount int64      `json:"queryCount"`
	LastSeen   *time.Time `json:"lastSeen"`
	Exports    bool       `json:"exports"`
}

// findReaders asks as if the restatement were new, since only a preview can be asked for by itself.
func (r *Restatement) findReaders(ctx context.Context, conn Conn) (err error) {
	if r.Readers = []Reader{}; r.Dataset == nil {
		return nil
	}
	input := Input{"name": r.Dataset.Name, "namespace": r.Dataset.Namespace, "from": r.From, "to": r.To, "restatedAt": r.RestatedAt,
		"owner": r.Owner, "reason": r.Reason}
	r.Readers, err = afresh(list[Reader](func(paging variables) (page[Reader], error) {
		data, err := operate[struct {
			PreviewRestatement struct{ Readers page[Reader] }
		}](ctx, conn, "Readers", paging.with(variables{"input": input}))
		return data.PreviewRestatement.Readers, err
	}).whole)
	return err
}

// Restate records a restatement, or with preview only says what it would call for.
func Restate(ctx context.Context, conn Conn, input Input, preview bool) (*Restatement, error) {
	operation := "Restate"
	if preview {
		operation = "PreviewRestatement"
	}
	data, err := operate[struct{ Restatement *Restatement }](ctx, conn, operation, variables{"input": input})
	if err != nil {
		return nil, err
	}
	return data.Restatement, data.Restatement.findReaders(ctx, conn)
}

// AskRestatements lists them newest first. For one dataset it gives its own, and the last one upstream if that is newer.
func AskRestatements(ctx context.Context, conn Conn, name, namespace string) ([]Restatement, error) {
	v := variables{"namespace": namespace}
	if name != "" {
		v["name"] = name
	}
	all, err := wholeList[Restatement](ctx, conn, "Restatements", v)
	if err == nil && name != "" {
		type lastOfDataset struct {
			Dataset struct{ LastRestatement *Restatement }
		}
		var data lastOfDataset
		data, err = operate[lastOfDataset](ctx, conn, "LastRestatement", v)
		if last := data.Dataset.LastRestatement; last != nil && (len(all) == 0 || all[0].ID != last.ID) {
			all = slices.Insert(all, 0, *last)
		}
	}
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].findReaders(ctx, conn)
	}
	return all, err
}

// JournalEntry is one thing that a person recorded.
type JournalEntry struct {
	Kind       string    `json:"kind"`
	Subject    string    `json:"subject"`
	Author     *string   `json:"author"`
	RecordedAt time.Time `json:"recordedAt"`
	// Body is JSON, and nil for a withdrawal.
	Body *string `json:"body"`
}

// AskJournal gives the entries of a kind, or all of them, oldest first.
func AskJournal(ctx context.Context, conn Conn, kind string) ([]JournalEntry, error) {
	v := variables{}
	if kind != "" {
		v["kind"] = kind
	}
	entries, err := wholeList[JournalEntry](ctx, conn, "Journal", v)
	slices.Reverse(entries)
	return entries, err
}
