// Package engine answers the site's requests: a move, a hint, a race, a search.
// It runs in the browser as WebAssembly, and natively while the site is built.
package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// An Engine takes one request at a time.
type Engine struct {
	run     sim.Runner
	session *session // of the latest level
}

// New returns an Engine.
func New(run sim.Runner) *Engine { return &Engine{run: run} }

// A Request has one of its fields set.
type Request struct {
	Play   *GameRequest                       `json:"play,omitzero"`
	Hint   *GameRequest                       `json:"hint,omitzero"`
	Race   *RaceRequest                       `json:"race,omitzero"`
	Search *SearchRequest                     `json:"search,omitzero"`
	Judge  *struct{ Exercise, Script string } `json:"judge,omitzero"`
}

// A Response has the field that answers the Request, or an Error.
type Response struct {
	State   *State        `json:"state,omitzero"`
	Advice  []game.Action `json:"advice,omitzero"`
	Outcome *Outcome      `json:"outcome,omitzero"`
	Found   *Found        `json:"found,omitzero"`
	Solved  bool          `json:"solved,omitzero"`
	Error   string        `json:"error,omitzero"`
	Line    int           `json:"line,omitzero"` // of the script that the Error is in

	// How far a search or a judge has come. A Response that has either is not the last.
	Check     *html.Race `json:"check,omitzero"`
	Schedules *int       `json:"schedules,omitzero"`
}

// Answer takes a Request and sends its Responses, all as JSON.
func (e *Engine) Answer(ctx context.Context, request []byte, send func(response []byte)) {
	respond := func(r Response) {
		response, _ := json.Marshal(r) // it is plain data
		send(response)
	}
	var (
		r   Request
		out Response
	)
	err := json.Unmarshal(request, &r)
	switch {
	case err != nil:
	case r.Play != nil:
		out.State, err = e.Play(ctx, *r.Play)
	case r.Hint != nil:
		out.Advice, err = e.Hint(ctx, *r.Hint, func(schedules int) { respond(Response{Schedules: &schedules}) })
	case r.Race != nil:
		out.Outcome, err = e.Race(ctx, *r.Race)
	case r.Search != nil:
		out.Found, err = e.Search(ctx, *r.Search, func(schedules int, f *Found) { respond(Response{Schedules: &schedules, Found: f}) })
	case r.Judge != nil:
		out.Solved, err = e.Judge(ctx, r.Judge.Exercise, r.Judge.Script, func(check html.Race) { respond(Response{Check: &check}) })
	default:
		err = errors.New("the request asks for nothing")
	}
	if mistake := new(sim.Mistake); errors.As(err, &mistake) {
		out = Response{Error: mistake.Message, Line: mistake.Line}
	} else if err != nil {
		out = Response{Error: err.Error()}
	}
	respond(out)
}

// scriptName is what stories call the reader's own text.
const scriptName = "lock.star"

// find returns the lock of this name or, with no name, the script's.
func find(name, script string) (catalog.Entry, error) {
	if name == "" {
		return catalog.Script(catalog.File{Name: scriptName, Text: script})
	}
	return catalog.Find(name)
}
