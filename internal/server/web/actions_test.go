package web_test

import (
	"slices"
	"strings"
	"time"
)

// decisions goes on from the deprecation that deprecations has recorded.
func decisions(b *tab) {
	b.open("#/deprecations?name=marts.fct_orders.tax")
	b.click(".group summary", "")
	b.sees("Copy the notice")
	b.wantAmong(b.exported("columns"), "TAX")
	b.record("Extend the deprecation", map[string]string{"reason": "The ledger is late"}, "now goes on")
	b.sees("by finance: The ledger is late")
	b.record("Except ", map[string]string{"reason": "Year end"}, "is excepted until")
	b.sees("Excepted until")
	b.record("Override the removal gate", map[string]string{"reason": "It leaks"}, "The override of")
	b.sees("by finance: It leaks")
	b.look("decided")
	b.record("Cancel the deprecation", map[string]string{"reason": "It stays"}, "is no longer deprecated")
	b.sees("By removal date")
	b.has(`a[href*="FCT_ORDERS.TAX"]`, 0)

	b.open("#/dataset?name=marts.fct_orders")
	b.record("Record a restatement", map[string]string{"reason": "Refunds were counted twice", "owner": "finance"}, "The restatement of")
	b.sees("Refunds were counted twice")
}

func reviewOptions(b *tab) {
	b.open("#/review?form=change")
	b.submit(map[string]string{"dataset": " marts.fct_orders ", "column": "channel\t"})
	b.sees("Breaking", "Goes stale")
	b.fill(`[name="effect"]`, "FAILS")
	b.until("only those that fail", func() bool {
		return !strings.Contains(eval[string](b, `document.querySelector("tbody").innerText`), "Goes stale")
	})
	if got := slices.Compact(b.exported("effect")); !slices.Equal(got, []string{"FAILS"}) {
		b.t.Errorf("the export has %q", got)
	}
	b.submit(map[string]string{"updates": "PARTNER_FEED"})
	b.sees("Updated")
	b.fill(`[aria-label="Last day of the window"]`, "2001-02-07")
	b.sees("Logs incomplete")

	b.open("#/review?sql=frobnicate+orders&namespace=snowflake://acme-prod")
	b.sees("Not judged: its consumers were not looked for.")

	b.open("#/review?form=files&namespace=snowflake://acme-prod")
	for param, columns := range map[string]string{"base": "order_id int, channel text", "head": "order_id int"} {
		b.has(`[type="file"]`, 2)
		eval[bool](b, `((input, files) => { files.items.add(new File([%s], "schema.sql")); input.files = files.files; return input.dispatchEvent(new Event("change")) })(
			document.querySelector(%s), new DataTransfer())`, "create table shop.marts.fct_orders ("+columns+");", `[data-param="`+param+`"]`)
	}
	b.until("both files", func() bool { return strings.Count(b.text(), "schema.sql") == 2 })
	b.submit(nil)
	b.reopen()
	b.sees("CHANNEL is removed", "Board pack")
	b.look("review-files")
}

// settling takes a column from unknown to unused, by what people can record, and back.
func settling(b *tab, own *site) {
	own.loadText(warehouse, "tables.sql", "create table shop.raw.orders (id int, fax text);")
	own.loadText(warehouse, "log.jsonl", logLine(3, "bi", "", "select id from shop.raw.orders")+logLine(2, "app", "", "select shop.raw.hidden()"))
	own.loadText("", "event.json", `{"eventTime": "`+time.Now().Add(-time.Hour).Format(time.RFC3339)+`", "job": {"namespace": "airflow", "name": "mystery"},
		"inputs": [{"namespace": "snowflake://own", "name": "shop.raw.orders"}]}`)
	b.open("#/column?name=orders.fax")
	b.sees("Unknown", "Doubts")
	b.look("doubts")
	b.click("button", "State coverage")
	b.wantValue(`[name="first"]`, time.Now().UTC().AddDate(0, 0, -3).Format(time.DateOnly))
	b.submit(map[string]string{"first": time.Now().AddDate(0, 0, -95).Format(time.DateOnly), "last": time.Now().UTC().Format(time.DateOnly)})
	b.sees("stated to be whole")
	b.record("Settle mystery", map[string]string{"note": "Read its code"}, "It is settled")
	b.record("Settle a doubt", map[string]string{"note": "It reads no table"}, "It is settled")
	b.sees("No use seen", "has settled that")
	b.record("Withdraw a settlement", nil, "open again")
	b.until("it to be unknown again", func() bool { return !strings.Contains(b.text(), "No use seen") })
	b.click(".top a", "Sources")
	b.sees("days covered")
	b.record("Withdraw coverage", map[string]string{"first": "2020-01-01"}, "no longer stated")
	b.sees(" 0 days covered")
}
