package check

import (
	"sync"
	"time"
)

// delayLimit is how long the machine may stand still in a race. A watchdog that
// renews at four fifths of the lease, as some do, has a fifth to spare.
func delayLimit(lease time.Duration) time.Duration { return lease / 6 }

// A delayMeter finds the longest time for which a race stood still, through no
// fault of the scenario's or the lock's.
type delayMeter struct {
	mu      sync.Mutex
	longest time.Duration
}

// note takes in a time for which nothing else could happen.
func (m *delayMeter) note(delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.longest = max(m.longest, delay)
}

// during returns the longest delay while task runs. Beside those that it is told
// of, it measures how late a timer fires, over and over.
func (m *delayMeter) during(task func()) time.Duration {
	const tick = 5 * time.Millisecond
	m.longest = 0
	var ticking sync.WaitGroup
	done, last := make(chan struct{}), time.Now()
	ticking.Go(func() {
		for stopped := false; !stopped; stopped = isClosed(done) {
			time.Sleep(tick)
			// The monotonic clock stops while a laptop sleeps. The wall clock does not.
			now := time.Now()
			m.note(max(now.Sub(last), now.Round(0).Sub(last.Round(0))) - tick)
			last = now
		}
	})
	task()
	close(done)
	ticking.Wait()
	return m.longest
}
