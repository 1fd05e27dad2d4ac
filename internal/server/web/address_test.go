package web_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

func (b *tab) wantValue(selector, want string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%s to hold %q", selector, want), func() bool { return b.count(selector) == 1 && b.value(selector) == want })
}

func address(b *tab) {
	const named, lastDay = `[name="named"]`, `[aria-label="Last day of the window"]`
	b.open(channel)
	b.click("button.name", "Board pack")
	b.reopen()
	b.sees("Path and evidence")
	b.click("dialog a", "REVENUE_BY_CHANNEL")
	b.has("dialog", 0)
	b.back()
	b.sees("Path and evidence")

	b.open(channel)
	all, today := b.count(consumerRows), time.Now().UTC().Format(time.DateOnly)
	b.click(".tabs a", "Exports")
	b.fill(named, "partner")
	b.fill(lastDay, "2001-02-07")
	b.sees("Feb 7, 2001")
	b.back()
	b.wantValue(named, "")
	b.wantValue(lastDay, today)
	b.until("every consumer", func() bool { return b.count(consumerRows) >= all })
	for selector, want := range map[string]string{`[name="days"]`: "7 days,30 days,90 days,180 days,365 days", `[name="steps"]`: "1 step,2 steps,3 steps,5 steps"} {
		if got := eval[string](b, `[...document.querySelector(%s).options].map((o) => o.text).join()`, selector); got != want {
			b.t.Errorf("the choices are %s", got)
		}
	}

	days := eval[string](b, `document.querySelector(".banner p .muted").innerText`)
	link := b.copiedLink()
	b.open(link)
	if !strings.Contains(link, "until="+today) || !strings.Contains(link, "since=") {
		b.t.Errorf("the window of %s will move", link)
	}
	b.sees(days)
	b.open("#/unobserved")
	b.sees("Readers")
	if link := b.copiedLink(); !regexp.MustCompile(`week=\d{4}-\d\d-\d\d$`).MatchString(link) {
		b.t.Errorf("the week of %s will move", link)
	}

	const query = `[name="query"]`
	b.open("#/explorer")
	b.fill(query, "{ owners }")
	link = b.copiedLink()
	b.fill(query, "{ namespaces { name } }")
	eval[string](b, `location.hash = %s`, link)
	b.wantValue(query, "{ owners }")

	b.open("#/review")
	b.fill(`[name="sql"]`, "drop table x")
	b.click(".tabs a", "Pick a change")
	b.has(`[name="dataset"]`, 1)
	b.click(".tabs a", "Paste a migration")
	b.wantValue(`[name="sql"]`, "drop table x")
}

// keepsItsPlace needs the crowd.
func keepsItsPlace(b *tab) {
	const rows = ".card tbody tr:has(.actions)"
	scrolled := func() int { return eval[int](b, `Math.round(scrollY)`) }
	b.open("#/unobserved?show=all&week=" + time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
	b.click("button", "Show more")
	b.has(rows, 125)
	eval[any](b, `document.querySelectorAll(%s)[38].scrollIntoView({block: "center"}) ?? 0`, rows)
	place := scrolled()
	b.until("the place to be kept", func() bool { return eval[bool](b, `Object.values(sessionStorage).includes(String(scrollY))`) })
	b.click(rows+":nth-child(39) a", "")
	b.sees("Columns")
	b.back()
	b.has(rows, 125)
	b.until("the same place", func() bool { return scrolled() == place && place > 0 })

	// The second Ctrl+Enter comes while the first is on its way.
	b.click(rows+":nth-child(39) button", "Acknowledge")
	b.fill(`[name="note"]`, "  Known  ")
	eval[any](b, `[1, 2].map(() => document.forms[0].dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", ctrlKey: true})))`)
	b.sees("is acknowledged until")
	b.has(rows, 125)
	if max(scrolled()-place, place-scrolled()) > 40 {
		b.t.Errorf("the page has moved from %d to %d", place, scrolled())
	}
	b.open("#/explorer?query=" + url.QueryEscape(`{ journal(kind: "acknowledgement") { totalCount nodes { body } } }`))
	b.submit(nil)
	b.sees(`"totalCount": 1`, `\"Known\"`)
}
