// Package exercisetest lets the tests under docs/exercises reach their judges,
// which are internal. It is of no use elsewhere: to test a lock, see locktest.
package exercisetest

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

//nolint:revive // these are what an answer is made of, and package sim documents them
type (
	Lock   = sim.Lock
	Env    = sim.Env
	Locker = sim.Locker
	Job    = sim.CallSiteJob
)

var (
	// ErrNotHeld is what a judge wants from Unlock when the lock was lost.
	ErrNotHeld = sim.ErrNotHeld
	hint       = flag.Uint("hint", 0, "show this many hints, if the exercise is not solved")
	searchTime = flag.Duration("search-time", time.Minute, "the real time that each search may take")
)

// learn holds a judge's input open. So the judge ends with learn, even if learn is
// killed while an init function of the answer's loops.
func init() {
	if os.Getenv("LOCKRACE_LEARN") != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
}

// Judge prints each check of an exercise, and fails t at the first that fails.
func Judge(t *testing.T, exercise string, answer Lock) {
	debug.SetGCPercent(800) // races make much garbage and keep little
	err := judge.Mark(t.Context(), sim.Simulated(t), exercise, answer, *searchTime, func(check view.Race) {
		if check.Conclusion == "" {
			fmt.Fprintf(t.Output(), "ok: %s\n%s", check.Title, text.Wrap(text.Normal, check.Note))
			return
		}
		words, stack, _ := strings.Cut(check.Conclusion, "\ngoroutine ") // a panic has one
		check.Title, check.Conclusion = "NOT YET: "+check.Title, words
		hints, _ := os.ReadFile("hints.txt") // a test runs in its exercise's folder
		fmt.Fprintf(t.Output(), "%s%s\n%s\n", text.Plain(text.Race(check)), whereItIs(stack),
			judge.ShowHints(hints, int(*hint), fmt.Sprintf("For a hint, end the command with: -hint %d", *hint+1)))
	})
	if err != nil {
		t.FailNow()
	}
	fmt.Fprintln(t.Output(), "Solved.")
}

// A frame of an answer: a function of an exercise, not of internal, then its file and line.
var answerFrame = regexp.MustCompile(`(?m)^\S+/docs/exercises/[^i]\S*?\.([\w.]+)\(.*\n\t.*/(\w+\.go:\d+)`)

// whereItIs lists the lines at which the answer panicked, hangs or still runs.
func whereItIs(panicked string) (places string) {
	running := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(panicked+"\n\n"+string(running[:runtime.Stack(running, true)]), "\n\n") {
		if frame := answerFrame.FindStringSubmatch(stack); frame != nil && frame[1] != "Test" && !strings.Contains(places, frame[2]+",") {
			places += fmt.Sprintf("A goroutine is at %s, in %s.\n", frame[2], frame[1])
		}
	}
	return places
}
