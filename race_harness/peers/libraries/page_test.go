package libraries

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the measured parts of the docs")

// A page is a file of the docs, with blocks that these tests measure.
type page struct {
	path string
	mu   sync.Mutex
}

var librariesPage = &page{path: "../../../docs/libraries.md"}

// keep compares a block with what rewrite makes of it, or with -update replaces it.
func (p *page) keep(t *testing.T, name string, rewrite func(old string) string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	text, err := os.ReadFile(p.path)
	require.NoError(t, err)
	opening, closing := "<!-- measured: "+name+" -->\n", "<!-- /measured -->"
	before, rest, opened := strings.Cut(string(text), opening)
	old, after, closed := strings.Cut(rest, closing)
	require.True(t, opened && closed, "%s has no block %q", p.path, name)
	block := rewrite(old)
	if *update && block != old {
		require.NoError(t, os.WriteFile(p.path, []byte(before+opening+block+closing+after), 0o644))
		return
	}
	assert.Equal(t, block, old, "%s is stale: run go test -tags realredis ./libraries -update in race_harness/peers", p.path)
}

func header(titles ...string) string {
	return line(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func line(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func fenced(language, text string) string { return "```" + language + "\n" + text + "```\n" }
