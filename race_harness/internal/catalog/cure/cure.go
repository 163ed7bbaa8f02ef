// Package cure says what to do about a failure, and which lock of the catalog
// shows how. It imports none of them, so locktest can name a cure too.
package cure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Cure is what to do about a failure.
type Cure struct {
	Words   string // a clause that needs no chapter, and names the command to change
	Lock    string // one that is free of this failure in this scenario, if any is
	Chapter string // its path from the top of the repository
}

// String returns the cure in a sentence or two.
func (c Cure) String() string {
	if c.Lock == "" {
		return fmt.Sprintf("%s. See %s.", c.Words, c.Chapter)
	}
	return fmt.Sprintf("%s. See %s, in %s.", c.Words, c.Lock, c.Chapter)
}

// A lesson is a lock of the course, and its chapter. They are in order: each has
// what those before it have.
type lesson int

const (
	none lesson = iota
	v1
	v2
	v3
	v4
	v5
	fenced
	maxHold
	quorum
)

var lessons = [...]struct{ lock, chapter string }{
	none:    {"", "docs/10-using-the-lock.md"},
	v1:      {"v1", "docs/01-setnx-getset.md"},
	v2:      {"v2", "docs/02-set-ex-nx.md"},
	v3:      {"v3", "docs/03-token-owner.md"},
	v4:      {"v4", "docs/04-lua-release.md"},
	v5:      {"v5", "docs/05-watchdog.md"},
	fenced:  {"v5-fenced", "docs/06-fencing.md"},
	maxHold: {"dlock-max-hold", "docs/05-watchdog.md"},
	quorum:  {"", "docs/09-failover-redlock.md"},
}

// An advice is what to do, and the lesson that teaches it. In the words,
// {command} is the one to blame.
type advice struct {
	words string
	lesson
}

// byCause has the usual advice for each cause.
var byCause = map[analysis.Cause]advice{
	analysis.NoLock:           {"write a key that keeps the others out, before the work", v1},
	analysis.NoExpiry:         {"{command} must give the key its TTL, in the same command", v2},
	analysis.FalseGrant:       {"Lock must succeed only if {command} has granted the lock; an error or no answer is no grant", v2},
	analysis.ForcedEntry:      {"{command} must take the lock only if it is free, in the same command that finds it free", v2},
	analysis.RemovedByWaiter:  {"do without {command}: only the owner may remove a lock, and the TTL frees a dead owner's", v2},
	analysis.ClientClock:      {"{command} goes by a worker's clock; give Redis a duration, and leave the time to it", v2},
	analysis.SharedToken:      {"make a new random token for each acquisition, so that {command} can tell two holds apart", v3},
	analysis.UncheckedRelease: {"{command} must remove the lock only if it holds this worker's token", v3},
	analysis.SplitRelease:     {"move {command} and its check into one atomic script", v4},
	analysis.ReleaseMisses:    {"the lock is still there after {command}; Unlock must remove it, so check the key, the token's spelling and the comparison", v4},
	analysis.UncheckedRenewal: {"{command} must change the lock only if it holds this worker's token, checked in the same script", v5},
	analysis.SplitRenewal:     {"move {command} and its check into one atomic script", v5},
	analysis.LeaseTooLong:     {"{command} must give the key the lease as its TTL, and no more", v2},
	analysis.LeaseTooShort:    {"renew the lease while the work goes on", v5},
	analysis.PausedHolder:     {"no lease can prevent this, so have the store refuse a stale holder, by a fence", fenced},
	analysis.LockForgotten:    {"no lock on one server can prevent this, so have the store refuse a stale holder, by a fence", fenced},
	analysis.EndlessRenewal:   {"stop renewing after a maximum hold, as dlock's option WithMaxHold does", maxHold},

	analysis.UnlockWithoutLock: {"call Unlock only after a Lock that succeeded", none},
	analysis.LockBypassed:      {"every path to the data must take the lock, and stop if it cannot", none},
	analysis.DifferentKeys:     {"build the key from one spelling of the data's name, in one place", none},
	analysis.EarlyUnlock:       {"unlock only when the write has landed", none},
	analysis.EarlyRead:         {"take the lock first, and then read", none},
}

// byForm has the advice for the forms of a cause that the usual one does not fit.
var byForm = map[analysis.Form]advice{
	analysis.Early:       {"{command} must give the key the whole lease: check the unit, seconds or milliseconds", v5},
	analysis.TTLRemoved:  {"{command} takes the key's TTL away; a worker that has not got the lock must not write to it", v2},
	analysis.OwnTTL:      {"{command} takes the key's TTL away; a holder that writes to its lock must set the TTL again", v5},
	analysis.OwnLock:     {"do without {command}: only Unlock may remove a live lock", v2},
	analysis.OwnTry:      {leaveItAlone, v2},
	analysis.NoLonger:    {"after {command}, Lock must fail if the lease has run out in the meantime", quorum},
	analysis.Minority:    {"Lock must count its grants against all the servers, not those that answered", quorum},
	analysis.NothingSent: {"Unlock must send a command that removes the lock", v4},
	analysis.AfterUnlock: {"Unlock must stop {command}, even when its release fails", v5},
}

