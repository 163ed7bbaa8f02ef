package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// owners works out, from outside, whose lock each string key and hash field is.
//
// An entry belongs to the worker that created it, or to the waiter that it was
// created for. When a Lock returns, its worker also claims the entries that the
// call took over. "Whoever locked last" would be simpler, but would blame a
// contender for giving back its own half-won lock.
type owners struct {
	keys     map[keyPlace]*ownedKey
	locks    map[string]bool // names of keys that some Lock has claimed
	states   history.States
	released []bool         // by worker: its current Unlock has changed a key
	victim   history.Worker // whose lock the latest event deleted or overwrote, or Nobody
	named    bool           // the lock has been seen under the name that it was given
}

type keyPlace struct {
	server int
	name   string
}

type ownedKey struct {
	history.Key
	entries []*entry // one for each item of a string or hash
}

type entry struct {
	history.Item
	owner   history.Worker
	writers []history.Worker // that have changed it in their current Lock
}

func (e *entry) token() (string, history.Worker) {
	if token, maker := history.FindToken(e.Field); token != "" {
		return token, maker
	}
	return history.FindToken(e.Value)
}

func (o *owners) observe(setup history.Setup, e history.Event) {
	if o.keys == nil {
		o.keys, o.states, o.released = map[keyPlace]*ownedKey{}, make(history.States, setup.Workers), make([]bool, setup.Workers)
		o.locks = map[string]bool{setup.LockKey: true}
	}
	o.states.Observe(e)
	switch e.Kind {
	case history.LockCalled:
		o.released[e.Worker] = false
		for _, key := range o.keys { // what it wrote before, as by renewing, is no claim
			for _, entry := range key.entries {
				entry.writers = without(entry.writers, e.Worker)
			}
		}
	case history.Locked:
		o.claim(e.Worker)
	}
	o.victim = history.Nobody
	for _, change := range e.Changes {
		name := change.After.Name
		o.named = o.named || name == setup.LockKey
		removed, replaced := o.apply(e, change)
		// A helper key, such as a list of waiters, is anyone's to tidy.
		if e.Kind != history.Served || !o.locks[name] {
			continue
		}
		// Contenders may overwrite one another, and the dead.
		for _, old := range replaced {
			if o.holds(old.owner) && (name == setup.LockKey || !o.named) {
				removed = append(removed, old)
			}
		}
		for _, old := range removed {
			if old.owner != e.Worker {
				o.victim = max(o.victim, old.owner)
			}
		}
	}
	if e.Kind == history.Served && len(e.Changes) > 0 && o.unlocking(e.Worker) {
		o.released[e.Worker] = true
	}
}

func (o *owners) unlocking(w history.Worker) bool { return o.states[w].Phase == history.Unlocking }

// holds reports whether w got in, and has not yet let go.
func (o *owners) holds(w history.Worker) bool {
	return w != history.Nobody && (o.states[w].Phase == history.Holding || o.unlocking(w) && !o.released[w])
}

// apply updates one key. It returns the entries that are gone, and those whose
// token was overwritten.
func (o *owners) apply(e history.Event, change history.Change) (removed, replaced []*entry) {
	at, key := keyPlace{e.Server, change.After.Name}, &ownedKey{Key: change.After}
	if old := o.keys[at]; old != nil {
		removed = old.entries
	}
	o.keys[at] = key
	if !key.Exists() {
		delete(o.keys, at)
	}
	if key.Type != "string" && key.Type != "hash" {
		return removed, nil
	}
	var added []*entry
	for _, item := range key.Items {
		next := &entry{Item: item, owner: history.Nobody}
		token, _ := next.token()
		written, fresh := true, true
		if i := slices.IndexFunc(removed, func(old *entry) bool { return old.Field == item.Field }); i >= 0 {
			old := removed[i]
			removed = slices.Delete(removed, i, i+1)
			oldToken, _ := old.token()
			written, fresh = old.Value != item.Value || key.Type == "string", oldToken != token
			if !fresh {
				next.owner, next.writers = old.owner, old.writers
			} else if oldToken != "" {
				replaced = append(replaced, old)
			}
		}
		if fresh {
			next.owner = o.firstOwner(e, next)
			added = append(added, next)
		}
		if written && e.Kind == history.Served && !o.unlocking(e.Worker) && !slices.Contains(next.writers, e.Worker) {
			next.writers = append(next.writers, e.Worker)
		}
		key.entries = append(key.entries, next)
	}
	// A field added to someone else's hash is a waiter's note, until a Lock claims it.
	if slices.ContainsFunc(key.entries, func(old *entry) bool {
		return !slices.Contains(added, old) && old.owner != history.Nobody && old.owner != e.Worker
	}) {
		for _, note := range added {
			note.owner = history.Nobody
		}
	}
	return removed, replaced
}

