package manual_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// javaDeclaration returns a method or an annotation type, with the comments and
// annotations above it. It relies on the layout that checkstyle enforces.
func javaDeclaration(t *testing.T, source, name string) string {
	start := regexp.MustCompile(`(?m)^(?:.+\n)*?( *)[\w@][\w@<> ]* ` + name + `(?:\(.*)? \{\n`).FindStringSubmatchIndex(source)
	require.NotNil(t, start, "no declaration of %s", name)
	indent := source[start[2]:start[3]]
	declaration, _, _ := strings.Cut(source[start[0]:], "\n"+indent+"}\n")
	return strings.ReplaceAll("\n"+declaration, "\n"+indent, "\n")[1:] + "\n}"
}

func TestAllJavaIsExcerptedFromCodeThatCompiles(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		assert.False(t, strings.Contains(block.ReplaceAllString(text, ""), "```java\n"), "put the Java in a source file, and excerpt it")
	})
}
