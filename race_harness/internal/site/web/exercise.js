// An exercise: the playground's workbench, with a task, hints and a judge.
// Answers, hints and progress are kept in this browser only.

import {el, put} from "./lib/dom.js";
import {stored} from "./lib/storage.js";
import {createViewer} from "./lib/viewer.js";
import {createWorkbench} from "./workbench.js";

/** @import {Race} from "./lib/types.js" */
/** @import {Ask} from "./workbench.js" */

/** @type {(label: string, part: "answer" | "hints" | "solved") => ReturnType<typeof stored>} */
const kept = (label, part) => stored("localStorage", `lockrace-exercise-${label}-${part}`);

/** Marks each link to an exercise that is solved. */
export function markSolvedExercises() {
  for (const link of document.querySelectorAll("a")) {
    const label = link.getAttribute("href")?.match(/\bexercise-(\w)\.html$/)?.[1];
    if (label) link.classList.toggle("solved", !!kept(label, "solved").get());
  }
}

/**
 * @param {string} label
 * @param {string[]} hints
 * @param {string} solution Its address.
 */
function createHints(label, hints, solution) {
  const node = el("div.hints", {role: "status"});
  const button = el("button.hint", {onclick() {
    shown = Math.min(shown + 1, hints.length);
    kept(label, "hints").set(String(shown));
    draw();
    node.scrollIntoView({block: "nearest"});
  }}, "Hint");
  let shown = Number(kept(label, "hints").get()) || 0;

  function draw() {
    const isLast = shown >= hints.length;
    button.ariaDisabled = isLast ? "true" : null;
    put(node, hints.slice(0, shown).map((hint, i) => el("p", {}, el("strong", {}, `Hint ${i + 1} `), hint)),
      isLast && el("p", {}, "That was the last hint. ", el("a", {href: solution}, "See an answer"), "."));
  }

  draw();
  return {node, button};
}

/**
 * @param {Element} parent
 * @param {{label: string, starter: string, hints: string[], solution: string}} exercise
 */
export function startExercise(parent, {label, starter, hints, solution}) {
  const answer = kept(label, "answer");
  const help = createHints(label, hints, solution);
  const again = el("button.again", {onclick: () => open(bench.editor.text === starter ? mine : starter)});
  const saved = el("small.saved");
  const bench = createWorkbench({run, onInput, tools: [help.button, again, saved]});
  const checks = el("ul.checks");
  const stage = el("div.shown");
  const here = parent.querySelector(`nav [href="exercise-${label}.html"]`);
  let mine = answer.get() ?? starter; // Start again keeps it, until the next key is typed

  /** @param {string} text */
  function open(text) {
    bench.abort();
    bench.editor.text = text;
    put(checks);
    put(stage);
    drawTools();
    const isReview = text === starter && Number.isNaN(Number(label));
    bench.say("caption", isReview ? "Read first: Run gives the bug away." : "Press Run, and the judge shows the first way in which this fails.");
  }

  function drawTools() {
    again.hidden = mine === starter;
    put(again, bench.editor.text === starter ? "Back to my answer" : "Start again");
    put(saved, mine !== starter && (answer.get() === mine ? "Saved in this browser." : "This browser saves nothing."));
  }

  function onInput() {
    answer.set(mine = bench.editor.text);
    drawTools();
    bench.status.classList.add("old");
  }

  /** @param {Race & {title: string}} race It has a conclusion only if the check failed. */
  function addCheck(race) {
    const name = race.title;
    if (!race.conclusion) {
      checks.append(el("li.passed", {}, name, race.note && el("p", {}, race.note)));
      return;
    }
    checks.append(el("li.failed", {}, name));
    const viewer = createViewer();
    const step = el("button.open", {onclick() {
      viewer.node.focus({preventScroll: true});
      stage.scrollIntoView({block: "nearest"});
    }}, "Step through");
    bench.say("trouble", el("strong", {}, "Not yet. "), race.conclusion, " ", !!race.frames?.length && step);
    if (!race.frames?.length) return;
    put(stage, viewer.node);
    const harm = race.frames.some(({failure}) => failure && failure !== "overlap");
    viewer.show([{race, name: "The judge's check", summary: name}], harm ? undefined : race.frames.length - 1);
  }

  /** @type {(script: string, ask: Ask) => Promise<void>} */
  async function run(script, ask) {
    put(checks);
    put(stage);
    bench.status.classList.remove("old");
    const {solved} = await ask({judge: {exercise: label, script}}, (_, {check}) => check && addCheck(check));
    if (solved) {
      kept(label, "solved").set("yes");
      markSolvedExercises();
      const next = here?.nextElementSibling?.getAttribute("href");
      bench.say("end", el("strong", {}, "Solved. "), el("a", {href: solution}, "Compare with our answer"), ", or ",
        el("a", {href: next ?? "playground.html"}, next ? "go on to the next exercise" : "write a lock of your own"), ".");
    }
    bench.status.scrollIntoView({block: "nearest"});
  }

  here?.setAttribute("aria-current", "page");
  const language = /** @type {HTMLDetailsElement} */ (parent.querySelector(".language"));
  bench.node.append(Object.assign(language, {open: false, hidden: label === "5"})); // that one is all Lua
  parent.append(bench.node, el("div.findings", {}, bench.status, help.node, checks), stage);
  // Another tab has changed the answer. To follow it is to overwrite nothing.
  addEventListener("storage", () => {
    const theirs = answer.get();
    if (theirs !== null && theirs !== mine) open(mine = theirs);
  });
  open(mine);
}