const leaveItAlone = "{command} must change the lock only when it gets it; a try that is refused must leave it as it is"

func adviceFor(r analysis.Reason) (advice, bool) {
	if r.Cause == analysis.UncheckedRenewal && r.Form == analysis.InLock {
		return advice{leaveItAlone, v2}, true
	}
	if special, ok := byForm[r.Form]; ok {
		return special, true
	}
	usual, ok := byCause[r.Cause]
	return usual, ok
}

// firstWithout returns the first lesson that is free of a kind of failure in a
// scenario, where that can be a later one than the cause asks for.
func firstWithout(kind analysis.Kind, scenario string) lesson {
	switch {
	case scenario == "slow-release":
		return v4
	case kind != analysis.LostUpdate && kind != analysis.Overlap:
		return none
	}
	return map[string]lesson{"clock-skew": v2, "slow-work": v5, "pause": fenced, "failover": fenced, "hung-holder": fenced}[scenario]
}

// neighbours are for the locks that are there to show one mistake, and that have
// one beside them without it. With no words, the usual ones are right.
var neighbours = map[string]struct {
	cause       analysis.Cause
	lock, words string
}{
	"v1-bare":        {analysis.NoExpiry, "v1", "let a dead holder's lock run out"},
	"v1-unchecked":   {analysis.ForcedEntry, "v1", "check the reply to {command}, so that only one wins"},
	"v5-lease":       {analysis.LeaseTooShort, "v5", nameNoLease},
	"default-lease":  {analysis.LeaseTooShort, "with-lock", nameNoLease},
	"early-defer-v2": {analysis.UnlockWithoutLock, "with-lock-v2", ""},
	"self-call":      {analysis.LockBypassed, "self-call-fixed", ""},
	"two-keys":       {analysis.DifferentKeys, "two-keys-fixed", ""},
	"late-commit":    {analysis.EarlyUnlock, "late-commit-fixed", ""},
	"goroutine":      {analysis.EarlyUnlock, "goroutine-fixed", ""},
	"early-read":     {analysis.EarlyRead, "early-read-fixed", ""},
}

const nameNoLease = "name no lease, so that the watchdog renews the lock while the work goes on"

// A Case is a race that needs a cure.
type Case struct {
	Lock     string
	Scenario string // empty for a schedule
	Verdict  analysis.Verdict
}

// Cure returns the cure for one of the race's failures. There is none if its
// cause is unknown, or the lock already does all that can be done.
func (c Case) Cure(f analysis.Failure) (Cure, bool) {
	r := chief(f.Reasons)
	usual, ok := adviceFor(r)
	if !ok || usual.lesson == fenced && c.Verdict.Fenced {
		return Cure{}, false
	}
	words, teaches := usual.words, usual.lesson
	if teaches != none {
		teaches = max(teaches, firstWithout(f.Kind, c.Scenario))
	}
	if teaches == v4 && r.Cause == analysis.UncheckedRelease {
		words += ", checked in the same script"
	}
	cure := Cure{Lock: lessons[teaches].lock, Chapter: lessons[teaches].chapter}

	switch own := neighbours[c.Lock]; {
	case own.cause == r.Cause && teaches == usual.lesson:
		words, cure.Lock = cmp.Or(own.words, words), own.lock
		if own.lock == lessons[v1].lock {
			cure.Chapter = lessons[v1].chapter
		}
	case r.Cause == analysis.LeaseTooShort && r.Form == analysis.Usual && c.Verdict.Renewed:
		words, cure.Lock = "the renewals came too late or stopped too soon: renew every third of the lease, until Unlock", ""
	case teaches == v2 && r.Cause != analysis.ClientClock && c.Verdict.AtomicTTL, // it has what v2 would show
		teaches == fenced && (f.Kind == analysis.Overlap || c.Scenario == "hung-holder"), // a fence keeps nobody out
		cure.Lock == c.Lock:
		cure.Lock = ""
	}
	cure.Words = strings.ReplaceAll(words, "{command}", Command(r))
	return cure, true
}

// Command names the command that is to blame for a reason, and its line if that
// is known: "the DEL at lock.go:70".
func Command(r analysis.Reason) string {
	verb := view.Verb(r.Event)
	switch {
	case verb == "":
		return "Redis"
	case r.Event.Command.Name().Script == verb:
		verb += " script"
	}
	if line := view.Line(r.Event.Source); line != "" {
		verb += " at " + line
	}
	return "the " + verb
}

// chief picks the reason to act on: the last, unless the trouble began with a
// bug that is not in a release or a renewal.
func chief(reasons []analysis.Reason) analysis.Reason {
	for _, r := range reasons {
		if r.IsBug() && r.Cause != analysis.Unknown && (byCause[r.Cause].lesson <= v2 || r.Form == analysis.InLock) {
			return r
		}
	}
	for _, r := range slices.Backward(reasons) {
		if r.IsBug() {
			return r
		}
	}
	return reasons[len(reasons)-1]
}
