package dlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/quorum"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// An attempt is one try for a majority, under an owner id of its own, so that its
// late messages cannot disturb the next. If it wins it is the store of its grant.
type attempt struct {
	grant
	quorum       *Quorum
	mutex        *QuorumMutex
	votes        *quorum.Round // every script replies with the owner id that a server backs
	stopWatching context.CancelFunc
}

func newAttempt(m *QuorumMutex, lock lockConfig) *attempt {
	q := m.quorum
	a := &attempt{quorum: q, mutex: m}
	a.grant = grant{base: q.base, name: m.name, owner: q.newOwner(), lock: lock, store: a}
	return a
}

// acquire adds the lock to h, or gives back what it got. The caller has entered.
func (a *attempt) acquire(ctx context.Context, h *Hold) error {
	q := a.quorum
	round, err := a.win(ctx)
	switch {
	case ctx.Err() != nil && err != nil:
		err = contextError(ctx)
	case q.ctx.Err() != nil:
		err = ErrClosed
	}
	if err != nil {
		a.giveBack()
		return err
	}

	var watching context.Context
	watching, a.stopWatching = context.WithCancel(q.ctx)
	a.start(h, round.Sent)
	q.busy.Go(func() { a.watch(watching, round) })
	return nil
}

// win asks for the lock, and returns the round from which its lease counts.
func (a *attempt) win(ctx context.Context) (*quorum.Round, error) {
	q := a.quorum
	timeout := q.cfg.timeout
	if a.lock.wait > 0 { // servers that hang must not stretch a short wait by much
		timeout = min(timeout, max(a.lock.wait, time.Second))
	}
	a.votes = q.servers.Send(q.ctx, timeout, a.acquireRequest(a.lock.lease))
	a.votes.Wait(ctx, q.servers.MaxLag)
	switch {
	case !a.votes.Answered():
		return nil, a.noMajority(a.votes)
	case !a.votes.Won(a.owner):
		return nil, ErrNotAcquired
	case !a.lock.fenced && time.Since(a.votes.Sent) <= a.lock.lease/10:
		return a.votes, nil
	}

	// A second round restarts a lease that slow replies have eaten into. It also
	// leaves the fence number on a majority, which the next holder's must overlap.
	if a.lock.fenced {
		for _, reply := range a.votes.For(a.owner) {
			least, _ := strconv.ParseInt(reply.Details[1], 10, 64)
			a.fence = max(a.fence, least)
		}
	}
	round := q.servers.FollowUp(q.ctx, q.cfg.timeout, a.votes, a.mayHave, a.renewRequest(a.lock.lease))
	round.Wait(ctx, q.cfg.timeout)
	switch {
	case !round.Won(a.owner) && len(round.Failures()) > 0:
		return nil, a.noMajority(round)
	case !round.Won(a.owner) || !time.Now().Before(safeUntil(round.Sent, a.lock.lease)):
		return nil, errLapsed
	}
	return round, nil
}

// lacks reports whether a server said that it does not hold the lock for a.
func (a *attempt) lacks(vote quorum.Reply) bool { return vote.Against(a.owner) }

// mayHave reports whether a server said that it does, or failed to say.
func (a *attempt) mayHave(vote quorum.Reply) bool { return !a.lacks(vote) }

// giveBack frees the servers that a failed attempt may have taken. If it may have
// had a majority, others are waiting to hear of its release.
func (a *attempt) giveBack() {
	q, announce := a.quorum, !a.votes.Lost(a.owner)
	release := a.releaseRequest(millis(a.receiptTTL()))
	if announce {
		release = a.releaseRequest(millis(a.receiptTTL()), a.mutex.channel())
	}
	round := q.servers.FollowUp(q.requests, q.cfg.timeout, a.votes, a.mayHave, release)
	if len(a.votes.For(a.owner)) > 0 {
		round.WaitAll(q.requests, 50*time.Millisecond)
	}
	if !announce {
		return
	}
	q.busy.Go(func() {
		err := a.await(q.requests, round)
		if a.lock.lease > q.cfg.lease { // or else it blocks others no longer than a dead holder does
			q.releaseLater(a.name, err, a.votes.Sent.Add(a.lock.lease), q.cfg.lease, func(ctx context.Context) error {
				return a.await(ctx, q.servers.Send(ctx, q.cfg.timeout, release))
			})
		}
	})
}

