package starlock_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
)

// alone races one worker, whose work takes a lease, and returns what it did.
func alone(t *testing.T, script string) (steps []string, err error) {
	lock, err := starlock.Compile("my.star", script)
	if err != nil {
		return nil, err
	}
	r := race.Standard().Race(lock, scenario.All[0])
	r.Workers, r.Increments, r.Work, r.Keep = 1, 1, time.Second, race.KeepEnough
	o, err := r.Run(t.Context(), sim.Simulated(t))
	for _, e := range o.History.Events {
		switch e.Kind {
		case history.Served:
			steps = append(steps, e.Source.String()+" "+strings.Join(e.Command, " "))
		case history.LockFailed, history.UnlockFailed:
			steps = append(steps, "failed: "+e.Reply)
		}
	}
	return steps, err
}

// locking returns a script whose lock has these lines, from line 2 on.
func locking(lines ...string) string {
	return "def lock(me):\n    " + strings.Join(lines, "\n    ") + "\n\ndef unlock(me):\n    pass\n"
}

func TestAMistakeGivesItsLineAndOneSentence(t *testing.T) {
	for script, want := range map[string]string{
		"":                                    "1: the script ends without a function lock: add def lock(me):",
		"def lock(me):\n  pass\n":             "2: the script ends without a function unlock",
		"\ndef lock():\n  pass":               "2: lock takes one parameter: write def lock(me):",
		"def lock(me)\n  pass":                "1: syntax error: expected ':', but found newline",
		"def lock(me):\npass":                 "2: the indentation",
		locking("x = 1", "  y = 2"):           "3: the indentation",
		locking("if 1:", "    pass", " pass"): "4: the indentation",
		locking(`redis("GET", KEY`):           "2: a bracket that opens here is never closed",
		locking(`redis("GET, KEY)`):           "2: unexpected newline in string",
		locking("if me.a = 1:", "  pass"):     "2: syntax error: expected ':', but found '='",
		locking("pass") + "\x00":              "6: there is a NUL character",
		locking("redis(“GET”)"):               "2: quotes must be straight",
		locking("pass", "slep(1)"):            "3: unknown name slep",
		locking("return true"):                "2: true is not defined: write True, False or None",
		locking("return me.token"):            "2: me.token is read before it has been set",

		"import time\n" + locking("pass"):            "1: Starlark has no import",
		"from time import sleep":                     "1: Starlark has no import",
		`load("secrets.star", "x")`:                  "1: Starlark has no import",
		"class Lock:\n  pass":                        "1: Starlark has no class",
		"def lock(me) -> None:\n  pass":              "1: Starlark has no type annotations",
		locking("try:", "  pass"):                    "2: Starlark has no try: write reply, error = attempt(",
		locking(`raise Exception("no")`):             `2: Starlark has no raise: write fail("why")`,
		locking(`redis("GET", f"{KEY}:owner")`):      "2: Starlark has no f-strings",
		locking(`redis(`, `"GET", f'{KEY}')`):        "3: Starlark has no f-strings",
		locking("if me is not None:", "  pass"):      "2: Starlark has no is: write == None or != None",
		locking("time.sleep(1)"):                     "2: Starlark has no module time",
		locking("redis.set(KEY, 1)"):                 "2: a function has no .set: to send a command, write",
		locking(`open("/etc/passwd")`):               "2: unknown name open",
		locking(`redis("SET", KEY, 1, nx=True)`):     "2: wrong arguments for redis",
		locking(`redis("SET", KEY, None)`):           "2: argument 3 of redis must be a string or a number, not None",
		locking(`redis("GET lock")`):                 "2: Redis refused GET lock: ERR unknown command",
		locking("sleep(0.1)"):                        "2: a time is a number of milliseconds, at least 1, not 0.1",
		locking(`sleep("1")`):                        "2: a time is a number of milliseconds",
		locking(`every(100, redis("GET", KEY))`):     "2: every takes a function, not its result",
		locking(`attempt(redis("GET", KEY))`):        "2: attempt takes a function, not its result",
		locking(`attempt(lambda: 1 + "1")`):          "2: unknown binary op: int + string",
		locking(`every(100, lambda: me.nothing)`):    "2: me.nothing is read before",
		`redis("GET", KEY)` + "\n" + locking("pass"): "1: redis, sleep and every work only inside lock and unlock",
		"def fence(me):\n  pass\n" + locking("pass"): "1: fence must return an int, not NoneType",

		locking("pass", `redis("SET", KEY, 1, "PX", LEASE_MS / 3)`): "3: Redis refused SET: ERR value is not an integer",
		locking(`every(100, lambda: redis("EVAL", "retrun 1", 0))`): "2: Redis refused EVAL: ERR Error compiling script",

		locking("while True: pass"):                                    "2: this looks like an endless loop",
		"while True: pass":                                             "1: this looks like an endless loop",
		locking(`redis("EVAL", "while true do end", 0)`):               `2: the script "while true do end" does not end`,
		locking("lock(me)"):                                            "function lock called recursively",
		locking(`s = "x"`, "while True: s += s"):                       "3: this needs too much memory",
		locking(`s = "x"`, `while True: s = "".join([s, s])`):          "3: this needs too much memory",
		locking("l = [0]", "while True: l *= 2"):                       "3: this needs too much memory",
		locking("l = [0]", "while True: l.extend(l)"):                  "3: this needs too much memory",
		locking("l = []", `while True: l.append("x" * 100000)`):        "3: this needs too much memory",
		locking("n = 3", "while True: n = n * n"):                      "3: this needs too much memory",
		locking("[0] * 1000000000"):                                    "2: this needs too much memory",
		locking("list(range(10000000000))"):                            "2: this needs too much memory",
		locking("pass") + "#" + strings.Repeat("x", starlock.MaxBytes): " the script is longer than the limit of 64 KB",
	} {
		_, err := alone(t, script)
		var mistake *sim.Mistake
		if assert.ErrorAs(t, err, &mistake, "%.200s", script) {
			assert.Contains(t, mistake.Error(), want, "%.200s", script)
			assert.NotContains(t, mistake.Error(), "\n")
		}
	}
}

