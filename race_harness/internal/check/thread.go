package check

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// A thread is one worker's side of an adapter: a [sim.Locker], a [sim.Process]
// and a [sim.Fencer]. An adapter without threads has only the first.
type thread struct {
	*process
	number int
	dial   func(context.Context) (net.Conn, error) // to its worker's side of the gate

	awaited atomic.Value // the request that has no answer yet: a string
	answers chan answer
	holds   atomic.Bool
	fence   int64
}

// What a thread may be waited for.
const (
	nothing       = ""
	lockRequest   = "lock"
	unlockRequest = "unlock"
)

type answer struct {
	fence int64
	err   error
}

// A refusal is the text of a `lockrace error`.
type refusal string

func (r refusal) Error() string { return string(r) }

// takeConnections has the process's commands count as this thread's. The gate
// cannot tell who sent one, so it goes by who was asked last.
func (t *thread) takeConnections() {
	t.speaker.Store(t)
	t.relay.lead(t.dial)
}

// ask sends a request, and waits for its answer.
func (t *thread) ask(ctx context.Context, request string) answer {
	if ctx.Err() != nil {
		return answer{err: context.Cause(ctx)}
	}
	if speaker := t.speaker.Load(); speaker != t && speaker != nil {
		t.takeConnections()
	}
	t.awaited.Store(request)
	if t.threaded.Load() {
		request = fmt.Sprint(request, " ", t.number)
	}
	fmt.Fprintln(t.stdin, request) // if it has exited, watch says so
	select {
	case a := <-t.answers:
		return a
	case <-ctx.Done():
		return answer{err: context.Cause(ctx)}
	}
}

func (t *thread) Lock(ctx context.Context) error {
	a := t.ask(ctx, lockRequest)
	t.fence = a.fence
	return a.err
}

func (t *thread) Unlock(ctx context.Context) error { return t.ask(ctx, unlockRequest).err }

func (t *thread) Fence() int64   { return t.fence }
func (t *thread) HasFence() bool { return t.fence != 0 }

var errLate = errors.New("no answer in time")

// awaitReady waits for the adapter to say that it is ready, unless it has.
func (p *process) awaitReady(ctx context.Context, limit time.Duration) error {
	select {
	case <-p.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(limit):
	}
	p.endInput() // most programs flush their output as they exit
	if isClosed(p.ready) {
		return p.errorf("does not flush its output: `lockrace ready` came only after %v, when its input was closed. "+
			"Flush after each line (in Python, print(..., flush=True))", limit)
	}
	return p.errorf("has not said `lockrace ready` on its stdout within %v. The usual cause is output that is not flushed: "+
		"flush after each line. If it is only slow to start, raise --start-timeout", limit)
}

// warmUp takes the lock and releases it, alone, before a race's clock starts.
// Whatever is slow the first time, such as connecting or loading classes, then
// counts against no lease.
func (t *thread) warmUp(ctx context.Context) error {
	ask := func(request string) error {
		ctx, cancel := context.WithTimeoutCause(ctx, answerLimit, errLate)
		defer cancel()
		return t.ask(ctx, request).err
	}
	// A client may refuse commands until it has connected.
	const tries, delay = 10, 200 * time.Millisecond
	err := ask(lockRequest)
	for try := 1; try < tries && errors.As(err, new(refusal)); try++ {
		time.Sleep(delay)
		err = ask(lockRequest)
	}

	const wiredIn = "never talks to the gate: it must take its Redis address from LOCKRACE_REDIS_URL, " +
		"or from LOCKRACE_REDIS_HOST and LOCKRACE_REDIS_PORT"
	switch talked := t.relay.talked.Load(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && !talked:
		_ = ask(unlockRequest) // it may have taken a lock on a server of its own
		return t.errorf("says that it has the lock, but %s", wiredIn)
	case errors.Is(err, errLate) && !talked:
		return t.errorf("has not answered `lock` within %v, and %s (and read and flush a line at a time)", answerLimit, wiredIn)
	case errors.Is(err, errLate):
		return t.errorf("hangs: it has not answered `lock` within %v, though the lock was free. Does it flush each answer?", answerLimit)
	case err != nil && !talked:
		return t.errorf("answers every `lock` with the error %q. If that is about connecting: it %s", err, wiredIn)
	case err != nil:
		return t.errorf("answers every `lock` with an error, though the lock is free: %v", err)
	case errors.Is(ask(unlockRequest), errLate):
		return t.errorf("hangs: it has not answered `unlock` within %v. Does it flush each answer?", answerLimit)
	}
	return context.Cause(ctx) // an unlock that fails is for the race to count
}
