//go:build exercises

package judge_test

var answers = map[string][]answer{
	"1_atomic": atomicAnswers, "2_owner": ownerAnswers, "3_release": releaseAnswers,
	"4_watchdog": watchdogAnswers, "5_fence": fenceAnswers, "review_d": commitAnswers, "review_e": keyAnswers,
	"review_a": {
		right("SET NX in place of the script", script("acquire",
			`return redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", ARGV[2]) and 1 or 0`)),
		wrong("0 is true in Lua", "NOT YET: a crash", swap("won == 1", "won")),
	},
	"review_b": {
		right("gives up after an error", swap(`redis.Bool(m.Do(ctx, "EVAL", renew, 1, m.Key, m.token, m.Lease.Milliseconds()))`, "false, err")),
		wrong("any key will do", "NOT YET: a lost reply", swap(" == ARGV[1]", "")),
	},
	"review_c": {
		wrong("a wider margin", "NOT YET: a stall", field("asked time.Time"), swap("m.token = token", "m.token, m.asked = token, time.Now()"),
			swap("freed, err :=", `if time.Since(m.asked) < m.Lease/100 { _, err := m.Do(ctx, "DEL", m.Key); return err }; freed, err :=`)),
	},
}

const (
	leaseInMS = "m.Lease.Milliseconds()"
	newToken  = "rand.Text()"
)

var globalCounter = []edit{swap(newToken, "fmt.Sprint(tokens.Add(1))"), declare("var tokens atomic.Int64")}

var atomicAnswers = []answer{
	right("whole seconds", swap(`"PX", `+leaseInMS, `"EX", int(m.Lease.Seconds())`)),
	right("a script", body("TryLock", "return redis.Bool(m.Do(ctx, `EVAL`, `"+`
		if redis.call("SETNX", KEYS[1], 1) == 0 then return 0 end
		return redis.call("PEXPIRE", KEYS[1], ARGV[1])`+"`, 1, m.Key, "+leaseInMS+"))")),
	right("a transaction", body("TryLock", `
		conn := m.Conn()
		defer conn.Close()
		conn.Do(ctx, "MULTI")
		conn.Do(ctx, "SETNX", m.Key, 1)
		conn.Do(ctx, "PEXPIRE", m.Key, m.Lease.Milliseconds(), "NX")
		replies, err := redis.Ints(conn.Do(ctx, "EXEC"))
		return err == nil && replies[0] == 1, err`)),
	sampled("jitter in the TTL", swap(leaseInMS, "(m.Lease + random.N(m.Lease/10)).Milliseconds()")),

	wrong("busy is redigo's error", "A busy lock is normal", body("TryLock", `
		_, err := redis.String(m.Do(ctx, "SET", m.Key, 1, "PX", m.Lease.Milliseconds(), "NX"))
		return err == nil, err`)),
	wrong("busy is its own error", "A busy lock is normal", swap("return false, err", `return false, errors.New("busy")`)),
	wrong("an error is busy", "the lock hid that", swap("return false, err", "return false, nil")),
	wrong("an error is success", "NOT YET: a lost reply", swap("err != nil || reply == nil", "err == nil && reply == nil")),
	wrong("waits for the lock", "TryLock waited", swap("if err != nil ||",
		"if err == nil && reply == nil { time.Sleep(m.Lease / 10); return m.TryLock(ctx) }; if err != nil ||")),
	wrong("Unlock drops its error", "Unlock reported success", body("Unlock", `m.Do(ctx, "DEL", m.Key); return nil`)),
	wrong("no NX", "NOT YET: with no fault", swap(`, "NX")`, ")")),
	wrong("no TTL", "The key has no TTL", swap(`"PX", `+leaseInMS+", ", "")),
	wrong("the TTL first", "The key has no TTL", body("TryLock", `
		m.Do(ctx, "PEXPIRE", m.Key, m.Lease.Milliseconds())
		return redis.Bool(m.Do(ctx, "SETNX", m.Key, 1))`)),
	wrong("milliseconds as seconds", "The lease is 3s, but the key has", swap(`"PX"`, `"EX"`)),
	wrong("a Duration as the TTL", "value is not an integer", swap(leaseInMS, "m.Lease")),
	wrong("a fixed lease", "The lease is 3s, but the key has", swap(leaseInMS, "1000")),
	wrong("another fixed lease", "NOT YET: .* The lease is 1m0s", swap(leaseInMS, "3000")),
	wrong("never locks", "was free, but A did not get it", swap("reply == nil", `reply != "yes"`)),
	wrong("spins", `spins or hangs.* at lock.go:\d+, in TryLock`, body("TryLock", "for {}")),
}

