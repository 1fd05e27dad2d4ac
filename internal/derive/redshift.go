package derive

import (
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/impact"
)

var (
	cursorUse = regexp.MustCompile(`(?i)^(?:begin ?; ?)?(declare|fetch)\b`)
	callOf    = regexp.MustCompile(`(?i)^call (?:[^(]*\.)?"?([^."(]+?)"? ?\(`)
)

// redshiftDoubts finds the statements whose reads are in a part of Redshift's logs that was not ingested. STL_QUERY has a
// cursor's FETCH and not its DECLARE, and the user activity log has a CALL and not the statements of the procedure.
func (b *build) redshiftDoubts() map[*activity][]doubt {
	var fetches []*activity
	doubts, declares := map[*activity][]doubt{}, map[nameKey]bool{}
	for _, a := range b.activities {
		if !strings.HasPrefix(a.Source, "redshift") || a.node.Upkeep {
			continue
		}
		if use := cursorUse.FindStringSubmatch(a.node.SQL); use != nil && strings.EqualFold(use[1], "declare") {
			declares[nameKey{a.Warehouse, a.Principal}] = true
		} else if use != nil {
			fetches = append(fetches, a)
		}
		if call := callOf.FindStringSubmatch(a.node.SQL); call != nil && a.Source == "redshift-user-activity" {
			if name := strings.ToLower(call[1]); !b.knownRoutines[nameKey{a.Warehouse, name}] {
				doubts[a] = []doubt{{impact.GapHiddenRoutine, name}}
			}
		}
	}
	for _, a := range fetches {
		if !declares[nameKey{a.Warehouse, a.Principal}] {
			doubts[a] = []doubt{{impact.GapUnreadable, "the DECLARE of a cursor is not in the logs, and STL_UTILITYTEXT has it"}}
		}
	}
	return doubts
}
