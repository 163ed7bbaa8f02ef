package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"
	"golang.org/x/sync/errgroup"
)

// A sample is one contestant's run of one workload.
type sample struct {
	round     int
	wall      time.Duration
	waits     []time.Duration // one for each acquisition
	commands  int64
	serverCPU time.Duration
}

// A workload has each of the workers lock and unlock, so many times.
type workload struct {
	workers, cycles int
	increment       bool          // with GET and SET, while it has the lock
	delay           time.Duration // of each request
}

// A worker has a lock client of its own, and a plain connection for its work.
type worker struct {
	locker
	store   redis.Conn
	counter string
}

// runLimit bounds a run, because rueidislock can miss its wake-up and hang.
const runLimit = 4 * time.Second

var errTooSlow = errors.New("did not finish in time")

func newName() string { return "bench:" + rand.Text()[:8] }

// inGo measures the lockers that join makes.
func inGo(join func(*arena) (locker, error)) func(string, workload) (sample, error) {
	return func(addr string, load workload) (sample, error) { return measure(addr, join, load) }
}

// measure runs load once, on a fresh lock with fresh clients that it has warmed up.
func measure(addr string, join func(*arena) (locker, error), load workload) (sample, error) {
	a := &arena{addr: addr, name: newName(), delay: load.delay}
	var workers []worker
	for range load.workers {
		l, err := join(a)
		if err != nil {
			return sample{}, err
		}
		defer l.close()
		store, err := redis.Dial("tcp", addr, redis.DialContextFunc((&arena{delay: load.delay}).dial)) // not counted
		if err != nil {
			return sample{}, err
		}
		defer store.Close()
		workers = append(workers, worker{l, store, a.name + ":counter"})
	}

	if _, err := bounded(warmUp, workers); err != nil {
		return sample{}, err
	}
	a.commands.Store(0)
	return load.observe(workers[0].store, a.name, func() (sample, error) {
		began := time.Now()
		waits, err := bounded(load.run, workers)
		return sample{wall: time.Since(began), waits: waits, commands: a.commands.Load()}, err
	})
}

// observe adds the server's CPU time to what run measures, and checks the counter of the lock called name.
func (load workload) observe(conn redis.Conn, name string, run func() (sample, error)) (sample, error) {
	cpuBefore, err := serverCPU(conn)
	if err != nil {
		return sample{}, err
	}
	s, err := run()
	cpuAfter, cpuErr := serverCPU(conn)
	s.serverCPU = cpuAfter - cpuBefore
	if err := cmp.Or(err, cpuErr); err != nil || !load.increment {
		return s, err
	}
	total, err := redis.Int(conn.Do("GET", name+":counter"))
	if want := load.workers * load.cycles; err == nil && total != want {
		err = fmt.Errorf("the counter is %d after %d increments", total, want)
	}
	return s, err
}

var usedCPU = regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`)

func serverCPU(conn redis.Conn) (total time.Duration, err error) {
	info, err := redis.String(conn.Do("INFO", "cpu"))
	for _, field := range usedCPU.FindAllStringSubmatch(info, -1) {
		used, _ := time.ParseDuration(field[1] + "s")
		total += used
	}
	return total, err
}

// bounded gives run a context that can be cancelled, as a request's can, but has
// no deadline, which rueidislock would take for its lease.
func bounded(run func(context.Context, []worker) ([]time.Duration, error), workers []worker) ([]time.Duration, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(runLimit, cancel).Stop()
	waits, err := run(ctx, workers)
	if ctx.Err() != nil {
		return nil, errTooSlow
	}
	return waits, err
}

// together runs each for all workers at once, and gathers what they return.
func together(workers []worker, each func(worker) ([]time.Duration, error)) ([]time.Duration, error) {
	waits := make([][]time.Duration, len(workers))
	var group errgroup.Group
	for i, w := range workers {
		group.Go(func() (err error) {
			waits[i], err = each(w)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(waits...), err
}

// cycle locks, works and unlocks n times, and returns how long each Lock took.
func (w worker) cycle(ctx context.Context, n int, work func() error) ([]time.Duration, error) {
	waits := make([]time.Duration, n)
	for i := range waits {
		began := time.Now()
		unlock, err := w.lock(ctx)
		if err != nil {
			return nil, err
		}
		waits[i] = time.Since(began)
		if err := errors.Join(work(), unlock()); err != nil {
			return nil, err
		}
	}
	return waits, nil
}

func idle() error { return nil }

// warmUp makes the workers wait once, so that they have their connections and scripts.
func warmUp(ctx context.Context, workers []worker) ([]time.Duration, error) {
	unlock, err := workers[0].lock(ctx)
	if err != nil {
		return nil, err
	}
	released := make(chan error, 1)
	time.AfterFunc(20*time.Millisecond, func() { released <- unlock() })
	_, err = together(workers[1:], func(w worker) ([]time.Duration, error) { return w.cycle(ctx, 1, idle) })
	if err := errors.Join(err, <-released); err != nil {
		return nil, err
	}
	return together(workers, func(w worker) ([]time.Duration, error) { return w.cycle(ctx, 1, idle) })
}

func (load workload) run(ctx context.Context, workers []worker) ([]time.Duration, error) {
	return together(workers, func(w worker) ([]time.Duration, error) {
		if load.increment {
			return w.cycle(ctx, load.cycles, w.increment)
		}
		return w.cycle(ctx, load.cycles, idle)
	})
}

func (w worker) increment() error {
	n, err := redis.Int(w.store.Do("GET", w.counter))
	if err == nil || errors.Is(err, redis.ErrNil) {
		_, err = w.store.Do("SET", w.counter, n+1)
	}
	return err
}
