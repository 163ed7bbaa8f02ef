// The code of two locks, side by side, or one above the other on a phone.

/** @import {Diff} from "../lib/types.js" */
import { drawLine } from "../lib/code.js";
import { el } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";

const CONTEXT = 3; // unchanged lines shown around a change

/**
 * @param {Record<string, string>} files
 * @param {Diff[] | undefined} diffs
 */
export function drawDiffs(files, diffs) {
  if (!diffs) return el("p.lead", {}, "Only the lessons' locks have code short enough to compare.");
  if (diffs.length === 0) return el("p.lead", {}, "The code is the same.");
  return diffs.map(({ left, right, rows }) => {
    const texts = [left, right].map((name) => files[name]?.split("\n") ?? []);
    const lines = [left, right].map((name) => highlight(name, files[name] ?? ""));
    const changed = rows.map(([l, r]) => texts[0][l - 1] !== texts[1][r - 1]);
    const kinds = changed.map((is, i) => (is ? "changed" : changed.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).includes(true) ? "near" : "far"));
    const starts = [...kinds.keys()].filter((i) => kinds[i] !== kinds[i - 1]);
    return el("div.diff", {},
      el("div.halves.file-name", {}, el("span", {}, "− ", left || "no such file"), el("span", {}, "+ ", right || "no such file")),
      starts.map((start, n) => {
        const run = rows.slice(start, starts[n + 1]);
        const classes = changed[start] ? ["removed", "added"] : ["left", "right"];
        const halves = el("div.halves", {}, run.map((row) => row.map((number, side) =>
          el(`div.${classes[side]}`, {}, number > 0 && drawLine(lines[side][number - 1], number)))));
        return kinds[start] === "far" && run.length > 2 ? el("details", {}, el("summary", {}, `${run.length} unchanged lines`), halves) : halves;
      }));
  });
}
