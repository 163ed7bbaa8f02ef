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

// A trial is one check under way.
type trial struct {
	ctx        context.Context
	run        sim.Runner
	answer     sim.Lock
	searchTime time.Duration // the real time that each search may take
	story      view.Race
}

// Mark makes an exercise's checks, and returns the error of the first that fails.
// It reports each as a race with the check's name for a title. Only the one that
// fails has a conclusion, and it has frames if a race shows what went wrong.
//
// The answer is a lock or a call site. Of exercise 5's, only the Workload counts.
func Mark(ctx context.Context, run sim.Runner, exercise string, answer sim.Lock, searchTime time.Duration, report func(view.Race)) (err error) {
	if answer.Name = "yours"; exercise == "5" {
		answer.New = func(env sim.Env) sim.Locker { return v5.NewFenced(env.Pool, env.Key, env.Lease) }
		scripts := &answer.Workload // an empty one would stand for the harness's own
		scripts.ReadScript, scripts.WriteScript = cmp.Or(scripts.ReadScript, "-- missing:"), cmp.Or(scripts.WriteScript, "-- missing:")
	}
	answer, err = sim.Calibrate(ctx, run, sim.Config{Lock: answer, Workers: 2, Increments: 1, Lease: time.Second, HangLimit: 3 * time.Second})
	for _, c := range exercises[exercise] {
		t := &trial{ctx: ctx, run: run, answer: answer, searchTime: searchTime}
		if err == nil {
			err = c.run(t)
		}
		if t.story.Title = c.name; err != nil {
			report(conclude(t.story, err))
			break
		}
		report(t.story)
	}
	return err
}

// conclude ends a story with what was wrong, and without the cure, which is the
// answer. An error from Redis is too long for a row, and the answer may have
// dropped it, so it moves to the conclusion.
func conclude(v view.Race, wrong error) view.Race {
	v.Conclusion, v.Cure, v.CureLock, v.Chapter = cmp.Or(wrong.Error(), "It fails."), "", "", ""
	for i, f := range v.Frames {
		if regexp.MustCompile(`^(ERR|WRONGTYPE|EXECABORT) `).MatchString(f.Reply) && !workload.IsRefusal(f.Reply) {
			if v.Frames[i].Reply = "an error"; !strings.Contains(v.Conclusion, f.Reply) {
				v.Conclusion = fmt.Sprintf("%s. Redis answered %s with an error: %s", strings.TrimSuffix(v.Conclusion, "."), f.Label, f.Reply)
			}
		}
	}
	return v
}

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
