package code_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/code"
)

func TestOldLinesFaceTheirReplacements(t *testing.T) {
	pairs := code.Compare([]code.File{{"a/x.go", "one\ntwo\nend"}}, []code.File{{"b/y.go", "one\n2\n3\nend"}, {"b/z.go", "new"}})
	assert.Equal(t, []code.Row{{1, 1, false}, {2, 2, true}, {0, 3, true}, {3, 4, false}}, pairs[0].Rows)
	assert.Equal(t, []code.Row{{0, 1, true}}, pairs[1].Rows)
}
