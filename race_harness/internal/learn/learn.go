// Package learn takes a learner through the exercises. It shows a task, and runs
// that exercise's judge each time its file changes.
package learn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A Course is one sitting at the exercises.
type Course struct {
	Dir   string // anywhere in the checkout
	Start string // the exercise to begin with; if empty, where the learner left off
	Keys  io.Reader
	Out   io.Writer
	// Terminal says that Keys and Out are one terminal, in raw mode. If they are
	// not, screens follow one another, a solved exercise leads on by itself, and
	// each key waits for the judgment under way.
	Terminal bool
}

const progressFile = folder + ".progress.json" // git ignores it

type session struct {
	Course
	exercises []exercise
	progress  struct {
		Current string `json:"current"`
		// Solved has the digest of each answer that passed, so git restore opens an exercise again.
		Solved map[string]string `json:"solved"`
	}
	unsaved error // why the progress file could not be written

	current, hints int    // the exercise, and how many of its hints are shown
	seen, judged   string // its digest at the last poll, and the one that the judgment is of
	judgment       judgment
	results        chan judgment // nil unless the judge is running
	stopJudge      func()
}

// Run returns when the learner quits, or the keys end. Ctrl-C is context.Canceled.
func (c Course) Run(ctx context.Context) error {
	s := &session{Course: c, exercises: findExercises(c.Dir), stopJudge: func() {}}
	if s.exercises == nil {
		return fmt.Errorf("found no %s in %s or above it: run learn inside a clone of lockrace", folder, c.Dir)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("learn compiles your answers, and found no go command on PATH: install Go from https://go.dev/dl")
	}
	s.progress.Solved = map[string]string{}
	saved, err := os.ReadFile(filepath.Join(s.exercises[0].root, progressFile))
	if err = cmp.Or(err, json.Unmarshal(saved, &s.progress)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w; delete it, which keeps your answers", progressFile, err)
	}

	var names []string
	for _, e := range s.exercises {
		names = append(names, e.name)
	}
	first := s.unsolvedFrom(max(slices.Index(names, s.progress.Current), 0))
	if typed := strings.ToLower(filepath.ToSlash(c.Start)); typed != "" { // 3, release, 3_release, or a path through that folder
		first = slices.IndexFunc(names, func(name string) bool {
			return slices.Contains(strings.Split(typed, "/"), name) || slices.Contains(strings.Split(name, "_"), typed)
		})
	}
	if first < 0 {
		return sim.Settingf("unknown exercise %q: choose from %s", c.Start, strings.Join(names, ", "))
	}
	defer func() { s.stopJudge() }()
	s.open(first)
	return s.watch(ctx)
}

func (s *session) isSolved(i int) bool {
	return s.progress.Solved[s.exercises[i].name] == s.exercises[i].digest()
}

// unsolvedFrom returns the first unsolved exercise from start on, going round, or else start.
func (s *session) unsolvedFrom(start int) int {
	for step := range s.exercises {
		if i := (start + step) % len(s.exercises); !s.isSolved(i) {
			return i
		}
	}
	return start % len(s.exercises)
}

// watch reads the files ten times a second. Unlike a notification from the system,
// that works however an editor saves, and in a folder shared with a container.
func (s *session) watch(ctx context.Context) error {
	typed, poll := make(chan rune), time.Tick(100*time.Millisecond)
	go readKeys(s.Keys, typed)
	for shown := ""; ; {
		if screen := s.screen(); screen != shown {
			if shown = screen; s.Terminal {
				fmt.Fprint(s.Out, ansi.CursorHomePosition+ansi.EraseEntireScreen) // text.Writer would drop it under NO_COLOR
				screen = strings.ReplaceAll(screen, "\n", "\r\n")                 // raw mode does not
			}
			if _, err := io.WriteString(text.Writer(s.Out), screen); err != nil {
				return err
			}
		}
		keys := typed
		if next := s.unsolvedFrom(s.current); !s.Terminal && s.judgment.outcome == solved && next != s.current {
			s.open(next)
			continue
		} else if !s.Terminal && s.results != nil {
			keys = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-poll: // an editor may save in several steps, so the files must keep still for one poll
			before := s.seen
			if s.seen = s.exercises[s.current].digest(); s.seen == before && s.seen != s.judged {
				s.startJudge()
			}
		case j := <-s.results:
			s.record(j)
		case key, more := <-keys:
			const ctrlC, ctrlD = 3, 4
			switch {
			case !more:
				_, err := fmt.Fprintln(s.Out, "There is no more input. In a terminal, learn stays and judges every save.")
				return err
			case key == ctrlC:
				return context.Canceled
			case key == 'q' || key == ctrlD:
				return nil
			case key == 'h':
				s.hints++
			case key == 'r':
				s.startJudge()
			case key == 'n' && s.judgment.outcome == solved:
				s.open(s.unsolvedFrom(s.current + 1))
			case key == 'n':
				s.open(s.current + 1)
			case key == 'p':
				s.open(s.current + len(s.exercises) - 1)
			}
		}
	}
}

