package locktest

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Prediction is what a lock with a known flaw does in one scenario.
type Prediction struct {
	Scenario string
	Harm     []string // its kinds, such as LostUpdate, in any order; none if the race is OK
	Causes   []string // as a Verdict has them
	Story    string   // words that the story's conclusion must have
	Next     string   // what to look at next, if anything; it is only printed
}

// Predict is [Run] for teaching. It prints the prediction, the story whether or
// not anything failed, and what comes next. It fails t unless the race goes as
// predicted or, with LOCKRACE_STRICT=1 in the environment, unless it does no harm.
func Predict(t *testing.T, newLock func(Env) Locker, p Prediction, opts ...Option) {
	t.Helper()
	o := newOptions(t, newLock, opts)
	v := Run(t, p.Scenario, newLock, append(slices.Clip(opts), Quiet())...)
	predicted := "no harm"
	if p.Harm != nil {
		predicted = strings.ReplaceAll(view.List(p.Harm, "and"), "_", " ")
	}
	if p.Causes != nil {
		predicted += " (cause: " + strings.Join(p.Causes, ", ") + ")"
	}
	next := ""
	if p.Next != "" {
		next = text.Wrap(text.Normal, "Next: "+p.Next)
	}
	o.tell(t, "\n"+text.Wrap(text.Normal, "Predicted: "+predicted+".")+"\n"+v.Story+next+"\n")

	var harm []string
	for _, f := range v.harms() {
		harm = append(harm, f.Kind)
	}
	switch {
	case strict() || p.Harm == nil && !v.OK() || v.untried:
		v.Expect(t)
	case !slices.Equal(slices.Sorted(slices.Values(harm)), slices.Sorted(slices.Values(p.Harm))) || !slices.Equal(v.Causes, p.Causes):
		t.Errorf("predicted %s, got %v, with the causes %q", predicted, v, v.Causes)
	case !strings.Contains(strings.Join(strings.Fields(v.Story), " "), p.Story):
		t.Errorf("predicted that the story would say %q", p.Story)
	}
}
