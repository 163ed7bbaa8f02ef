//go:build sweep

package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// Unreduced, these take too long for every go test.
func TestReductionsLoseNothingInLargerSearches(t *testing.T) {
	three := of(t, "v2", 3, schedule.Forget)
	three.Preemptions = 0
	compareReductions(t,
		of(t, "v3", 2, schedule.Faults...),
		of(t, "v1", 2, schedule.Stall, schedule.Crash),
		of(t, "v5", 2, schedule.Stall),
		three,
		of(t, "dlock", 2, schedule.Crash, schedule.Forget))
}

func TestSoundLocksHaveNoBugUnderAnyFault(t *testing.T) {
	for name, want := range map[string]string{
		"v5": "lost_update 0+1; overlap 0+1; ", "dlock": "lost_update 0+1; overlap 0+1; ", "v5-fenced": "overlap 0+1; ", "dlock-fenced": "overlap 0+1; ",
	} {
		s := of(t, name, 2, schedule.Faults...)
		s.Deepen = true
		r := run(t, s)
		assert.Equal(t, want, summary(r), name)
		assert.Empty(t, r.Bugs, name)
	}
}
