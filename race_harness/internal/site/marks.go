package site

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

// A mark is a comment that places something in a page: a verb and its names.
var mark = regexp.MustCompile(`^<!-- (?:generated: )?(?:harness )?(\w+):? ?(\S*) ?(\S*) -->\s*$`)

// expand returns what stands for a block of HTML, or nothing if it is no mark.
func (b *builder) expand(p *page, block string) (template.HTML, error) {
	words := mark.FindStringSubmatch(block)
	if words == nil {
		return "", nil
	}
	switch verb, name, scenarioName := words[1], words[2], words[3]; verb {
	case "timeline", "run":
		b.inRace = true
		return b.race(name, scenarioName)
	case "sliders":
		return b.sliders(name, scenarioName)
	case "level":
		return b.card(p, name)
	case "present":
		view := &page{Path: "present-" + name + ".html", Title: "Presenter's view", Kind: "present"}
		b.pages = append(b.pages, view)
		return execute("present", view.Path)
	case "end":
		if b.inRace {
			b.inRace = false
			return "</figure>\n", nil
		}
	}
	return "", nil
}

// race runs a race while the site is built, so that it needs no engine.
func (b *builder) race(lockName, scenarioName string) (template.HTML, error) {
	lock, err := catalog.Find(lockName)
	if err != nil {
		return "", err
	}
	against, err := scenario.Find(scenarioName)
	if err != nil {
		return "", err
	}
	_, story, err := race.Standard().Race(lock.Lock, against).Tell(b.ctx, b.run)
	if err != nil {
		return "", err
	}
	return execute("race", struct {
		Race    html.Race `json:"race"`
		Name    string    `json:"name"`
		Summary string    `json:"summary"`
	}{report.Show(story, lock.Files), lock.Name, against.Name + ": " + against.Summary})
}

func (b *builder) sliders(lockName, scenarioName string) (template.HTML, error) {
	against, err := scenario.Find(scenarioName)
	if err != nil {
		return "", err
	}
	const shortestWork = 100 * time.Millisecond // on the slider
	request := engine.RaceRequest{
		Lock: lockName, Scenario: against.Name, Workers: 3, Increments: 1,
		Lease: race.DefaultLease.Milliseconds(), Work: max(against.Work(race.DefaultLease), shortestWork).Milliseconds(),
	}
	outcome, err := b.engine.Race(b.ctx, request)
	if err != nil {
		return "", err
	}
	return execute("sliders", struct {
		Request engine.RaceRequest `json:"request"`
		Outcome *engine.Outcome    `json:"outcome"`
	}{request, outcome})
}

// A card offers a level.
type card struct {
	levels.Level
	Number int
	Top    string
}

func (b *builder) card(p *page, name string) (template.HTML, error) {
	i := slices.IndexFunc(levels.All, func(l levels.Level) bool { return l.Name == name })
	if i < 0 {
		return "", fmt.Errorf("unknown level %q", name)
	}
	if b.chapters[name] == nil {
		b.chapters[name] = p
	}
	return execute("card", card{levels.All[i], i + 1, p.Top()})
}

// addLevels adds a page for each level, and one that lists them.
func (b *builder) addLevels() (err error) {
	type data struct {
		Name  string        `json:"name"`
		Hints []string      `json:"hints"`
		Start *engine.State `json:"start"` // to show while the engine loads
	}
	var cards []card
	for i, l := range levels.All {
		p := &page{Path: "levels/" + l.Name + ".html", Title: l.Title, Kind: "level"}
		start, err := b.engine.Play(b.ctx, engine.GameRequest{Level: l.Name})
		if err != nil {
			return err
		}
		next, _ := l.Next()
		cards = append(cards, card{l, i + 1, p.Top()})
		if p.Body, err = execute("level", struct {
			card
			Count   int
			Next    string
			Chapter *page
			Data    data
		}{cards[i], len(levels.All), next.Name, b.chapters[l.Name], data{l.Name, l.Hints, start}}); err != nil {
			return err
		}
		b.pages = append(b.pages, p)
	}
	list := &page{Path: "levels/index.html", Title: "Levels", Kind: "levels"}
	list.Body, err = execute("levels", cards)
	b.pages = append(b.pages, list)
	return err
}