// open moves to an exercise. It judges no review that the learner has yet to read.
func (s *session) open(i int) {
	s.stopJudge()
	s.current, s.hints = i%len(s.exercises), 0
	e := s.exercises[s.current]
	s.progress.Current, s.judged, s.judgment = e.name, e.digest(), judgment{outcome: "not judged yet"}
	s.save()
	if !strings.HasPrefix(e.name, "review_") || s.isSolved(s.current) {
		s.startJudge()
	}
}

// startJudge abandons the judgment under way, if any, for a new one.
func (s *session) startJudge() {
	s.stopJudge()
	ctx, cancel := context.WithCancel(context.Background())
	e, results := s.exercises[s.current], make(chan judgment, 1)
	s.judged, s.judgment, s.results = e.digest(), judgment{outcome: "judging…"}, results
	s.stopJudge = func() { cancel(); <-results; s.results = nil }
	go func() { results <- e.judge(ctx); close(results) }()
}

func (s *session) record(j judgment) {
	s.stopJudge()
	s.judgment = j
	if delete(s.progress.Solved, s.progress.Current); j.outcome == solved {
		s.progress.Solved[s.progress.Current] = s.judged
	}
	s.save()
}

func (s *session) save() {
	saved, _ := json.MarshalIndent(s.progress, "", "  ") // it is plain data
	s.unsaved = os.WriteFile(filepath.Join(s.exercises[0].root, progressFile), saved, 0o644)
}

// screen has the judgment first and the task last, because a story can be taller
// than the terminal.
func (s *session) screen() string {
	e, ruler, said := s.exercises[s.current], "──", text.Plain(s.judgment.text)
	for i, other := range s.exercises {
		label := strings.TrimPrefix(other.name, "review_")[:1]
		if s.isSolved(i) {
			label += text.Good.Render("✓")
		}
		if i == s.current {
			label = text.Bold.Render("[") + label + text.Bold.Render("]")
		}
		ruler += " " + label + " "
	}
	parts := []string{said, ansi.Truncate(ruler+strings.Repeat("─", text.Width), text.Width-2, "")}
	status, compare := s.judgment.outcome, "Compare your answer with "+folder+"solutions/"+e.name+".\n"
	if next := s.unsolvedFrom(s.current); status == solved && next != s.current {
		parts = append(parts, compare+"Press n to go on to "+s.exercises[next].name+".")
	} else if status == solved {
		parts = append(parts, compare+"All the exercises are solved. Press q to leave.")
	} else {
		parts = append(parts, strings.Trim(string(e.read("README.md")), "# \r\n"), judge.ShowHints(e.read("hints.txt"), s.hints, ""))
	}
	if s.unsaved != nil {
		parts = append(parts, text.Wrap(text.Harm, fmt.Sprintf("Your answers are safe, but learn will forget your place: %v.", s.unsaved)))
	}
	if failed := regexp.MustCompile(`(?m)^NOT YET: (.*)`).FindStringSubmatch(said); failed != nil {
		parts[0] = strings.Replace(said, failed[0], text.Harm.Render(failed[0]), 1)
		status = text.Harm.Render(status) + "\nIt fails this check: " + failed[1] // which may have scrolled away
	}
	files := cmp.Or(strings.Join(e.files(), ", "), "The answer is gone. To start again, run git restore "+folder+e.name)
	parts = append(parts, text.Bold.Render(files)+": "+status+"\n"+text.Faint.Render("Save to be judged.   h hint   r run the judge   n next   p previous   q quit"))
	return "\n" + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

// What arrow keys, function keys and Alt send. Many of these end in a letter.
var escapeSequence = regexp.MustCompile(`\x1b+(\[\[?[0-?]*[ -/]*[@-~]|O?.)?`)

// readKeys sends each key in lower case, and closes the channel at the end of in.
func readKeys(in io.Reader, keys chan<- rune) {
	defer close(keys)
	for buffer := make([]byte, 4096); ; {
		n, err := in.Read(buffer)
		for _, key := range strings.ToLower(escapeSequence.ReplaceAllString(string(buffer[:n]), "")) {
			keys <- key
		}
		if err != nil {
			return
		}
	}
}
