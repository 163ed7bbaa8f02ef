//go:build sweep

package levels_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestManyPlayersWhoStrayAreToldTheTruth(t *testing.T) { playAtRandom(t, 0, 12, 150) }

// The level says so by an argument, which the search must bear out.
func TestTheSearchCannotBeatTheFence(t *testing.T) {
	_, g, start := open(t, "beat-the-fence", "")
	_, err := g.Hint(t.Context(), start, quietly)
	assert.ErrorContains(t, err, "none ended in a lost update")
}
