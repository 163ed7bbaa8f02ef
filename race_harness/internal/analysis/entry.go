package analysis

import (
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// An entry is what one hold has written into one key: a string's value, some
// fields of a hash, a member of a set.
type entry struct {
	hold  *hold
	key   *key
	items []history.Item
	token string // the first in items, if any

	made, renewed *moment
	// granted is when the key became its hold's, as an index plus one: at once if
	// it was nobody's, or else when its Lock succeeded. "Whoever wrote last" would
	// make an owner of every contender that overwrites a value and then gives up.
	granted int

	// The deadline is the end of the lease by the time that is written in the
	// items, if one is. It is explicit unless that time is the lease's start.
	deadline time.Duration
	explicit bool

	ended bool
	why   []Reason // none if it ended as it should
}

// A Lock that writes a new key or field at each attempt must not fill the memory.
const maxKept = 64

func latest[T any](list []T) []T { return list[max(len(list)-maxKept, 0):] }

// apply takes in one key that the step changed.
func (a *Analysis) apply(change history.Change) {
	s := &a.step
	at := place{s.Server, change.After.Name}
	k := a.keys.byPlace[at]
	if k == nil {
		k = &key{server: s.Server, ttlSet: a.now()}
		a.keys.byPlace[at] = k
	}
	a.followTTL(k, change)
	k.Key = change.After

	if len(k.entries) > 0 || s.Kind == history.Served && k.Exists() {
		added := addedItems(change)
		ownRelease := slices.ContainsFunc(k.entries, func(e *entry) bool { return e.hold.worker == s.Worker && !e.isIn(k.Items) })
		for _, e := range slices.Clone(k.entries) {
			if !e.isIn(k.Items) && (!k.Exists() || !slices.Equal(change.Before.Items, k.Items)) {
				a.displace(e, len(added) > 0, ownRelease)
			}
		}
		if s.Kind == history.Served && k.Exists() {
			a.write(k, added)
		}
	}
	a.keys.update(k)
}

// write takes in items that a command has put into a key: none, if it changed
// only the TTL.
func (a *Analysis) write(k *key, added []history.Item) {
	s := &a.step
	h, forAnother := a.sender(), false
	token, maker := firstToken(added)
	if maker != history.Nobody && maker != s.Worker && (!s.Command.Has(token) || s.Phase == history.Unlocking && !h.hasToken(token)) {
		h, forAnother = a.workers[maker].hold, true
	}
	e := h.entryIn(k)
	switch {
	case e != nil && !e.ended:
		overwritten := func(old history.Item) bool { return !slices.Contains(k.Items, old) }
		if len(added) > 0 {
			e.items = latest(append(slices.DeleteFunc(slices.Clone(e.items), overwritten), added...))
		}
	case len(added) > 0 && (forAnother || s.Phase == history.Locking || h.entered != nil && a.keys.isLock(k.Name) && (!h.left || h.hasToken(token))):
		e = h.add(&entry{key: k, items: added, made: a.now()})
	default:
		return
	}
	if len(added) > 0 {
		e.token, _ = firstToken(e.items)
		a.readDeadline(e, added)
		if owner := k.owner(); owner == nil || owner != e && owner.lapsed(s) {
			e.granted = s.Index + 1
		}
	} else if e.deadline != 0 && s.Phase == history.Holding { // a time in a token ends nothing that is renewed
		e.deadline += s.At - e.renewed.At
	}
	e.renewed = a.now()
}

// rewrite takes in a write that no change shows: of the value that was there.
func (a *Analysis) rewrite(h *hold, k *key) {
	same := &entry{key: k, items: k.Items, made: a.now(), renewed: a.now()}
	same.token, _ = firstToken(k.Items)
	if e := h.entryIn(k); (e == nil || e.ended) && same.isNamedBy(a.step.Command) {
		a.readDeadline(h.add(same), k.Items)
	}
}

// readDeadline looks for a time in what has just been written for an entry.
func (a *Analysis) readDeadline(e *entry, added []history.Item) {
	s, w := &a.step, &a.workers[a.step.Worker]
	var written []time.Duration
	for _, item := range added {
		written = slices.Concat(written, history.Stamps(item.Field, a.Start), history.Stamps(item.Value, a.Start))
	}
	if written == nil {
		return
	}
	// A wrong clock is off by over two leases, so it shows whether it was used.
	at, expected := slices.Max(written), s.Sent+a.Lease/2
	if (at - w.skew - expected).Abs() < (at - expected).Abs() {
		at -= w.skew
	}
	e.deadline, e.explicit = at, at > s.Sent || w.pause.covers(at)
	if !e.explicit {
		e.deadline += a.Lease
	}
}

// lapsed reports whether the entry's own deadline has passed by a step. A start
// time in a string may be no more than part of a token, so it counts only against
// a worker that takes the lock over.
func (e *entry) lapsed(s *Step) bool {
	return e.deadline != 0 && e.deadline <= s.At && (e.explicit || s.Phase == history.Locking || e.items[0].Field != "")
}

func (e *entry) end(why ...Reason) {
	e.ended, e.why, e.key.entries = true, tidy(why), without(e.key.entries, e)
}

// isIn reports whether the entry is among some items.
func (e *entry) isIn(items []history.Item) bool {
	if e.token != "" {
		return slices.ContainsFunc(items, func(item history.Item) bool {
			return strings.Contains(item.Field, e.token) || strings.Contains(item.Value, e.token)
		})
	}
	return !slices.ContainsFunc(e.items, func(ours history.Item) bool {
		return !slices.ContainsFunc(items, func(item history.Item) bool { return alike(ours, item) })
	})
}

// isNamedBy reports whether a command has the entry's token as an argument or,
// if it has none, its value or field.
func (e *entry) isNamedBy(command history.Command) bool {
	if e.token != "" {
		return command.Has(e.token)
	}
	return slices.ContainsFunc(e.items, func(item history.Item) bool {
		return slices.Contains(command, item.Value) || item.Field != "" && slices.Contains(command, item.Field)
	})
}

// alike reports whether two items are the same, apart from a count of re-entries.
func alike(a, b history.Item) bool {
	isCount := func(value string) bool { return len(value) < 4 && strings.Trim(value, "0123456789") == "" }
	return a == b || a.Field != "" && a.Field == b.Field && isCount(a.Value) && isCount(b.Value)
}

// addedItems returns the items that a change has brought. A long queue changes
// in one place, so it first skips what the ends have in common.
func addedItems(c history.Change) []history.Item {
	before, after := c.Before.Items, c.After.Items
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	if len(before) == 0 {
		return after
	}
	return slices.DeleteFunc(slices.Clone(after), func(item history.Item) bool { return slices.Contains(before, item) })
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
