package dlock

import (
	"container/heap"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// batchSize keeps a renewal script from blocking the server for more than
// about a millisecond.
const batchSize = 250

// A watchdog renews all of a Client's holds, in batches, on one timer. Those
// with a fixed lease it only checks. A hold does not rely on it to learn that
// time is up: each grant has a timer of its own.
type watchdog struct {
	client  *Client
	sharded atomic.Bool // the server has refused keys of several slots in one script

	mu           sync.Mutex
	acquisitions byDue
	timer        *time.Timer
	firesAt      time.Time // zero if the timer is not running
	stopped      bool
}

func (d *watchdog) period() time.Duration { return d.client.cfg.lease / 3 }

// add watches an acquisition whose lease began at sent, unless the Client has closed.
func (d *watchdog) add(a *acquisition, sent time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopped {
		return false
	}
	a.due = sent.Add(d.period())
	heap.Push(&d.acquisitions, a)
	d.arm()
	return true
}

// remove leaves the timer running: one idle tick is cheaper than setting it
// for every hold.
func (d *watchdog) remove(a *acquisition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a.index >= 0 {
		heap.Remove(&d.acquisitions, a.index)
	}
}

// stop ends every hold.
func (d *watchdog) stop() {
	d.mu.Lock()
	d.stopped = true
	if d.timer != nil {
		d.timer.Stop()
	}
	acquisitions := slices.Clone(d.acquisitions)
	d.mu.Unlock()
	for _, a := range acquisitions {
		_ = a.lose(errAbandoned)
	}
}

// arm makes the timer fire no later than the first acquisition is due. d.mu is held.
func (d *watchdog) arm() {
	if d.stopped || len(d.acquisitions) == 0 {
		return
	}
	due := d.acquisitions[0].due
	if !d.firesAt.IsZero() && !due.Before(d.firesAt) {
		return
	}
	d.firesAt = due
	if d.timer == nil {
		d.timer = time.AfterFunc(time.Until(due), d.tick)
	} else {
		d.timer.Reset(time.Until(due))
	}
}

func (d *watchdog) tick() {
	c := d.client
	if c.enter() != nil {
		return
	}
	defer c.busy.Done()
	d.renewAll(d.takeDue())
}

// renewAll sends each batch by itself, so that a connection that hangs delays no other.
func (d *watchdog) renewAll(acquisitions []*acquisition) {
	for _, group := range d.bySlot(acquisitions) {
		for batch := range slices.Chunk(group, batchSize) {
			d.client.busy.Go(func() { d.renew(batch) })
		}
	}
}

// takeDue returns the acquisitions that are due, and with them those that soon will
// be. It puts them off for a lease; renew sets their real next turn.
func (d *watchdog) takeDue() []*acquisition {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	var due []*acquisition
	for len(d.acquisitions) > 0 && d.acquisitions[0].due.Sub(now) <= d.period()/10 {
		due = append(due, d.acquisitions[0])
		d.acquisitions[0].due = now.Add(d.client.cfg.lease)
		heap.Fix(&d.acquisitions, 0)
	}
	d.firesAt = time.Time{}
	d.arm()
	return due
}

// bySlot splits acquisitions into groups that one script may touch.
func (d *watchdog) bySlot(acquisitions []*acquisition) [][]*acquisition {
	if !d.client.backend.Cluster() && !d.sharded.Load() {
		return [][]*acquisition{acquisitions}
	}
	var groups [][]*acquisition
	groupOf := map[int]int{}
	for _, a := range acquisitions {
		slot := keys.Slot(a.mutex.keys.Lock)
		if _, ok := groupOf[slot]; !ok {
			groupOf[slot] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[slot]] = append(groups[groupOf[slot]], a)
	}
	return groups
}

func (d *watchdog) renew(batch []*acquisition) {
	c := d.client
	sent := time.Now()
	// A request that hangs must leave time for another before the lease is over.
	renewal := c.cfg.replicated(driver.Call{Script: script.Renew, Timeout: min(c.cfg.timeout, d.period())})
	leases := make([]time.Duration, len(batch))
	for i, a := range batch {
		leases[i] = a.nextLease(sent)
		renewal.Keys = append(renewal.Keys, a.holderKeys()...)
		renewal.Args = append(renewal.Args, a.owner, millis(leases[i]))
	}
	reply, _, err := c.do(c.ctx, renewal, 1)
	if c.ctx.Err() != nil {
		return
	}
	if crossSlot(err) {
		// A sharded server behind one address does not say so in any other way.
		d.sharded.Store(true)
		if len(d.bySlot(batch)) > 1 {
			d.renewAll(batch)
			return
		}
	}
	var statuses string
	if err == nil {
		statuses, err = reply.Values[0], checkReplicas(renewal, reply)
	}

	for i, a := range batch {
		if statuses != "" && statuses[i] != '1' {
			_ = a.lose(statusError(statuses[i : i+1]))
		} else if leases[i] > 0 {
			if err == nil {
				a.extend(sent, leases[i])
			}
			c.reporter.report(Event{Kind: EventRenewed, Name: a.name, Duration: time.Since(sent), Err: err})
		}
	}
	if err != nil {
		d.reschedule(batch, time.Now().Add(d.period()/8))
	} else {
		d.reschedule(batch, sent.Add(d.period()))
	}
}

func crossSlot(err error) bool {
	var reply driver.Error
	return errors.As(err, &reply) && containsAny(string(reply), []string{"CROSSSLOT", "same slot"})
}

func (d *watchdog) reschedule(batch []*acquisition, due time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range batch {
		if a.index >= 0 {
			a.due = due
			heap.Fix(&d.acquisitions, a.index)
		}
	}
	d.arm()
}

// byDue is a [heap.Interface] with the next acquisition to renew on top.
type byDue []*acquisition

func (h byDue) Len() int           { return len(h) }
func (h byDue) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h byDue) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byDue) Push(x any) {
	a := x.(*acquisition)
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *byDue) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	a.index = -1
	*h = slices.Delete(*h, last, last+1)
	return a
}
