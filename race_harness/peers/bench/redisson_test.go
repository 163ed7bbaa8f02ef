package bench

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

// startRedisson starts a JVM that runs workloads on Redisson: see ../redisson/src/Bench.java.
func startRedisson(tb testing.TB, addr string) contestant {
	host, port, _ := net.SplitHostPort(addr)
	java := exec.Command("../redisson/run", "Bench", host, port)
	java.Stderr = os.Stderr
	requests, err := java.StdinPipe()
	require.NoError(tb, err)
	output, err := java.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, java.Start())
	tb.Cleanup(func() { require.NoError(tb, errors.Join(requests.Close(), java.Wait())) })
	answers := bufio.NewReader(output)

	run := func(name string, load workload) (sample, error) {
		fmt.Fprintln(requests, name, load.workers, load.cycles, load.increment, runLimit.Nanoseconds())
		answer, err := answers.ReadString('\n')
		if err != nil {
			return sample{}, fmt.Errorf("the JVM has ended; it needs Maven and a JDK: %w", err)
		}
		var times []time.Duration
		for field := range strings.FieldsSeq(answer) {
			n, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return sample{}, err
			}
			times = append(times, time.Duration(n))
		}
		if times[0] > runLimit {
			return sample{}, errTooSlow
		}
		return sample{wall: times[0], waits: times[1:]}, nil
	}
	return contestant{"Redisson", func(addr string, load workload) (sample, error) {
		conn, err := redis.Dial("tcp", addr)
		if err != nil {
			return sample{}, err
		}
		defer conn.Close()
		name := newName()
		if _, err := run(name, workload{workers: load.workers, cycles: 1}); err != nil { // for their connections
			return sample{}, err
		}
		return load.observe(conn, name, func() (sample, error) { return run(name, load) })
	}}
}

// warmUpJVM gives the JIT compiler time to compile both the free and the contended path.
func warmUpJVM(tb testing.TB, redisson contestant, addr string) {
	run := func(load workload) {
		if _, err := redisson.measure(addr, load); !errors.Is(err, errTooSlow) {
			require.NoError(tb, err)
		}
	}
	run(workload{workers: 10, cycles: 1}) // the clock starts once Maven is done
	for began := time.Now(); time.Since(began) < 25*time.Second; {
		run(workload{workers: 1, cycles: 5000})
		run(workload{workers: 10, cycles: 200, increment: true})
	}
}
