package web_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	channel      = "#/column?name=marts.fct_orders.channel"
	consumerRows = `.card:has([aria-label="Filter by name"]) tbody tr`
)

// TestPage shares one browser, and one copy of the demo's data. The steps that record something come last.
func TestPage(t *testing.T) {
	b := newTab(t)
	company := newSite(t)
	company.loadDemo()
	for _, step := range []struct {
		name string
		run  func(*tab)
	}{
		{"search", search}, {"dataset", dataset}, {"column", column}, {"lineage", lineage}, {"reader", reader}, {"review", review}, {"evidence in the picture", pictureEvidence},
		{"address", address}, {"review options", reviewOptions}, {"mail", func(b *tab) { mail(b, company) }},
		{"sources", sources}, {"explorer", explorer}, {"mistakes", mistakes}, {"unobserved", unobserved}, {"deprecations", deprecations}, {"decisions", decisions},
		{"token", func(b *tab) { signInWithToken(b, company) }}, {"issuer", func(b *tab) { signInAtIssuer(b, company) }},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(b.on(t, company.URL)) })
	}
	t.Run("own store", func(t *testing.T) {
		own := newSite(t)
		b := b.on(t, own.URL)
		emptyStore(b, own)
		namesStayText(b, own)
		crowd(b, own)
		keepsItsPlace(b)
		wideTable(b, own)
	})
	t.Run("settling", func(t *testing.T) {
		own := newSite(t)
		settling(b.on(t, own.URL), own)
	})
	t.Run("figures", func(t *testing.T) {
		own := newSiteWith(t, "report: {time_zone: Europe/Berlin}\nnon_production: {schemas: [dbt_*]}")
		figures(b.on(t, own.URL), own)
	})
}

func (b *tab) wantAmong(cells []string, want string) {
	b.t.Helper()
	if !slices.Contains(cells, want) {
		b.t.Errorf("the export lacks %q: %q", want, cells)
	}
}

func search(b *tab) {
	b.open("")
	b.sees("Who is affected if this column changes?", "snowflake://acme-prod")
	b.look("catalog")
	b.click(".tree a", "SHOP.FINANCE")
	b.has("tbody tr", 3)
	b.wantAmong(b.exported("name"), "SHOP.FINANCE.MONTHLY_REVENUE")

	b.open("")
	b.has(".search input:focus", 1)
	b.press("fct_orders chanel")
	b.sees("SHOP.MARTS.FCT_ORDERS.CHANNEL")
	b.look("search")
	b.press(kb.Enter)
	b.sees("In use")

	// Unlike a keyboard, the driver types the slash even though the page takes it as a shortcut.
	b.press("/" + kb.Backspace + "board")
	b.sees("All results")
	b.press(kb.ArrowUp + kb.Enter)
	b.sees("Results for “board”", "Board pack")

	// Enter comes before any suggestion can.
	b.open("")
	b.has(".search input:focus", 1)
	b.press(" revenue " + kb.Enter)
	b.sees("Results for “revenue”")
	if got := b.value(".search input"); got != "revenue" {
		b.t.Errorf("the search box has %q", got)
	}
}

func dataset(b *tab) {
	b.open("#/dataset?name=raw.products")
	b.sees("LEGACY_CODE", "No use seen")
	b.wantAmong(b.exported("verdict"), "NO_USE_SEEN")
	b.open("#/dataset?name=marts.fct_orders")
	b.sees("Tier 1", "ORDERED_ON", "certain consumers")
	b.fill(`[name="named"]`, "board pack")
	b.has(consumerRows, 1)
	if got := b.exported("consumer", "consumers"); !slices.Equal(got, []string{"Board pack"}) {
		b.t.Errorf("the filtered consumers are %q", got)
	}
	b.fill(`[name="named"]`, "nobody at all")
	if got := b.export("CSV of consumers"); !strings.HasPrefix(got, "consumer,kind,") || strings.Count(got, "\n") != 1 {
		b.t.Errorf("an empty export is %q", got)
	}
	b.fill(`[name="named"]`, "")
	b.look("dataset")
	b.click("tbody a", "CHANNEL")
	b.sees("Reads over time")
}

