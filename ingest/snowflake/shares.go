package snowflake

import (
	"errors"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

// grantDDL reads a row of GRANTS_TO_SHARES, GRANTS_TO_ROLES or SHOW GRANTS. A share's consumers read whatever
// is granted to it, or to a database role that it holds.
func grantDDL(row *table.Row, _ source.Options) (database, statement string) {
	on, privilege := words(row.Text("GRANTED_ON")), words(row.Text("PRIVILEGE"))
	toShare := row.Text("SHARE_NAME") != "" || words(row.Text("GRANTED_TO")) == "SHARE"
	if !toShare && words(row.Text("GRANTED_TO")) != "DATABASE ROLE" {
		return "", ""
	}
	var object []string
	switch kind := domainOf(on); {
	case kind.isDataset() && (toShare || privilege == "SELECT" || privilege == "OWNERSHIP"):
		object = grantedObject(row, 3)
		statement = "GRANT SELECT ON " + kind.keyword() + " " + lineage.Exact(object...)
	case on == "DATABASE ROLE" && privilege == "USAGE", on == "ROLE" && toShare:
		object = grantedObject(row, 2)
		statement = "GRANT DATABASE ROLE " + lineage.Exact(object...)
	default:
		return row.Text("OBJECT_DATABASE", "TABLE_CATALOG"), ""
	}
	database = object[0]
	switch {
	case row.Text("DELETED_ON") != "":
		return database, ""
	case row.Text("SHARE_NAME") != "":
		return database, statement + " TO SHARE " + quoted(row, "SHARE_NAME")
	case toShare:
		// SHOW GRANTS puts the account before the share's name.
		parts := lineage.SplitName(row.Required("GRANTEE_NAME"))
		return database, statement + " TO SHARE " + lineage.Exact(parts[len(parts)-1].Text)
	}
	// A database role holds privileges only in its own database.
	return database, statement + " TO DATABASE ROLE " + lineage.Exact(database, strings.TrimPrefix(row.Required("GRANTEE_NAME"), database+"."))
}

// grantedObject gives a name of so many parts, which the views have in cells of their own and SHOW GRANTS in one.
func grantedObject(row *table.Row, parts int) []string {
	database, schema, name := row.Text("OBJECT_DATABASE", "TABLE_CATALOG"), row.Text("OBJECT_SCHEMA", "TABLE_SCHEMA"), row.Required("OBJECT_NAME", "NAME")
	switch {
	case database != "" && parts == 2:
		return []string{database, strings.TrimPrefix(name, database+".")}
	case database != "" && schema != "":
		return []string{database, schema, name}
	}
	object := partsOf(name)
	if len(object) != parts {
		row.Fail(errors.New("the granted object's database or schema is missing"))
	}
	return object
}

// databaseDDL names the databases that arrive through a share. The view does not say through which.
func databaseDDL(row *table.Row, _ source.Options) (database, statement string) {
	if row.Text("DELETED") != "" || words(row.Text("TYPE")) != "IMPORTED DATABASE" {
		return "", ""
	}
	name := quoted(row, "DATABASE_NAME")
	return "", "CREATE DATABASE IF NOT EXISTS " + name + " FROM SHARE provider." + name
}
