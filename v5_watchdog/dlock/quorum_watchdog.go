package dlock

import (
	"context"
	"fmt"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/quorum"
)

var errMajorityGone = fmt.Errorf("%w: a majority of the servers no longer has it", ErrNotHeld)

// watch is the watchdog of an attempt that has won with round. It runs until the hold
// ends or the Quorum closes.
func (a *attempt) watch(ctx context.Context, round *quorum.Round) {
	period := a.base.cfg.lease / 3
	soon := period / 64 // doubles while a server cannot be repaired
	for ctx.Err() == nil {
		due := round.Sent.Add(period)
		switch {
		case round.Lost(a.owner):
			_ = a.lose(errMajorityGone)
		case !round.Won(a.owner):
			due = time.Now().Add(period / 8)
		case a.repair(ctx, round):
			soon = period / 64
		default:
			due, soon = round.Sent.Add(soon), min(2*soon, period)
		}
		if sleep(ctx, time.Until(due), nil); ctx.Err() == nil {
			round = a.renew(ctx, min(a.base.cfg.timeout, period)) // one that hangs must leave time for another
		}
	}
	_ = a.lose(errAbandoned) // unless it has ended already
}

// renew extends the hold if a majority still has it. A fixed lease is only checked.
func (a *attempt) renew(ctx context.Context, timeout time.Duration) *quorum.Round {
	lease := a.nextLease(time.Now())
	round := a.quorum.servers.Send(a.quorum.ctx, timeout, a.renewRequest(lease))
	round.Wait(ctx, timeout)
	if lease == 0 || ctx.Err() != nil || round.Lost(a.owner) {
		return round
	}

	event := Event{Kind: EventRenewed, Name: a.name, Duration: time.Since(round.Sent)}
	if round.Won(a.owner) {
		a.extend(round.Sent, lease)
	} else {
		event.Err = a.noMajority(round)
	}
	a.base.reporter.report(event)
	return round
}

// repair takes the lock on the servers that were outvoted in round: those that
// restarted empty, or that a rival's failed attempt had for a moment. Otherwise a
// bare majority would be one fault from its end. It reports whether none refused.
//
// Only a round that has just been won may be repaired. Taking back a majority would
// hide that the lock was free meanwhile, and that somebody else may have had it.
func (a *attempt) repair(ctx context.Context, round *quorum.Round) bool {
	servers := a.quorum.servers
	maxLag := min(servers.MaxLag, a.base.cfg.lease/30)
	if round.WaitAll(ctx, maxLag); round.Refusals(a.owner) == 0 {
		return true
	}
	a.mu.Lock()
	left := time.Until(a.deadline)
	a.mu.Unlock()
	if ctx.Err() != nil || left < time.Millisecond {
		return false
	}
	round = servers.FollowUp(a.quorum.ctx, a.base.cfg.timeout, round, a.lacks, a.acquireRequest(left))
	round.WaitAll(ctx, maxLag)
	return round.Refusals(a.owner) == 0
}
