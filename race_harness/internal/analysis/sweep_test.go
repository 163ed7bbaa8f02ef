//go:build sweep

package analysis_test

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/internal/race"
)

func TestEveryCellOfTheTableAtFullSize(t *testing.T) { checkTable(t, race.Standard()) }