var ownerAnswers = []answer{
	right("a token of 6 characters", swap(newToken, newToken+"[:6]")),
	right("a random number", swap(newToken, "strconv.Itoa(random.Int())")),
	right("a counter in the process", globalCounter...),
	right("one token for the worker's life", swap("token := "+newToken, "token := m.token"), swap("Client: c}", "Client: c, token: rand.Text()}")),
	right("a counter in Redis", swap("token := "+newToken, `
		n, err := redis.Int(m.Do(ctx, "INCR", m.Key+":tokens"))
		if err != nil { return false, err }
		token := strconv.Itoa(n)`)),

	wrong("one token for all", "deleted B's lock|that was B's lock", swap(newToken, `"my-host"`)),
	wrong("the process id", "deleted B's lock|that was B's lock", swap(newToken, "fmt.Sprint(os.Getpid())")),
	wrong("a counter in each worker", "deleted B's lock|that was B's lock", field("n int"), swap("token := "+newToken, "m.n++; token := fmt.Sprint(m.n)")),
	wrong("the time in seconds", "deleted B's lock", swap(newToken, "fmt.Sprint(time.Now().Unix())")),
	wrong("one variable for all workers", "deleted B's lock|that was B's lock",
		declare("var mine atomic.Value"), swap("m.token = token", "mine.Store(token)"), swap("owner != m.token", "owner != mine.Load()")),
	wrong("never unlocks", "The key is still there", swap(`"DEL"`, `"EXISTS"`)),
	wrong("hides the loss", "should return kit.ErrNotHeld", swap("return kit.ErrNotHeld", "return nil")),
	wrong("a key that is gone is redigo's error", "should return kit.ErrNotHeld", swap(" && !errors.Is(err, redis.ErrNil)", "")),
	wrong("GETDEL, then compares", "that was B's lock", swap(`"GET"`, `"GETDEL"`)),
	wrong("trusts its clock", "deleted B's lock|that was B's lock", field("at time.Time"), swap("m.token = token", "m.token, m.at = token, time.Now()"),
		swap("owner != m.token", `owner == "" || time.Since(m.at) >= m.Lease`)),
}

const (
	runRelease = `redis.Bool(m.Do(ctx, "EVAL", release, 1, m.Key, m.token))`
	watchMulti = `
		conn := m.Conn()
		defer conn.Close()
		if _, err := conn.Do(ctx, "WATCH", m.Key); err != nil { return err }
		owner, err := redis.String(conn.Do(ctx, "GET", m.Key))
		if err != nil && !errors.Is(err, redis.ErrNil) { return err }
		if owner != m.token { return kit.ErrNotHeld }
		conn.Do(ctx, "MULTI")
		conn.Do(ctx, "DEL", m.Key)
		replies, err := conn.Do(ctx, "EXEC")
		if err == nil && replies == nil { return kit.ErrNotHeld }
		return err`
)

// thenDEL deletes in a second command, if the script has said yes.
var thenDEL = swap("if err == nil && !freed {", `if freed { _, err = m.Do(ctx, "DEL", m.Key) } else if err == nil {`)

var releaseAnswers = []answer{
	right("WATCH, MULTI, EXEC", body("Unlock", watchMulti)),
	right("DELEX", swap(runRelease, `redis.Bool(m.Do(ctx, "DELEX", m.Key, "IFEQ", m.token))`)),
	right("EVALSHA, then EVAL", swap(runRelease, `redis.Bool(m.Do(ctx, "EVALSHA", redis.NewScript(1, release).Hash(), 1, m.Key, m.token))
		if err != nil && strings.HasPrefix(err.Error(), "NOSCRIPT") { freed, err = `+runRelease+" }")),
	right("a hash, whose field is the token", swap(runRelease, `redis.Bool(m.Do(ctx, "HDEL", m.Key, m.token))`),
		body("TryLock", "m.token = rand.Text(); return redis.Bool(m.Do(ctx, `EVAL`, `"+`
			if redis.call("EXISTS", KEYS[1]) == 1 then return 0 end
			redis.call("HSET", KEYS[1], ARGV[1], 1)
			return redis.call("PEXPIRE", KEYS[1], ARGV[2])`+"`, 1, m.Key, m.token, "+leaseInMS+"))")),
	right("a token of 6 characters", swap(newToken, newToken+"[:6]")),
	right("a counter in the process", globalCounter...),
	sampled("jitter when busy", swap("return false, err", "time.Sleep(random.N(m.Lease / 20)); return false, err")),

	wrong("extends the lease, then DEL", "NOT YET: a stall.*that was B's lock", swap(`"DEL", KEYS[1]`, `"PEXPIRE", KEYS[1], 3000`), thenDEL),
	wrong("extends by a day, then DEL", "deleted B's lock", swap(`"DEL", KEYS[1]`, `"EXPIRE", KEYS[1], 86400`), thenDEL),
	wrong("PERSIST, then DEL", "NOT YET: (a stall|the lock may change hands)", swap(`"DEL", KEYS[1]`, `"PERSIST", KEYS[1]`), thenDEL),
	wrong("GETEX, compare, DEL", "NOT YET: a stall.*that was B's lock", body("Unlock", `
		owner, err := redis.String(m.Do(ctx, "GETEX", m.Key, "PX", 3*m.Lease.Milliseconds()))
		if err != nil && !errors.Is(err, redis.ErrNil) { return err }
		if owner != m.token { return kit.ErrNotHeld }
		_, err = m.Do(ctx, "DEL", m.Key)
		return err`)),
	wrong("only the check is a script", "NOT YET: a stall", swap(`redis.call("DEL", KEYS[1])`, "1"), thenDEL),
	wrong("MULTI with no WATCH", "NOT YET: a stall", body("Unlock", watchMulti), swap(`"WATCH"`, `"EXISTS"`)),
	wrong("EXEC's nil is not read", "should return kit.ErrNotHeld", body("Unlock", watchMulti), swap("replies == nil", "replies == 0")),
	wrong("WATCH through Do", `conn := m\.Conn\(\)`, body("Unlock", watchMulti), swap("m.Conn()\n\t\tdefer conn.Close()", "m")),
	wrong("a huge lease", "The lease is 3s, but the key has", swap(leaseInMS, "1000*"+leaseInMS)),
	wrong("any token will do", "NOT YET: a stall", swap(" == ARGV[1]", "")),
	wrong("a script that does not parse", "Unlock failed: ERR .*compiling script", swap(" then", "")),
	wrong("a script's error is dropped", "Redis answered EVAL .* with an error: .*DELETE",
		swap(`"DEL", KEYS`, `"DELETE", KEYS`), swap("err == nil && !freed", "!freed")),
	wrong("counts keys from 0", "→ an error.*Unlock failed: ERR .*must be strings", swap(`"GET", KEYS[1]`, `"GET", KEYS[0]`)),
	wrong("no count of keys", "Unlock failed: ERR .*(number of keys|not an integer)", swap("release, 1,", "release,")),
}