func column(b *tab) {
	b.open(channel)
	b.sees("In use", "Board pack", "PARTNER_FEED", "Exported")
	b.has(".bars > div", 91)
	b.look("column")

	all := b.exported("consumer")
	b.sees(fmt.Sprintf("%d in all", len(all)))
	var whole struct{ Consumers []any }
	check(b.t, json.Unmarshal([]byte(b.export("JSON")), &whole))
	if len(whole.Consumers) != len(all) {
		b.t.Errorf("%d consumers in JSON, and %d in CSV", len(whole.Consumers), len(all))
	}

	b.click("button.name", "Board pack")
	b.sees("Path and evidence", "SHOP.MARTS.REVENUE_BY_CHANNEL.CHANNEL", "group by ordered_on, channel")
	b.look("path")
	b.press(kb.Escape)
	b.has("dialog", 0)

	b.click(".tabs a", "Upkeep")
	b.reopen()
	b.sees("MONITOR_SVC")
	if upkeep := b.exported("upkeep"); len(upkeep) != b.count(consumerRows) || slices.Contains(upkeep, "false") {
		b.t.Errorf("the filter shows %d rows, and exports upkeep=%v", b.count(consumerRows), upkeep)
	}

	b.open(channel + "&days=7&until=2001-02-07")
	b.sees("Feb 1, 2001 – Feb 7, 2001", "Logs incomplete")
	b.has(".bars > .uncovered", 7)
}

func reader(b *tab) {
	b.open(channel)
	b.click(".box .pick", "PARTNER_FEED")
	b.click(".inspector header a", "")
	b.sees("What it reads", "SHOP.MARTS.FCT_ORDERS", "COUPON_ID")
	b.wantAmong(b.exported("unobserved"), "true")
	b.click(".lead a", "PARTNER_FEED")
	b.sees("What ran under it")
	b.look("reader")
}

func review(b *tab) {
	b.open(channel)
	b.click("a", "Review a change")
	b.sees("Breaking", "Fails", "PARTNER_FEED")
	b.look("review")
	b.wantAmong(b.exported("effect"), "FAILS")

	b.click("a", "Paste a migration")
	b.has("textarea", 1)
	b.submit(map[string]string{"sql": "alter table shop.marts.fct_orders add column weight int;"})
	b.sees("Safe", "WEIGHT")
	b.reopen()
	b.sees("Safe")
	b.look("migration")
}

func sources(b *tab) {
	b.open("#/sources")
	b.sees("snowflake://acme-prod", "snowflake-query-history")
	if covered := b.count(".calendar .day-covered"); covered < 120 || covered > 121 || b.count(".calendar .day-hole") > 0 {
		b.t.Errorf("%d days are covered, and %d missing", covered, b.count(".calendar .day-hole"))
	}
	b.wantAmong(b.exported("kind"), "snowflake-access-history")
	b.look("sources")
}

func explorer(b *tab) {
	b.open("#/explorer")
	b.sees("The questions that Downwind answers.")
	b.submit(map[string]string{"query": `query($n: String!) { column(name: $n) { fullName } }`, "variables": `{"n": `})
	b.sees("The variables are not JSON")
	b.submit(map[string]string{"variables": `{"n": "marts.fct_orders.channel"}`})
	b.sees(`"fullName": "SHOP.MARTS.FCT_ORDERS.CHANNEL"`)
	b.reopen()
	b.sees("Run the query to see its answer")
	b.submit(map[string]string{})
	b.sees("SHOP.MARTS.FCT_ORDERS.CHANNEL")
	b.look("explorer")
	b.click(".docs a", "Column")
	b.sees("A column of a dataset.")
	b.fill(`[name="find"]`, "mustchange")
	b.sees("Impact.mustChange")
}

