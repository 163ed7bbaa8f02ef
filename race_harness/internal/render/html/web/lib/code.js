// Source code, with a cursor for each worker.

/** @import {Line, SourceFile, WorkerState} from "./types.js" */
import { el, put, scrollWithin, tone } from "./dom.js";
import { drawPieces, highlight } from "./highlight.js";

/**
 * @param {Line} line
 * @param {number} number
 */
export function drawLine(line, number) {
  const isComment = line.length > 0 && line.every(([kind, text]) => kind === "comment" || !text.trim());
  return el(isComment ? "div.line.only-comment" : "div.line", {},
    el("span.gutter"), el("span.number", {}, String(number)),
    el("code", {}, drawPieces(line)));
}

/**
 * @param {SourceFile[]} files
 * @param {string[]} names
 */
export function createCode(files, names) {
  /** @type {Map<string, HTMLElement>} */
  const lines = new Map();
  const places = el("div.places");
  const listing = el("div.listing", { tabindex: 0, role: "group", "aria-label": "Source code" }, files.map((file) =>
    el("div", {}, el("div.file-name", {}, file.name), highlight(file.name, file.text).map((line, i) => {
      const node = drawLine(line, i + 1);
      lines.set(`${file.name}:${i + 1}`, node);
      return node;
    }))));

  /**
   * point moves the cursors, and scrolls to that of the active worker.
   * @param {WorkerState[]} workers
   * @param {number} active
   */
  function point(workers, active) {
    for (const line of listing.querySelectorAll(".at")) {
      line.className = "line";
      line.firstElementChild?.replaceChildren();
    }
    const cursors = workers.flatMap(({ cursor }, worker) =>
      cursor ? [{ worker, label: cursor.label, line: lines.get(`${cursor.file}:${cursor.line}`) }] : []);
    const badge = (/** @type {number} */ worker) => el(`b.cursor.${tone(worker)}`, {}, names[worker]);
    put(places, cursors.length === 0 ? "No worker is at a known line." : cursors.map(({ worker, label, line }) =>
      el("button", { onclick: () => line && scrollWithin(listing, line) }, badge(worker), label, !line && " (no source)")));

    // Where workers share a line, the last gives it its colour.
    cursors.sort((a, b) => Number(a.worker === active) - Number(b.worker === active));
    for (const { worker, line } of cursors) {
      line?.setAttribute("class", `line at ${tone(worker)} ${worker === active ? "active" : ""}`);
      line?.firstElementChild?.prepend(badge(worker));
    }
    const followed = cursors.at(-1)?.line;
    if (followed) scrollWithin(listing, followed);
  }
  return { node: el("div.code", {}, places, listing), point };
}
