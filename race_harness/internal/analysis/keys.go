package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// keys are those that the race has changed and that still exist.
type keys struct {
	byPlace map[place]*key
	locks   [][]*key // by server: those that are the lock, the latest last
	absent  []*key   // by server: stands for the lock while there is none

	given string          // the name that the lock was given
	named bool            // it has been seen under that name
	names map[string]bool // or else the names, less their tokens, by which a Lock has succeeded

	granting map[history.Name]bool // the commands that have got the lock
	servers  uint                  // a bit for each that a Lock has asked
}

type place struct {
	server int
	name   string
}

// A key is one in Redis, and who has written what is in it.
type key struct {
	history.Key
	server  int
	entries []*entry // that have not ended

	ttlSet   *moment // its creation, or the latest change to its TTL
	hadTTL   bool
	renewed  *moment
	renewals int // since the race's latest progress
}

func newKeys(setup history.Setup) keys {
	k := keys{
		byPlace: map[place]*key{}, locks: make([][]*key, setup.Servers),
		given: setup.LockKey, names: map[string]bool{}, granting: map[history.Name]bool{},
	}
	for server := range setup.Servers {
		k.absent = append(k.absent, &key{Key: history.Key{Name: setup.LockKey}, server: server})
	}
	return k
}

// isLock tells the lock from what else a Lock writes, such as a counter or a
// queue. A lock that does not use the name that it was given is known once a
// Lock has succeeded with it.
func (ks *keys) isLock(name string) bool {
	return name == ks.given || !ks.named && len(ks.names) > 0 && ks.names[history.DropTokens(name)]
}

// known reports whether anything has been seen that could be the lock.
func (ks *keys) known() bool { return ks.named || len(ks.names) > 0 }

// update brings the list of locks up to date with a key. Until the lock is
// known, a key that a Lock has created, with a TTL or as a token, is taken for it.
func (ks *keys) update(k *key) {
	ks.named = ks.named || k.Name == ks.given
	isLock := func(k *key) bool {
		return ks.isLock(k.Name) || !ks.known() && k.owner() != nil && (k.Expires != 0 || k.Type == "string" && k.owner().token != "")
	}
	locks := slices.DeleteFunc(ks.locks[k.server], func(k *key) bool { return !k.Exists() || !isLock(k) })
	if k.Exists() && isLock(k) && !slices.Contains(locks, k) {
		locks, ks.absent[k.server].Name = append(locks, k), k.Name
	}
	ks.locks[k.server] = locks
	if !k.Exists() {
		delete(ks.byPlace, place{k.server, k.Name})
	}
}

// lock returns the lock on a server. If there are several, it is the latest.
func (ks *keys) lock(server int) *key {
	if locks := ks.locks[server]; len(locks) > 0 {
		return locks[len(locks)-1]
	}
	return ks.absent[server]
}

// lockIn returns the lock that an event concerns.
func (ks *keys) lockIn(e *history.Event) *key {
	if !ks.named {
		for _, k := range ks.locks[e.Server] {
			if slices.Contains(e.Command, k.Name) || slices.ContainsFunc(e.Changes, func(c history.Change) bool { return c.After.Name == k.Name }) {
				return k
			}
		}
		if i := slices.IndexFunc(e.Command, func(arg string) bool { return arg != ks.given && ks.isLock(arg) }); i >= 0 {
			return &key{Key: history.Key{Name: e.Command[i]}, server: e.Server}
		}
	}
	return ks.lock(e.Server)
}

// owner returns whose the lock is, on the first server where it is anyone's.
func (ks *keys) owner() history.Worker {
	for server := range ks.locks {
		if entry := ks.lock(server).owner(); entry != nil {
			return entry.hold.worker
		}
	}
	return history.Nobody
}

func (ks *keys) sorted() []*key {
	return slices.SortedFunc(maps.Values(ks.byPlace), func(a, b *key) int {
		return cmp.Or(cmp.Compare(a.server, b.server), cmp.Compare(a.Name, b.Name))
	})
}

// owner returns the entry that makes the key someone's, or nil.
func (k *key) owner() (latest *entry) {
	for _, e := range k.entries {
		if e.granted != 0 && (latest == nil || e.granted > latest.granted) {
			latest = e
		}
	}
	return latest
}

// losesItems reports whether a change takes something out of the key.
func (k *key) losesItems(c history.Change) bool {
	return c.After.Name == k.Name && len(c.After.Items) < len(c.Before.Items)
}

// A Holding is one key in Redis, and whose it is.
type Holding struct {
	history.Key
	Server int
	Owner  history.Worker // or Nobody
	// Deadline is the end of the lease that the owner wrote into the key, if it
	// did. From then on the lock has lapsed, although the key is still there.
	Deadline time.Duration
}

// TTL returns what is left of the key's life at now; zero if it has no TTL.
func (h Holding) TTL(now time.Duration) time.Duration { return max(h.Expires-now, 0) }

// Lapsed reports whether the Deadline has passed.
func (h Holding) Lapsed(now time.Duration) bool { return h.Deadline != 0 && h.Deadline <= now }

func (k *key) holding() Holding {
	h := Holding{Key: k.Key, Server: k.server, Owner: history.Nobody}
	if owner := k.owner(); owner != nil {
		h.Owner = owner.hold.worker
		if owner.explicit {
			h.Deadline = owner.deadline
		}
	}
	return h
}

// Lock returns the lock on each server. It does not exist where it is free.
func (a *Analysis) Lock() (lock []Holding) {
	for server := range a.Servers {
		lock = append(lock, a.keys.lock(server).holding())
	}
	return lock
}

// Keys returns every key that the race has changed and that still exists.
func (a *Analysis) Keys() (all []Holding) {
	for _, k := range a.keys.sorted() {
		all = append(all, k.holding())
	}
	return all
}