func mistakes(b *tab) {
	b.open("#/column?name=channel")
	b.sees("Which one?", "could be any of these")
	if first := eval[string](b, `document.querySelector(".failure a").textContent`); first != "SHOP.MARTS.FCT_ORDERS.CHANNEL" {
		b.t.Errorf("the first candidate is %s, and not a production table", first)
	}
	b.look("ambiguous")
	b.click(".failure a", "MARTS.FCT_ORDERS.CHANNEL")
	b.sees("Board pack")
	b.open("#/dataset?name=nothing_like_it")
	b.sees("Not found")
	b.open("#/nowhere")
	b.sees("There is no such page")
	b.open(channel + "&days=x&until=y&kind=z&open=%25&steps=-1")
	b.sees("In use", "Board pack")
}

func unobserved(b *tab) {
	listed := func(name string) bool { return b.count(fmt.Sprintf(`[aria-label^="Declare %s"]`, name)) > 0 }
	b.open("#/unobserved")
	b.sees("PARTNER_FEED", "CRM_SYNC")
	b.look("unobserved")
	b.wantAmong(b.exported("principal"), "PARTNER_FEED")
	b.click("button.name", "PARTNER_FEED")
	b.sees("Its commonest statement")
	b.look("finding")
	b.press(kb.Escape)
	b.has("dialog", 0)

	b.click("button", "Acknowledge PARTNER_FEED")
	b.submit(map[string]string{"note": "Ends with the contract"})
	b.sees("is acknowledged until")
	b.until("it to leave the headlines", func() bool { return !listed("PARTNER_FEED") })
	b.click(".tabs a", "Acknowledged")
	b.sees("Ends with the contract")
	b.click("button", "Withdraw PARTNER_FEED")
	b.submit(map[string]string{})
	b.sees("is no longer acknowledged")

	b.click(".tabs a", "All")
	b.click("button", "Declare CRM_SYNC")
	b.has("form", 1)
	b.look("declare")
	b.submit(map[string]string{"name": "CRM audiences", "owner": "growth"})
	b.sees("CRM audiences is declared")
	b.until("it to be accounted for", func() bool { return !listed("CRM_SYNC") })

	b.click(".tabs a", "Declared")
	b.record("Withdraw CRM audiences", nil, "is no longer declared")
	b.click(".tabs a", "All")
	b.until("it to be back", func() bool { return listed("CRM_SYNC") })

	everybody := len(b.exported("id"))
	b.fill(`[name="owner"]`, eval[string](b, `document.querySelector('[name="owner"]').options[1].value`))
	b.until("fewer readers", func() bool { return b.count(`[aria-label^="Declare "]`) < everybody })

	b.click("a", "Earlier week")
	b.click("a", "This week")
	b.sees(", so far")
}

func deprecations(b *tab) {
	b.open("#/column?name=marts.fct_orders.tax")
	b.click("button", "Deprecate")
	b.submit(map[string]string{"owner": "finance", "reason": "Tax moves to the ledger", "removeOn": "2001-01-01"})
	b.has(`dialog [role="alert"]`, 1)
	b.submit(map[string]string{"removeOn": time.Now().AddDate(0, 4, 0).Format(time.DateOnly)})
	b.sees("Migration matrix", "Removal: blocked", "Not started", "Burn-down")
	b.wantAmong(b.exported("status"), "NOT_STARTED")
	b.look("deprecation")
	b.click(".top a", "Deprecations")
	b.sees("By removal date", "SHOP.MARTS.FCT_ORDERS.TAX")
	b.look("deprecations")
	b.open("#/dataset?name=marts.fct_orders")
	b.sees("Deprecated: goes")
}

func emptyStore(b *tab, own *site) {
	b.open("")
	b.sees("This store is empty", "downwind ingest")
	b.look("empty")
	b.click(".top a", "Deprecations")
	b.sees("Nothing is deprecated")
	b.click(".top a", "Unobserved")
	b.sees("None was seen in this period", "No logs")
	b.click(".top a", "Sources")
	b.sees("This store is empty")

	const background = `getComputedStyle(document.body).backgroundColor`
	before := eval[string](b, background)
	b.click("button", "light and dark")
	b.reopen()
	if after := eval[string](b, background); after == before {
		b.t.Errorf("the background is still %s after a change of theme", after)
	}

	b.open("")
	b.sees("This store is empty")
	own.loadText(warehouse, "first.sql", "create table shop.raw.first (id int);")
	b.sees("SHOP.RAW.FIRST")
}

