package check

import "time"

// delayLimit is how long the machine may stand still in a race. A watchdog that
// renews at four fifths of the lease, as some do, has a fifth to spare.
func delayLimit(lease time.Duration) time.Duration { return lease / 6 }

// longestDelay runs task, and meanwhile measures how late a timer fires, over and over.
func longestDelay(task func()) time.Duration {
	const tick = 5 * time.Millisecond
	done, result, last := make(chan struct{}), make(chan time.Duration), time.Now()
	go func() {
		var longest time.Duration
		for stopped := false; !stopped; stopped = isClosed(done) {
			time.Sleep(tick)
			// The monotonic clock stops while a laptop sleeps. The wall clock does not.
			now := time.Now()
			longest, last = max(longest, now.Sub(last)-tick, now.Round(0).Sub(last.Round(0))-tick), now
		}
		result <- longest
	}()
	task()
	close(done)
	return <-result
}
