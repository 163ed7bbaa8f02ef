//go:build realredis && unix

// These tests run the real program in real time, which is why they have the tag.
package check_test

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
)

var bin string // the folder with race_harness and the lessons' adapter

const password = "hunter2"

func TestMain(m *testing.M) {
	if key != "" {
		runAdapter(os.Args[1])
		return
	}
	var err error
	if bin, err = os.MkdirTemp("", "lockrace"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "../..", "../../../docs/examples/adapters/lessons").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

// A run is one use of race_harness check.
type run struct {
	*exec.Cmd
	out, errors bytes.Buffer
}

// start starts a check. In args, SELF is the test binary.
func start(t *testing.T, args string, environ ...string) *run {
	r := &run{Cmd: exec.CommandContext(t.Context(), filepath.Join(bin, "race_harness"), "check")}
	for word := range strings.FieldsSeq(args) {
		r.Args = append(r.Args, strings.Replace(word, "SELF", os.Args[0], 1))
	}
	r.Stdout, r.Stderr, r.Env = &r.out, &r.errors, append(os.Environ(), environ...)
	require.NoError(t, r.Start())
	return r
}

func (r *run) status() int {
	_ = r.Wait() // the status says it
	return r.ProcessState.ExitCode()
}

// finish runs a check to its end, and again if this machine's load leaves it without a verdict.
func finish(t *testing.T, args string, environ ...string) (r *run) {
	for range 3 {
		r = start(t, args, environ...)
		if r.status(); !strings.Contains(r.out.String(), "too busy") {
			break
		}
	}
	return r
}

type report struct {
	Results []struct {
		Scenario                              string
		Writes                                int
		Lost                                  int `json:"lost_updates"`
		Deleted                               int `json:"foreign_deletes"`
		Elapsed                               int `json:"simulated_ms"`
		Deadlocked, Livelocked, Tried, Spoilt bool
		Causes                                []string
	}
	Bugs []struct {
		Causes                 []string
		Command, Advice, Story string
	}
	Resembles, Notes []string
	NoVerdict        []string `json:"no_verdict"`
}

func (r *run) report(t *testing.T) (rep report) {
	require.NoError(t, json.Unmarshal(r.out.Bytes(), &rep), r.errors.String())
	return rep
}

// assertRow checks the kinds of harm: L lost updates, D foreign deletes, X a
// deadlock. One in lower case depends on the interleaving.
func assertRow(t *testing.T, want string, rep report) {
	t.Helper()
	cells := strings.Fields(want)
	require.Len(t, rep.Results, len(cells))
	for i, r := range rep.Results {
		assert.True(t, r.Tried, r.Scenario)
		for mark, happened := range map[string]bool{"L": r.Lost > 0, "D": r.Deleted > 0, "X": r.Deadlocked} {
			if !strings.Contains(cells[i], strings.ToLower(mark)) {
				assert.Equal(t, strings.Contains(cells[i], mark), happened, "want %s, got %+v", cells[i], r)
			}
		}
	}
}

// together runs subtests all at once, for they mostly sleep.
func together[Case any](t *testing.T, cases map[string]Case, test func(t *testing.T, name string, c Case)) {
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name, c) }) })
	}
	running.Wait()
}

func TestLessonsFailAsInTheSimulation(t *testing.T) {
	t.Parallel()
	together(t, map[string]string{
		"v1":        "- - - Ld LD lD Ld Ld -",
		"v2":        "- - - -  LD lD Ld Ld -",
		"v3":        "- - - -  L  lD L  L  -",
		"v4":        "- - - -  L  -  L  L  -",
		"v5":        "- - - -  -  -  L  L  X",
		"v5-fenced": "- - - -  -  -  -  -  X",
	}, func(t *testing.T, lesson, want string) {
		r := finish(t, "--json -- "+filepath.Join(bin, "lessons")+" "+lesson)
		rep := r.report(t)
		assertRow(t, want, rep)
		assert.Equal(t, []string{lesson}, rep.Resembles)
		assert.Empty(t, rep.Notes)
		assert.Equal(t, lesson < "v4", len(rep.Bugs) > 0, rep.bugs())
		assert.Zero(t, r.status(), "harm alone is no failure of the check")
	})
}

