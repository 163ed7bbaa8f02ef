package html

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Race is what the viewer draws: a view, and the code that it ran.
type Race struct {
	view.Race
	Files []File `json:"files"`
	// Milestones is the kinds of frame by which two races are paired: the nth
	// of a kind in one stands beside the nth in the other.
	Milestones []int `json:"milestones"`
	Opening    int   `json:"opening"`  // the frame with the most to see
	Question   int   `json:"question"` // the frame at which Predict stops
}

// A File is source code.
type File struct {
	Name string `json:"name"` // as a view.Source has it
	Text string `json:"text,omitzero"`
}

// NewRace opens a race on its first harm, or else on what prevented any.
// Predict stops at its fault, if that comes before anything that is marked.
func NewRace(v view.Race, files []File, milestones []int) Race {
	first := func(matches func(view.Frame) bool) int { return slices.IndexFunc(v.Frames, matches) }
	r := Race{Race: v, Files: files, Milestones: milestones}
	fault := first(func(f view.Frame) bool { return f.Role == view.Fault })
	marked := first(func(f view.Frame) bool { return f.Mark != "" })
	if fault > 0 && fault < len(v.Frames)-1 && (marked < 0 || fault < marked) {
		r.Question = fault
	}
	for _, opening := range []int{
		first(func(f view.Frame) bool { return f.Failure != "" && f.Failure != "overlap" }),
		first(func(f view.Frame) bool { return f.Mark != "" && f.Failure == "" }),
		marked,
	} {
		if opening >= 0 {
			r.Opening = opening
			break
		}
	}
	return r
}

// packRaces packs races for web/report/data.js. It lists their frames a field
// at a time, because like values compress far better side by side.
func packRaces(races ...Race) ([]byte, error) {
	type packed struct {
		Race
		Columns map[string][]any `json:"columns"`
	}
	var all []packed
	for _, r := range races {
		columns := map[string][]any{}
		var before view.Frame
		for _, f := range r.Frames {
			for name, value := range map[string]any{
				"worker": f.Worker, "others": f.Others, "times": f.Times, "role": f.Role, "kind": f.Kind,
				"label": f.Label, "command": f.Command, "reply": f.Reply, "source": f.Source, "caption": f.Caption,
				"mark": f.Mark, "failure": f.Failure, "band": f.Band, "wait": f.Wait,
				"at": f.At - before.At, "clock": f.Clock, "lock": f.Lock, "keys": f.Keys, "moreKeys": f.MoreKeys,
				"workers": changed(before.Workers, f.Workers),
			} {
				columns[name] = append(columns[name], value)
			}
			before = f
		}
		r.Frames = nil
		all = append(all, packed{r, columns})
	}
	return pack(all)
}

// withFewKeys leaves, of a long list of keys, the main ones and those that just
// changed. The TTLs of the rest would take more room than all else in a long run.
func withFewKeys(frames []view.Frame) []view.Frame {
	const few = 5
	frames = slices.Clone(frames)
	for i, f := range frames {
		if len(f.Keys) > few {
			frames[i].Keys = slices.DeleteFunc(slices.Clone(f.Keys), func(k view.Key) bool { return !k.Main && !k.Changed })
			frames[i].MoreKeys += len(f.Keys) - len(frames[i].Keys)
		}
	}
	return frames
}

func changed(before, after []view.Worker) map[int]view.Worker {
	changes := map[int]view.Worker{}
	for i, w := range after {
		if before == nil || w.Words != before[i].Words || w.Cursor != before[i].Cursor {
			changes[i] = w
		}
	}
	return changes
}

// pack returns value as compressed JSON. The page unpacks it when it is needed.
func pack(value any) ([]byte, error) {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	encoder := json.NewEncoder(zip)
	encoder.SetEscapeHTML(false) // it reaches the page as base64
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := zip.Close()
	return out.Bytes(), err
}
