package cli_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportWritesTheSamePageEachTime(t *testing.T) {
	t.Chdir(t.TempDir())
	const flags = " --workers 2 --increments 1"
	assert.Contains(t, output(t, "report -o races.html"+flags), "races to races.html")

	page, err := os.ReadFile("races.html")
	require.NoError(t, err)
	assert.Regexp(t, "2 workers x 1 increment .*, lease 1s, seed 1", string(page))
	assert.NotRegexp(t, `https?://`, string(page))
	assert.True(t, string(page) == output(t, "report -o -"+flags), "the two pages differ")
}

func TestAFailedReportLeavesTheOldOne(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old.html", []byte("<html>mine"), 0o600))
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()

	for _, c := range []struct {
		ctx    context.Context
		line   string
		status int
		want   string
	}{
		{t.Context(), "report", 2, "--output=FILE.html"},
		{t.Context(), "report -o old.html --lease 500ms", 2, "need whole seconds"},
		{t.Context(), "report -o new.html --workers 0", 2, "workers: got 0"},
		{interrupted, "report -o old.html", 130, "interrupted"},
		// The lease would be refused by the first races, so these come before any.
		{t.Context(), "report -o nowhere/new.html --lease 500ms", 1, "cannot write the page: open nowhere/new.html"},
		{t.Context(), "report -o . --lease 500ms", 1, "cannot write the page"},
	} {
		status, _, errors := execute(c.ctx, t, c.line)
		assert.Equal(t, c.status, status, c.line)
		assert.Contains(t, errors, c.want, c.line)
	}

	old, err := os.ReadFile("old.html")
	require.NoError(t, err)
	assert.Equal(t, "<html>mine", string(old))
	assert.NoFileExists(t, "new.html")
}
