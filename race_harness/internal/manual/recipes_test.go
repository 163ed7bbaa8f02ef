package manual_test

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/cli"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// generate follows a recipe, for the page at path.
func generate(t *testing.T, page, recipe string) string {
	recipe, input, _ := strings.Cut(recipe, " < ")
	words := strings.Fields(recipe)
	switch verb, args := words[0], words[1:]; verb {
	case "harness":
		if input != "" {
			input = strings.ReplaceAll(input, ";", "\n") + "\n"
		}
		return fenced("text", harness(t, args, input))
	case "code":
		return fenced(strings.Replace(filepath.Ext(args[0])[1:], "star", "starlark", 1), excerpt(t, args[0], args[1:]))
	case "diff":
		from, to := find(t, args[0]).Files[0], find(t, args[1]).Files[0]
		return fenced("diff", udiff.Unified(from.Name, to.Name, from.Text, to.Text))
	case "timeline":
		return timeline(t, page, args[0], args[1])
	case "search":
		return searchAnswer(t, args[0])
	case "example":
		return fenced("text", exampleOutput(t, args[0], args[1]))
	case "table":
		return table(t, race.Standard(), args)
	case "short-table":
		settings := race.Standard()
		settings.Increments = 2
		return table(t, settings, args) + "The races in this table are 10 workers x 2 increments.\n\n"
	default:
		t.Fatalf("unknown recipe %q", recipe)
		return ""
	}
}

func fenced(language, text string) string {
	return "```" + language + "\n" + strings.TrimRight(text, "\n") + "\n```\n"
}

func find(t *testing.T, name string) catalog.Entry {
	lock, err := catalog.Find(name)
	require.NoError(t, err)
	require.NotEqual(t, catalog.Scratch, lock.Name, "no doc may depend on what scratch does")
	return lock
}

var done sync.Map // name → func() (T, error)

// once does the work that has a name only once, since pages repeat each other.
func once[T any](t *testing.T, name string, work func() (T, error)) T {
	stored, _ := done.LoadOrStore(name, sync.OnceValues(work))
	result, err := stored.(func() (T, error))()
	require.NoError(t, err, name)
	return result
}

// harness runs a command line, which must succeed, and returns its output.
func harness(t *testing.T, args []string, input string) string {
	return once(t, "race_harness "+strings.Join(args, " ")+" <"+input, func() (string, error) {
		var out, complaints bytes.Buffer
		if cli.Main(t.Context(), sim.Simulated(t), args, cli.Streams{In: strings.NewReader(input), Out: &out, Err: &complaints}) != 0 {
			return "", fmt.Errorf("it failed: %s", &complaints)
		}
		return text.Plain(out.String()), nil
	})
}

func parse(t *testing.T, path string) (*token.FileSet, *ast.File, []byte) {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.ParseComments)
	require.NoError(t, err)
	return files, file, source
}

// excerpt returns the named declarations with their comments, or the whole file.
func excerpt(t *testing.T, path string, names []string) string {
	if len(names) == 0 || filepath.Ext(path) == ".java" {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		var parts []string
		for _, name := range names {
			parts = append(parts, javaDeclaration(t, string(source), name))
		}
		return cmp.Or(strings.Join(parts, "\n\n"), string(source))
	}
	if filepath.Ext(path) == ".star" {
		return scriptExcerpt(t, path, names)
	}
	files, file, source := parse(t, path)
	var parts []string
	for _, name := range names {
		i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool { got, _ := declares(d); return got == name })
		require.GreaterOrEqual(t, i, 0, "%s does not declare %s", path, name)
		start := file.Decls[i].Pos()
		if _, comment := declares(file.Decls[i]); comment != nil {
			start = comment.Pos()
		}
		parts = append(parts, string(source[files.Position(start).Offset:files.Position(file.Decls[i].End()).Offset]))
	}
	return strings.Join(parts, "\n\n")
}

// scriptExcerpt takes a script's declarations to be its paragraphs.
func scriptExcerpt(t *testing.T, path string, names []string) string {
	paragraphs := strings.Split(excerpt(t, path, nil), "\n\n")
	var parts []string
	for _, name := range names {
		i := slices.IndexFunc(paragraphs, regexp.MustCompile(`(?m)^(def )?`+name+`\b`).MatchString)
		require.GreaterOrEqual(t, i, 0, "%s does not declare %s", path, name)
		parts = append(parts, strings.TrimSpace(paragraphs[i]))
	}
	return strings.Join(parts, "\n\n")
}

func declares(d ast.Decl) (name string, comment *ast.CommentGroup) {
	if function, ok := d.(*ast.FuncDecl); ok {
		return function.Name.Name, function.Doc
	}
	general := d.(*ast.GenDecl)
	switch spec := general.Specs[0].(type) {
	case *ast.TypeSpec:
		name = spec.Name.Name
	case *ast.ValueSpec:
		name = spec.Names[0].Name
	}
	return name, general.Doc
}

func exampleOutput(t *testing.T, path, name string) string {
	_, file, _ := parse(t, path)
	examples := doc.Examples(file)
	i := slices.IndexFunc(examples, func(e *doc.Example) bool { return "Example"+e.Name == name })
	require.GreaterOrEqual(t, i, 0, "%s has no %s", path, name)
	return examples[i].Output
}

func row(t *testing.T, settings race.Settings, lock sim.Lock) race.Row {
	return once(t, fmt.Sprint("row ", lock.Name, settings.Increments), func() (race.Grid, error) {
		return settings.Run(t.Context(), sim.Simulated(t), []sim.Lock{lock})
	}).Rows[0]
}

func table(t *testing.T, settings race.Settings, names []string) string {
	out := "| lock |"
	for _, s := range scenario.All {
		out += " " + s.Name + " |"
	}
	out += "\n" + strings.Repeat("|---", len(scenario.All)+1) + "|\n"
	for _, name := range names {
		out += fmt.Sprintf("| `%s` |", name)
		for _, cell := range row(t, settings, find(t, name).Lock).Cells {
			out += " " + strings.ReplaceAll(cell.Cell().Text(), "*", `\*`) + " |"
		}
		out += "\n"
	}
	return "\n" + out + "\n"
}
