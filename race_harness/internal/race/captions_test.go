package race_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// This file holds each caption and the lock column against the history. It uses
// neither the analysis nor the view's code: it replays the keys, and reads whose
// the lock is off the token in it.

// tellTruly is r.Tell, and checks the story against the race that it tells.
func tellTruly(ctx context.Context, t *testing.T, r race.Race) (race.Outcome, view.Race, error) {
	var histories []*history.History
	outcome, story, err := r.Tell(ctx, func(ctx context.Context, cfg sim.Config, drive func(*sim.World)) error {
		return sim.Simulated(t)(ctx, cfg, func(w *sim.World) {
			h := &history.History{Setup: w.Setup}
			histories = append(histories, h)
			w.Watch(func(e history.Event) { h.Events = append(h.Events, e) })
			drive(w)
		})
	})
	if err != nil {
		return outcome, story, err
	}
	for _, h := range slices.Backward(histories) {
		if !slices.ContainsFunc(story.Frames, func(f view.Frame) bool {
			return f.Event >= len(h.Events) || h.Events[f.Event].At.Milliseconds() != f.At || int(h.Events[f.Event].Worker) != f.Worker
		}) {
			assertTrue(t, story, *h)
			return outcome, story, nil
		}
	}
	return outcome, story, errors.New("the story is of no race that was run")
}