func TestOrdinaryClientsWorkOnBothServers(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/reference/check.md")
	require.NoError(t, err)
	rights := regexp.MustCompile(`ACL SETUSER racer on >PASSWORD (.*)`).FindStringSubmatch(string(manual))[1]
	server := redistest.Start(t, "user racer on >"+password+" "+rights)
	_, err = server.Do("MSET", "test", "safe", "theirs", "safe")
	require.NoError(t, err)
	url := "redis://racer:" + password + "@" + server.Addr()

	cases := map[string]string{}
	for _, client := range []string{"pubsub", "blocking", "watch", "inline", "fallback"} {
		cases[client+" embedded"], cases[client+" real"] = "-- SELF "+client, "--redis "+url+" -- SELF "+client
	}
	cases["database 5, real"] = "--redis " + url + "/5 -- SELF watch"
	together(t, cases, func(t *testing.T, name, args string) {
		var environ []string
		if strings.HasSuffix(name, "real") {
			environ = []string{"REDIS_URL=" + url, "REDIS_PASSWORD=" + password}
		}
		r := finish(t, "--json --scenario calm,crash,slow-release,pause "+args, environ...)
		rep := r.report(t)
		assert.Empty(t, rep.Notes)
		assertRow(t, "- - - L", rep)
		assert.Equal(t, 6, rep.Results[0].Writes)
		assert.Equal(t, []string{"paused-holder"}, rep.Results[3].Causes)
		assert.NotContains(t, r.out.String()+r.errors.String(), password)
	})

	keys, err := redis.Strings(server.Do("KEYS", "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"test", "theirs"}, keys)
	values, err := redis.Strings(server.Do("MGET", "test", "theirs"))
	require.NoError(t, err)
	assert.Equal(t, []string{"safe", "safe"}, values)
}

func TestEachMisbehaviourGetsOneClearMessage(t *testing.T) {
	t.Parallel()
	const wiredIn = "never talks to the gate: it must take its Redis address from LOCKRACE_REDIS_URL"
	const useRedis = "; that is no verdict on the lock: .*--redis URL"
	together(t, map[string]string{
		"exits-early":    `exited \(exit status 1\) before it said .lockrace ready.\n(.*\n)*  no module named redis\n`,
		"cannot-start":   "could not start: no licence",
		"never-ready":    `not said .lockrace ready. on its stdout within 10s. The usual cause is output that is not flushed(.*\n)*  READY\n`,
		"unflushed":      "does not flush its output",
		"ok-first":       "out of turn, with `lockrace ok`",
		"ready-twice":    "out of turn, with `lockrace ready`",
		"answers-twice":  "out of turn, with `lockrace ok`",
		"no-number":      "with threads, an answer carries its request's number",
		"bad-fence":      "said `lockrace ok True`: only a fence may follow ok",
		"floods-stdout":  "floods its stdout: it has written over 16 MB",
		"floods-stderr":  "floods its stderr",
		"hangs-in-lock":  "not answered `lock` within 10s, though the lock was free",
		"hangs-unlock":   "not answered `unlock` within 10s",
		"hangs-later":    "in calm, the adapter hangs: it has not answered `unlock` for five leases",
		"throws-later":   `in calm, the adapter exited \(exit status 2\) instead of answering .unlock.`,
		"wired-in":       "says that it has the lock, but " + wiredIn,
		"wired-in-hangs": "not answered `lock` within 10s, and " + wiredIn,
		"wired-in-fails": `"connection refused".*` + wiredIn,
		"always-fails":   "answers every `lock` with an error, though the lock is free: ERR wrong number",
		"new-command":    "cannot run the lock's HGETDELX .*" + useRedis,
		"new-in-script":  "cannot run the lock's EVAL .*hgetdelx.*" + useRedis,
		"new-library":    "cannot run the lock's EVAL .*cmsgpack.*" + useRedis,
		"other-database": "leave the client's at 0",
		"tls":            "if its client uses TLS, turn that off",
	}, func(t *testing.T, name, want string) {
		began := time.Now()
		r := finish(t, "--scenario calm --start-timeout 10s -- SELF "+name)
		message := r.errors.String()
		assert.Equal(t, 1, r.status())
		assert.Empty(t, r.out.String())
		assert.Regexp(t, "^race_harness: .*"+want, message)
		assert.Equal(t, 1, strings.Count(message, "race_harness: "))
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f]`, message)
		assert.Less(t, len(message), 4000)
		assert.Less(t, time.Since(began), time.Minute, "the limits are 10 s, and this machine may be busy")
		if strings.Contains(message, "the adapter") {
			assert.Contains(t, message, "The end of its stderr:\n")
		}
	})
}

func TestOtherLocks(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"a slow start counts against no lease": func(t *testing.T) {
			rep := finish(t, "--json --scenario calm,clock-skew -- SELF slow-start").report(t)
			assertRow(t, "- -", rep)
			assert.Less(t, rep.Results[0].Elapsed, 3000)
		},
		"a livelock is not sat through": func(t *testing.T) {
			rep := finish(t, "--json --scenario slow-work,pause -- SELF fenced-lease").report(t)
			assertRow(t, "- -", rep)
			assert.True(t, rep.Results[0].Livelocked)
			assert.Less(t, rep.Results[0].Elapsed, 20_000)
		},
		"short tokens are tokens": func(t *testing.T) {
			rep := finish(t, "--json --scenario calm,slow-release -- SELF counted").report(t)
			assertRow(t, "- lD", rep)
			assert.Equal(t, []string{"split-release"}, rep.Results[1].Causes)
		},
		"a TTL longer than the lease is followed and pointed out": func(t *testing.T) {
			rep := finish(t, "--json --scenario pause -- SELF long-ttl").report(t)
			assertRow(t, "L", rep)
			assert.Regexp(t, `The lock lasts [12](\.\d)?s, though it was given a lease of 1s`, rep.Notes)
		},
		"what was not tried was not survived": func(t *testing.T) {
			r := finish(t, "--json --scenario calm,pause --workers 1 --must-survive calm,pause,crash -- SELF no-lock")
			assert.False(t, r.report(t).Results[1].Tried)
			assert.Equal(t, 3, r.status())
			assert.Equal(t, "race_harness: the lock has not passed: crash was not tried, for --scenario leaves it out; pause was not tried\n", r.errors.String())
		},
		"must-survive minds only the scenarios that it names": func(t *testing.T) {
			const args = " --scenario crash,failover -- SELF inline"
			assert.Zero(t, finish(t, "--must-survive crash"+args).status())
			r := finish(t, "--must-survive crash,failover"+args)
			assert.Equal(t, 3, r.status())
			assert.Equal(t, "race_harness: the lock has not passed: failover did harm\n", r.errors.String())
			assert.Contains(t, r.out.String(), "- lock-forgotten, in failover: no lock on one server")
			assert.NotContains(t, r.out.String(), "relay.go")
		},
		"the adapter's text stays text": func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "races.html")
			r := finish(t, "--scenario calm -o "+file+" -- SELF hostile-text", "CLICOLOR_FORCE=1", "TERM=xterm-256color")
			require.Zero(t, r.status(), r.errors.String())
			assert.Contains(t, r.out.String(), "<img src=x")
			assert.False(t, slices.ContainsFunc([]string{"\x1b]", "\x1b[2J", "\a"}, func(code string) bool {
				return strings.Contains(r.out.String(), code)
			}), "%q", r.out.String())
			page, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.NotContains(t, string(page), "alert(1)<")
			assert.NotContains(t, string(page), "<img src=x")
		},
	}, func(t *testing.T, _ string, test func(*testing.T)) { test(t) })
}
