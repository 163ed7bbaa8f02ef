package check

import (
	"bytes"
	"strings"
	"sync"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// The limits on what an adapter prints.
const (
	maxOutput = 16 << 20 // bytes, on each of stdout and stderr
	maxLine   = 400      // bytes; the rest of a longer line is dropped
	tailLines = 12
)

// An output is an adapter's stdout or stderr. It keeps only the last lines.
type output struct {
	// take is offered each line, and reports whether it was part of the protocol.
	take    func(line string) bool
	flooded func()

	mu      sync.Mutex
	size    int
	partial []byte
	last    []string
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size += len(b); o.size > maxOutput {
		o.flooded()
	}
	for piece := range bytes.Lines(b) {
		o.partial = append(o.partial, piece[:min(len(piece), maxLine-len(o.partial))]...)
		if piece[len(piece)-1] != '\n' {
			break
		}
		if line := string(o.partial); !o.take(line) {
			o.last = append(o.last[max(len(o.last)-tailLines+1, 0):], line)
		}
		o.partial = o.partial[:0]
	}
	return len(b), nil
}

// tail returns the last lines, made safe to print, and without the empty ones.
func (o *output) tail() (lines []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for line := range strings.Lines(strings.Join(o.last, "\n") + "\n" + string(o.partial)) {
		if line = printable(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// printable takes out of a line whatever a terminal would obey.
func printable(line string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsGraphic(r):
			return r
		}
		return -1
	}, ansi.Strip(line)), " ")
}
