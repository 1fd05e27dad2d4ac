package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/downwind-data/downwind/ingest"
)

// showProgress follows the bytes read from the inputs, on a terminal only. With none, it shows
// that work goes on. It gives the function that clears the bar.
func showProgress(inputs []ingest.Input) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	const unknown = -1
	var total int64
	streams := len(inputs) == 0
	for _, input := range inputs {
		if input.Wanted() {
			total, streams = total+input.Size, streams || input.Path == ""
		}
	}
	// The bar stays short of its end while the graph is built.
	total += total/100 + 1
	if streams {
		total = unknown
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("ingesting"),
		progressbar.OptionShowBytes(len(inputs) > 0), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
	for i, input := range inputs {
		inputs[i].Open = func() (io.ReadCloser, error) {
			file, err := input.Open()
			return counted{new(progressbar.NewReader(file, bar)), file}, err
		}
	}
	// A bar that cannot be drawn is no reason to stop.
	return func() { _ = bar.Finish() }
}

// counted closes only the file. The library's reader would finish the bar too.
type counted struct {
	io.Reader
	io.Closer
}