const warehouse = "snowflake://own"

// logLine is a record of a generic query log.
func logLine(daysAgo int, user, tag, sql string) string {
	line, _ := json.Marshal(map[string]any{"time": time.Now().AddDate(0, 0, -daysAgo), "user": user, "tag": tag, "sql": sql})
	return string(line) + "\n"
}

func namesStayText(b *tab, own *site) {
	const table, tag, user = `<img src=x onerror=alert(1)>`, `<script>alert()</script><b>bold</b>`, `=SUM(A1)`
	own.loadText(warehouse, "tables.sql", `create table shop.raw."`+table+`" (id int);`)
	var log strings.Builder
	for _, daysAgo := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 20} {
		log.WriteString(logLine(daysAgo, user, tag, `select id from shop.raw."`+table+`"`))
	}
	log.WriteString(logLine(1, user, tag, `select id from from`))
	log.WriteString(logLine(2, "admin", "", `alter table shop.raw."`+table+`" add column added int`))
	own.loadText(warehouse, "log.jsonl", log.String())

	for fragment, texts := range map[string][]string{
		"#/?q=onerror":          {table},
		"#/unobserved?show=all": {table, tag},
		"#/sources":             {"1 hole", "1 statement could not be analysed"},
		"#/dataset?name=" + url.QueryEscape("SHOP.RAW."+table):      {table, tag, "Column added", "admin"},
		"#/column?name=" + url.QueryEscape("SHOP.RAW."+table+".ID"): {table, tag},
	} {
		b.open(fragment)
		b.sees(texts...)
		b.has("main img, main script", 0)
	}
	b.open("#/dataset?name=" + url.QueryEscape("SHOP.RAW."+table))
	b.sees("Logs incomplete")
	b.look("hostile-names")
	b.open("#/sources")
	b.sees("1 hole")
	b.look("troubled-sources")
	b.open("#/unobserved?show=all")
	b.wantAmong(b.exported("principal"), "'"+user)
}

func loadCrowd(s *site, readers int) {
	s.loadText(warehouse, "crowd.sql", `create table shop.raw.popular (id int);`)
	var log strings.Builder
	for i := range readers {
		log.WriteString(logLine(1, fmt.Sprint("reader_", i), "", "select id from shop.raw.popular"))
	}
	s.loadText(warehouse, "crowd.jsonl", log.String())
}

// crowd has more consumers than one page of the API holds.
func crowd(b *tab, own *site) {
	loadCrowd(own, 1100)
	b.open("#/column?name=popular.id")
	b.sees("1,100 unobserved", "Not drawn: 1,092 downstream")
	b.has(consumerRows, 0)
	b.look("crowd")
	b.click(".group summary", "Readers")
	b.sees("25 of 1,100")
	b.click(".group button", "Show more")
	b.has(consumerRows, 125)
	if got := len(b.exported("consumer")); got != 1100 {
		b.t.Errorf("%d consumers were exported", got)
	}
	b.open("#/column?name=popular.id&group=DEPTH&named=reader_109")
	b.sees("Depth 1", "11 unobserved")
}

// BenchmarkOpenCrowdedColumn times a fresh load of the page, until every part of the view is drawn.
// It also reports how long the verdict and the grouped consumers took, which come first.
func BenchmarkOpenCrowdedColumn(b *testing.B) {
	own := newSite(b)
	loadCrowd(own, 50_000)
	page := newTab(b).on(b, own.URL)
	var toConsumers time.Duration
	for b.Loop() {
		start := time.Now()
		page.do(chromedp.Navigate("about:blank"), chromedp.Navigate(own.URL+"/#/column?name=popular.id"), chromedp.WaitVisible(".group summary"))
		toConsumers += time.Since(start)
		page.sees("50,000 unobserved", "Not drawn")
	}
	b.ReportMetric(toConsumers.Seconds()/float64(b.N), "s-to-consumers")
}
