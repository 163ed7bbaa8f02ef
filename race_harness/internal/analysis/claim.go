package analysis

import (
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A place is a key on one server.
type place struct {
	server int
	name   string
}

// A claim is what a worker's Lock put into one key.
type claim struct {
	place
	items         []history.Item
	token         string // the first in items, if any
	made, renewed moment

	ended bool
	why   []Reason // none if it ended as it should
}

// A Lock that writes a new key at each attempt must not fill the memory.
const maxClaims = 64

func (c *claim) end(why ...Reason) { c.ended, c.why = true, tidy(why) }

// isIn reports whether a command has the claim's value or field as an argument.
func (c *claim) isIn(command history.Command) bool {
	if c.token != "" {
		return slices.ContainsFunc(command, func(arg string) bool { return strings.Contains(arg, c.token) })
	}
	return slices.ContainsFunc(c.items, func(item history.Item) bool {
		return slices.Contains(command, item.Value) || slices.Contains(command, item.Field)
	})
}

// isOwnerFieldIn reports whether the claim is a count under its owner's name, as
// in a reentrant lock's hash, and a command goes to that field alone.
func (c *claim) isOwnerFieldIn(command history.Command) bool {
	return !isScript(command) && slices.ContainsFunc(c.items, func(item history.Item) bool {
		return item.Value == "1" && slices.Contains(command, item.Field)
	})
}

// timestamp returns the latest time that is written in the claim.
func (c *claim) timestamp(start time.Time) (latest time.Duration, found bool) {
	for _, item := range c.items {
		history.ReplaceStamps(item.Field+" "+item.Value, start, func(s history.Stamp) string {
			if !found || s.At > latest {
				latest, found = s.At, true
			}
			return ""
		})
	}
	return latest, found
}

// apply takes in one key that an event changed.
func (o *Observer) apply(e history.Event, change history.Change) {
	at := place{e.Server, change.After.Name}
	o.noteKey(e, at, change)
	gone, added := difference(change.Before.Items, change.After.Items)
	if len(gone) > 0 {
		for _, w := range o.workers {
			if c := w.hold.claimAt(at); c != nil && !c.ended && o.ends(e, w.hold, c, gone, change.After) {
				o.lose(e, w.hold, c, change)
			}
		}
	}
	if e.Kind == history.Served && change.After.Exists() {
		o.write(e, at, added)
	}
}

func (h *hold) claimAt(at place) *claim {
	for _, c := range h.claims {
		if c.place == at {
			return c
		}
	}
	return nil
}

// ends reports whether a change, which took some items out of a key, is the
// end of a claim on that key.
func (o *Observer) ends(e history.Event, h *hold, c *claim, gone []history.Item, after history.Key) bool {
	switch {
	case !after.Exists():
		return true
	case c.token != "":
		return hasToken(gone, c.token) && !hasToken(after.Items, c.token)
	case e.Kind != history.Served:
		return true
	case e.Worker == h.worker:
		return h.left
	}
	// A contender's overwrite counts once it gets in: see passOver.
	return o.states[e.Worker].Phase != history.Locking && slices.ContainsFunc(c.items, func(item history.Item) bool {
		return slices.Contains(gone, item)
	})
}

// lose ends a claim, and says why.
func (o *Observer) lose(e history.Event, h *hold, c *claim, change history.Change) {
	switch mine := e.Worker == h.worker; {
	case e.Kind == history.Forgot:
		c.end(o.now.reason(LockForgotten, h.worker, history.Nobody, "Redis forgot {holder}'s lock"))
	case e.Kind == history.Expired && h.left, mine && h.left:
		c.end()
	case e.Kind == history.Expired:
		c.end(o.whyLapsed(h, c, change.Before.Expires, o.now))
	case mine && !h.entered: // it gives back what an attempt had won
		h.claims = slices.DeleteFunc(h.claims, func(other *claim) bool { return other == c })
	case mine && change.After.Exists(): // it renews with a new token
	case mine:
		c.end(o.now.reason(Unknown, h.worker, h.worker, ""))
	default:
		c.end(o.whyRemoved(e, h, c, change.After)...)
	}
}

// write takes in items that a command has put into a key: none, if it changed
// only the TTL.
func (o *Observer) write(e history.Event, at place, added []history.Item) {
	h := o.workers[e.Worker].hold
	token, maker := firstToken(added)
	c := &claim{place: at, items: added, token: token, made: o.now, renewed: o.now}
	if maker != history.Nobody && !c.isIn(e.Command) && o.states[maker].Phase == history.Locking {
		h = o.workers[maker].hold // a script hands the lock to a waiter
	}
	phase := o.states[h.worker].Phase
	switch old := h.claimAt(at); {
	case old != nil && !old.ended && !h.left:
		o.diagnosis.Renewed = o.diagnosis.Renewed || phase == history.Holding
		old.renew(c, phase)
	case phase == history.Locking && len(added) > 0:
		h.claims = slices.DeleteFunc(h.claims, func(other *claim) bool { return other == old })
		h.claims = append(h.claims[max(len(h.claims)-maxClaims, 0):], c)
	}
}

// renew takes in a later write by the claim's own worker.
func (c *claim) renew(later *claim, phase history.Phase) {
	c.renewed = later.made
	if len(later.items) == 0 {
		return
	}
	if phase == history.Locking {
		c.made = later.made
	}
	replaced := func(old history.Item) bool {
		return slices.ContainsFunc(later.items, func(item history.Item) bool { return item.Field == old.Field })
	}
	c.items = append(slices.DeleteFunc(slices.Clone(c.items), replaced), later.items...)
	c.items = c.items[max(len(c.items)-maxClaims, 0):]
	c.token, _ = firstToken(c.items)
}

// lockAmong tells the lock from what else a Lock writes, such as a counter or a
// place in a queue. The lock has the name that it was given or, failing that,
// is the likeliest by its token and its TTL.
func (o *Observer) lockAmong(claims []*claim) (lock []*claim) {
	best := 0
	for _, c := range claims {
		rank := 0
		if c.name == o.setup.LockKey {
			rank += 4
		} else {
			if c.token != "" {
				rank++
			}
			if k := o.keys.byPlace[c.place]; k == nil || k.expires != 0 {
				rank++
			}
		}
		if rank > best {
			best, lock = rank, nil
		}
		if rank == best {
			lock = append(lock, c)
		}
	}
	return lock
}

// difference returns the items that only before has, and those that only after
// has. A long queue changes in one place, so it skips what the ends share.
func difference(before, after []history.Item) (gone, added []history.Item) {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	if len(before) == 0 || len(after) == 0 {
		return before, after
	}
	without := func(items, others []history.Item) []history.Item {
		return slices.DeleteFunc(slices.Clone(items), func(item history.Item) bool { return slices.Contains(others, item) })
	}
	return without(before, after), without(after, before)
}

func firstToken(items []history.Item) (string, history.Worker) {
	for _, item := range items {
		for _, text := range []string{item.Field, item.Value} {
			if token, maker := history.FindToken(text); maker != history.Nobody {
				return token, maker
			}
		}
	}
	return "", history.Nobody
}

func hasToken(items []history.Item, token string) bool {
	return slices.ContainsFunc(items, func(item history.Item) bool {
		return strings.Contains(item.Field, token) || strings.Contains(item.Value, token)
	})
}

// isScript goes by how a history spells every script.
func isScript(command history.Command) bool { return strings.HasPrefix(command[0], "EVAL") }