func (o *owners) firstOwner(e history.Event, created *entry) history.Worker {
	token, maker := created.token()
	sent := slices.ContainsFunc(e.Command, func(arg string) bool { return strings.Contains(arg, token) })
	switch {
	case maker != history.Nobody && !sent:
		return maker // a script handed the lock to a waiter
	case e.Kind != history.Served || o.unlocking(e.Worker):
		return history.Nobody // the counter, or left behind for whoever comes next
	default:
		return e.Worker
	}
}

// claim gives w the entries that its Lock took over or was handed.
func (o *owners) claim(w history.Worker) {
	for at, key := range o.keys {
		claimed := false
		for _, e := range key.entries {
			_, maker := e.token()
			if slices.Contains(e.writers, w) && (maker == history.Nobody || e.owner == w) || maker == w {
				e.owner, claimed = w, true
			}
			e.writers = without(e.writers, w)
		}
		if !claimed {
			continue
		}
		o.locks[at.name] = true
		for _, e := range key.entries { // a hash's other fields, such as a count, go with it
			if _, maker := e.token(); maker == history.Nobody {
				e.owner = w
			}
		}
	}
}

// A Holding is one key in Redis, and whose lock it is.
type Holding struct {
	history.Key
	Server int
	Owner  history.Worker // or Nobody
	// Contenders have written to it, and would own it if their Lock returned.
	Contenders []history.Worker
}

// TTL returns what is left of the key's life at now; zero if it has no TTL.
func (h Holding) TTL(now time.Duration) time.Duration { return max(h.Expires-now, 0) }

// Keys returns every key that the race has changed and that still exists.
func (j *Judge) Keys() []Holding {
	var keys []Holding
	for _, at := range slices.SortedFunc(maps.Keys(j.owners.keys), func(a, b keyPlace) int {
		return cmp.Or(cmp.Compare(a.server, b.server), cmp.Compare(a.name, b.name))
	}) {
		key := j.owners.keys[at]
		holding := Holding{Key: key.Key, Server: at.server, Owner: history.Nobody}
		for _, e := range key.entries {
			holding.Owner = max(holding.Owner, e.owner)
			holding.Contenders = append(holding.Contenders, e.writers...)
		}
		slices.Sort(holding.Contenders)
		keys = append(keys, holding)
	}
	return keys
}

// Lock returns the lock's main key on each server. It does not exist where the
// lock is free.
func (j *Judge) Lock(setup history.Setup) []Holding {
	lock := make([]Holding, setup.Servers)
	for server := range lock {
		lock[server] = Holding{Server: server, Owner: history.Nobody}
	}
	for _, key := range j.Keys() {
		// A lock may keep itself under another name. Its lease gives it away.
		if key.Name == setup.LockKey || !j.owners.named && !lock[key.Server].Exists() && key.Expires != 0 &&
			(j.owners.locks[key.Name] || strings.HasSuffix(key.Name, setup.LockKey)) {
			lock[key.Server] = key
		}
	}
	return lock
}