func (a *attempt) release(ctx context.Context) error {
	q := a.quorum
	round := q.servers.Send(q.requests, q.cfg.timeout, a.releaseRequest(a.withMinHold(millis(a.receiptTTL()), a.mutex.channel())...))
	err := a.await(ctx, round)
	if !unconfirmed(err) && slices.ContainsFunc(round.For(a.owner), reachedListeners) {
		q.headStarts.give(a.name, time.Since(round.Sent))
	}
	return err
}

func reachedListeners(release quorum.Reply) bool {
	return len(release.Details) > 0 && release.Details[0] != "0"
}

// recount only checks, since the servers do not store the count.
func (a *attempt) recount(ctx context.Context, _ int) error {
	return a.await(ctx, a.quorum.servers.Send(a.quorum.requests, a.base.cfg.timeout, a.renewRequest(0)))
}

func (a *attempt) stopRenewing() { a.stopWatching() }

// await waits for a script that replies whether the owner held the lock. Servers
// that do not answer get the benefit of the doubt, since the lease is not over.
func (a *attempt) await(ctx context.Context, round *quorum.Round) error {
	round.Wait(ctx, a.quorum.servers.MaxLag)
	switch {
	case round.Answered() && round.Lost(a.owner):
		return errGone
	case round.Answered():
		return nil
	case ctx.Err() != nil:
		return contextError(ctx)
	case a.quorum.requests.Err() != nil: // Close ends the requests a moment before ctx
		return ErrClosed
	default:
		return a.noMajority(round)
	}
}

func (a *attempt) acquireRequest(lease time.Duration) quorum.Request {
	acquire := a.call(script.QuorumAcquire, millis(lease))
	acquire.RefuseEviction = !a.base.cfg.evictionRisk
	return func(server quorum.Sender) quorum.Reply { return server.Do(acquire) }
}

func (a *attempt) renewRequest(lease time.Duration) quorum.Request {
	renew := a.call(script.QuorumRenew, millis(lease), strconv.FormatInt(a.fence, 10))
	return func(server quorum.Sender) quorum.Reply { return server.Do(renew) }
}

func (a *attempt) releaseRequest(args ...string) quorum.Request {
	release := a.call(script.QuorumRelease, args...)
	return func(server quorum.Sender) quorum.Reply { return server.Do(release) }
}

func (a *attempt) call(s *driver.Script, args ...string) driver.Call {
	k := a.mutex.keys
	return driver.Call{Script: s, Keys: []string{k.Lock, k.Fence, k.Receipt(a.owner)}, Args: append([]string{a.owner}, args...)}
}

// noMajority lists the servers that failed. Its kind is ErrUnavailable, unless
// they all failed in a way that trying again cannot cure.
func (a *attempt) noMajority(round *quorum.Round) error {
	var (
		reasons   []string
		permanent []error
	)
	for _, reply := range round.Failures() {
		reasons = append(reasons, fmt.Sprintf("server %d: %v", reply.Server+1, reply.Err))
		if err := classify(context.Background(), reply.Err); !errors.Is(err, ErrUnavailable) {
			permanent = append(permanent, fmt.Errorf("%w (server %d)", err, reply.Server+1))
		}
	}
	servers := a.quorum.servers
	if len(permanent) > servers.Size()-servers.Majority() {
		return errors.Join(permanent...)
	}
	return fmt.Errorf("%w: no majority of %d servers: %s", ErrUnavailable, servers.Size(), strings.Join(reasons, "; "))
}
