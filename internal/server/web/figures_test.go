package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/format"
)

// figures holds the page to what the commands say.
func figures(b *tab, own *site) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	check(b.t, err)
	week := report.LastFullWeek(time.Now().In(berlin))
	var log strings.Builder
	line := func(at time.Time, user, sql string) {
		text, _ := json.Marshal(map[string]any{"time": at, "user": user, "sql": sql})
		log.Write(append(text, '\n'))
	}
	// Of 375 reads, 257 are declared. One unobserved reader comes daily, and so is a headline.
	for i := range 375 {
		user := map[bool]string{true: "declared", false: "daily"}[i < 257]
		if i > 371 {
			user = fmt.Sprint("once_", i)
		}
		line(week.Since.Add(time.Duration(i%7*24+9)*time.Hour+time.Duration(i)*time.Second), user, "select id from shop.raw.orders")
	}
	line(week.Since.AddDate(0, 0, -9), "etl", "create or replace table shop.raw.net as select id + 1 as n from shop.raw.orders")
	line(week.Since.AddDate(0, 0, -8), "etl", "create or replace table shop.raw.net as select id * id as n from shop.raw.orders")
	own.loadText(warehouse, "tables.sql", "create table shop.raw.orders (id int); create table shop.dbt_ann.orders (id int);")
	own.loadText(warehouse, "log.jsonl", log.String())
	b.open("#/explorer?query=" + url.QueryEscape(`mutation { declareConsumers(consumers: [{name: "app", kind: APPLICATION,
		reads: [{dataset: "raw.orders"}], match: [{principal: "declared"}]}]) { kind } }`))
	b.submit(nil)
	b.sees(`"kind": "consumer"`)

	b.open("#/unobserved?show=new")
	const day = "Jan 2, 2006"
	b.sees("69%", "257 of 375", week.Since.Format(day)+" – "+week.Until.AddDate(0, 0, -1).Format(day))
	if tile, tab := eval[string](b, `document.querySelector(".stat strong").innerText`), b.count(`[aria-label^="Declare "]`); tile != strconv.Itoa(tab) || tab == 0 {
		b.t.Errorf("the tile says %s are new, and the tab lists %d", tile, tab)
	}
	var exported struct {
		Findings []any
		Coverage struct{ Gaps []any }
	}
	check(b.t, json.Unmarshal([]byte(b.export("JSON")), &exported))
	if gaps := b.exported("gaps"); len(exported.Findings) != len(gaps) || len(exported.Coverage.Gaps) == 0 || gaps[0] == "" {
		b.t.Errorf("JSON has %+v, and the CSV's gaps are %q", exported, gaps)
	}

	b.open("#/column?name=raw.net.n")
	b.sees("Meaning changed")
	b.until("its author", func() bool {
		return strings.Contains(eval[string](b, `document.querySelector(".history").innerText`), "etl")
	})

	b.open("")
	b.sees("Not production", "377")
	if names := b.exported("name"); names[len(names)-1] != "SHOP.DBT_ANN.ORDERS" {
		b.t.Errorf("the catalog lists %q", names)
	}
}

func wideTable(b *tab, own *site) {
	var columns []string
	for i := range 300 {
		columns = append(columns, fmt.Sprintf("c%03d int", i))
	}
	own.loadText(warehouse, "wide.sql", "create table shop.raw.wide ("+strings.Join(columns, ", ")+"); create view shop.raw.narrow as select c299 from shop.raw.wide;")
	const rows = ".sorts tbody tr"
	b.open("#/dataset?name=raw.wide")
	b.sees("50 of 300", "one could have been missed")
	b.click(".sorts th a", "Verdict")
	b.has(`[aria-sort="ascending"]`, 1)
	b.click(".sorts th a", "Verdict")
	b.until("the column in use to come first", func() bool {
		first := eval[string](b, `document.querySelector(%s).textContent`, rows)
		return strings.Contains(first, "C299") && strings.Contains(first, "It has 1 certain consumer") && strings.Contains(first, "RAW.NARROW")
	})
	b.fill(`[name="column"]`, "c12")
	b.has(rows, 10)
	if len(b.exported("column", "columns")) != 10 {
		b.t.Error("the export ignores the filter")
	}
	b.fill(`[name="column"]`, "")
	b.click(".tabs a", "In use")
	b.has(rows, 1)
}

// mail opens the weekly report as it is sent.
func mail(b *tab, company *site) {
	b.open("")
	var whole report.Report
	check(b.t, json.Unmarshal([]byte(eval[string](b, `(() => {
		const request = new XMLHttpRequest()
		request.open("GET", %s, false)
		request.send()
		return JSON.parse(request.responseText).data.report.json
	})()`, company.URL+"/graphql?query="+url.QueryEscape("{ report { json } }"))), &whole))
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { check(b.t, format.Write(w, &whole, "html")) }))
	defer page.Close()
	b.do(chromedp.Navigate(page.URL))
	b.sees("PARTNER_FEED")
	b.look("mail")
}
