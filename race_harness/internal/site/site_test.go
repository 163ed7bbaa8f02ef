package site

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// The tests of the whole site, in a browser, are in peers/site.

func TestPages(t *testing.T) {
	files, warnings, err := buildPages(t.Context(), sim.Simulated(t), Files{
		index: []byte("# Course\n## Part\n- [One](one.md): see [two](sub/).\n- [Two](sub/README.md)\n"),
		"docs/one.md": []byte("# One & `all`\n## What's GET_SET?\n## What's GET_SET?\n\n<!-- level: wrong-lock -->\n\n" +
			"<!-- generated: timeline v2 crash -->\n\n![a race](img/race.svg)\n\n<!-- end -->\n\n" +
			"```md\n<!-- level: only an example -->\n</script>\n```\n[gone](gone.md) [out](../../secret) [web](https://redis.io/a.md)\n"),
		"docs/sub/README.md":          []byte("# Two\n[back](../one.md#whats-get_set-1) [code](../../v2) [answers](../answers)\n"),
		"docs/img/race.svg":           []byte("<svg/>"),
		"v2/lock.go":                  []byte("package v2 // <b>"),
		"v2/lock_test.go":             []byte("package v2"),
		"docs/answers/1/lock_test.go": []byte("package one"),
		"v2/.env":                     []byte("PASSWORD=x"),
	}.FS())
	require.NoError(t, err)

	for name, parts := range map[string][]string{
		"index.html": {`href="one.html">Start the course`},
		"one.html": {
			"<title>One &amp; all · lockrace", `id="whats-get_set"`, `id="whats-get_set-1"`, `rel="next" href="sub/index.html"`,
			`href="levels/wrong-lock.html"`, `<figure class="live">`, `src="img/race.svg"`, "</figure>",
			"only an example", `href="https://redis.io/a.md"`,
		},
		"sub/index.html":           {`rel="prev" href="../one.html"`, `href="../one.html#whats-get_set-1"`, `href="../source/v2.html"`},
		"source/v2.html":           {`href="../source/v2/lock.go.html"`},
		"source/docs/answers.html": {">1/lock_test.go<"},
		"source/v2/lock.go.html":   {"&lt;b&gt;"},
		"levels/wrong-lock.html":   {`href="../one.html#level-wrong-lock"`, `href="check-then-delete.html"`},
		"img/race.svg":             {"<svg/>"},
	} {
		for _, part := range parts {
			assert.Contains(t, string(files[name]), part, name)
		}
	}
	assert.NotContains(t, files, "source/v2/lock_test.go.html")
	for name, data := range files {
		assert.NotContains(t, string(data), "PASSWORD", name)
	}
	assert.Equal(t, []string{
		"docs/one.md: the link to gone.md leads nowhere", "docs/one.md: the link to ../../secret leads nowhere",
	}, warnings)
}

func TestAWrongMarkNamesItsPage(t *testing.T) {
	for mark, want := range map[string]string{"level: nine": `unknown level "nine"`, "sliders: v9 calm": `unknown lock "v9"`} {
		_, _, err := buildPages(t.Context(), sim.Simulated(t), Files{index: []byte("<!-- " + mark + " -->\n")}.FS())
		assert.ErrorContains(t, err, "docs/README.md: "+want)
	}
}

// contents returns the files in dir, without the manifest.
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && name != manifest {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func writeMine(t *testing.T, dir, name string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
}

func TestSaveReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "site")
	require.NoError(t, MakeFolder(dir))
	require.NoError(t, Files{"index.html": []byte("1"), "a/old.html": []byte("1"), "edited.html": []byte("1")}.Save(dir))
	writeMine(t, dir, "CNAME")
	writeMine(t, dir, "edited.html")

	require.NoError(t, Files{"index.html": []byte("2"), "b/new.html": []byte("2")}.Save(dir))
	assert.Equal(t, map[string]string{"index.html": "2", "b/new.html": "2", "CNAME": "mine", "edited.html": "mine"}, contents(t, dir))
}

func TestSaveWritesNothingIfAFileIsInTheWay(t *testing.T) {
	site := Files{"a.html": []byte("new"), "index.html": []byte("new"), "levels/index.html": []byte("new")}
	for name, prepare := range map[string]func(dir string){
		"the user's own": func(dir string) { writeMine(t, dir, "index.html") },
		"edited since": func(dir string) {
			require.NoError(t, Files{"index.html": []byte("old")}.Save(dir))
			writeMine(t, dir, "index.html")
		},
		"a file for a folder": func(dir string) { writeMine(t, dir, "levels") },
		"a folder for a file": func(dir string) { require.NoError(t, os.Mkdir(filepath.Join(dir, "index.html"), 0o755)) },
	} {
		dir := t.TempDir()
		prepare(dir)
		before := contents(t, dir)
		assert.ErrorContains(t, site.Save(dir), "nothing was written", name)
		assert.Equal(t, before, contents(t, dir), name)
	}
}

func TestAFolderThatCannotBeWrittenIsNamed(t *testing.T) {
	dir := t.TempDir()
	writeMine(t, dir, "file")
	assert.ErrorContains(t, MakeFolder(filepath.Join(dir, "file", "site")), "cannot make the folder "+filepath.Join(dir, "file", "site"))

	empty, built := t.TempDir(), t.TempDir()
	require.NoError(t, Files{"index.html": nil}.Save(built))
	for _, readOnly := range []string{empty, built} {
		require.NoError(t, os.Chmod(readOnly, 0o555))
		t.Cleanup(func() { assert.NoError(t, os.Chmod(readOnly, 0o755)) })
		if os.WriteFile(filepath.Join(readOnly, "probe"), nil, 0o644) == nil {
			t.Skip("this user may write anywhere")
		}
		assert.EqualError(t, MakeFolder(readOnly), "cannot write into the folder "+readOnly+": permission denied")
	}
}
