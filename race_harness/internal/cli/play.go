package cli

import (
	"fmt"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/game/terminal"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

type playCommand struct {
	Name    string `arg:"" optional:"" help:"A level, such as lost-update, or a lock, such as v3 or mine.star."`
	Workers int    `placeholder:"N" default:"2" help:"Contenders for a lock, 2 to 4 (default 2)."`
	Levels  bool   `help:"List the levels."`
}

func (c playCommand) Run(a *app) error {
	if c.Levels {
		return a.print(levelList())
	}
	l, isLevel := levels.Find(c.Name)
	lockName, rules := l.Lock, l.Rules
	switch {
	case c.Name == "":
		return sim.Settingf("name a level, as in play %s, or a lock, as in play v3; play --levels lists the levels", levels.All[0].Name)
	case !isLevel:
		lockName, rules = c.Name, game.FreePlay(c.Workers)
	case c.Workers != rules.Workers:
		return sim.Settingf("the level %s has %d workers; for %d, play its lock: play %s --workers %[3]d", l.Name, rules.Workers, c.Workers, l.Lock)
	}
	lock, err := catalog.Find(lockName)
	if err != nil && !catalog.IsScript(lockName) {
		err = fmt.Errorf("%w; or a level, which play --levels lists", err)
	}
	if err != nil {
		return err
	}

	session := terminal.Session{Game: &game.Game{Rules: rules, Lock: lock.Lock, Run: a.simulated}, Level: l, In: a.In, Out: a.styled}
	end, err := session.Run(a.ctx)
	if err != nil || end.Win() == "" {
		return err
	}
	if l.BeforeLocks() { // the story would speak of them
		return a.print(nextLevel(l))
	}
	if err := a.print("\n"); err != nil {
		return err
	}
	if err := (replayCommand{Schedule: end.Schedule.String()}).Run(a); err != nil {
		return err
	}
	return a.print("Replay: ", program, " replay ", end.Schedule.String(), "\n", nextLevel(l))
}

func levelList() string {
	var list strings.Builder
	for _, l := range levels.All {
		fmt.Fprintf(&list, "%s (%s)\n  %s\n", text.Bold.Render(l.Name), l.Lock, l.Goal)
	}
	return fmt.Sprintf("%s\nStart with: %s play %s\n", &list, program, levels.All[0].Name)
}

func nextLevel(done levels.Level) string {
	if next, ok := done.Next(); ok {
		return fmt.Sprintf("Next level: %s play %s\n", program, next.Name)
	}
	return ""
}
