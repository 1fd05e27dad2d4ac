package impact

import (
	"github.com/downwind-data/downwind/impact/pack"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

type Text struct {
	*Script
	// Line picks out one statement, by where it starts. It is 0 for all of them.
	Line int
	// Digest stands for the literals that were removed from it.
	Digest string
	// Into is the dataset that a plain SELECT defines or fills.
	Into *Dataset
}

// Script is some SQL with its analysis. Graph.Table gives the datasets that the analysis names.
type Script struct {
	SQL, Dialect, Namespace string
	Session                 analyzer.Session
	Analysis                Analysis
}

// Analysis is an analyzer's result, packed to a tenth of its size. A graph has one for every statement, and few are ever looked at.
type Analysis []byte

func NewAnalysis(result *analyzer.Result) Analysis { return pack.Marshal(result) }

// Result unpacks it, anew at each call.
func (a Analysis) Result() *analyzer.Result { return new(pack.MustUnmarshal[analyzer.Result](a)) }
