package superset

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// warehouse is where one of Superset's databases leads.
type warehouse struct {
	namespace, database string
	platform.Platform
}

// warehouseOf takes the namespace from the setting databases, or else the source's own if that is of the same kind, or else the connection's.
func (s *server) warehouseOf(ctx context.Context, db database) (w warehouse, err error) {
	var connection struct{ Result database }
	if err := s.Get(ctx, fmt.Sprintf("/api/v1/database/%d/connection", db.ID), &connection); err != nil && !isWithheld(err) {
		return w, err
	}
	w.Platform = platform.Of(db.Backend)
	if address, err := url.Parse(connection.Result.SQLAlchemyURI); err == nil && address.Scheme != "" {
		w.namespace = w.Scheme + "://" + address.Host
		w.database, _, _ = strings.Cut(strings.TrimPrefix(address.Path, "/"), "/")
		w.database = cmp.Or(address.Query().Get("catalog"), w.database)
		if w.Example == w.Scheme {
			// All of it is one namespace, and the host is a project.
			w.namespace, w.database = w.Scheme, address.Host
		}
	}
	if own := s.options.Namespace; own != "" && platform.Of(own).Family() == w.Family() {
		w.namespace = own
	}
	if w.namespace = cmp.Or(s.settings.Databases[db.DatabaseName], w.namespace); w.namespace == "" {
		return w, fmt.Errorf("the connection of the database %q may not be read: give its namespace under databases", db.DatabaseName)
	}
	return w, nil
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// exact gives a name as the warehouse stores it. To SQLAlchemy, one in lower case is unquoted.
func (w warehouse) exact(name string) string {
	if plainName.MatchString(name) {
		return w.Tables.Unquoted(name)
	}
	return name
}

func (w warehouse) quote(name string) string {
	switch {
	case plainName.MatchString(name) && !lexer.Reserved(name) && w.Tables == lineage.CaseUpper:
		return name
	case w.SQL().DoubleQuotedStrings || w.SQL().UnknownQuoting:
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	return lineage.Exact(name)
}
