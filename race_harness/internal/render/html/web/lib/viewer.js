// The race viewer: one race, or two side by side, and the step that the reader is at.

/** @import {Side} from "./types.js" */
import { clamp, el, put, scrollWithin } from "./dom.js";
import { isShortcut } from "./keys.js";
import { pair } from "./pair.js";
import { concludingFrame, createPanel } from "./panel.js";
import { drawHeadings, drawLegend, drawRow } from "./timeline.js";

// A whole run has too many rows to draw, so only so many steps are, around the current one.
const WINDOW = 60;

/** @param {{onStep?: (step: number) => void, controls?: boolean, legend?: boolean}} options */
export function createViewer({ onStep, controls = true, legend = true } = {}) {
  /** @type {Side[]} */
  let sides = [];
  /** @type {number[][]} For each step, each side's frame, or -1. */
  let steps = [];
  let step = 0;
  let drawn = { first: 0, last: -1 };
  let isTabChosen = false;
  const isSecret = () => sides.some((side) => side.reveal);
  const stepOf = (/** @type {number} */ side, /** @type {number} */ row) => steps.findIndex((rows) => rows[side] === row);

  /** @type {Record<string, (event: KeyboardEvent | MouseEvent) => void>} */
  const keys = {
    Home: () => move(0),
    ArrowLeft: () => move(step - 1),
    ArrowRight: () => move(step + 1),
    End: () => move(Infinity),
    PageUp: () => move(step - 1), // as a presenter's remote control sends
    PageDown: () => move(step + 1),
    n: (event) => moveToFailure(event.shiftKey ? -1 : 1),
  };
  /** @type {(key: string, kind: string, label: string) => HTMLElement} */
  const button = (key, kind, label) => el(`button.${kind}`, { onclick: keys[key], "aria-label": label, title: label }, el("i"));
  const backward = [button("Home", "first", "First step (Home)"), button("ArrowLeft", "back", "Step back (←)")];
  const forward = [button("ArrowRight", "forward", "Step forward (→)"), button("End", "last", "Last step (End)")];
  const nextFailure = el("button.next-failure", { onclick: keys.n, "aria-label": "Next failure (N)", title: "Next failure (N)" }, "✗");
  const count = el("span.count");
  const tabs = ["Why", "Code", "Redis"].map((name) => el("button", { value: name.toLowerCase(), onclick() {
    isTabChosen = true;
    showTab(stage.dataset.tab === name.toLowerCase() ? "none" : name.toLowerCase());
    markStep();
  } }, name));

  const panels = [0, 1].map((side) => createPanel((row) => move(stepOf(side, row))));
  const timelines = el("div.timelines", { tabindex: 0, role: "group", "aria-label": "Timeline" });
  const stage = el("div.stage", {}, timelines,
    controls && el("div.controls", { role: "group", "aria-label": "Steps" }, backward, count, forward, nextFailure),
    el("div.tabs", { role: "group", "aria-label": "Details" }, tabs), panels.map((panel) => panel.node));
  const node = el("div.viewer", { tabindex: -1, onkeydown: onKey },
    stage, legend && el("details", {}, el("summary", {}, "How to read this"), drawLegend()));
  new ResizeObserver(markStep).observe(stage);

  /**
   * @param {Side[]} next
   * @param {number} [at] A step, from 0. With none, a race opens where there is most to see.
   */
  function show(next, at) {
    const hadFocus = node.contains(document.activeElement);
    sides = next;
    const [left, right] = sides.map((side) => side.race);
    steps = right ? pair(left, right) : left.frames.map((_, i) => [i]);
    stage.className = right ? "stage two" : "stage one";
    panels.forEach((panel, i) => (sides[i] ? panel.show(sides[i]) : put(panel.node)));
    const failures = sides.some(({ race }) => race.frames.some((frame) => frame.failure));
    nextFailure.hidden = isSecret() || !failures;
    tabs[0].hidden = !sides.some((side) => side.race.conclusion || side.reveal);
    if (!isTabChosen) showTab(tabs[0].hidden ? "code" : "why");
    if (hadFocus && !node.contains(document.activeElement)) node.focus({ preventScroll: true });
    drawn = { first: 0, last: -1 };
    stage.classList.toggle("stepping", at !== undefined);
    stage.classList.toggle("withholding", sides.some((side) => side.withholds));
    stepTo(at ?? openingStep());
  }

  function openingStep() {
    if (isSecret()) return Math.min(...sides.map(({ race }, i) => stepOf(i, race.question)));
    const failing = Math.max(sides.findIndex(({ race }) => race.frames[race.opening]?.failure), 0);
    return stepOf(failing, sides[failing].race.opening);
  }

  /** @param {string} name */
  function showTab(name) {
    stage.dataset.tab = name;
    for (const tab of tabs) tab.ariaPressed = String(tab.getAttribute("value") === name);
  }

  /** @param {number} to */
  function stepTo(to) {
    step = clamp(to, 0, steps.length - 1);
    const first = clamp(step - WINDOW / 2, 0, steps.length - WINDOW);
    const last = isSecret() ? step : Math.min(first + WINDOW, steps.length) - 1;
    const isStale = step < drawn.first || step > drawn.last || Math.abs(first - drawn.first) > WINDOW / 3;
    if (isStale || isSecret()) drawTimelines(first, last);
    markStep();
    put(count, isSecret() ? `step ${step + 1}` : `${Math.min(step + 1, steps.length)} of ${steps.length}`);
    for (const b of backward) b.ariaDisabled = String(step === 0);
    for (const b of forward) b.ariaDisabled = String(step >= steps.length - 1);
  }

  /** move is a step that the reader takes. @param {number} to */
  function move(to) {
    const [{ race, withholds }] = sides;
    if (!isTabChosen) showTab(withholds && to >= concludingFrame(race) ? "why" : "code");
    stage.classList.add("stepping");
    stepTo(to);
    onStep?.(step);
  }

  /** moveToFailure goes round the ends. @param {number} direction */
  function moveToFailure(direction) {
    const next = steps.map((_, i) => (step + direction * (i + 1) + steps.length) % steps.length)
      .find((s) => steps[s].some((row, side) => sides[side].race.frames[row]?.failure));
    if (next !== undefined && !isSecret()) move(next);
  }

  /**
   * The timelines share the lines of one grid, and a row reaches down to the next of its side.
   * @param {number} first
   * @param {number} last
   */
  function drawTimelines(first, last) {
    drawn = { first, last };
    const shown = steps.slice(first, last + 1);
    timelines.style.setProperty("--steps", String(shown.length + 2));
    const more = (/** @type {number} */ to, /** @type {string} */ words) => el("button.more", { onclick: () => move(to) }, words);
    put(timelines,
      first > 0 && more(first - 1, "Earlier steps"),
      sides.map(({ race }, side) => {
        const own = shown.flatMap((rows, line) => (rows[side] < 0 ? [] : [line]));
        const crowd = race.lanes.length > 12 ? "packed" : race.lanes.length > 3 ? "crowded" : "";
        return el(`div.timeline.${crowd}`, { style: `--lanes:${race.lanes.length}` }, drawHeadings(race), own.map((line, i) => {
          const row = drawRow(race, race.frames[shown[line][side]], isSecret() && i === own.length - 1);
          row.style.gridRow = `${line + 3} / ${(own[i + 1] ?? line + 1) + 3}`;
          row.dataset.step = String(first + line + 1);
          row.onclick = () => move(first + line);
          return row;
        }));
      }),
      !isSecret() && last < steps.length - 1 && more(last + 1, "Later steps"));
  }

  function markStep() {
    sides.forEach(({ race, board }, side) => {
      const latest = steps.findLast((rows, s) => s <= step && rows[side] >= 0)?.[side] ?? -1;
      panels[side].point(race, latest, steps[step]?.[side] < 0, step >= steps.length - 1 ? board : undefined);
    });
    for (const row of timelines.querySelectorAll("[data-step]")) {
      const distance = Number(row.getAttribute("data-step")) - 1 - step;
      row.classList.toggle("ahead", distance > 0);
      row.ariaCurrent = distance === 0 ? "step" : null;
    }
    for (const words of timelines.querySelectorAll("[aria-current] .words")) scrollWithin(timelines, words);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || !isShortcut(event) || shouldScroll(event)) return;
    event.preventDefault();
    action(event);
  }

  /**
   * A key that also scrolls does so in the code and the other details, when the
   * timeline is out of sight, and when it has no step left to take.
   * @param {KeyboardEvent} event
   */
  function shouldScroll({ key, target }) {
    const end = { PageUp: 0, Home: 0, PageDown: steps.length - 1, End: steps.length - 1 }[key];
    if (end === undefined) return false;
    const { top, bottom } = timelines.getBoundingClientRect();
    const middle = (top + bottom) / 2;
    const isInDetail = target instanceof Element && target.matches(".listing, .redis, .why") && target.scrollHeight > target.clientHeight;
    return step === end || isInDetail || middle < 0 || middle > innerHeight;
  }

  return {
    node, show, stepTo, onKey,
    get step() { return step; },
    /** Whether a side has no row left to come. @param {number} side */
    hasEnded: (side) => !steps.some((rows, s) => s > step && rows[side] >= 0),
  };
}
