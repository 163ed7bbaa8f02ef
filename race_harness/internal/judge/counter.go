package judge

import (
	"fmt"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// These experiments are for answers that guard the counter and are no lock: a
// fenced store, and a call site.

// Fences have gaps, and as text, 10 is less than 9.
var servesHolders = tryOut("holders that come one after another are all served", lease, func(e *experiment) {
	for _, fence := range []int64{1, 2, 9, 10, 99, 100} {
		const refused = "That should have been accepted: no other holder is at work, and this fence is the highest yet."
		value, accepted := e.read(e.a, fence)
		e.failIf(!accepted, refused)
		accepted = e.write(e.a, value+1)
		e.failIf(!accepted, refused)
	}
	value, _ := e.read(e.a, 101)
	if accepted := e.write(e.a, value+5); !accepted && e.Err() == nil {
		*e.note = "Your store goes by the value: it refuses a write that does not add one. " +
			"That is safe for this counter. A store that goes by the fence is safe for any data."
	}
})

// The search has two workers and one fault. This has three holders, any of which
// may be late, and two of which may share a fence.
var survivesEveryOrder = tryOut("no order of three holders' reads and writes loses an update", lease, ordersFrom("")...)

// ordersFrom returns experiments for each order that begins so. In an order such
// as ABBCAC, a holder reads at its first place, and writes at its second.
func ordersFrom(order string) (experiments []func(*experiment)) {
	for _, holder := range []string{"A", "B", "C"} {
		if strings.Count(order, holder) < 2 {
			experiments = append(experiments, ordersFrom(order+holder)...)
		}
	}
	if len(order) < 6 {
		return experiments
	}
	return append(experiments, play(order, 1, 2, 3), play(order, 1, 1, 2), play(order, 1, 2, 2))
}

func play(order string, fences ...int64) func(*experiment) {
	return func(e *experiment) {
		values, served, writes := map[*worker]int64{}, map[*worker]bool{}, 0
		for place, letter := range order {
			if w := []*worker{e.a, e.b, e.c}[letter-'A']; strings.IndexRune(order, letter) == place {
				values[w], served[w] = e.read(w, fences[w.id])
			} else if served[w] {
				if accepted := e.write(w, values[w]+1); accepted {
					writes++
				}
			}
			e.failIf(e.counter != fmt.Sprint(writes), "The store accepted %d increments, but the counter is %s.", writes, e.counter)
		}
	}
}

func (e *experiment) read(w *worker, fence int64) (value int64, accepted bool) {
	err := e.call(w, "Read", func() (err error) {
		w.fence = fence
		value, err = w.job.Read(w.ctx)
		return err
	})
	e.failIf(err == nil && fmt.Sprint(value) != e.counter, "Read should return the counter, which is %s.", e.counter)
	return value, err == nil
}

func (e *experiment) write(w *worker, value int64) (accepted bool) {
	err := e.call(w, "Write", func() error { return w.job.Write(w.ctx, value) })
	e.failIf(err == nil && fmt.Sprint(value) != e.counter, "Write gave no error, but the counter is %s and not %d.", e.counter, value)
	return err == nil
}

// A call site counts a sale. Workers A and B buy tea, and C buys coffee.
var countsOneSale = tryOut("a request counts one sale, and frees its lock", lease, func(e *experiment) {
	_, err := e.sell(e.a)
	e.failIf(err != nil, "Nothing went wrong, but Sell failed: %v", err)
	e.failIf(e.counter != "1", "Sell has returned, and the count of tea is %s. It should be 1.", e.counter)
})

var reportsFailures = tryOut("a call that fails is reported, and the lock is freed", lease,
	failAt("Lock", history.Served), failAt("Read", history.Read), failAt("Commit", history.Write))

func failAt(call string, kind history.Kind) func(*experiment) {
	return func(e *experiment) {
		e.loses = kind
		_, err := e.sell(e.a)
		e.failIf(err == nil, "%s failed, but Sell reported success.", call)
		e.failIf(e.counter != "0", "%s failed, but Sell changed the count all the same.", call)
	}
}

var locksOneProduct = tryOut("tea does not wait for coffee", lease, func(e *experiment) {
	forTea, _ := e.sell(e.a) // countsOneSale has seen it succeed
	forCoffee, _ := e.sell(e.c)
	for name := range forCoffee {
		e.failIf(forTea[name], "Both take the lock %q, although they change different counts.", name)
	}
})

// sell returns the names of the locks that a request took, and its error.
func (e *experiment) sell(w *worker) (locks map[string]bool, err error) {
	locks, held := map[string]bool{}, 0
	e.Watch(func(event history.Event) {
		held += map[history.Kind]int{history.Locked: 1, history.Unlocked: -1}[event.Kind]
		if event.Worker == w.id && event.Kind == history.Served && len(event.Changes) > 0 {
			locks[event.Changes[0].After.Name] = true
		}
	})
	err = e.call(w, "Sell", func() error { return w.Locker.(sim.CallSite).Handle(w.ctx, w.job) })
	e.failIf(held > 0, "The lock is still held, and its watchdog will renew it for ever.")
	return locks, err
}