var fenceAnswers = []answer{
	right("equal fences read, and each writes once",
		script("Read", `
			if tonumber(ARGV[1]) < tonumber(redis.call("HGET", KEYS[2], "read") or 0) then return redis.error_reply("STALE") end
			redis.call("HSET", KEYS[2], "read", ARGV[1])
			return redis.call("GET", KEYS[1])`),
		script("Write", `
			local read, written = redis.call("HGET", KEYS[2], "read"), redis.call("HGET", KEYS[2], "written")
			if ARGV[1] ~= read or ARGV[1] == written then return redis.error_reply("STALE") end
			redis.call("HSET", KEYS[2], "written", ARGV[1])
			return redis.call("SET", KEYS[1], ARGV[2])`)),
	right("a write uses its fence up", swap("<=", "<"), swap(`return redis.call("SET", KEYS[1]`, `redis.call("INCR", KEYS[2]) return redis.call("SET", KEYS[1]`)),
	{"compare-and-set", "goes by the value.*" + solved, []edit{plainRead, swap(checkOfWrite, `redis.call("GET", KEYS[1]) + 1 ~= tonumber(ARGV[2])`)}},
	{"the counter may only rise", solved, []edit{plainRead, swap(checkOfWrite, `tonumber(ARGV[2]) <= tonumber(redis.call("GET", KEYS[1]))`)}},
	right("Write returns nothing", swap(`return redis.call("SET", KEYS[1]`, `redis.call("SET", KEYS[1]`)),

	wrong("no script", "answered EVAL missing", script("Read", "")),
	wrong("refuses everything", "should have been accepted", swap("~= ARGV[1]", `~= ""`)),
	wrong("stores nothing", "Write gave no error, but", swap(`redis.call("SET", KEYS[1], ARGV[2])`, `"OK"`)),
	wrong("INCR in place of the value", "Write gave no error, but", script("Write", `return redis.call("INCR", KEYS[1])`)),
	wrong("returns the fence", "Read should return the counter", swap(`return redis.call("GET", KEYS[1])`, "return ARGV[1]")),
	wrong("checks only reads", "NOT YET: a paused holder", swap(checkOfWrite, "false")),
	wrong("checks only writes", "NOT YET: a stall", plainRead, script("Write", `
		if tonumber(ARGV[1]) <= tonumber(redis.call("GET", KEYS[2]) or 0) then return redis.error_reply("STALE") end
		redis.call("SET", KEYS[2], ARGV[1])
		return redis.call("SET", KEYS[1], ARGV[2])`)),
	wrong("lets equal fences read and write", "NOT YET: a failover", swap("<=", "<")),
	wrong("remembers what each fence read", "NOT YET: no order of three",
		script("Read", `redis.call("HSET", KEYS[2], ARGV[1], redis.call("GET", KEYS[1])) return redis.call("GET", KEYS[1])`),
		swap(checkOfWrite, `redis.call("HGET", KEYS[2], ARGV[1]) ~= redis.call("GET", KEYS[1])`)),
	wrong("compares as text", "EVAL read test 10 .*should have been accepted",
		swap(`tonumber(ARGV[1]) <= tonumber(redis.call("GET", KEYS[2]) or 0)`, `ARGV[1] <= (redis.call("GET", KEYS[2]) or "")`)),
	wrong("compares a number with nothing", "answered EVAL read .*compare", swap(" or 0", "")),
	wrong("refuses in other words", "answered .* with .*too old", swap(`"STALE"`, `"too old"`)),
}

const checkOfWrite = `redis.call("GET", KEYS[2]) ~= ARGV[1]`

var plainRead = script("Read", `return redis.call("GET", KEYS[1])`)