func TestAScriptAsEditorsSaveIt(t *testing.T) {
	script := locking("if True:", `    redis("EVAL", """return`+"\n"+`1""", 0)`, `redis("GET", KEY)`)
	want, err := alone(t, script)
	require.NoError(t, err)
	require.Equal(t, "my.star:5 GET lock", want[1])
	for _, saved := range []string{"\ufeff" + script, strings.ReplaceAll(script, "\n", "\r\n"), strings.ReplaceAll(script, "    ", "\t")} {
		got, err := alone(t, saved)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestWhatAScriptCanDo(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   []string
	}{
		"replies are None, int, string and list": {
			locking(`replies = [redis("GET", "k"), redis("INCRBY", "k", 2.0 * 3), redis("GET", "k"), redis("MGET", "k", "no")]`,
				`redis("GET", str(replies))`),
			[]string{"my.star:2 GET k", "my.star:2 INCRBY k 6", "my.star:2 GET k", "my.star:2 MGET k no", `my.star:3 GET [None, 6, "6", ["6", None]]`},
		},
		"attempt catches an error": {
			locking(`redis("SADD", "seen", str([attempt(fail, "no"), attempt(len, "abc"), attempt(redis, "GET")[1][:17]]))`),
			[]string{"my.star:2 GET", `my.star:2 SADD seen [(None, "no"), (3, None), "Redis refused GET"]`},
		},
		"fail and False end a call, and the worker tries again": {
			"def lock(me):\n n = redis('INCR', 'n')\n if n == 1: fail('not yet')\n return n > 2\ndef unlock(me):\n return 0",
			[]string{"my.star:2 INCR n", "failed: not yet", "my.star:2 INCR n", "failed: lock is busy", "my.star:2 INCR n", "failed: lock not held"},
		},
		"an error skips one call of every": {
			locking(`every(400, lambda: fail(redis("INCR", "n")))`),
			[]string{"my.star:2 INCR n", "my.star:2 INCR n"},
		},
		"stop ends it": {
			locking(`ticks = every(100, lambda: redis("INCR", "n"))`, "sleep(150)", "ticks.stop()", "ticks.stop()"),
			[]string{"my.star:2 INCR n"},
		},
		"a function that stops itself finishes": {
			locking("def tick(key):", "  me.ticks.stop()", `  redis("INCR", key)`, `me.ticks = every(100, tick, "n")`),
			[]string{"my.star:4 INCR n"},
		},
	} {
		got, err := alone(t, c.script)
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestALoopThatCatchesEveryErrorEndsWithItsWorker(t *testing.T) {
	lock, err := starlock.Compile("my.star", locking(`while not attempt(redis, "SETNX", KEY, 1)[0]: attempt(sleep, 100)`))
	require.NoError(t, err)
	o, err := race.Standard().Race(lock, scenario.All[0]).Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.True(t, o.Verdict.Deadlocked)
}
