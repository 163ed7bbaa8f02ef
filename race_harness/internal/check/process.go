package check

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/remote"
)

// A process is a running adapter.
type process struct {
	relay          *relay
	group          *group
	stdin          io.WriteCloser
	stdout, stderr output
	ctx            context.Context // its cause is what the adapter did wrong
	fail           context.CancelCauseFunc

	ready    chan struct{} // closed once it has said so
	threaded atomic.Bool   // it said `lockrace ready threads`
	threads  [2]*thread
	speaker  atomic.Pointer[thread] // whose the commands are taken to be; nil between races

	frozen    bool
	dismissed atomic.Bool // its exit is no surprise
	killed    sync.Once
	exited    chan struct{}
}

func newProcess() *process {
	p := &process{ready: make(chan struct{}), exited: make(chan struct{})}
	p.ctx, p.fail = context.WithCancelCause(context.Background())
	p.stdout.take, p.stdout.flooded = p.hear, p.flooding("stdout")
	p.stderr.take, p.stderr.flooded = func(string) bool { return false }, p.flooding("stderr")
	for i := range p.threads {
		p.threads[i] = &thread{process: p, number: i + 1, answers: make(chan answer, 1)}
		p.threads[i].awaited.Store(nothing)
	}
	return p
}

func startProcess(command, environ []string, lease time.Duration) (p *process, err error) {
	p = newProcess()
	if p.relay, err = listen(func(err error) { p.fail(&AdapterError{err, p}) }); err != nil {
		return nil, err
	}
	address := p.relay.address()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(slices.Clip(environ),
		"LOCKRACE_REDIS_URL=redis://"+address.String(),
		"LOCKRACE_REDIS_HOST="+address.IP.String(),
		"LOCKRACE_REDIS_PORT="+strconv.Itoa(address.Port),
		"LOCKRACE_KEY="+remote.KeyPrefix+"lock", // not a plain "lock", in case it goes to a Redis of its own
		"LOCKRACE_LEASE_MS="+strconv.FormatInt(lease.Milliseconds(), 10))
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = time.Second // its children may keep its output open
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = start(cmd)
	}
	if err != nil {
		p.relay.close()
		return nil, fmt.Errorf("cannot start the adapter %q: %w", command[0], err)
	}
	go p.watch(cmd)
	return p, nil
}

// start starts an adapter's command, or says why it cannot.
func start(cmd *exec.Cmd) (*group, error) {
	if file, err := os.Open(cmd.Path); err == nil && cmd.Err == nil {
		defer file.Close()
		// The system would look for an interpreter whose name ends in a carriage return.
		if line, _ := bufio.NewReader(file).ReadSlice('\n'); bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r\n")) {
			return nil, errors.New("its #! line ends in CRLF, as on Windows: save it with LF line ends, or name its interpreter before it")
		}
	}
	group, err := startGroup(cmd)
	switch {
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(cmd.Path, " "):
		err = errors.New("no such command (give the command and its arguments as separate words, without quotes)")
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("no such command on the PATH (a program in this folder needs ./ before its name)")
	}
	return group, cmp.Or(errors.Unwrap(err), err) // without the path
}

// watch waits for the process to exit.
func (p *process) watch(cmd *exec.Cmd) {
	defer close(p.exited)
	_ = cmd.Wait() // ProcessState has it
	switch awaited := cmp.Or(p.threads[1].awaited.Load().(string), p.threads[0].awaited.Load().(string)); {
	case p.dismissed.Load():
	case !isClosed(p.ready):
		p.failf("exited (%v) before it said `lockrace ready`", cmd.ProcessState)
	case awaited == nothing:
		p.failf("exited (%v) before the end of its input: it must go on reading requests", cmd.ProcessState)
	default:
		p.failf("exited (%v) instead of answering `%s`: it must go on reading requests, "+
			"and answer `lockrace error TEXT` when the lock throws", cmd.ProcessState, awaited)
	}
}

