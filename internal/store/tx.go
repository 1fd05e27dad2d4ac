package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/duckdb/duckdb-go/v2"
)

// tx is a transaction on one connection. An appender cannot be made from a sql.Tx.
type tx struct {
	ctx  context.Context
	conn *sql.Conn
}

func transact(ctx context.Context, conn *sql.Conn, work func(tx) error) error {
	t := tx{ctx, conn}
	if err := t.exec("BEGIN"); err != nil {
		return err
	}
	// Once the work is done, a cancelled caller must not leave the outcome in doubt.
	end := tx{context.WithoutCancel(ctx), conn}
	if err := work(t); err != nil {
		return errors.Join(err, end.exec("ROLLBACK"))
	}
	return end.exec("COMMIT")
}

func (p *pool) transact(ctx context.Context, work func(tx) error) error {
	conn, err := p.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return transact(ctx, conn, work)
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (t tx) exec(query string, args ...any) error {
	_, err := t.conn.ExecContext(t.ctx, query, args...)
	return err
}

// affect runs a statement, and counts the rows that it changed.
func (t tx) affect(query string, args ...any) (int64, error) {
	result, err := t.conn.ExecContext(t.ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each scans every row of a query into dest, and calls visit after each.
func each(ctx context.Context, q querier, query string, args, dest []any, visit func()) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// collect gives a query's rows. fields points into the row to fill.
func collect[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var row T
	var all []T
	err := each(ctx, q, query, args, fields(&row), func() { all = append(all, row) })
	return all, err
}

func itself[T any](value *T) []any { return []any{value} }

// appendRows adds a row for each item to a table named "table", "schema.table" or "temp.main.table".
func appendRows[T any](t tx, table string, items []T, values func(row []driver.Value, item *T) []driver.Value) error {
	if len(items) == 0 {
		return nil
	}
	name := append([]string{"", ""}, strings.Split(table, ".")...)
	name = name[len(name)-3:]
	return t.conn.Raw(func(conn any) error {
		appender, err := duckdb.NewAppender(conn.(driver.Conn), name[0], name[1], name[2])
		if err != nil {
			return err
		}
		var row []driver.Value
		for i := range items {
			row = values(row[:0], &items[i])
			if err := appender.AppendRow(row...); err != nil {
				return errors.Join(err, appender.Clear(), appender.Close())
			}
		}
		return appender.Close()
	})
}

// asRow and asColumn serve appendRows where each item is a whole row, or the value of the only column.
func asRow(_ []driver.Value, row *[]driver.Value) []driver.Value { return *row }

func asColumn[T any](row []driver.Value, value *T) []driver.Value { return append(row, *value) }

// eachByID scans some columns of the rows that have one of some ids, and calls visit after each.
func (t tx) eachByID(columns, table string, ids []uint64, dest []any, visit func()) error {
	if len(ids) == 0 {
		return nil
	}
	return each(t.ctx, t.conn, "SELECT "+columns+" FROM "+table+" WHERE id IN "+idSet, []any{ids}, dest, visit)
}

// stage puts a row for each item in a new temporary table.
func stage[T any](t tx, table, columns string, items []T, values func(row []driver.Value, item *T) []driver.Value) error {
	if err := t.exec("CREATE OR REPLACE TEMP TABLE " + table + " (" + columns + ")"); err != nil {
		return err
	}
	return appendRows(t, "temp.main."+table, items, values)
}

// stageList puts values of one type in a new temporary table.
func stageList[T any](t tx, table, kind string, values []T) error {
	return stage(t, table, "value "+kind, values, asColumn)
}

// text mends invalid UTF-8, which the appender would silently turn into NULL.
func text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, string(utf8.RuneError))
}

func textOrNull(s string) driver.Value {
	if s == "" {
		return nil
	}
	return text(s)
}

func idOrNull(id uint64) driver.Value {
	if id == 0 {
		return nil
	}
	return id
}

const idSet = "(SELECT unnest(?::UBIGINT[]))"