func TestEveryCaptionOfARandomGameIsTrue(t *testing.T) {
	t.Parallel()
	locks := []string{"dlock", "redlock", "small-redlock", "heartbeat", "v1-unchecked"}
	for _, l := range levels.All {
		locks = append(locks, l.Lock)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Repeat(locks, 8) {
		lock, err := catalog.Find(name)
		require.NoError(t, err)
		var h history.History
		cfg := sim.Config{Lock: lock.Lock, Observe: func(s history.Setup, e history.Event) { h.Setup, h.Events = s, append(h.Events, e) }}
		_, err = schedule.Play(t.Context(), sim.Simulated(t), cfg, schedule.Schedule{Lock: name, Workers: 2, Increments: 1, Lease: time.Second}, func(g *schedule.Execution) {
			for moves := 0; moves < 80 && len(g.Options()) > 0; moves++ {
				var m schedule.Move
				if options := g.Options(); random.IntN(4) == 0 {
					m = options[random.IntN(len(options))].Move
				}
				g.Make(m)
			}
		})
		require.NoError(t, err)
		story, _ := race.TellHistory(name, h)
		story.Title = name
		assertTrue(t, story, h)
	}
}

// A fact is one event, and Redis around it.
type fact struct {
	history.Event
	setup         history.Setup
	states        history.States
	before, after []map[string]history.Key // by server
	writers       map[string][]string      // of a value with no token, by key
}

func assertTrue(t *testing.T, story view.Race, h history.History) {
	f := fact{setup: h.Setup, states: make(history.States, h.Workers), writers: map[string][]string{}}
	for range h.Servers {
		f.after = append(f.after, map[string]history.Key{})
	}
	next := 0
	for _, frame := range story.Frames {
		for ; next <= frame.Event; next++ {
			f.take(h.Events[next])
		}
		where := fmt.Sprintf("%s\n%s %q → %q at %s", story.Title, frame.Label, frame.Caption, frame.Reply, frame.Clock)
		assert.True(t, f.showsLock(frame), "the lock column says %q\n%s", frame.LockText(), where)
		caption := servers.ReplaceAllString(strings.TrimPrefix(frame.Caption, "Worker "), "")
		for sentence := range strings.SplitSeq(strings.TrimSuffix(caption, "."), ". ") {
			assert.True(t, f.bearsOut(sentence), "%q is false, or no rule here knows it\n%s", sentence, where)
		}
	}
}

var servers = regexp.MustCompile(` on servers? \d(, \d)*( and \d)?`)

func (f *fact) take(e history.Event) {
	f.Event, f.before = e, slices.Clone(f.after)
	f.states.Observe(e)
	f.after[e.Server] = maps.Clone(f.after[e.Server])
	for _, c := range e.Changes {
		if f.after[e.Server][c.After.Name] = c.After; !c.Before.Exists() {
			f.writers[c.After.Name] = nil
		}
	}
	for _, name := range e.Writes {
		f.writers[name] = append(f.writers[name], e.Worker.String())
	}
}

// is reports whether a key can be said to be a worker's, "free" or "nobody".
func (f *fact) is(key history.Key, whose string) bool {
	if _, maker := history.FindToken(fmt.Sprint(key.Items)); maker != history.Nobody {
		return whose == maker.String()
	}
	return key.Exists() != (whose == "free") && (!key.Exists() || slices.Contains(f.writers[key.Name], whose) || whose == "nobody" && f.Kind != history.Served)
}

func (f *fact) showsLock(frame view.Frame) bool {
	whose, life, _ := strings.Cut(frame.Lock[f.Server].Text, " ")
	whose = cmp.Or(map[string]string{"-": "free", "?": "nobody"}[whose], whose)
	if f.setup.Servers > 1 && f.Kind != history.Served {
		return true // its row may show commands to the other servers that came later
	}
	locks := 0
	for name, key := range f.after[f.Server] {
		if name == f.setup.LockKey || strings.EqualFold(name, f.setup.LockKey+":tea") {
			if key.Exists() && f.is(key, whose) && (life == "" || f.lives(key, life)) {
				return true
			}
			locks += len(key.Items)
		}
	}
	// A lock of another name is not known for one until its Lock has returned.
	return whose == "free" && (locks == 0 || !f.after[f.Server][f.setup.LockKey].Exists() && len(f.states.In(history.Holding)) == 0)
}

func (f *fact) lives(key history.Key, life string) bool {
	if life == "lapsed" {
		return history.Stamps(key.Items[0].Value, f.setup.Start) != nil
	}
	ttl, err := time.ParseDuration(strings.TrimSuffix(life, " to live"))
	return life == "no TTL" && key.Expires == 0 || err == nil && (key.Expires-f.At-ttl).Abs() < 100*time.Millisecond
}

// bearsOut reports whether a sentence matches a rule, and the rule holds.
func (f *fact) bearsOut(sentence string) bool {
	for _, r := range rules {
		if m := r.pattern.FindStringSubmatch(sentence); m != nil {
			said := map[string]string{}
			for i, name := range r.pattern.SubexpNames() {
				said[name] = m[i]
			}
			key := cmp.Or(said["key"], f.setup.LockKey)
			c := statement{fact: f, said: said, was: f.before[f.Server][key], now: f.after[f.Server][key]}
			return (said["w"] == "" || said["w"] == f.Worker.String()) && c.agrees() && r.holds(c)
		}
	}
	return false
}

// A statement is a sentence taken apart, and the key that it speaks of.
type statement struct {
	*fact
	said     map[string]string
	was, now history.Key
}

func (c statement) agrees() bool {
	return (c.said["was"] == "" || c.is(c.was, c.said["was"])) && (c.said["is"] == "" || c.is(c.now, c.said["is"])) &&
		(c.said["life"] == "" || c.lives(c.now, c.said["life"])) && (c.said["n"] == "" || c.said["n"] == fmt.Sprint(c.Number))
}

func (c statement) mine(key history.Key) bool { return c.is(key, c.Worker.String()) }
func (c statement) unchanged() bool           { return c.was.Equal(c.now) }
func (c statement) wrote() bool               { return slices.Contains(c.Writes, c.now.Name) || !c.unchanged() }
func (c statement) inside(name string) bool {
	return c.states[c.said[name][0]-'A'].Phase == history.Holding
}

func (c statement) changed() history.Change {
	for _, change := range c.Changes {
		if history.ShortenTokens(change.After.Name) == c.said["name"] {
			return change
		}
	}
	return history.Change{}
}

type rule struct {
	pattern *regexp.Regexp
	holds   func(statement) bool
}

func says(pattern string, holds func(statement) bool) rule {
	whose := func(name string) string {
		return `(?P<` + name + `>[A-Z]|free|nobody)(?:'s)?(?:, but past its deadline| there)?`
	}
	pattern = strings.NewReplacer("<w>", `(?P<w>[A-Z])`, "<other>", `(?P<other>[A-Z])`, "<lock>", `the lock(?: (?P<key>lock:\w+))?`, "<was>", whose("was"),
		"<is>", whose("is"), "<life>", `with (?P<life>no TTL|\S+ to live)`, "<n>", `(?P<n>\d+)`, "<name>", `(?P<name>\S+)`).Replace(pattern)
	return rule{regexp.MustCompile("^(?:" + pattern + ")$"), holds}
}

func of(kinds ...history.Kind) func(statement) bool {
	return func(c statement) bool { return slices.Contains(kinds, c.Kind) }
}

var rules = []rule{
	says(`<w> takes <lock>, <life>`, func(c statement) bool { return !c.was.Exists() && c.mine(c.now) }),
	says(`<w> takes over <lock>, which was <was>`, func(c statement) bool { return c.wrote() && c.mine(c.now) }),
	says(`It is (?:now )?<is>(?:, <life>)?`, of(history.Served)),
	says(`It counts as <is> for now: <w>'s Lock has not returned`, func(c statement) bool { return c.states[c.Worker].Phase == history.Locking }),
	says(`<w> releases <lock>, and hands it over: it is now <is>`, func(c statement) bool { return c.mine(c.was) && !c.mine(c.now) }),
	says(`<w>'s command gives <lock> to another worker: it is now <is>`, func(c statement) bool { return c.wrote() && !c.mine(c.now) }),
	says(`<w> wants <lock>, but it is <is>`, func(c statement) bool {
		return c.unchanged() && c.Phase == history.Locking && c.Reply != "OK" && c.Reply != "1" && !strings.Contains(c.Command.Name().Script, "release")
	}),
	says(`<w> writes to <lock>, and leaves it <life>`, statement.wrote),
	says(`<w> writes to <lock>, which is its own, and leaves it <life>`, func(c statement) bool { return c.wrote() && c.mine(c.now) }),
	says(`<w> renews <lock>, and leaves it <life>`, func(c statement) bool { return c.wrote() && c.mine(c.was) && c.now.Expires >= c.was.Expires }),
	says(`<w> renews <lock>, but it is <is>`, func(c statement) bool { return c.wrote() && slices.Equal(c.was.Items, c.now.Items) }),
	says(`<w> releases <lock>, which is now <is>`, func(c statement) bool { return c.mine(c.was) && !c.unchanged() }),
	says(`<w> removes <lock>, (?:which|but it) was <was>`, func(c statement) bool { return c.was.Exists() && !c.now.Exists() }),
	says(`<w> overwrites <lock>, but it was <was>`, func(c statement) bool { return c.now.Exists() && !slices.Equal(c.was.Items, c.now.Items) }),
	says(`<w>'s Unlock deletes nothing here: <lock> is <is>`, func(c statement) bool { return c.unchanged() && c.Phase == history.Unlocking }),
	says(`<w> asks about <lock>`, func(c statement) bool { return len(c.Changes) == 0 && c.Reply != "QUEUED" && c.Command[0] != "MULTI" }),
	says(`At this instant, it is still its own`, func(c statement) bool { return c.mine(c.now) }),
	says(`<w>'s command leaves <lock> as it is: <is>`, statement.unchanged),
	says(`<w>'s command changes no key`, func(c statement) bool { return len(c.Changes) == 0 }),
	says(`<other> has it on (?P<count>\d) of the \d servers`, func(c statement) bool {
		return c.said["count"] > "1" && slices.ContainsFunc(c.after, func(keys map[string]history.Key) bool { return c.is(keys["lock"], c.said["other"]) })
	}),

	says(`<w> deletes <name>`, func(c statement) bool { return c.changed().Before.Exists() && !c.changed().After.Exists() }),
	says(`<w> changes the TTL of <name>`, func(c statement) bool { return c.changed().Before.Expires != c.changed().After.Expires }),
	says(`<w> draws the number (?P<value>\d+) from the counter <name>`, func(c statement) bool { return c.changed().After.Items[0].Value == c.said["value"] }),
	says(`<w> sets <name> to \S.*`, func(c statement) bool { return c.changed().After.Exists() }),
	says(`<w> watches a key|If it changes, Redis will not run .*`, func(c statement) bool { return c.Command[0] == "WATCH" }),
	says(`<w> begins a transaction`, func(c statement) bool { return c.Command[0] == "MULTI" }),
	says(`Redis queues <w>'s command|It does not run until the transaction ends`, func(c statement) bool { return c.Reply == "QUEUED" }),
	says(`A key that <w> watches has changed, .*`, func(c statement) bool { return c.Command[0] == "EXEC" && c.Reply == "nil" }),
	says(`<w> subscribes, so that Redis can wake it`, func(c statement) bool { return c.Command[0] == "SUBSCRIBE" }),

	says(`The TTL runs out, and Redis deletes <lock>, which was <was>`, func(c statement) bool { return c.Kind == history.Expired && !c.now.Exists() }),
	says(`The TTL of <name> runs out, and Redis deletes it`, func(c statement) bool {
		return c.Kind == history.Expired && c.said["name"] != "lock" && c.changed().Before.Exists()
	}),
	says(`<other> is still inside`, func(c statement) bool { return c.inside("other") }),
	says(`Redis fails over to a replica that never heard of <w>'s lock`, func(c statement) bool { return c.setup.Servers == 1 && c.Kind == history.Forgot }),
	says(`Server (?P<server>\d) alone forgets <w>'s lock, as in a restart`, func(c statement) bool { return c.said["server"] == fmt.Sprint(c.Server+1) && c.mine(c.was) }),
	says(`Nobody tells <w>|What .'s Lock wrote to .* is undone too`, of(history.Forgot)),

	says(`<w> reads the counter: <n>`, func(c statement) bool { return c.Kind == history.Read && !c.Refused }),
	says(`<w> writes <n>(?: to the counter|, worked out from a read that is out of date)`, statement.Wrote),
	says(`<other>'s update is lost`, func(c statement) bool {
		return c.Changes == nil || c.Changes[0].Before.Items[0].Value > fmt.Sprint(c.Number) || len(c.Changes[0].Before.Items[0].Value) > 1
	}),
	says(`The store refuses <w>'s read: .*`, func(c statement) bool { return c.Refused && c.Kind == history.Read }),
	says(`The store refuses <w>'s write: .*`, func(c statement) bool { return c.Refused && c.Kind == history.Write }),
	says(`<w> goes in while <other> is still inside`, func(c statement) bool { return c.Kind == history.Locked && c.inside("other") }),
	says(`<w>'s Lock returns|From here on, .*|Each believes that it is alone|. goes in without asking Redis for a lock`, of(history.Locked)),
	says(`<w>'s Lock returns an error`, of(history.LockFailed)),
	says(`<w>'s Unlock returns an error`, of(history.UnlockFailed)),
	says(`<w> checks, cannot confirm .*`, of(history.GaveUp)),
	says(`<w> works for \S+|The lease is 1s`, func(c statement) bool { return c.Kind == history.Working && c.Source.Line != 0 }),
	says(`<w> begins to commit, .*|Until then, the others read the old value`, func(c statement) bool { return c.Kind == history.Working && c.setup.Commits }),
	says(`<w>'s commit lands, and writes <n> to the counter`, func(c statement) bool { return c.Wrote() && c.setup.Commits }),
	says(`Redis wakes <w> with a message`, of(history.Message)),
	says(`<w> crashes|It will never unlock`, of(history.Crashed)),
	says(`<w> hangs|Its work never ends, .*`, of(history.Hung)),
	says(`<w> is cut off|Nothing gets through to Redis or back`, of(history.Stalled)),
	says(`<w> sends a command, but . is cut off, .*|Redis hears nothing`, func(c statement) bool { return c.Kind == history.Held && c.states[c.Worker].Stalled }),
	says(`<w>'s next command is held up .*`, of(history.Delayed)),
	says(`<w> is slow: .*`, of(history.Slowed)),
	says(`Redis ran <w>'s command, but the reply is lost`, of(history.Dropped)),
	says(`<w>'s command never reaches Redis, .*`, of(history.Lost)),
	says(`<w>'s clock is \S+ ahead`, func(c statement) bool { return c.Span > 0 }),
	says(`<w>'s clock is \S+ behind`, func(c statement) bool { return c.Span < 0 }),
	says(`<w> gets through to Redis again, .*`, of(history.Resumed)),
	says(`The command was sent at (?P<at>\S+)`, func(c statement) bool { return c.said["at"] == fmt.Sprintf("%.3fs", c.Sent.Seconds()) }),
	says(`That happens \d+ times`, of(history.Served, history.Expired, history.Message, history.LockFailed, history.UnlockFailed)),
	says(`The race ends with the counter at <n>`, of(history.Ended)),
	says(`Nothing moves any more, and <other> still waits in Lock: a deadlock`, func(c statement) bool {
		return c.Kind == history.Stuck && c.states[c.said["other"][0]-'A'].Phase == history.Locking
	}),
	says(`The lock keeps changing hands, .*`, of(history.Livelocked)),
}
