package analysis

import "github.com/lockrace/lockrace/race_harness/internal/history"

// followTTL remembers what it takes to say why a key does not go away.
func (a *Analysis) followTTL(k *key, change history.Change) {
	if !change.Before.Exists() || !change.After.Exists() {
		return
	}
	if change.After.Expires != change.Before.Expires {
		k.ttlSet, k.hadTTL = a.now(), true
	}
	if change.After.Expires > change.Before.Expires || a.step.Phase == history.Holding {
		if k.renewed == nil || k.renewed.index < a.progress {
			k.renewals = 0
		}
		k.renewed = a.now()
		k.renewals++
	}
}

// isWaiters reports whether an entry was written by a Lock that has not returned yet.
func (a *Analysis) isWaiters(e *entry) bool {
	return e != nil && a.States[e.hold.worker].Phase == history.Locking && a.workers[e.hold.worker].hold == e.hold
}

// whyStuck explains a deadlock by the lock that is still in Redis.
func (a *Analysis) whyStuck() (reasons []Reason) {
	for _, k := range a.keys.sorted() {
		holder, owner := history.Nobody, k.owner()
		if owner != nil {
			holder = owner.hold.worker
		}
		// Before any Lock has succeeded, the lock is what a dead worker or a failed Lock left behind.
		if !a.keys.isLock(k.Name) && (a.keys.known() || owner == nil || a.isWaiters(owner)) {
			continue
		}
		if owner != nil && a.missedRelease(owner.hold) {
			reasons = append(reasons, owner.hold.whyNotReleased())
		}
		renewed := k.renewals > 1 && k.renewed.index > a.progress && a.States[k.renewed.Worker].Phase != history.Dead
		set := k.ttlSet.reason(NoExpiry, holder, k.ttlSet.Worker)
		switch set.Span = k.Expires - k.ttlSet.At; {
		case a.isWaiters(owner) && owner.renewed.At > a.step.At-a.Patience(): // no holder is to blame for what a waiter goes on writing
			if renewed || owner.explicit {
				reasons = append(reasons, owner.renewed.reason(UncheckedRenewal, holder, holder).as(OwnTry))
			}
		case renewed && k.renewed.Worker != holder:
			endless := k.renewed.reason(EndlessRenewal, holder, k.renewed.Worker).as(InLock)
			reasons = append(reasons, k.renewed.reason(UncheckedRenewal, holder, k.renewed.Worker).as(InLock), endless)
		case renewed && owner.hold.unlocked != nil:
			reasons = append(reasons, k.renewed.reason(EndlessRenewal, holder, holder).as(AfterUnlock))
		case renewed:
			reasons = append(reasons, k.renewed.reason(EndlessRenewal, holder, holder))
		case k.Expires == 0 && k.hadTTL && set.By == holder:
			reasons = append(reasons, set.as(OwnTTL))
		case k.Expires == 0 && k.hadTTL:
			reasons = append(reasons, set.as(TTLRemoved))
		case k.Expires == 0:
			reasons = append(reasons, set)
		case set.Span > history.MaxWaitLeases*a.Lease:
			set.Cause = LeaseTooLong
			reasons = append(reasons, set)
		}
	}
	return reasons
}
