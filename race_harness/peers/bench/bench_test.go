package bench

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

var (
	rounds = flag.Int("rounds", 5, "how often the contestants run the longest workload")
	update = flag.Bool("update", false, "write the figures into "+page)
)

const page = "../../../docs/dlock/speed.md"

// A peer that has used up turnLimit sits out a workload's further rounds, if it
// takes over three times as long as dlock.
const turnLimit = 3 * time.Second

// BenchmarkPeers runs everything once, whatever b.N is, and reports as a table.
func BenchmarkPeers(b *testing.B) {
	server := redistest.Start(b)
	var figures bytes.Buffer // printed at the end, clear of the testing package's own lines
	fmt.Fprintf(&figures, "## Figures\n\n%s\n\n| case | figure | dlock |", describeMachine(b, server))

	redisson := startRedisson(b, server.Addr())
	warmUpJVM(b, redisson, server.Addr())
	all := append(slices.Clone(goContestants), redisson)
	for _, peer := range all[1:] {
		fmt.Fprintf(&figures, " ÷ %s |", peer.name)
	}
	fmt.Fprintf(&figures, "\n|---|---|%s\n", strings.Repeat("--:|", len(all)))

	race := func(title string, contestants []contestant, load workload, rounds int, columns ...column) {
		b.Run(title, func(b *testing.B) {
			var r results
			for b.Loop() {
				r = interleave(b, server.Addr(), contestants, load, rounds)
			}
			for _, col := range columns {
				r.printRow(&figures, title, col, all[1:])
				title = ""
			}
		})
	}
	race("1 worker x 1,000, no work", all, workload{workers: 1, cycles: 1000}, 3**rounds, wallTime, serverEach)
	race("10 workers x 100", all, workload{workers: 10, cycles: 100, increment: true}, 2**rounds+1, wallTime, serverEach, medianWait, worstWait)
	race("10 workers x 10, 1 ms away", goContestants, workload{workers: 10, cycles: 10, increment: true, delay: time.Millisecond}, *rounds, wallTime, worstWait)
	race("100 workers x 20", all, workload{workers: 100, cycles: 20, increment: true}, *rounds, wallTime, worstWait)
	b.Run("10,000 held locks", func(b *testing.B) {
		var many held
		for b.Loop() {
			many = holdMany(b, server.Addr(), 10_000, time.Second)
		}
		fmt.Fprintf(&figures, "\nOne Client held 10,000 locks for ten leases of 1 s. It lost %d, renewed %d with each command, and used %d bytes for each.\n\n",
			many.lost, many.renewals/many.commands, many.bytesEach)
	})

	fmt.Print("\n", &figures)
	if *update && !b.Failed() {
		text, err := os.ReadFile(page)
		require.NoError(b, err)
		text = regexp.MustCompile(`(?s)## Figures\n.*?\n## `).ReplaceAllLiteral(text, []byte(figures.String()+"## "))
		require.NoError(b, os.WriteFile(page, text, 0o644))
	}
}

// describeMachine says what the figures are measured on, and how busy that is.
func describeMachine(tb testing.TB, server *redistest.Server) string {
	info, err := redis.String(server.Do("INFO", "server"))
	require.NoError(tb, err)
	text := fmt.Sprintf("One run on %d cores (%s/%s), with %s and Redis %s on loopback.", runtime.NumCPU(), runtime.GOOS,
		runtime.GOARCH, runtime.Version(), regexp.MustCompile(`redis_version:(\S+)`).FindStringSubmatch(info)[1])
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		text += fmt.Sprintf(" The load average before it was %s.", bytes.Fields(load)[0])
	}
	return text
}

// interleave lets the contestants take turns, so that a busy spell of the machine hits all alike.
func interleave(tb testing.TB, addr string, contestants []contestant, load workload, rounds int) results {
	r, spent := results{}, map[string]time.Duration{}
	for _, c := range contestants {
		r[c.name] = nil
	}
	for round := range rounds {
		first := round % len(contestants)
		for _, c := range slices.Concat(contestants[first:], contestants[:first]) {
			rival := c.name == ours || r.ratio(c.name, ours, wallTime) < 3
			if spent[c.name] > turnLimit && !rival {
				continue
			}
			runtime.GC()
			began := time.Now()
			s, err := c.measure(addr, load)
			spent[c.name] += time.Since(began)
			if errors.Is(err, errTooSlow) && c.name != ours {
				continue
			}
			require.NoError(tb, err, c.name)
			s.round = round
			r[c.name] = append(r[c.name], s)
		}
	}
	return r
}

// held is what it took to hold many locks on one Client for ten leases.
type held struct {
	lost, renewals, commands int64
	bytesEach                int64
}

func holdMany(tb testing.TB, addr string, n int, lease time.Duration) held {
	a := &arena{addr: addr}
	pool := a.pool()
	defer pool.Close()
	var renewals atomic.Int64
	client, err := dlock.New(pool, dlock.WithWatchdog(lease), dlock.WithHook(func(e dlock.Event) {
		if e.Kind == dlock.EventRenewed && e.Err == nil {
			renewals.Add(1)
		}
	}))
	require.NoError(tb, err)
	defer client.Close()

	ctx, before := context.Background(), liveBytes()
	holds := make([]*dlock.Hold, n)
	for i := range holds {
		holds[i], err = client.Mutex("distributed:lock:orders:" + strconv.Itoa(i)).Lock(ctx)
		require.NoError(tb, err)
		holds[i].Context().Done() // as any work under the lock would
	}
	a.commands.Store(0)
	renewals.Store(0)
	time.Sleep(10 * lease)
	result := held{renewals: renewals.Load(), commands: a.commands.Load()}
	result.bytesEach = (liveBytes() - before) / int64(n)

	for _, hold := range holds {
		if err := hold.Unlock(ctx); err != nil {
			result.lost++
		}
	}
	return result
}

func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // what was in a sync.Pool goes only now
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}
