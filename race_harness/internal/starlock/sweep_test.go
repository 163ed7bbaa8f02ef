//go:build sweep

package starlock_test

import (
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/search"
)

func init() { settings, searched = race.Standard(), search.Search{Bounds: search.DefaultBounds()} }
