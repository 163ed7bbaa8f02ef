package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// keys are those that the lock has in Redis now.
type keys struct {
	byPlace  map[place]*key
	named    bool   // the lock has been seen under the name that it was given
	progress moment // the race's latest
}

// A key is what it takes to say why a key does not go away.
type key struct {
	owner   history.Worker
	isLock  bool          // a Lock succeeded with it
	expires time.Duration // zero means never
	set     moment        // when it got that TTL

	renewer  history.Worker
	renewals int // since the race's latest progress
	renewed  moment
}

func (k *keys) markLock(at place) {
	if key := k.byPlace[at]; key != nil {
		key.isLock = true
	}
}

func (o *Observer) noteKey(e history.Event, at place, change history.Change) {
	o.keys.named = o.keys.named || at.name == o.setup.LockKey
	if !change.After.Exists() {
		delete(o.keys.byPlace, at)
		return
	}
	k := o.keys.byPlace[at]
	if k == nil {
		k = &key{owner: e.Worker}
		o.keys.byPlace[at] = k
	} else if change.After.Expires > k.expires || o.states[e.Worker].Phase == history.Holding {
		if k.renewed.event < o.keys.progress.event {
			k.renewals = 0
		}
		k.renewer, k.renewed = e.Worker, o.now
		k.renewals++
	}
	if change.After.Expires != k.expires {
		k.expires, k.set = change.After.Expires, o.now
	}
}

// whyStuck explains a deadlock by the lock that is still in Redis.
func (o *Observer) whyStuck() (reasons []Reason) {
	inOrder := func(a, b place) int { return cmp.Or(cmp.Compare(a.server, b.server), cmp.Compare(a.name, b.name)) }
	for _, at := range slices.SortedFunc(maps.Keys(o.keys.byPlace), inOrder) {
		k := o.keys.byPlace[at]
		holder, isLock := o.holderOf(at, k)
		switch {
		case !isLock:
		case o.isRenewed(k) && k.renewer == holder:
			reasons = append(reasons, k.renewed.reason(EndlessRenewal, holder, holder, "{holder} makes no progress, but its lease is renewed for ever"))
		case o.isRenewed(k):
			reasons = append(reasons, k.renewed.reason(EndlessRenewal, holder, k.renewer, "{holder} makes no progress, but {by} keeps renewing its lease"))
		case k.expires == 0:
			reasons = append(reasons, o.now.reason(NoExpiry, holder, history.Nobody, "{holder} never frees its lock, and the key has no TTL"))
		case k.expires-k.set.at > history.MaxWaitLeases*o.setup.Lease:
			reasons = append(reasons, k.set.reason(LeaseTooLong, holder, history.Nobody, "{holder} never frees its lock, and the key's TTL is over 100 leases"))
		}
	}
	return tidy(reasons)
}

// holderOf reports whether a key is the lock, and whose.
func (o *Observer) holderOf(at place, k *key) (holder history.Worker, isLock bool) {
	var latest *claim
	holder, isLock = k.owner, at.name == o.setup.LockKey
	for w, state := range o.states {
		h := o.workers[w].hold
		for _, c := range o.lockAmong(h.claims) {
			if c.place != at || c.ended || state.Phase == history.Locking {
				continue
			}
			if latest == nil || c.made.event > latest.made.event {
				latest, holder = c, h.worker
			}
		}
	}
	return holder, isLock || !o.keys.named && (k.isLock || latest != nil)
}

// isRenewed reports whether a key is kept alive, while nothing else happens.
func (o *Observer) isRenewed(k *key) bool {
	return k.renewals > 1 && k.renewed.event > o.keys.progress.event && o.states[k.renewer].Phase != history.Dead
}
