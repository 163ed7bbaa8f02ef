package manual_test

import (
	"flag"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
)

var update = flag.Bool("update", false, "write the generated parts of the docs again")

const stale = "%s is stale: run go test ./race_harness/internal/manual -update"

func TestMain(m *testing.M) {
	if err := os.Chdir("../../.."); err != nil { // to where a reader runs the commands
		log.Fatal(err)
	}
	debug.SetGCPercent(800) // races make much garbage and keep little
	// Learners edit scratch, so what the pages show must not depend on it.
	scratch := slices.IndexFunc(catalog.All, func(e catalog.Entry) bool { return e.Name == catalog.Scratch })
	v4, _ := catalog.Find("v4")
	catalog.All[scratch].New = v4.New
	os.Exit(m.Run())
}

// eachPage runs a subtest for the README and for every page under docs/.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Parallel()
	pages := []string{"README.md"}
	require.NoError(t, fs.WalkDir(os.DirFS("."), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "/node_modules") || strings.HasSuffix(path, "/.venv") { // of the adapters' examples
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	for _, page := range pages {
		t.Run(strings.ReplaceAll(page, "/", "_"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			test(t, page, string(text))
		})
	}
}

// keep checks that the file at path holds want, or with -update makes it so.
func keep(t *testing.T, path, want string) {
	got, _ := os.ReadFile(path) // a missing file is stale too
	if *update && string(got) != want {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(got), stale, path)
}

var block = regexp.MustCompile(`(?sm)^(<!-- generated: ([^\n]+) -->\n).*?^<!-- end -->`)

func TestGenerated(t *testing.T) {
	eachPage(t, func(t *testing.T, page, text string) {
		keep(t, page, block.ReplaceAllStringFunc(text, func(old string) string {
			parts := block.FindStringSubmatch(old)
			return parts[1] + generate(t, page, parts[2]) + "<!-- end -->"
		}))
	})
}

var link = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)

func TestLinksLeadSomewhere(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	eachPage(t, func(t *testing.T, page, text string) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); !*update {
				assert.NoError(t, err)
			}
		}
	})
}

// go test passes when -run matches nothing, so a renamed test would go unnoticed.
func TestTheTestsThatPagesNameExist(t *testing.T) {
	goTest := regexp.MustCompile(`go test (?:-v )?-run (\w+) (\./v\w+)\b`)
	eachPage(t, func(t *testing.T, _, text string) {
		for _, match := range goTest.FindAllStringSubmatch(text, -1) {
			files, err := filepath.Glob(filepath.Join(match[2], "*_test.go"))
			require.NoError(t, err)
			declaration := regexp.MustCompile(`(?m)^func (Test|Example)\w*` + match[1])
			assert.True(t, slices.ContainsFunc(files, func(file string) bool {
				source, err := os.ReadFile(file)
				return err == nil && declaration.Match(source)
			}), match[0])
		}
	})
}
