//go:build realredis

package deployments_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

func TestConformance(t *testing.T) {
	withWait := func(s site) site {
		for _, w := range s.ways {
			s.ways = append(s.ways, w.replicated())
		}
		return s
	}
	for name, start := range map[string]func(*testing.T) site{
		"single":      singleSite,
		"sharded":     shardedSite,
		"TLS and ACL": secureSite,
		"sentinel":    func(t *testing.T) site { return withWait(sentinelSite(redistest.StartGroup(t))) },
		"cluster":     func(t *testing.T) site { return withWait(restrictedClusterSite(t)) },
		"quorum":      func(t *testing.T) site { return quorumSite(t, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			for _, w := range s.ways {
				t.Run(w.name, func(t *testing.T) { conform(t, s, w) })
			}
		})
	}
}

// A kind is a way to hold a lock. A plain Mutex of the same name conflicts with each.
type kind struct {
	onQuorum bool
	options  []dlock.Option
	lock     func(p process, name string) testbed.LockFunc
}

func plainLock(p process, name string) testbed.LockFunc { return p.mutex(name).Lock }

var kinds = map[string]kind{
	"mutex":            {onQuorum: true, lock: plainLock},
	"shared with Java": {options: []dlock.Option{dlock.WithRedisson()}, lock: plainLock},
	"reader":           {lock: func(p process, name string) testbed.LockFunc { return p.RWMutex(name).RLock }},
	"several names": {lock: func(p process, name string) testbed.LockFunc {
		return p.MultiMutex(name, "before "+name, "~after "+name).Lock
	}},
	"fenced": {onQuorum: true, lock: func(p process, name string) testbed.LockFunc {
		return func(ctx context.Context, opts ...dlock.LockOption) (*dlock.Hold, error) {
			return p.mutex(name).Lock(ctx, append(opts, dlock.WithFence())...)
		}
	}},
}

// A story is one promise, played for one kind of lock on one arrangement.
type story struct {
	*testbed.World
	site site
	way  way
	kind kind
	name string // of a lock that no other story uses
}

func (s story) process(opts ...dlock.Option) process {
	return s.way.connect(s.T, append(opts, s.kind.options...)...)
}

// pair returns the story's kind of lock in one process, and a rival in another.
func (s story) pair(opts ...dlock.Option) (testbed.LockFunc, locker) {
	return s.kind.lock(s.process(opts...), s.name), s.process(opts...).mutex(s.name)
}

func conform(t *testing.T, site site, way way) {
	subtest := func(k kind, play func(story)) func(*testing.T) {
		return func(t *testing.T) { play(story{World: world(t), site: site, way: way, kind: k, name: t.Name()}) }
	}
	tests := map[string]func(*testing.T){}
	for kindName, k := range kinds {
		for name, play := range everyLock {
			if k.onQuorum || way.client != nil {
				tests[kindName+" "+name] = subtest(k, play)
			}
		}
	}
	if way.client != nil {
		for name, play := range everyClient {
			tests[name] = subtest(kinds["mutex"], play)
		}
	}
	together(t, tests)
	t.Run("rides out cut connections", subtest(kinds["mutex"], ridesOutCutConnections))
	t.Run("refuses eviction", subtest(kinds["mutex"], refusesEviction))
}

