package analysis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

const a, b history.Worker = 0, 1

type event = history.Event

// follow analyses events on one server. It fills in what the simulation would:
// each worker's call to Lock, the phase of each command, and what it found.
func follow(events ...event) *analysis.Analysis {
	var (
		race  analysis.Analysis
		setup = history.Setup{Workers: 2, Servers: 2, Lease: time.Second, LockKey: "lock"}
		keys  = [2]map[string]history.Key{{}, {}}
	)
	for _, e := range append([]event{note(history.LockCalled, a), note(history.LockCalled, b)}, events...) {
		if e.Kind == history.Served {
			e.Phase = race.States[e.Worker].Phase
		}
		for i, c := range e.Changes {
			e.Changes[i].Before, keys[e.Server][c.After.Name] = keys[e.Server][c.After.Name], c.After
		}
		race.Observe(setup, e)
	}
	return &race
}

func judge(events ...event) analysis.Verdict { return follow(events...).Verdict() }

func note(kind history.Kind, w history.Worker) event { return event{Kind: kind, Worker: w} }

// sets is w's command that leaves the lock holding value, or deletes it.
func sets(w history.Worker, server int, value string) event {
	key := history.Key{Name: "lock"}
	if value != "" {
		key.Type, key.Items = "string", []history.Item{{Value: value}}
	}
	return event{Kind: history.Served, Worker: w, Server: server, Command: history.Command{"SET", value}, Changes: []history.Change{{After: key}}}
}

func TestWhoseLockWasDeleted(t *testing.T) {
	expiry := sets(history.Nobody, 0, "")
	expiry.Kind = history.Expired
	for name, c := range map[string]struct {
		events []event
		want   int
	}{
		"its own":                  {[]event{sets(a, 0, "1"), sets(a, 0, "")}, 0},
		"another's":                {[]event{sets(a, 0, "1"), sets(b, 0, "")}, 1},
		"a dead worker's":          {[]event{sets(a, 0, "1"), note(history.Crashed, a), sets(b, 0, "")}, 1},
		"expiry is no delete":      {[]event{sets(a, 0, "1"), expiry}, 0},
		"one that it took over":    {[]event{sets(a, 0, "1"), sets(b, 0, "2"), note(history.Locked, b), sets(b, 0, "")}, 0},
		"overwritten by a loser":   {[]event{sets(a, 0, "1"), note(history.Locked, a), sets(b, 0, "2"), sets(a, 0, "")}, 0},
		"its own half of a lock":   {[]event{sets(b, 1, "<B1>"), sets(a, 0, "<A1>"), note(history.Locked, a), sets(b, 1, "")}, 0},
		"overwritten by a winner":  {[]event{sets(a, 0, "<A1>"), sets(b, 0, "<B1>"), sets(a, 0, "")}, 1},
		"overwritten while inside": {[]event{sets(a, 0, "<A1>"), note(history.Locked, a), sets(b, 0, "<B1>")}, 1},
		"overwritten when dead":    {[]event{sets(a, 0, "<A1>"), note(history.Locked, a), note(history.Crashed, a), sets(b, 0, "<B1>")}, 0},
		"a constant that looks like A's token": {[]event{
			sets(a, 0, "<A1>"), note(history.Locked, a), sets(a, 0, ""), sets(b, 0, "<A1>"), note(history.Locked, b), sets(b, 0, ""),
		}, 0},
	} {
		assert.Equal(t, c.want, judge(c.events...).ForeignDeletes, name)
	}
}

func TestWhoCountsAsInside(t *testing.T) {
	for between, want := range map[history.Kind]int{history.Hung: 1, history.Stalled: 1, history.Crashed: 0, history.UnlockCalled: 0} {
		assert.Equal(t, want, judge(note(history.Locked, a), note(between, a), note(history.Locked, b)).Overlaps, between)
	}
}

func TestADeadlockIsBetweenTheOwnerAndTheFirstWaiter(t *testing.T) {
	waiting := []event{sets(a, 0, "<A1>"), note(history.Locked, a)}
	assert.False(t, judge(append(waiting, note(history.Ended, history.Nobody))...).Deadlocked)
	v := judge(append(waiting, note(history.Stuck, history.Nobody))...)
	assert.True(t, v.Deadlocked)
	assert.Equal(t, []history.Worker{a, b}, []history.Worker{v.Firsts[0].By, v.Firsts[0].Victim})
}

func TestLostUpdatesAreAcceptedWritesLessTheCounter(t *testing.T) {
	v := judge(
		event{Kind: history.Write, Worker: a, Number: 1, Issued: "WB1"},
		event{Kind: history.Write, Worker: b, Refused: true},
		event{Kind: history.Write, Worker: b, Number: 1, Issued: "WB1"},
		event{Kind: history.Ended, Number: 1})
	assert.Equal(t, 1, v.LostUpdates)
	assert.Equal(t, []history.Worker{b, a}, []history.Worker{v.Firsts[0].By, v.Firsts[0].Victim})
	assert.Equal(t, []analysis.Duplicate{{Number: "WB1", Workers: []history.Worker{a, b}}}, v.Duplicates)
}

func TestALeftOverKeyIsNotShownAsTheLock(t *testing.T) {
	receipt := sets(a, 0, "<A1>")
	receipt.Changes[0].After.Name, receipt.Changes[0].After.Expires = "receipt", time.Second
	locked := []event{receipt, note(history.Locked, a)}
	assert.Equal(t, "receipt", follow(locked...).Lock()[0].Name, "for all that the history shows, that is the lock")
	assert.False(t, follow(append(locked, sets(a, 0, "<A2>"), sets(a, 0, ""))...).Lock()[0].Exists())
}
