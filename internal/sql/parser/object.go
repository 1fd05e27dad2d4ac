package parser

import "github.com/downwind-data/downwind/internal/sql/lexer"

// otherObjects are the first words of the kinds of object that hold no columns of their own, or are not followed.
var otherObjects = lexer.WordSet(`access all account agent aggregate aggregation alert analytic api application assignment authentication
	backup behavior bi_capacity bitmap bloomfilter branch budget capacity cast catalog classification clustered collation column
	columnstore compute connection connector contact conversion cortex credential custom database dataset datashare dbt dcm default
	definer algorithm domain editionable edition endpoint experiment extension failover feature file flow fulltext function gateway git graph
	group identity image index indexes instance integration iceberg join language large library link listing location login macro maintenance
	managed masking materialized mcp model monitor network nonclustered noneditionable notebook notification object online openflow operator
	organization owned package packages password pipe policy postgres prepare privacy proc procedural procedure project projection property
	protocol provider publication queue read recipient replication reservation resource rls role routine row rule sample schema search secret
	persistent security semantic sequence server service session share snapshot snowflake spatial sql stage statistics storage stream streamlit
	subscription synonym system table tablespace tag task template text transform trigger trusted type unique user variable var
	vector view volume warehouse workload wrapper`)

// IsObject reports whether a word in lower case can start the kind of object after CREATE, ALTER or DROP.
func IsObject(word string) bool { return otherObjects[word] || objectModifiers[word] }

// expectObjectKind checks that the word after CREATE, ALTER or DROP is some kind of object, and no typo.
func (p *parser) expectObjectKind() {
	before, next := p.previous(), p.peek(1).Text
	// Some kinds are made of modifiers alone, and an instance of a class has a dotted name for its kind.
	if !otherObjects[p.tok.Text] && before != "snapshot" && before != "event" && next != "." && next != "policy" && next != "integration" {
		p.expected("the kind of object")
	}
}
