package dlock

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/listen"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// A waiter is one call of Lock. It asks for the lock, and sleeps until the lock
// is handed to it or it is time to ask again, which is also its heartbeat.
type waiter struct {
	*acquisition
	client   *Client
	placeTTL time.Duration // how long Redis keeps its place after a request
	giveUpAt time.Time     // zero: never
	attempt  int           // counts its requests
	resent   bool          // one of them may still be on its way

	wakeUps  chan wakeUp      // from the dispatcher; nil for a try
	channels []listen.Channel // joined once it has been refused
}

// An answer is what Redis said to a request, or has published since.
type answer struct {
	sent    time.Time // of the request
	granted bool
	earlier bool          // it was granted before the request arrived
	fence   int64         // if granted
	freeIn  time.Duration // if not: when an expiry may free the lock; negative: never
}

var errLapsed = fmt.Errorf("%w: the lease was over before the reply came", ErrUnavailable)

func newWaiter(a *acquisition) *waiter {
	w := &waiter{acquisition: a, client: a.mutex.client}
	if a.lock.wait != 0 {
		// A long fixed lease must not let a dead waiter block the queue for as long.
		w.placeTTL = min(a.lock.lease, a.base.cfg.lease)
		w.wakeUps = make(chan wakeUp, 1)
	}
	if a.lock.wait != forever {
		w.giveUpAt = time.Now().Add(a.lock.wait)
	}
	return w
}

// wait returns an answer that grants the lock, or an error.
func (w *waiter) wait(ctx context.Context) (answer, error) {
	if w.wakeUps != nil {
		// Before the first request, so that no message can come too early.
		w.client.dispatcher.add(w)
		defer w.client.dispatcher.remove(w)
	}
	for woken := true; ; {
		last, err := w.ask(ctx, false)
		if last.earlier && !woken {
			w.client.dispatcher.expectMessage(w)
		}
		if last.granted {
			last, err = w.confirmGrant(ctx, last)
		}

		pause := w.placeTTL / 3
		switch queued := w.channels != nil; {
		case last.granted:
			return last, nil
		case queued && errors.Is(err, ErrUnavailable) && !w.outOfTime():
			pause = min(pause/2, time.Second) // ride it out
		case err != nil:
			return answer{}, err
		case w.outOfTime():
			return answer{}, ErrNotAcquired
		default:
			w.client.dispatcher.listen(w)
			if last.freeIn >= 0 {
				pause = min(pause, last.freeIn+time.Millisecond)
			}
		}

		var n wakeUp
		n, woken = w.sleep(ctx, pause)
		switch {
		case ctx.Err() != nil:
			w.client.dispatcher.subscriber.Probe(time.Now(), w.channels...) // it may have waited in vain
			return answer{}, contextError(ctx)
		case n.err != nil:
			return answer{}, n.err
		case err == nil && w.trusts(n, last):
			return answer{sent: last.sent, granted: true, fence: n.fence}, nil
		case err != nil && n.attempt == 0 && w.outOfTime():
			return answer{}, err
		}
		// Even when its time is up it asks once more: only Redis can say "busy",
		// and the lock may have been handed over unheard.
	}
}

// ask sends acquire.lua, and if replicate is set waits for the replicas too.
func (w *waiter) ask(ctx context.Context, replicate bool) (answer, error) {
	w.attempt++
	acquire := driver.Call{
		Script: script.Acquire,
		Keys:   w.queueKeys(),
		Args:   []string{w.owner, w.mode(), millis(w.lock.lease), millis(w.placeTTL), strconv.Itoa(w.attempt)},

		RefuseEviction: !w.client.cfg.evictionRisk,
	}
	if replicate {
		acquire = w.client.cfg.replicated(acquire)
	}
	if w.lock.wait > 0 {
		// A connection that hangs must not stretch a short wait by much.
		acquire.Timeout = min(w.client.cfg.timeout, max(time.Until(w.giveUpAt), time.Second))
	}

	a := answer{sent: time.Now()}
	reply, resent, err := w.client.do(ctx, acquire, quickTries)
	w.resent = w.resent || resent
	if err != nil {
		return answer{}, err
	}
	word, digits, _ := strings.Cut(reply.Values[0], " ")
	number, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil:
		return answer{}, fmt.Errorf("dlock: unexpected reply %q", reply.Values[0])
	case word == "busy":
		a.freeIn = time.Duration(number) * time.Millisecond
	case reply.Replicas < acquire.Replicas:
		return answer{}, checkReplicas(acquire, reply)
	default:
		a.granted, a.earlier, a.fence = true, word == "held", number
	}
	return a, nil
}

func (w *waiter) mode() string {
	switch {
	case w.lock.shared:
		return "read"
	case w.lock.fenced:
		return "fenced"
	default:
		return "write"
	}
}

// confirmGrant asks once more for a lock that has been granted, if the replicas have
// to acknowledge it or the reply was slow. That restarts the lease.
func (w *waiter) confirmGrant(ctx context.Context, a answer) (answer, error) {
	if w.client.cfg.replicas == 0 && w.fresh(a) {
		return a, nil
	}
	a, err := w.ask(ctx, true)
	if a.granted && !time.Now().Before(safeUntil(a.sent, w.lock.lease)) {
		return answer{}, errLapsed
	}
	return a, err
}

// fresh reports whether a lease counted from a's request is nearly whole.
func (w *waiter) fresh(a answer) bool { return time.Since(a.sent) <= w.lock.lease/10 }

// trusts reports whether n hands over the lock with no need to confirm it.
//
// A hand-off lasts as long as the waiter's place would have. If it quotes the
// last request, the lease thus runs from when that was sent, however late the
// message is. One that quotes an earlier request may have expired already. And
// if the owner has waited for another name before, the message may be about that.
func (w *waiter) trusts(n wakeUp, last answer) bool {
	return n.attempt == w.attempt && w.fresh(last) && w.placeTTL == w.lock.lease && w.client.cfg.replicas == 0 && !w.lock.ownerReused
}

// sleep waits for a wake-up, for no longer than pause or than the wait allows.
func (w *waiter) sleep(ctx context.Context, pause time.Duration) (n wakeUp, woken bool) {
	if deadline, ok := endsBefore(ctx, w.giveUpAt, pause); ok {
		w.client.dispatcher.subscriber.Probe(deadline, w.channels...)
	}
	if !w.giveUpAt.IsZero() {
		pause = min(pause, time.Until(w.giveUpAt))
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case n = <-w.wakeUps:
		return n, true
	case <-timer.C:
	case <-ctx.Done():
	}
	select { // a wake-up wins a tie
	case n = <-w.wakeUps:
		return n, true
	default:
		return wakeUp{}, false
	}
}

func (w *waiter) outOfTime() bool {
	return !w.giveUpAt.IsZero() && !time.Now().Before(w.giveUpAt)
}

// endsBefore returns the end of a wait, by ctx or at giveUpAt unless that is zero,
// if it comes within pause. No heartbeat would then make up for a lost message.
func endsBefore(ctx context.Context, giveUpAt time.Time, pause time.Duration) (time.Time, bool) {
	if deadline, ok := ctx.Deadline(); ok && (giveUpAt.IsZero() || deadline.Before(giveUpAt)) {
		giveUpAt = deadline
	}
	return giveUpAt, !giveUpAt.IsZero() && time.Until(giveUpAt) <= pause
}
