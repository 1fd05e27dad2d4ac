package web_test

import (
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// places gives where each card is, by its name.
func (b *tab) places() map[string]string {
	return eval[map[string]string](b, `Object.fromEntries([...document.querySelectorAll(".box")].map((e) => {
		const {x, y} = e.getBoundingClientRect(), frame = document.querySelector(".canvas").getBoundingClientRect()
		return [e.dataset.name, [x - frame.x, y - frame.y].map(Math.round).join()]
	}))`)
}

// inView waits until a card is wholly inside the picture's frame.
func (b *tab) inView(name string) {
	b.t.Helper()
	b.until(name+" to be in view", func() bool {
		return eval[bool](b, `((card, frame) => !!card && card.left >= frame.left && card.right <= frame.right && card.top >= frame.top && card.bottom <= frame.bottom)(
			...[%s, ".canvas"].map((selector) => document.querySelector(selector)?.getBoundingClientRect()))`, fmt.Sprintf(`.box[data-name=%q]`, name))
	})
}

func lineage(b *tab) {
	b.open(channel + "&steps=1")
	b.sees("Not drawn:")
	b.inView("SHOP.MARTS.FCT_ORDERS")
	for _, selector := range []string{".edge.rows", ".edge:not(.rows)", ".box.end", ".box.origin .part.origin", ".box .job"} {
		if b.count(".canvas "+selector) == 0 {
			b.t.Errorf("the picture has no %s", selector)
		}
	}
	const notDrawn = `document.querySelector(".picture + .legend").innerText`
	expand := func(button string) {
		before, legend := b.places(), eval[string](b, notDrawn)
		b.click(button, "")
		b.until("more to be drawn", func() bool { return eval[string](b, notDrawn) != legend })
		now := b.places()
		for name, place := range before {
			if now[name] != place {
				b.t.Errorf("%s has moved from %s to %s", name, place, now[name])
			}
		}
	}
	expand(".expand.up")
	for b.count(".expand.down") > 0 {
		expand(".expand.down")
	}
	if left := eval[string](b, notDrawn); strings.Contains(left, "downstream") {
		b.t.Errorf("no consumer is left to expand, and the legend says %q", left)
	}
	b.click("button", "Fit to the frame")
	b.inView("Board pack")
	drawn := b.count(".box")
	b.reopen()
	b.has(".box", drawn)
	b.look("expanded")
	b.click("button", "Show upkeep")
	b.until("upkeep to be drawn", func() bool { return b.count(".box.upkeep") > 0 })

	b.open("#/column?name=raw.orders.status&steps=5&full=yes")
	b.inView("Board pack")
	b.t.Logf("%d lines", b.count(".canvas .edge"))
	if lines := b.count(".canvas .edge"); lines > 60 {
		b.t.Errorf("there are %d lines", lines)
	}
	b.look("five-steps")
	b.inView("Board pack")
	fitted := b.places()["Board pack"]
	b.click("button", "Zoom in")
	b.until("it to zoom", func() bool { return b.places()["Board pack"] != fitted })
	zoomed := b.places()["Board pack"]
	for _, step := range []input.DispatchMouseEventParams{{Type: "mousePressed", X: 20}, {Type: "mouseMoved", X: 90}, {Type: "mouseReleased", X: 90}} {
		step.Y, step.Button, step.ClickCount = 70, "left", 1
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, step)
		check(b.t, err)
	}
	b.until("it to pan", func() bool { return b.places()["Board pack"] != zoomed })
	b.press(kb.Escape)
	b.has(".lineage.full", 0)
}

func pictureEvidence(b *tab) {
	// Status only filters the rows of what is made from it, so no line beyond that carries its values.
	b.open("#/column?name=marts.fct_orders.status&steps=3")
	b.click(`.box[data-name="Board pack"] .pick`, "")
	b.has(".inspector", 1)
	b.inView("Board pack")
	if text := eval[string](b, `document.querySelector(".inspector").innerText`); strings.Contains(text, "Values flow") {
		b.t.Errorf("the way to the dashboard is\n%s", text)
	}
	if lit, dim := b.count(".edge.lit"), b.count(".edge.dim"); lit < 3 || dim == 0 {
		b.t.Errorf("%d lines are lit, and %d dimmed", lit, dim)
	}
	b.look("picked")

	b.click(`.box[data-name$="STG_ORDERS"] .part:not(.head) .pick`, "")
	b.reopen()
	b.until("the SQL of a step upstream", func() bool { return b.count(".inspector pre") > 0 })
	b.click("button", "Close the evidence")
	b.has(".inspector", 0)
	eval[bool](b, `document.querySelector(".reach").dispatchEvent(new MouseEvent("click", {bubbles: true}))`)
	b.until("a line's evidence", func() bool { return b.count(".inspector .evidence") > 0 })
}