var everyLock = map[string]func(story){
	"excludes": func(s story) {
		lock, rival := s.pair()
		hold := s.Must(lock(s.Context()))
		busy(s.T, rival)
		s.Go(rival.Lock, dlock.WithWait(50*time.Millisecond)).Fails(0, dlock.ErrNotAcquired)

		s.Unlock(hold)
		require.ErrorIs(s, context.Cause(hold.Context()), dlock.ErrReleased)
		require.ErrorIs(s, hold.Unlock(s.Context()), dlock.ErrNotHeld)
		s.Go(rival.Lock).Enters(0)
	},
	"wakes and is woken": func(s story) {
		lock, rival := s.pair(dlock.WithWatchdog(longLease))
		hold := s.Must(lock(s.Context()))
		for _, next := range []testbed.LockFunc{rival.Lock, lock} {
			waiter := s.Go(next)
			waiter.Waits()
			s.Unlock(hold)
			hold = waiter.Enters(0)
		}
	},
	"is renewed": func(s story) {
		lock, rival := s.pair()
		hold := s.Must(lock(s.Context()))
		s.Go(rival.Lock, dlock.WithWait(lease*4/3)).Fails(lease*4/3, dlock.ErrNotAcquired)
		s.Unlock(hold)
	},
	"ends before its lease": func(s story) {
		lock, rival := s.pair()
		hold := s.Must(lock(s.Context(), dlock.WithLease(lease)))
		next := s.Go(rival.Lock).Enters(lease)
		require.ErrorIs(s, hold.Unlock(s.Context()), dlock.ErrNotHeld)
		s.Unlock(next)
	},
	"outlives its process by a lease": func(s story) {
		doomed := s.process()
		s.Must(s.kind.lock(doomed, s.name)(s.Context()))
		require.NoError(s, doomed.close())
		s.Go(s.process().mutex(s.name).Lock).Enters(lease)
	},
	"notices that it was deleted": func(s story) {
		lock, _ := s.pair()
		hold := s.Must(lock(s.Context()))
		for _, server := range s.site.masters(s.name) {
			eventually(s.T, "every server has the lock", func() bool { return has(server, s.name) })
		}
		for _, server := range s.site.masters(s.name) {
			do(s.T, server, "DEL", s.name)
		}
		require.ErrorIs(s, s.Ends(hold, lease/3), dlock.ErrNotHeld)
	},
	"is kept for its minimum hold": func(s story) {
		lock, rival := s.pair(dlock.WithWatchdog(longLease))
		began := time.Now()
		s.Unlock(s.Must(lock(s.Context(), dlock.WithMinHold(time.Second))))
		s.Go(rival.Lock).Enters(time.Second)
		require.GreaterOrEqual(s, time.Since(began), time.Second)
	},
	"waits for another library's lock": func(s story) {
		lock, _ := s.pair(dlock.WithWatchdog(longLease))
		masters := s.site.masters(s.name)
		for _, server := range masters {
			do(s.T, server, "SET", s.name, "token", "PX", longLease.Milliseconds())
		}
		waiter := s.Go(lock)
		waiter.Waits()
		for _, server := range masters {
			do(s.T, server, "DEL", s.name)
		}
		waiter.Enters(0)
	},
	"is re-entered": func(s story) {
		lock, rival := s.pair()
		outer := s.Must(lock(s.Context()))
		inner := s.Must(lock(dlock.Reentrant(outer.Context())))
		require.Equal(s, outer.Fence(), inner.Fence())
		s.Unlock(outer)
		busy(s.T, rival)
		s.Unlock(inner)
		s.Go(rival.Lock).Enters(0)
	},
	"takes any name": func(s story) {
		a, b := s.process(dlock.WithWatchdog(longLease)), s.process(dlock.WithWatchdog(longLease))
		for _, name := range []string{"a", "{a}:b", "a{}b", "a{b", "}a{", "a b\n\xff*"} {
			name += s.name
			hold := s.Must(s.kind.lock(a, name)(s.Context()))
			waiter := s.Go(b.mutex(name).Lock)
			time.Sleep(50 * time.Millisecond)
			s.Unlock(hold)
			s.Unlock(waiter.Enters(0))
		}
	},
	"keeps contenders apart": func(s story) {
		var (
			inside    atomic.Int32
			lastFence atomic.Int64
			workers   errgroup.Group
		)
		lock, rival := s.pair(dlock.WithWatchdog(longLease))
		for _, lock := range []testbed.LockFunc{lock, rival.Lock, rival.Lock} {
			workers.Go(func() error {
				for range 10 {
					hold, err := lock(s.Context())
					if err != nil {
						return err
					}
					alone := inside.Add(1) == 1
					rising := hold.Fence() == 0 || lastFence.Swap(hold.Fence()) < hold.Fence()
					time.Sleep(time.Millisecond)
					inside.Add(-1)
					if err := hold.Unlock(s.Context()); err != nil {
						return err
					}
					if !alone || !rising {
						return fmt.Errorf("alone inside: %t; fence rising: %t", alone, rising)
					}
				}
				return nil
			})
		}
		require.NoError(s, workers.Wait())
	},
}

var everyClient = map[string]func(story){
	"serves in order, readers together": func(s story) {
		rw := s.process().RWMutex(s.name)
		writer := s.Must(rw.Lock(s.Context()))
		var calls []*testbed.Call
		for _, lock := range []testbed.LockFunc{s.process().RWMutex(s.name).RLock, rw.RLock, rw.Lock} {
			calls = append(calls, s.Go(lock))
			eventually(s.T, "the call is queued", func() bool { return len(s.State(&rw.Mutex).Waiters) == len(calls) })
		}

		require.NoError(s, writer.Downgrade(s.Context()))
		for _, reader := range []*dlock.Hold{calls[0].Enters(0), calls[1].Enters(0), writer} {
			require.Len(s, s.State(&rw.Mutex).Waiters, 1)
			s.Unlock(reader)
		}
		calls[2].Enters(0)
	},
	"fences out a holder that was forced": func(s story) {
		p := s.process()
		m, value := p.Mutex(s.name), p.FencedValue(s.name+":value")
		old := s.Must(m.Lock(s.Context(), dlock.WithFence()))
		require.Equal(s, old.Owner(), s.State(m).Holder)
		held, err := m.ForceUnlock(s.Context())
		require.NoError(s, err)
		require.True(s, held)

		require.NoError(s, value.Set(s.Context(), s.Must(m.Lock(s.Context(), dlock.WithFence())), "new"))
		require.ErrorIs(s, value.Set(s.Context(), old, "old"), dlock.ErrStaleFence)
		got, err := value.Peek(s.Context())
		require.NoError(s, err)
		require.Equal(s, "new", got)
	},
	"guards": func(s story) {
		rival := s.process().Guard(s.name).Mutex("7")
		require.NoError(s, s.process().Guard(s.name).Do(s.Context(), "7", func(context.Context) error {
			busy(s.T, rival)
			return nil
		}))
		s.Free(rival)
	},
	"renews locks in many slots": func(s story) {
		p := s.process()
		var holds []*dlock.Hold
		for i := range 20 {
			holds = append(holds, s.Must(p.Mutex(fmt.Sprint(s.name, i)).Lock(s.Context())))
		}
		time.Sleep(lease)
		for _, hold := range holds {
			s.Unlock(hold)
		}
	},
}

// ridesOutCutConnections disturbs the whole site, so it plays alone.
func ridesOutCutConnections(s story) {
	lock, rival := s.pair(dlock.WithWatchdog(longLease))
	hold := s.Must(lock(s.Context()))
	waiter := s.Go(rival.Lock)
	waiter.Waits()

	s.site.cut()
	for _, server := range s.site.servers {
		do(s.T, server, "SCRIPT", "FLUSH")
	}
	s.Unlock(hold)
	s.Unlock(waiter.Enters(0))
}
