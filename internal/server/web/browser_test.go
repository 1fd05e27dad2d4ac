package web_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const laptop = 1366

// patience only bounds a test that is failing.
const patience = 30 * time.Second

// tab drives the page as a person would. Any error or warning on its console, such as a breach of
// the content security policy, fails the test.
type tab struct {
	t         testing.TB
	ctx       context.Context
	site      string
	downloads string
	// refusals is set once a 401 or a 403 is no longer a fault.
	refusals *atomic.Bool
}

func newTab(t testing.TB) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium")
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	downloads := t.TempDir()
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	console := chromedp.Console(ctx)
	refusals := new(atomic.Bool)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if refusals.Load() && refusal.MatchString(fmt.Sprint(message)) {
				continue
			}
			if message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleWarning || message.IsException() {
				t.Errorf("on the console: %s (%s)", message, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		stop()
		watching.Wait()
	})
	b := &tab{t: t, ctx: ctx, downloads: downloads, refusals: refusals}
	b.do(chromedp.EmulateViewport(laptop, 850))
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(t, err)
	_, err = chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	check(t, err)
	return b
}

// on gives the same tab, for another test and site.
func (b *tab) on(t testing.TB, site string) *tab {
	return &tab{t: t, ctx: b.ctx, site: site, downloads: b.downloads, refusals: b.refusals}
}

var refusal = regexp.MustCompile(`the server responded with a status of 40[13]`)

func (b *tab) expectRefusals() {
	b.refusals.Store(true)
	b.t.Cleanup(func() { b.refusals.Store(false) })
}

// leaveBy presses a button that goes to another site, and waits to be sent back.
func (b *tab) leaveBy(button string) {
	b.t.Helper()
	eval[bool](b, `window.left = true`)
	b.click("button", button)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(15 * time.Millisecond) {
		// Between the two there is no page to ask.
		if back, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.left && !!document.querySelector("main")`)); back {
			return
		}
	}
	b.t.Fatalf("it never came back. The page says:\n%s", b.text())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// eval takes an expression with a %s for each argument.
func eval[T any](b *tab, expression string, arguments ...any) T {
	b.t.Helper()
	for i, argument := range arguments {
		literal, err := json.Marshal(argument)
		check(b.t, err)
		arguments[i] = literal
	}
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, arguments...)))
	check(b.t, err)
	return result
}

func (b *tab) text() string { return eval[string](b, `document.body.innerText`) }

func (b *tab) count(selector string) int {
	return eval[int](b, `document.querySelectorAll(%s).length`, selector)
}

// until waits for the page to have loaded all that it is loading, and for a condition.
func (b *tab) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !holds() || b.count(`[aria-busy="true"]`) > 0; time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s. The page says:\n%s", what, b.text())
		}
	}
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("%q", text), func() bool { return strings.Contains(b.text(), text) })
	}
}

func (b *tab) has(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf("%d of %s", want, selector), func() bool { return b.count(selector) == want })
}

// open loads an address afresh, as someone who was sent it would.
func (b *tab) open(fragment string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.site+"/"+fragment))
	b.has("main", 1)
}

func (b *tab) reopen() {
	b.t.Helper()
	b.open(eval[string](b, `location.hash`))
}

// click presses the first element that fits the selector and has the text in itself or its label.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	const find = `[...document.querySelectorAll(%s)].find((e) => (e.textContent + e.ariaLabel).includes(%s))`
	b.until(fmt.Sprintf("%s with %q", selector, text), func() bool { return eval[bool](b, `!!`+find, selector, text) })
	eval[any](b, find+`.click() ?? 0`, selector, text)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// submit fills in the page's form, and sends it.
func (b *tab) submit(values map[string]string) {
	b.t.Helper()
	b.has("form", 1)
	for name, value := range values {
		b.fill(`form [name="`+name+`"]`, value)
	}
	b.click(`form [type="submit"]`, "")
}

func (b *tab) fill(selector, value string) {
	b.t.Helper()
	b.has(selector, 1)
	eval[any](b, `((e) => { e.value = %s; return e.dispatchEvent(new Event("input", {bubbles: true})) })(document.querySelector(%s))`, value, selector)
}

func (b *tab) value(selector string) string {
	return eval[string](b, `document.querySelector(%s).value`, selector)
}

func (b *tab) back() { eval[any](b, `history.back() ?? 0`) }

// record opens an action's form, sends it, and waits for the sentence that says what was recorded.
func (b *tab) record(button string, values map[string]string, said string) {
	b.t.Helper()
	b.click("button", button)
	b.submit(values)
	b.until(said, func() bool {
		return strings.Contains(eval[string](b, `document.querySelector(".toast")?.innerText ?? ""`), said)
	})
}

// copiedLink gives the fragment of what Copy link puts on the clipboard.
func (b *tab) copiedLink() string {
	b.t.Helper()
	eval[any](b, `(navigator.clipboard.writeText = async (text) => { window.copied = text }, 0)`)
	b.click("button", "Copy link")
	return "#" + strings.SplitN(eval[string](b, `window.copied`), "#", 2)[1]
}

// export presses an export button, and gives the file that the browser saves.
func (b *tab) export(format string) string {
	b.t.Helper()
	b.click("button", "Export "+format)
	format, _, _ = strings.Cut(format, " ")
	var files []string
	b.until("a download", func() bool {
		files, _ = filepath.Glob(filepath.Join(b.downloads, "*."+strings.ToLower(format)))
		return len(files) > 0
	})
	content, err := os.ReadFile(files[0])
	check(b.t, err)
	check(b.t, os.Remove(files[0]))
	return string(content)
}

// exported gives one column of the view's CSV.
func (b *tab) exported(heading string, sheet ...string) []string {
	b.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(b.export(strings.Join(append([]string{"CSV"}, sheet...), " of ")))).ReadAll()
	check(b.t, err)
	var cells []string
	for i := range rows[0] {
		if rows[0][i] == heading {
			for _, row := range rows[1:] {
				cells = append(cells, row[i])
			}
		}
	}
	return cells
}

// look checks that the view fits a phone and a laptop, with no table that scrolls sideways on the phone.
// If WEB_SCREENSHOTS names a folder, it saves the view there at both widths and in both themes.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, width := range []int64{390, laptop} {
		b.do(chromedp.EmulateViewport(width, 850))
		b.has(".skeleton", 0)
		if eval[bool](b, `[document.documentElement, ...document.querySelectorAll(".scroll, dialog")].some((e) => e.scrollWidth > e.clientWidth + 1)`) {
			b.t.Errorf("%s is wider than a window of %d", name, width)
		}
		folder := os.Getenv("WEB_SCREENSHOTS")
		if folder == "" {
			continue
		}
		capture := chromedp.FullScreenshot(100)
		if b.count("dialog, .full") > 0 {
			capture = chromedp.CaptureScreenshot()
		}
		for _, theme := range []string{"dark", "light"} {
			eval[string](b, `document.documentElement.dataset.theme = %s`, theme)
			image, err := chromedp.Run(b.ctx, capture)
			check(b.t, err)
			check(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, theme)), image, 0o600))
		}
	}
}
