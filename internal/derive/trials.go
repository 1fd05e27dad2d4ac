package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
)

// withoutTrials leaves out each listing that was built for the most part outside production, as a pull request's
// manifest is, if its scope also has one that was not. It would move every model away from the tables in use.
func (b *build) withoutTrials(declarations []declaration) []declaration {
	type file struct {
		source string
		at     impact.Instant
	}
	type listing struct {
		file
		scope string
	}
	// lead is how many more of a listing's outputs are in production than not.
	lead := map[listing]int{}
	for _, d := range declarations {
		if d.Consumer == nil || d.Consumer.Scope == "" || d.undated {
			continue
		}
		for _, output := range d.Consumer.Outputs {
			key := listing{file{d.source, d.at}, d.Consumer.Scope}
			if t := b.declared(output.DatasetName); b.isNonProduction(t) {
				lead[key]--
			} else if t.isSQL() {
				lead[key]++
			}
		}
	}
	deployed, trials := map[string]bool{}, map[file]bool{}
	for l, n := range lead {
		deployed[l.scope] = deployed[l.scope] || n >= 0
	}
	for l, n := range lead {
		if n < 0 && deployed[l.scope] {
			trials[l.file] = true
		}
	}
	if len(trials) == 0 {
		return declarations
	}
	return slices.DeleteFunc(slices.Clone(declarations), func(d declaration) bool { return trials[file{d.source, d.at}] })
}
