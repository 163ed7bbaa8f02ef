//go:build realredis && unix

package check_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A family is a folder with a file of heartbeats for each process that a check
// has started: the adapters, and their children.
type family string

func (f family) pids() (pids []string) {
	files, _ := os.ReadDir(string(f))
	for _, file := range files {
		pids = append(pids, file.Name())
	}
	return pids
}

// count returns how many of the processes are in one of the states, as ps names them.
func (f family) count(states string) (n int) {
	out, _ := exec.Command("ps", "-o", "state=", "-p", strings.Join(f.pids(), ",")).Output() // it fails if it finds none
	for state := range strings.FieldsSeq(string(out)) {
		if strings.Contains(states, state[:1]) {
			n++
		}
	}
	return n
}

const alive, stopped = "RSDTIU", "T"

// frozenFor counts the processes whose timers stood still for d, and went on.
func (f family) frozenFor(d time.Duration) (n int) {
	for _, pid := range f.pids() {
		text, _ := os.ReadFile(filepath.Join(string(f), pid))
		var gaps []int64
		last := int64(0)
		for beat := range strings.FieldsSeq(string(text)) {
			now, _ := strconv.ParseInt(beat, 10, 64)
			gaps, last = append(gaps, now-last), now
		}
		if len(gaps) > 1 && slices.Max(gaps[1:]) >= d.Milliseconds() {
			n++
		}
	}
	return n
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 50*time.Millisecond, what)
}

func TestNoProcessOutlivesTheHarness(t *testing.T) {
	t.Parallel()
	together(t, map[string]syscall.Signal{
		"Ctrl-C": syscall.SIGINT, "kill": syscall.SIGTERM, "closed terminal": syscall.SIGHUP, "kill -9": syscall.SIGKILL,
	}, func(t *testing.T, _ string, signal syscall.Signal) {
		f := family(t.TempDir())
		r := start(t, "--scenario pause --lease 5s -- SELF parent "+string(f))
		eventually(t, "the pause stops the holder and its child", func() bool { return f.count(stopped) == 2 })
		require.NoError(t, r.Process.Signal(signal))
		if status := r.status(); signal != syscall.SIGKILL {
			assert.Equal(t, 130, status)
			assert.Equal(t, "race_harness: interrupted\n", r.errors.String())
		}
		eventually(t, "all are gone", func() bool { return f.count(alive) == 0 })
	})
}

func TestFaultsAreReal(t *testing.T) {
	t.Parallel()
	const race = 3 * 2 // processes, with their children
	together(t, map[string]func(*testing.T, family){
		"crash": func(t *testing.T, f family) {
			eventually(t, "the holder and its child die, and the others wait", func() bool {
				return len(f.pids()) >= race && f.count(alive) == race-2
			})
		},
		"pause": func(t *testing.T, f family) {
			eventually(t, "the holder and its child lose a lease, and go on", func() bool { return f.frozenFor(2500*time.Millisecond) >= 2 })
		},
	}, func(t *testing.T, scenario string, watch func(*testing.T, family)) {
		f := family(t.TempDir())
		r := start(t, "--lease 3s --scenario "+scenario+" -- SELF parent "+string(f))
		watch(t, f)
		assert.Zero(t, r.status(), r.errors.String())
		eventually(t, "all are gone, though they ignore the end of their input", func() bool { return f.count(alive) == 0 })
	})
}

// suspend stops the harness for a while, as an overloaded machine might.
func (r *run) suspend(d time.Duration) {
	_ = r.Process.Signal(syscall.SIGSTOP) // it may have ended
	time.Sleep(d)
	_ = r.Process.Signal(syscall.SIGCONT)
}

func TestBusyMachine(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"once: the race is run again": func(t *testing.T) {
			f := family(t.TempDir())
			r := start(t, "--json --scenario pause --lease 3s -- SELF child "+string(f))
			eventually(t, "the pause begins", func() bool { return f.count(stopped) == 1 })
			paused := time.Now()
			r.suspend(time.Second)
			require.Zero(t, r.status())
			assertRow(t, "L", r.report(t))
			assert.GreaterOrEqual(t, time.Since(paused), 6*time.Second, "two pauses of a lease each")
		},
		"always: there is no verdict": func(t *testing.T) {
			r := start(t, "--json --scenario crash --must-survive crash -- SELF inline")
			done := make(chan int)
			go func() { done <- r.status() }()
			for stops := 0; ; stops++ {
				require.Less(t, stops, 300)
				select {
				case <-time.After(200 * time.Millisecond):
					r.suspend(300 * time.Millisecond)
					continue
				case status := <-done:
					assert.Equal(t, 3, status)
				}
				break
			}
			rep := r.report(t)
			assert.True(t, rep.Results[0].Spoilt)
			assert.False(t, rep.Results[0].Tried)
			assert.Zero(t, rep.Results[0].Writes)
			assert.Regexp(t, "No verdict in crash( and trial)?: the machine was too busy: in each of 3 tries", rep.Notes)
			assert.Contains(t, r.errors.String(), "crash has no verdict")
		},
	}, func(t *testing.T, _ string, test func(*testing.T)) { test(t) })
}
