package dlock_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

// A model is a fair read-write lock with no Redis, no leases and no messages.
type model struct {
	holders, queue []*actor
}

// An actor is one acquisition, as both the model and dlock see it.
type actor struct {
	reads, fenced bool
	lock          *dlock.RWMutex
	call          *testbed.Call
	holds         []*dlock.Hold // once it is in: the first, and one for each re-entry
}

func (m *model) hasRoom(reads bool) bool {
	return len(m.holders) == 0 || reads && m.holders[0].reads
}

func (m *model) admit() {
	for len(m.queue) > 0 && m.hasRoom(m.queue[0].reads) {
		m.holders, m.queue = append(m.holders, m.queue[0]), m.queue[1:]
	}
}

func without(actors []*actor, gone *actor) []*actor {
	return slices.DeleteFunc(actors, func(a *actor) bool { return a == gone })
}

func TestMutexFollowsTheModel(t *testing.T)   { followModel(t, false) }
func TestRWMutexFollowsTheModel(t *testing.T) { followModel(t, true) }

// followModel takes random steps, with replies lost and requests repeated, and
// compares dlock with the model after each. The subtest is named for its seed.
func followModel(t *testing.T, withReaders bool) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			testbed.Simulate(t, func(w *testbed.World) {
				g := game{World: w, random: rand.New(rand.NewPCG(seed, 0)), withReaders: withReaders}
				g.peers = []*testbed.Peer{w.Peer(), w.Peer(), oldPeer(w, fmt.Sprint("release", 1+seed%2))} // as in a rolling upgrade
				for range 80 {
					g.step()
					g.admit()
					g.compare()
				}
			})
		})
	}
}

type game struct {
	*testbed.World
	model
	random      *rand.Rand
	withReaders bool
	peers       []*testbed.Peer
	lastFence   int64
}

func pick[T any](g *game, from ...T) T { return from[g.random.IntN(len(from))] }

func (g *game) step() {
	peer := pick(g, g.peers...)
	if g.random.IntN(4) == 0 {
		peer.Link.Next(pick(g, script.Acquire, script.Release, script.Recount), pick(g, testbed.Drop, testbed.Repeat, testbed.DropReply))
	}
	switch n := g.random.IntN(20); {
	case n < 8 || len(g.holders) == 0:
		g.arrive(peer.RWMutex(testbed.Name), g.withReaders && g.random.IntN(3) > 0, n%4 == 0)
	case n < 14:
		g.unlock(pick(g, g.holders...))
	case n == 14:
		a := pick(g, g.holders...)
		a.holds = append(a.holds, g.Must(a.lock.RLock(dlock.Reentrant(a.holds[0].Context()))))
	case n == 15 && len(g.queue) > 0:
		a := pick(g, g.queue...)
		a.call.Cancel()
		a.call.Fails(time.Second, context.Canceled)
		g.queue = without(g.queue, a)
	case n == 16 && g.withReaders && len(g.holders[0].holds) == 1:
		require.NoError(g, g.holders[0].holds[0].Downgrade(g.Context()))
		g.holders[0].reads = true
	case n == 17:
		g.forceUnlock()
	default:
		time.Sleep(time.Duration(g.random.Int64N(int64(testbed.Lease * 3 / 2))))
	}
}

func (g *game) arrive(rw *dlock.RWMutex, reads, onlyTry bool) {
	lock, opts := rw.RLock, []dlock.LockOption{}
	if !reads {
		lock = rw.Lock
	}
	fenced := !reads && g.random.IntN(3) == 0 // the others may take the scripts' fast paths
	if fenced {
		opts = append(opts, dlock.WithFence())
	}
	if onlyTry {
		opts = append(opts, dlock.WithWait(0))
	}
	a := &actor{reads: reads, fenced: fenced, lock: rw, call: g.Go(lock, opts...)}
	if onlyTry && (len(g.queue) > 0 || !g.hasRoom(reads)) {
		a.call.Fails(time.Second, dlock.ErrNotAcquired)
	} else {
		g.queue = append(g.queue, a)
	}
}

func (g *game) unlock(a *actor) {
	i := g.random.IntN(len(a.holds))
	g.Unlock(a.holds[i])
	if a.holds = slices.Delete(a.holds, i, i+1); len(a.holds) == 0 {
		g.holders = without(g.holders, a)
	}
}

func (g *game) forceUnlock() {
	held, err := g.holders[0].lock.ForceUnlock(g.Context())
	require.NoError(g, err)
	require.True(g, held)
	for _, a := range g.holders {
		require.ErrorIs(g, g.Ends(a.holds[0], testbed.Lease/3), dlock.ErrNotHeld)
	}
	g.holders = nil
}

func (g *game) compare() {
	time.Sleep(100 * time.Millisecond) // for resent requests
	var want dlock.State
	for _, a := range g.holders {
		if a.holds == nil {
			a.holds = []*dlock.Hold{a.call.Enters(0)}
			if a.fenced {
				require.Greater(g, a.holds[0].Fence(), g.lastFence)
				g.lastFence = a.holds[0].Fence()
			}
		}
		require.NoError(g, a.holds[0].Context().Err())
		if a.reads {
			want.Readers = append(want.Readers, a.holds[0].Owner())
		} else {
			want.Holder, want.Count = a.holds[0].Owner(), len(a.holds)
		}
	}
	for _, a := range g.queue {
		a.call.Waits()
	}

	got := g.State(g.peers[0].Mutex(testbed.Name))
	require.Equal(g, want.Holder, got.Holder)
	require.Equal(g, want.Count, got.Count)
	require.ElementsMatch(g, want.Readers, got.Readers)
	require.Len(g, got.Waiters, len(g.queue))
}