func (p *process) flooding(stream string) func() {
	return sync.OnceFunc(func() {
		p.failf("floods its %s: it has written over %d MB there; turn its logging down", stream, maxOutput>>20)
	})
}

var answerLine = regexp.MustCompile(`^ *lockrace +(?:(\d+) +)?(ready|ok|error)(?: +(.*))?$`)

// hear takes a line of the adapter's output, and reports whether it was for us.
func (p *process) hear(line string) bool {
	if !strings.Contains(line, "lockrace") {
		return false
	}
	match := answerLine.FindStringSubmatch(printable(line))
	if match == nil {
		return false
	}
	line, number, word, rest := match[0], match[1], match[2], match[3]
	var a answer
	if word == "error" {
		a.err = refusal(cmp.Or(rest, "no reason given"))
	} else {
		a.fence, _ = strconv.ParseInt(rest, 10, 64) // what is no number is no fence
	}
	t, ready := p.threads[0], isClosed(p.ready)
	if number == "2" {
		t = p.threads[1]
	}
	switch awaited := t.awaited.Load(); {
	case !ready && word == "ready":
		p.threaded.Store(rest == "threads")
		close(p.ready)
	case !ready && word == "error":
		p.failf("could not start: %v", a.err)
	case word == "ok" && rest != "" && a.fence < 1:
		p.failf("said `%s`: only a fence may follow ok, and that is a whole number from 1", line)
	case ready && p.threaded.Load() && number == "":
		p.failf("said `%s`: with threads, an answer carries its request's number, as in `lockrace 1 ok`", line)
	case awaited == nothing, word == "ready", number != "" && number != strconv.Itoa(t.number):
		p.failf("answered out of turn, with `%s`: it must say `lockrace ready` once, then answer each request once", line)
	default:
		t.holds.Store(awaited == lockRequest && a.err == nil)
		t.awaited.Store(nothing)
		t.answers <- a
	}
	return true
}

// atRest reports whether the process is running, with no request open and no lock.
func (p *process) atRest() bool {
	busy := func(t *thread) bool { return t.awaited.Load() != nothing || t.holds.Load() || len(t.answers) > 0 }
	return !p.dismissed.Load() && !p.frozen && p.ctx.Err() == nil && !slices.ContainsFunc(p.threads[:], busy)
}

func (p *process) Freeze() { p.frozen = true; p.group.freeze() }
func (p *process) Thaw()   { p.frozen = false; p.group.thaw() }

func (p *process) Kill() {
	p.dismissed.Store(true)
	p.killed.Do(p.group.kill)
}

// endInput tells the adapter to exit, and gives it a moment to.
func (p *process) endInput() {
	p.dismissed.Store(true)
	p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(exitLimit):
	}
}

// stop leaves nothing of the process behind.
func (p *process) stop() {
	p.dismissed.Store(true)
	p.relay.close() // or it might wait for a reply as it exits
	p.endInput()
	p.Kill()
	<-p.exited
	p.group.release()
}

func (p *process) failf(format string, args ...any) { p.fail(p.errorf(format, args...)) }

// errorf says what the adapter did wrong.
func (p *process) errorf(format string, args ...any) error {
	return &AdapterError{fmt.Errorf("the adapter "+format, args...), p}
}

// An AdapterError is an adapter's misbehaviour, which is no verdict on its lock.
type AdapterError struct {
	error
	process *process
}

func (e *AdapterError) Unwrap() error { return e.error }

// Output returns the last lines that the adapter printed, under headings.
func (e *AdapterError) Output() string {
	text := "It wrote nothing to stderr.\n"
	if tail := e.process.stderr.tail(); tail != nil {
		text = "The end of its stderr:\n  " + strings.Join(tail, "\n  ") + "\n"
	}
	if tail := e.process.stdout.tail(); tail != nil {
		text += "The end of its stdout, apart from answers:\n  " + strings.Join(tail[max(len(tail)-3, 0):], "\n  ") + "\n"
	}
	return text
}
