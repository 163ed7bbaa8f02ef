// All that a viewer says of one lock beside its timeline: its name and verdict,
// the current step in words, the code, and what is in Redis.

/** @import {Child} from "./dom.js" */
/** @import {Race, Scene, Side} from "./types.js" */
import { createCode } from "./code.js";
import { el, put, tone } from "./dom.js";
import { createOverview } from "./overview.js";
import { drawVerdict } from "./table.js";

/**
 * concludingFrame is the frame that earns a race's conclusion: the one by which
 * each kind of harm has happened. That there is none, only the last can show.
 * @param {Race} race
 */
export function concludingFrame({ frames }) {
  const harms = new Set(frames.flatMap(({ failure }) => (failure && HARMS.includes(failure) ? failure : [])));
  return harms.size === 0 ? frames.length - 1 : Math.max(...[...harms].map((harm) => frames.findIndex(({ failure }) => failure === harm)));
}

const HARMS = ["lost_update", "foreign_delete", "deadlock"];

/** @param {(frame: number) => void} open */
export function createPanel(open) {
  const node = el("section.panel");
  const caption = el("p.caption", { "aria-live": "polite" });
  const redis = el("div.redis", { tabindex: 0, role: "group", "aria-label": "Redis after this step" });
  const why = el("div.why", { tabindex: 0, role: "group", "aria-label": "Why" });
  /** @type {(frame: number) => Child} */
  let explain = () => [];
  /** @type {Child} */
  let explained;
  let code = createCode([], []);
  let codeShown = "";
  /** @type {ReturnType<typeof createOverview> | undefined} */
  let overview;

  /** @param {Side} side */
  function show({ race, name, summary, verdict, reveal, withholds, offer, overview: hasOverview }) {
    const codeWanted = String([race.files.map((file) => file.name), race.names]);
    if (codeWanted !== codeShown) code = createCode(race.files, race.names);
    codeShown = codeWanted;
    overview = hasOverview ? createOverview(race, open) : undefined;
    const totals = [race.note, race.cut && hasOverview && "Only the start of this long run fits on the page.", race.totals].filter(Boolean).join(" ");
    const above = [
      name && el("header", {}, el("h2", {}, name), el("span.lead", {}, summary),
        reveal ? el("button.reveal.primary", { onclick: reveal }, "Reveal") : verdict && drawVerdict("span", verdict)),
      overview?.node, caption].filter((part) => part instanceof Node);
    // The code stays in place if it can: laying it out again slows every move down.
    if (code.node.parentNode !== node) put(node, code.node);
    for (const part of [...node.children]) if (part !== code.node) part.remove();
    node.prepend(...above);
    node.append(redis, why);
    const earnedAt = reveal ? Infinity : withholds ? concludingFrame(race) : -1;
    const question = el("p.conclusion", {}, "What happens next? Step on to find out.");
    const answer = [race.conclusion && el("p.conclusion", {}, race.conclusion, " ", race.cure, " ", offer), totals && el("p.totals", {}, totals)];
    explain = (frame) => (frame < earnedAt ? question : answer);
  }

  /**
   * @param {Race} race
   * @param {number} index Of the latest frame so far, or -1.
   * @param {boolean} isIdle Only the other side moves at this step.
   * @param {Scene} [board]
   */
  function point(race, index, isIdle, board) {
    const frame = index < 0 ? undefined : race.frames[index];
    const scene = board ?? frame;
    const kind = frame?.failure ? "harm" : frame?.mark ? "good" : frame?.role === "fault" ? "fault" : tone(frame?.worker ?? -1);
    put(caption, frame?.caption ?? "Nothing has happened yet.").className = `caption ${isIdle ? "idle" : kind}`;
    put(redis, scene && drawKeys(scene),
      frame?.command && frame.command !== frame.label && el("p.exchange", {}, "The command in full: ", el("code", {}, frame.command)));
    const words = explain(index);
    if (words !== explained) put(why, (explained = words)); // a link in them keeps the focus
    code.point(scene?.workers ?? [], frame?.worker ?? -1);
    overview?.point(index);
  }
  return { node, show, point };
}

/** @param {Scene} scene */
function drawKeys({ keys, moreKeys }) {
  return el("table", {},
    el("thead", {}, el("tr", {}, ["key in Redis", "value", "time to live"].map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, keys.map((key) => el(`tr.${key.changed ? "changed" : ""}.${key.absent ? "lead" : ""}`, {},
      [key.name, key.value, key.ttl].map((text) => el("td", {}, text)))),
    !!moreKeys && el("tr.lead", {}, el("td", { colspan: 2 }, `and ${moreKeys} more`), el("td"))));
}
