//go:build realredis

package bench

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
)

// The benchmark's figures depend on the machine, but what it counts does not.
func TestContestantsExcludeAndCommandsAreCounted(t *testing.T) {
	addr := redistest.Start(t).Addr()
	for _, c := range append(goContestants, startRedisson(t, addr)) {
		s, err := c.measure(addr, workload{workers: 3, cycles: 10, increment: true})
		if errors.Is(err, errTooSlow) && c.name != ours {
			continue
		}
		require.NoError(t, err, c.name)
		assert.Len(t, s.waits, 30, c.name)
	}

	s, err := measure(addr, joinDlock, workload{workers: 1, cycles: 10})
	require.NoError(t, err)
	assert.EqualValues(t, 20, s.commands)
}

func TestManyHeldLocksAreKeptInBatches(t *testing.T) {
	many := holdMany(t, redistest.Start(t).Addr(), 1000, time.Second)
	assert.Zero(t, many.lost)
	assert.Greater(t, many.renewals, 10*many.commands)
}
