//go:build exercises

package judge_test

import "slices"

const (
	runRenewal = `m.Do(ctx, "EVAL", renew, 1, m.Key, token, m.Lease.Milliseconds())`
	livesOn    = "watchdog of an earlier hold is still running"
)

// watchdog replaces how the watchdog is started, and how it is stopped. In start,
// renewal(token) renews once, and reports whether the lock may still be ours.
func watchdog(fields, start, stop string) []edit {
	return []edit{
		{`(?s)alive, cancel :=.*?\}\(\)\n`, `renewal := func(token string) bool {
			ctx := context.Background()
			ours, err := redis.Bool(` + runRenewal + `)
			return ours || err != nil
		}` + "\n" + start + "\n"},
		field(fields), swap("m.stop() //", stop+" //"),
	}
}

var watchdogAnswers = []answer{
	right("a goroutine that is not waited for", swap("cancel(); <-done", "cancel()"), swap("<-ticker.C", "<-time.After(m.Lease / 4)")),
	right("a flag for each hold", watchdog("stopped *atomic.Bool", `
		stopped := new(atomic.Bool)
		m.stopped = stopped
		go func() {
			for time.Sleep(m.Lease / 3); !stopped.Load() && renewal(token); time.Sleep(m.Lease / 3) {}
		}()`, "m.stopped.Store(true)")...),
	right("a channel for each hold, and a first renewal at once", watchdog("quit chan bool", `
		quit := make(chan bool)
		m.quit = quit
		go func() {
			for renewal(token) {
				select {
				case <-quit: return
				case <-time.After(m.Lease / 3):
				}
			}
		}()`, "close(m.quit)")...),
	right("time.AfterFunc", watchdog("stopped *atomic.Bool", `
		stopped := new(atomic.Bool)
		m.stopped = stopped
		var tick func()
		tick = func() {
			if !stopped.Load() && renewal(token) { time.AfterFunc(m.Lease/3, tick) }
		}
		time.AfterFunc(m.Lease/3, tick)`, "m.stopped.Store(true)")...),
	right("renews with WATCH, MULTI, EXEC", swap("redis.Bool("+runRenewal+")", "m.renew(ctx, token)"), declare(`
		func (m *Mutex) renew(ctx context.Context, token string) (bool, error) {
			conn := m.Conn()
			defer conn.Close()
			if _, err := conn.Do(ctx, "WATCH", m.Key); err != nil { return false, err }
			owner, err := redis.String(conn.Do(ctx, "GET", m.Key))
			if err != nil && !errors.Is(err, redis.ErrNil) { return false, err }
			if owner != token { return false, nil }
			if _, err := conn.Do(ctx, "MULTI"); err != nil { return false, err }
			if _, err := conn.Do(ctx, "PEXPIRE", m.Key, m.Lease.Milliseconds()); err != nil { return false, err }
			replies, err := conn.Do(ctx, "EXEC")
			return replies != nil, err
		}`)),
	right("renews in whole seconds", swap(`"PEXPIRE", KEYS[1], ARGV[2]`, `"EXPIRE", KEYS[1], ARGV[2] / 1000`)),
	sampled("jitter between renewals", swap("<-ticker.C", "<-time.After(m.Lease/4 + random.N(m.Lease/10))")),

	wrong("a shared flag", livesOn, sharedFlag("m.token")...),
	wrong("a shared flag, and the token of its own hold", livesOn, sharedFlag("token")...),
	wrong("a shared flag, and one token for the worker's life", livesOn,
		slices.Concat(sharedFlag("token"), []edit{swap("token := "+newToken, "token := m.token"), swap("Client: c}", "Client: c, token: rand.Text()}")})...),
	wrong("a shared channel", livesOn, watchdog("quit chan bool", `
		m.quit = make(chan bool)
		go func() {
			for {
				select {
				case <-m.quit: return
				case <-time.After(m.Lease / 3): renewal(m.token)
				}
			}
		}()`, "close(m.quit)")...),

	wrong("Unlock waits for a signal that never comes", `called Unlock, which has not returned .* at lock.go:\d+`, swap("defer close(done)", "")),
	wrong("Unlock sends to a watchdog that has ended", `(called Unlock, which has not|did not) return.* at lock.go:\d+, in Unlock`, watchdog("quit chan bool", `
		m.quit = make(chan bool)
		go func(quit chan bool) {
			for ours := true; ours; {
				select {
				case <-quit: return
				case <-time.After(m.Lease / 3): ours = renewal(token)
				}
			}
		}(m.quit)`, "m.quit <- true")...),
	wrong("Unlock locks a mutex twice", `spins or hangs.* at lock.go:\d+, in Unlock`,
		field("mu sync.Mutex"), swap("m.stop() //", "m.mu.Lock(); m.mu.Lock() //")),
	wrong("no go statement", "called Lock, which has not returned", swap("go func() {", "func() {")),
	wrong("one channel, closed at every Unlock", "panicked in A's Unlock: close of closed channel A goroutine is at lock.go",
		field("quit chan bool"), swap("Client: c}", "Client: c, quit: make(chan bool)}"), swap("m.stop() //", "m.stop(); close(m.quit) //")),

	wrong("TryLock's context", "NOT YET: work may take 1.5", swap("context.Background()", "ctx")),
	wrong("never sleeps", "Three renewals are enough", swap("case <-ticker.C:", "default:")),
	wrong("a period of 300 ms", "Work the period out from the lease", swap("m.Lease / 3", "300 * time.Millisecond")),
	wrong("a period of 900 ms", "Work the period out from the lease", swap("m.Lease / 3", "900 * time.Millisecond")),
	wrong("a period of 2 s", "NOT YET: work may take 1.5", swap("m.Lease / 3", "2 * time.Second")),
	wrong("renews once", "NOT YET: a renewal is for one lease.*no key", swap("m.Lease / 3", "m.Lease * 2 / 3"), swap("err == nil && !ours", "err == nil || !ours")),
	wrong("renews five times", "NOT YET: (work may take 10|a renewal is for one lease)", swap("for {", "for range 5 {")),
	wrong("renews for an hour", "The lease is 3s, but the key has", swap("KEYS[1], ARGV[2]", "KEYS[1], 3600000")),
	wrong("milliseconds as seconds", "The lease is 3s, but the key has", swap(`"PEXPIRE"`, `"EXPIRE"`)),
	wrong("renews anyone's", "changed the TTL of B's lock", swap(`"EVAL", renew, 1, m.Key, token,`, `"PEXPIRE", m.Key,`)),
	wrong("renews with SET", "overwrote B's lock", swap(`redis.Bool(`+runRenewal+")", `true, error(nil)
		m.Do(ctx, "SET", m.Key, token, "PX", m.Lease.Milliseconds())`)),
	wrong("takes a lost lock back", "put the key back", swap("end\nreturn 0", `end
		return redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", ARGV[2]) and 1 or 0`)),
	wrong("looks, then renews", "changed the TTL of B's lock", swap(`ours, err := redis.Bool(m.Do(ctx, "EVAL", renew, 1, m.Key, token,`, `
		if owner, _ := redis.String(m.Do(ctx, "GET", m.Key)); owner != token { continue }
		ours, err := redis.Bool(m.Do(ctx, "PEXPIRE", m.Key,`)),
	wrong("gives up at an error", "NOT YET: one failed renewal", swap("err == nil && !ours", "err != nil || !ours")),
	wrong("renews each half lease", "NOT YET: one failed renewal", swap("m.Lease / 3", "m.Lease / 2")),
	wrong("a script with a mistake", "Redis answered EVAL renew .* with an error", swap("KEYS[1], ARGV[2]", "KEYS[1], ARGV[3]")),
	wrong("left to notice the release", "went on after Unlock", swap("m.stop() //", "//")),
	wrong("stopped only if the release succeeds", "went on after Unlock", swap("m.stop() //", "//"),
		swap("if err == nil && !freed {", "if err == nil { m.stop() }; if err == nil && !freed {")),
	wrong("never stops", "went on after Unlock.* at lock.go", swap("m.stop() //", "//"), swap("err == nil && !ours", "err == nil && !ours && false")),
}

func sharedFlag(token string) []edit {
	return watchdog("running atomic.Bool", `
		m.running.Store(true)
		go func() {
			for time.Sleep(m.Lease / 3); m.running.Load() && renewal(`+token+`); time.Sleep(m.Lease / 3) {}
		}()`, "m.running.Store(false)")
}
