package html

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

//go:embed web
var web embed.FS

// Style returns the CSS of the components in web/lib, and then that of all the
// style sheets in a page's own folder.
func Style(own fs.FS) string {
	var out strings.Builder
	for _, folder := range []fs.FS{sub("web/css"), own} {
		names, _ := fs.Glob(folder, "*.css") // embedded files can always be read
		for _, name := range names {
			text, _ := fs.ReadFile(folder, name)
			out.Write(text)
		}
	}
	return out.String()
}

func sub(name string) fs.FS {
	folder, _ := fs.Sub(web, name) // it fails only on a malformed name
	return folder
}

var (
	importLine = regexp.MustCompile(`(?m)^import (\{[^}]*\}) from "(.+)";$`)
	exportWord = regexp.MustCompile(`(?m)^export ((?:async )?(?:function|const|class) (\w+))`)
)

// Bundle returns a JavaScript module and all that it imports as one script,
// because a browser loads no modules from a file. It looks for each in a page's own
// folder, then in web/. It knows only `import { a } from "./b.js";` and `export`
// before a declaration.
func Bundle(entry string, own fs.FS) (string, error) {
	var out strings.Builder
	added := map[string]bool{}
	var add func(name string) error
	add = func(name string) error {
		if added[name] {
			return nil
		}
		added[name] = true
		source, err := fs.ReadFile(own, name)
		if err != nil {
			if source, err = web.ReadFile("web/" + name); err != nil {
				return fmt.Errorf("there is no module %s", name)
			}
		}
		text := strings.ReplaceAll(string(source), "\r\n", "\n")
		for _, match := range importLine.FindAllStringSubmatch(text, -1) {
			imported := path.Join(path.Dir(name), match[2])
			if err := add(imported); err != nil {
				return err
			}
			text = strings.Replace(text, match[0], fmt.Sprintf("const %s = modules[%q];", match[1], imported), 1)
		}
		var exports []string
		for _, match := range exportWord.FindAllStringSubmatch(text, -1) {
			exports = append(exports, match[2])
		}
		fmt.Fprintf(&out, "modules[%q] = (() => {\n%sreturn { %s };\n})();\n", name, exportWord.ReplaceAllString(text, "$1"), strings.Join(exports, ", "))
		return nil
	}
	err := add(entry)
	return "\"use strict\";\nconst modules = {};\n" + out.String(), err
}
