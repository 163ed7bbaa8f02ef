package manual_test

import (
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReportsWordsAreTheGlossarys(t *testing.T) {
	glossary, err := os.ReadFile("docs/glossary.md")
	require.NoError(t, err)
	entries := map[string]string{}
	row := regexp.MustCompile(`(?m)^\| ([^|(]+?)(?: \(.*\))? \| (.*) \| (.*) \|$`)
	for _, cells := range row.FindAllStringSubmatch(strings.ReplaceAll(string(glossary), "`", ""), -1) {
		assert.Regexp(t, `\p{Han}`, cells[2], "the Chinese for %s", cells[1])
		entries[cells[1]] = cells[2] + " " + cells[3]
	}

	page, err := os.ReadFile("race_harness/internal/render/html/web/page.html")
	require.NoError(t, err)
	var words []string
	for _, term := range regexp.MustCompile(`<dt>(.*) <small lang="zh-Hans">(.*)</small></dt><dd>(.*)</dd>`).FindAllStringSubmatch(string(page), -1) {
		assert.Contains(t, entries[term[1]], term[2]+" "+html.UnescapeString(term[3]))
		words = append(words, term[1])
	}
	assert.Subset(t, words, []string{"SETNX", "GETSET", "SET EX NX", "quorum"})
}
