// Package judge marks the exercises, by what an answer does and never by how it
// is written, so an answer may be in Go or in Starlark. It races the answer, to
// see that it does no harm, and calls it step by step in experiments, to see that
// it does its job.
package judge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
	"github.com/lockrace/lockrace/race_harness/internal/view"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// The checks of each exercise, by its number or letter, in the order that gives
// the clearest story. One worker alone comes first: a typing mistake shows best there.
var (
	exercises = map[string][]check{
		"1": {locksAndUnlocks, followsTheLease, takesTurns, crashes, lostReplies, reportsErrors},
		"2": {locksAndUnlocks, followsTheLease, takesTurns, slowHolder, admitsLoss, crashes, lostReplies, reportsErrors},
		"3": {locksAndUnlocks, followsTheLease, takesTurns, stalls, admitsLoss, releasesAtomically, crashes, lostReplies, reportsErrors},
		"4": {
			stopsRenewing, locksAndUnlocks, followsTheLease, rests, takesTurns, slowWork, renewsOneLease, slowerWork,
			renewsOnlyItsOwn, admitsLoss, outlastsAnError, endsWithItsHold, releasesAtomically, reportsErrors, crashes, lostReplies, stalls,
		},
		"5": {servesHolders, pausedHolder, storeStalls, storeFailovers, survivesEveryOrder},
		"a": asGoodAsV4, "b": asGoodAsV4, "c": asGoodAsV4, "d": callSite, "e": callSite,
	}
	asGoodAsV4 = []check{locksAndUnlocks, followsTheLease, takesTurns, crashes, lostReplies, stalls, failovers, admitsLoss, releasesAtomically, reportsErrors}
	callSite   = []check{countsOneSale, countsEverySale, slowWork, reportsFailures, crashes, locksOneProduct}
)

// A check returns what is wrong with an answer.
type check struct {
	name string
	run  func(*trial) error
}

// A Judge marks one answer.
type Judge struct {
	Run sim.Runner
	// Answer is a lock or a call site. A fenced store has no New, only its Workload.
	Answer     sim.Lock
	SearchTime time.Duration // the real time that each search may take
}

// A Result is how one check went.
type Result struct {
	Check string
	Err   error     // what was wrong, if it failed
	Story view.Race // of the race that shows that, if any
	Note  string    // what else the learner should know
}

// A trial is one check under way.
type trial struct {
	Judge
	Result
	ctx context.Context
}

// Mark reports on each check of an exercise, up to the first that fails.
func (j Judge) Mark(ctx context.Context, exercise string, report func(Result)) (solved bool) {
	if j.Answer.Name = "yours"; j.Answer.New == nil {
		j.Answer.New = func(env sim.Env) sim.Locker { return v5.NewFenced(env.Pool, env.Key, env.Lease) }
		scripts := &j.Answer.Workload // an empty one would stand for the harness's own
		scripts.ReadScript, scripts.WriteScript = cmp.Or(scripts.ReadScript, "-- missing:"), cmp.Or(scripts.WriteScript, "-- missing:")
	}
	var err error
	j.Answer, err = sim.Calibrate(ctx, j.Run, sim.Config{Lock: j.Answer, Workers: 2, Increments: 1, Lease: time.Second})
	for _, c := range exercises[exercise] {
		t := &trial{j, Result{Check: c.name, Err: err}, ctx}
		if err == nil {
			t.Err = c.run(t)
		}
		t.Story.Conclusion, t.Story.Cure, t.Story.CureLock = "", "", "" // Err concludes, and the cure is the answer
		t.noteRedisError()
		report(t.Result)
		if solved = t.Err == nil; !solved {
			break
		}
	}
	return solved
}

var redisError = regexp.MustCompile(`^(ERR|WRONGTYPE|EXECABORT) `)

// noteRedisError gives an error that the story met once, and whole: it is too
// long for a row, and the answer may have dropped it.
func (t *trial) noteRedisError() {
	for i, f := range t.Story.Frames {
		if redisError.MatchString(f.Reply) && !workload.IsRefusal(f.Reply) {
			t.Note = cmp.Or(t.Note, fmt.Sprintf("Redis answered %s with an error: %s", f.Label, f.Reply))
			t.Story.Frames[i].Reply, t.Err = "an error", complain("%s", strings.ReplaceAll(t.Err.Error(), f.Reply, "see below"))
		}
	}
}

// A complaint says, in whole sentences, what the judge saw go wrong. Any other
// error is a lock that cannot be raced: it panics, spins or leaks goroutines.
type complaint struct{ error }

func complain(format string, args ...any) error { return complaint{fmt.Errorf(format, args...)} }

// Hints returns the paragraphs of a hints.txt, for "Go" or for "Starlark". A line
// that starts with a language and a colon is for that language alone.
func Hints(file []byte, language string) []string {
	text := strings.ReplaceAll(strings.ReplaceAll("\n"+string(file), "\r", ""), "\n"+language+": ", "\n")
	return strings.Split(strings.TrimSpace(regexp.MustCompile(`\n(Go|Starlark): .*`).ReplaceAllString(text, "")), "\n\n")
}

// ShowHints returns the first n hints for Go, and under them more, if there are more.
func ShowHints(file []byte, n int, more string) (shown string) {
	for i, hint := range Hints(file, "Go") {
		if i == n {
			return strings.TrimSpace(shown + more)
		}
		shown += fmt.Sprintf("Hint %d: %s\n", i+1, strings.ReplaceAll(hint, "\n", "\n        "))
	}
	return shown + "That was the last hint. An answer is in docs/exercises/solutions."
}
