// Package workload is the work that a lock protects: read a counter, add one,
// write it back.
package workload

import (
	"embed"
	"fmt"
	"strconv"
	"time"
)

// Source holds increment.go, for showing beside a race.
//
//go:embed increment.go
var Source embed.FS

// A Workload says which counter the workers raise, and how. The zero value
// raises the key "test" with GET and SET.
type Workload struct {
	// Waybill turns each value written into a shipment number.
	Waybill bool
	// Atomic replaces the read and the write with one INCR.
	Atomic bool
	// Commits says that the work and the write are the commit of a transaction.
	Commits bool
	// ReadScript and WriteScript replace the scripts of the fenced store.
	ReadScript, WriteScript string
}

// A shipment number is a prefix, a site, the day, and the day's sequence.
const (
	waybillPrefix = "WB"
	waybillSite   = "042"
	dayLayout     = "20060102" // yyyyMMdd
)

// Key names the counter of a race that starts on day.
func (w Workload) Key(day time.Time) string {
	if w.Waybill {
		return "seq:" + day.UTC().Format(dayLayout)
	}
	return "test"
}

// Issue returns the shipment number for a value of the counter, if this
// workload issues any.
func (w Workload) Issue(day time.Time, sequence int64) string {
	if !w.Waybill {
		return ""
	}
	return fmt.Sprintf("%s%s%s%05d", waybillPrefix, waybillSite, day.UTC().Format(dayLayout), sequence)
}

// Read returns the command that reads the counter.
func (Workload) Read(key string) []string { return []string{"GET", key} }

// Write returns the command that writes the counter.
func (Workload) Write(key string, value int64) []string {
	return []string{"SET", key, strconv.FormatInt(value, 10)}
}

// Incr returns the command that does both at once.
func (Workload) Incr(key string) []string { return []string{"INCR", key} }
