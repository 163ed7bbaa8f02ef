//go:build realredis

package redisson

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// jvm runs src/Threads.java for all tests.
var jvm struct {
	requests io.WriteCloser
	answers  sync.Map // a thread's name → chan string
	threads  atomic.Int64
}

func TestMain(m *testing.M) {
	check := func(err error) {
		if err != nil {
			log.Fatalf("running Redisson, which needs Maven and a JDK: %v", err)
		}
	}
	java := exec.Command("./run", "Threads")
	java.Stderr = os.Stderr
	output, err := java.StdoutPipe()
	check(err)
	jvm.requests, err = java.StdinPipe()
	check(err)
	check(java.Start())

	lines := bufio.NewScanner(output)
	if !lines.Scan() { // it says when it is ready
		check(java.Wait())
	}
	go func() {
		for lines.Scan() {
			name, answer, _ := strings.Cut(lines.Text(), "\t")
			if answers, ok := jvm.answers.Load(name); ok {
				answers.(chan string) <- answer
			}
		}
	}()
	m.Run()
	check(jvm.requests.Close())
	check(java.Wait())
}

// A thread is one Java thread. It runs its requests in order.
type thread struct {
	t       *testing.T
	name    string
	answers chan string
}

func newThread(t *testing.T) thread {
	th := thread{t, fmt.Sprint(jvm.threads.Add(1)), make(chan string, 16)}
	jvm.answers.Store(th.name, th.answers)
	return th
}

func (th thread) send(fields ...string) {
	_, err := fmt.Fprintln(jvm.requests, th.name+"\t"+strings.Join(fields, "\t"))
	require.NoError(th.t, err)
}

// answer waits for the result of the oldest request.
func (th thread) answer() string {
	th.t.Helper()
	return receive(th.t, th.answers)
}

// A javaClient is a RedissonClient.
type javaClient struct{ thread }

// newJavaClient takes the configuration in YAML, and a prefix for its name mapper to add.
func newJavaClient(t *testing.T, prefix, config string) javaClient {
	c := javaClient{newThread(t)}
	c.send("connect", prefix, "{"+config+"}")
	require.Equal(t, "checkLockSyncedSlaves=true", c.answer())
	t.Cleanup(func() {
		c.send("shutdown")
		c.answer()
	})
	return c
}

// A javaLock is a lock in the hands of one thread.
type javaLock struct {
	thread
	target []string
}

// lock returns a lock of one of the kinds that Threads.java lists, on a new thread.
func (c javaClient) lock(kind, name string) javaLock {
	return javaLock{newThread(c.t), []string{c.name, kind, name}}
}

// as returns another kind of lock on the same name and thread.
func (l javaLock) as(kind string) javaLock {
	return javaLock{l.thread, []string{l.target[0], kind, l.target[2]}}
}

// start calls a method, with times and their unit as its arguments.
func (l javaLock) start(method string, times ...time.Duration) {
	fields := []string{l.target[0], l.target[1], l.target[2], method}
	for _, d := range times {
		fields = append(fields, fmt.Sprint(d.Milliseconds()))
	}
	l.send(fields...)
}

// call is start, and returns the result or the name of the exception.
func (l javaLock) call(method string, times ...time.Duration) string {
	l.t.Helper()
	l.start(method, times...)
	return l.answer()
}

// do calls a void method, which must not throw.
func (l javaLock) do(method string, times ...time.Duration) {
	l.t.Helper()
	l.start(method, times...)
	l.returns()
}

// returns waits for a void method that was started.
func (l javaLock) returns() {
	l.t.Helper()
	require.Equal(l.t, "null", l.answer())
}
