//go:build sweep

package manual_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	// A command is in a code span or on a line of its own, and ends at a comment.
	command = regexp.MustCompile("(?m)(?:go run \\./race_harness|(?:^\\s*(?:\\$ )?|`|\\| )(?:\\./)?race_harness(?:\\.exe)?)" +
		"((?: +[^\\s`#|>][^\\s`]*)*) *(?:$|[`#|>])")
	placeholder = regexp.MustCompile(`^[A-Z]+(\.html)?$|[\[\]…]|\.\.\.`)
)

func TestCommandsRun(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, match := range command.FindAllStringSubmatch(text, -1) {
			args := strings.Fields(match[1])
			if slices.ContainsFunc(args, placeholder.MatchString) || slices.Contains(args, "--redis") {
				continue // a synopsis, or left to the tests that have a server
			}
			if slices.Contains(args, "site") {
				continue // it compiles the engine, and may serve for ever: peers/site tests it
			}
			if slices.Contains(args, "check") {
				continue // it runs in real time: the tests of package check and of peers/libraries do that
			}
			if slices.Contains(args, "learn") {
				continue // it would judge a learner's answers, and move their progress on
			}
			if len(args) == 0 {
				args = []string{"table"}
			}
			if strings.HasPrefix(args[0], "--") {
				args = append([]string{"table"}, args...)
			}
			if i := slices.Index(args, "-o"); i >= 0 {
				args = slices.Delete(args, i, i+2)
				writesReport(t, args)
				continue
			}
			assert.NotEmpty(t, harness(t, args, ""), "race_harness%s printed nothing", match[1])
		}
	})
}

// writesReport runs a report command into a folder that is soon gone.
func writesReport(t *testing.T, args []string) {
	if _, ran := done.LoadOrStore("-o "+strings.Join(args, " "), true); !ran {
		file := filepath.Join(t.TempDir(), "report.html")
		harness(t, append(args, "-o", file), "")
		assert.FileExists(t, file)
	}
}
