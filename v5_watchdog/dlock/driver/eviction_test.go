package driver_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

func TestEvictionCheck(t *testing.T) {
	busy := driver.Error("BUSY Redis is busy running a script.")
	for name, tc := range map[string]struct {
		info      string
		err, want error
	}{
		"a limit and a policy that evicts": {info: "maxmemory:100\r\nmaxmemory_policy:volatile-lru\r\n", want: errors.ErrUnsupported},
		"no limit":                         {info: "maxmemory:0\r\nmaxmemory_human:0B\r\nmaxmemory_policy:allkeys-lru\r\n"},
		"no eviction":                      {info: "maxmemory:100\r\nmaxmemory_policy:noeviction\r\n"},
		"the limit is not told":            {info: "maxmemory_policy:volatile-lru\r\n"},
		"INFO is forbidden":                {err: driver.Error("NOPERM this user has no permissions to run the 'info' command")},
		"it cannot answer yet":             {err: busy, want: busy},
		"the connection breaks":            {err: io.EOF, want: io.EOF},
	} {
		check, asked := driver.NewEvictionCheck(), 0
		for _, reconnects := range []int64{0, 0, 1} {
			err := check.Run(t.Context(), time.Now().Add(time.Minute), reconnects, func() (string, error) {
				asked++
				return tc.info, tc.err
			})
			assert.ErrorIs(t, err, tc.want, name)
		}
		assert.Equal(t, map[bool]int{true: 2, false: 3}[tc.want == nil], asked, "%s: only a pass is remembered, until a reconnect", name)
	}
}
