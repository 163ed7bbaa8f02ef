// The code of two locks, side by side, or one above the other on a phone.

/** @import {Diff} from "../lib/types.js" */
import { drawLine } from "../lib/code.js";
import { el } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";

/**
 * @param {Record<string, string>} files
 * @param {Diff[] | undefined} diffs
 */
export function drawDiffs(files, diffs) {
  const linesOf = new Map(diffs?.flatMap(({ left, right }) => [left, right]).map((name) => [name, highlight(name, files[name] ?? "")]));
  /** @type {(side: string, file: string, number: number) => Node} */
  const half = (side, file, number) => el(`div.${side}`, {}, number > 0 && drawLine(linesOf.get(file)?.[number - 1] ?? [], number));
  if (!diffs) return el("p.lead", {}, "Only the lessons' locks have code short enough to compare.");
  if (diffs.length === 0) return el("p.lead", {}, "The code is the same.");
  return diffs.map(({ left, right, runs }) => el("div.diff", {},
    el("div.halves.file-name", {}, el("span", {}, "− ", left || "no such file"), el("span", {}, "+ ", right || "no such file")),
    runs.map(({ kind, rows }) => {
      const lines = el("div.halves", {}, rows.map(([l, r]) =>
        [half(kind === "changed" ? "removed" : "left", left, l), half(kind === "changed" ? "added" : "right", right, r)]));
      return kind === "far" && rows.length > 2 ? el("details", {}, el("summary", {}, `${rows.length} unchanged lines`), lines) : lines;
    })));
}
