package bench

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
)

// results are the finished runs of one workload, by contestant. One that never finished has none.
type results map[string][]sample

// A column is one figure of a run. Less is better.
type column struct {
	title, format string
	of            func(sample) float64
}

var (
	wallTime   = column{"time", "%.1f ms", func(s sample) float64 { return s.wall.Seconds() * 1e3 }}
	serverEach = column{"server CPU", "%.0f µs", func(s sample) float64 { return s.serverCPU.Seconds() * 1e6 / float64(len(s.waits)) }}
	medianWait = column{"median wait", "%.2f ms", func(s sample) float64 { return median(s.waits).Seconds() * 1e3 }}
	worstWait  = column{"worst wait", "%.1f ms", func(s sample) float64 { return slices.Max(s.waits).Seconds() * 1e3 }}
)

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// median returns the middle of a contestant's runs, or NaN if none finished.
func (r results) median(name string, col column) float64 {
	if len(r[name]) == 0 {
		return math.NaN()
	}
	var figures []float64
	for _, s := range r[name] {
		figures = append(figures, col.of(s))
	}
	return median(figures)
}

// ratio returns the middle ratio of a's figure to b's in the same round, or NaN.
func (r results) ratio(a, b string, col column) float64 {
	var ratios []float64
	for _, x := range r[a] {
		if i := slices.IndexFunc(r[b], func(y sample) bool { return y.round == x.round }); i >= 0 {
			ratios = append(ratios, col.of(x)/col.of(r[b][i]))
		}
	}
	if len(ratios) == 0 {
		return math.NaN()
	}
	return median(ratios)
}

// printRow prints dlock's figure, and its ratio to each peer's.
func (r results) printRow(out io.Writer, title string, col column, peers []contestant) {
	fmt.Fprintf(out, "| %s | %s | "+col.format+" |", title, col.title, r.median(ours, col))
	for _, peer := range peers {
		switch samples, entered := r[peer.name]; {
		case !entered:
			fmt.Fprint(out, " not run |")
		case len(samples) == 0:
			fmt.Fprintf(out, " over %v |", runLimit)
		default:
			fmt.Fprintf(out, " %.2f |", r.ratio(ours, peer.name, col))
		}
	}
	fmt.Fprintln(out)
}
