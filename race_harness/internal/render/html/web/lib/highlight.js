// Colours source code: its comments, literals, keywords and calls.

/** @import {Line} from "./types.js" */
import { el } from "./dom.js";

/** @type {(comment: RegExp, keywords: string, longString?: RegExp) => RegExp} */
const grammar = (comment, keywords, longString = /`[^`]*`/) => new RegExp([
  `(?<comment>${comment.source})`,
  `(?<literal>${longString.source}|${/"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\b\d[\w.]*/.source})`,
  `(?<keyword>\\b(?:${keywords.replaceAll(" ", "|")})\\b)`,
  `(?<function>${/\b\w+(?=\()/.source})`,
].join("|"), "g");

const slashes = /\/\/.*|\/\*[^]*?\*\//;
const likeC = "break case const continue default else for if import return switch";
const java = grammar(slashes, `${likeC} async await catch class do export extends final finally function implements interface let new package private protected public static throw throws try void while`);
const python = grammar(/#.*/, "and as break class continue def elif else except False finally for from if import in is lambda None not or pass raise return True try while with", /"""[^]*?"""/);
const shell = grammar(/(?<!\S)#.*/, "do done export fi then");

/** @type {Map<string, RegExp>} By a file's extension, or a language's name in Markdown. */
const grammars = new Map(Object.entries({
  go: grammar(slashes, `${likeC} chan defer func go goto interface map package range select struct type var`),
  java, js: java, mjs: java,
  python, py: python, star: python, starlark: python,
  sh: shell, powershell: shell,
  lua: grammar(/--.*/, "and do else elseif end for function if in local nil not or return then while"),
  sql: grammar(/--.*/, "AND CREATE DEFAULT FROM INSERT INTO KEY NOT NULL OR PRIMARY RETURNING SELECT SET TABLE UPDATE VALUES WHERE"),
}));

/**
 * highlight splits text into lines, and each line into pieces.
 * @param {string} name Of the file, or of its language. One that is unknown gets no colours.
 * @param {string} text
 */
export function highlight(name, text) {
  const source = text.replaceAll("\r", "").replace(/\n$/, "");
  const pattern = grammars.get(name.slice(name.lastIndexOf(".") + 1).toLowerCase());
  /** @type {Line[]} */
  const lines = [[]];
  let done = 0;
  /** @type {(kind: string, end: number) => void} */
  function add(kind, end) {
    source.slice(done, end).split("\n").forEach((piece, i) => {
      if (i > 0) lines.push([]);
      if (piece) lines[lines.length - 1].push([kind, piece]);
    });
    done = end;
  }
  for (const { 0: found, index, groups = {} } of pattern ? source.matchAll(pattern) : []) {
    add("", index);
    add(Object.keys(groups).find((kind) => groups[kind]) ?? "", index + found.length);
  }
  add("", source.length);
  return lines;
}

/** @param {Line} line */
export const drawPieces = (line) => line.map(([kind, text]) => (kind ? el(`span.${kind}`, {}, text) : text));
