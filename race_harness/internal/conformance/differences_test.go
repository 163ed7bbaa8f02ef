//go:build realredis

package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// docs/reference/real-redis.md says so. No lesson depends on it.
func TestLuaPrintsLongNumbersDifferently(t *testing.T) {
	onReal, onMini := onBoth(t, func(do doer) string { return do("EVAL", "return tostring(1741942800000001)", "0") })
	assert.Equal(t, []string{"1.7419428e+15", "1741942800000001"}, []string{onReal, onMini})
}
