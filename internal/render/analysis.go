package render

import (
	"fmt"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/batch"
)

// Analysis is the view of the lineage of one SQL text.
func Analysis(response batch.Response) View {
	header, rows := response.Table()
	return View{
		value:   response,
		records: func() [][]string { return append([][]string{header}, rows...) },
		sections: func() []section {
			table := section{header: header, rows: each(rows, func(cells []string) row { return row{cells: cells} })}
			if len(rows) == 0 {
				table.lines = []string{"Found no column that it reads."}
			}
			if len(response.Gaps) == 0 {
				return []section{table}
			}
			return []section{table, {heading: "Status: " + string(response.Status), list: AnalysisGaps(response)}}
		},
	}
}

// AnalysisGaps gives what could not be parsed or bound, as lines.
func AnalysisGaps(response batch.Response) []string {
	return each(response.Gaps, func(gap analyzer.Gap) string {
		if gap.Line == 0 {
			return fmt.Sprintf("%s: %s", gap.Code, gap.Message)
		}
		return fmt.Sprintf("%d:%d: %s: %s", gap.Line, gap.Column, gap.Code, gap.Message)
	})
}
