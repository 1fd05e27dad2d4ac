package client

import "time"

// These types mirror the GraphQL schema. The commands' JSON output is their encoding.

// Impact is who is affected by a change to a column or dataset, with every page of its lists.
type Impact struct {
	// Kind is COLUMN or DATASET.
	Kind                 string                `json:"kind"`
	Name                 string                `json:"name"`
	Namespace            string                `json:"namespace"`
	Dropped              bool                  `json:"dropped"`
	Verdict              string                `json:"verdict"`
	Reason               string                `json:"reason"`
	Window               Span                  `json:"window"`
	Consumers            []Consumer            `json:"consumers"`
	UnobservedPrincipals []UnobservedPrincipal `json:"unobservedPrincipals"`
	Coverage             Coverage              `json:"coverage"`
}

// Span is a stretch of time.
type Span struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Coverage is what an answer could not see.
type Coverage struct {
	Complete bool `json:"complete"`
	Gaps     []struct {
		Code     string `json:"code"`
		Message  string `json:"message"`
		Blocking bool   `json:"blocking"`
	} `json:"gaps"`
}

// Entity is a dataset or a workload.
type Entity struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Tier      *int   `json:"tier"`
	Owners    []struct {
		Name    string  `json:"name"`
		Contact *string `json:"contact"`
	} `json:"owners"`
	Tool *string `json:"tool"`
	URL  *string `json:"url"`
}

// Name is that of a principal or dataset.
type Name struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Consumer is how one entity depends on what was asked about.
type Consumer struct {
	Entity     Entity     `json:"entity"`
	Certainty  string     `json:"certainty"`
	Reach      string     `json:"reach"`
	Depth      int        `json:"depth"`
	Uses       []string   `json:"uses"`
	QueryCount int64      `json:"queryCount"`
	LastSeen   *time.Time `json:"lastSeen"`
	Exports    bool       `json:"exports"`
	Upkeep     bool       `json:"upkeep"`
	Dormant    bool       `json:"dormant"`
	Unobserved *string    `json:"unobserved"`
	Rhythm     *string    `json:"rhythm"`
	Principals []Name     `json:"principals"`
	Path       []Hop      `json:"path"`
}

// Hop is one step of a path.
type Hop struct {
	From      Node     `json:"from"`
	To        Node     `json:"to"`
	Uses      []string `json:"uses"`
	Certainty string   `json:"certainty"`
	Evidence  []struct {
		Source    string     `json:"source"`
		Reference string     `json:"reference"`
		SeenAt    *time.Time `json:"seenAt"`
		SQL       *string    `json:"sql"`
	} `json:"evidence,omitzero"`
}

// Node is one end of a hop. Only a column has a FullName.
type Node struct {
	Name     string `json:"name"`
	FullName string `json:"fullName,omitempty"`
}

// UnobservedPrincipal is a principal that the logs show and lineage does not account for.
type UnobservedPrincipal struct {
	Principal  Name                 `json:"principal"`
	QueryCount int64                `json:"queryCount"`
	LastSeen   time.Time            `json:"lastSeen"`
	Workloads  []UnobservedWorkload `json:"workloads"`
}

// UnobservedWorkload is one workload's unobserved reads.
type UnobservedWorkload struct {
	Workload   Entity    `json:"workload"`
	Reason     string    `json:"reason"`
	QueryCount int64     `json:"queryCount"`
	Exports    bool      `json:"exports"`
	LastSeen   time.Time `json:"lastSeen"`
	Rhythm     string    `json:"rhythm"`
	Datasets   []Name    `json:"datasets"`
}

// Status is the state of the evidence.
type Status struct {
	Sources            []SourceStatus      `json:"sources"`
	Warehouses         []WarehouseStatus   `json:"warehouses"`
	UnparsedStatements []UnparsedStatement `json:"unparsedStatements"`
	Twins              []Twin              `json:"twins"`
}

// SourceStatus is how reading one source has gone.
type SourceStatus struct {
	Name         string     `json:"name"`
	Kind         string     `json:"kind"`
	Warehouse    *string    `json:"warehouse"`
	LastAttempt  *time.Time `json:"lastAttempt"`
	LastSuccess  *time.Time `json:"lastSuccess"`
	LastError    *string    `json:"lastError"`
	NewestRecord *time.Time `json:"newestRecord"`
	LagSeconds   *int64     `json:"lagSeconds"`
	Stored       int64      `json:"stored"`
	Duplicate    int64      `json:"duplicate"`
	Skipped      int64      `json:"skipped"`
	Rejected     int64      `json:"rejected"`
	Notes        []string   `json:"notes"`
}

// WarehouseStatus is what the logs of one warehouse cover.
type WarehouseStatus struct {
	Namespace   string  `json:"namespace"`
	Executions  int64   `json:"executions"`
	DaysCovered float64 `json:"daysCovered"`
	Covered     []struct {
		Span
		Assumed bool `json:"assumed"`
	} `json:"covered"`
	Holes []Span `json:"holes"`
}

// UnparsedStatement is a logged statement that could not be analysed.
type UnparsedStatement struct {
	Namespace  string `json:"namespace"`
	SQL        string `json:"sql"`
	Reason     string `json:"reason"`
	QueryCount int64  `json:"queryCount"`
}

// Twin is two names that may be one dataset.
type Twin struct {
	Dataset Name   `json:"dataset"`
	Other   Name   `json:"other"`
	Alias   string `json:"alias"`
}
