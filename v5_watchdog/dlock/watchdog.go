package dlock

import (
	"cmp"
	"errors"
	"maps"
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

	mu      sync.Mutex
	due     map[*acquisition]time.Time // when to renew each
	timer   *time.Timer
	firesAt time.Time // zero if the timer is not running
	stopped bool
}

func (d *watchdog) period() time.Duration { return d.client.cfg.lease / 3 }

// add watches an acquisition whose lease began at sent, unless the Client has closed.
func (d *watchdog) add(a *acquisition, sent time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.stopped {
		d.schedule(a, sent.Add(d.period()))
	}
	return !d.stopped
}

// remove leaves the timer running: one idle tick is cheaper than setting it
// for every hold.
func (d *watchdog) remove(a *acquisition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.due, a)
}

// stop ends every hold.
func (d *watchdog) stop() {
	d.mu.Lock()
	d.stopped = true
	if d.timer != nil {
		d.timer.Stop()
	}
	acquisitions := slices.Collect(maps.Keys(d.due))
	d.mu.Unlock()
	for _, a := range acquisitions {
		_ = a.lose(errAbandoned)
	}
}

// schedule sets a's next renewal, and makes the timer fire no later. d.mu is held.
func (d *watchdog) schedule(a *acquisition, due time.Time) {
	d.due[a] = due
	if d.stopped || !d.firesAt.IsZero() && !due.Before(d.firesAt) {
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
// be, so it runs only some ten times in a period. It puts them off for a lease; renew
// sets their real next turn.
func (d *watchdog) takeDue() (taken []*acquisition) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.firesAt = time.Time{}
	for a, due := range d.due {
		if due.Sub(now) <= d.period()/10 {
			taken, due = append(taken, a), now.Add(d.client.cfg.lease)
		}
		d.schedule(a, due)
	}
	// So that the same holds make the same requests, whatever the map's order.
	slices.SortFunc(taken, func(a, b *acquisition) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.owner, b.owner)) })
	return taken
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
		if _, watched := d.due[a]; watched {
			d.schedule(a, due)
		}
	}
}
