// What Run finds in a script: its bugs, and its row of the table. Each opens in
// the stepper. A game with the script takes the stepper's place.

import {el, put} from "./lib/dom.js";
import {drawVerdict} from "./lib/table.js";
import {createViewer} from "./lib/viewer.js";
import {startFreePlay} from "./level.js";

/** @import {Side} from "./lib/types.js" */
/** @import {Bug, Found, Playground, Response} from "./engine-types.js" */
/** @import {Ask, createWorkbench} from "./workbench.js" */
/** @typedef {(ask: Ask) => Promise<void>} Job */

/**
 * @param {Playground} page
 * @param {ReturnType<typeof createWorkbench>} bench
 */
export function createResults({table: {title, scenarios}, deeper}, bench) {
  const stale = el("p.stale", {hidden: true}, "You have changed the script since this run.");
  const staleGame = el("p.stale", {}, "This game is with the script as it was. Press Schedule it by hand again for the new one.");
  const bugList = el("ul.bugs");
  const row = el("div.scenarios", {role: "group", "aria-label": "Its row of the table"});
  const coverage = el("p.coverage");
  const node = el("div.results", {hidden: true}, stale, bugList, el("h2", {}, "Its row of the table ", el("small", {}, title)), row, coverage);
  const stage = el("div.shown", {onfocusin() { isChosen = true; }, onpointerdown() { isChosen = true; }});
  let ran = ""; // the script that the results are of
  let played = ""; // the script that the game is with
  let isChosen = false; // the reader has opened a race, or touched the one that is shown
  /** @type {Map<string, Bug & {pass: number}>} */
  const bugs = new Map();

  /** @type {(() => void) | undefined} */
  let endGame;

  /** @param {...Node} content */
  function putOnStage(...content) {
    endGame?.();
    endGame = undefined;
    put(stage, content);
  }

  /** @param {string} script */
  function playByHand(script) {
    const game = el("div.game", {tabindex: -1});
    putOnStage(el("h2", {}, "You are the scheduler ", el("small", {}, "Make two workers lose an update, delete each other's lock, or wait for ever.")), staleGame, game);
    endGame = startFreePlay(game, {script});
    played = script;
    compareWith(script);
    game.focus({preventScroll: true});
    isChosen = true;
    stage.scrollIntoView();
  }

  /**
   * @param {Side} side
   * @param {Element} [opener] the button that was pressed
   */
  function show(side, opener) {
    const viewer = createViewer();
    putOnStage(viewer.node);
    viewer.show([side]);
    if (!opener) return;
    viewer.node.focus({preventScroll: true});
    stage.scrollIntoView({block: "nearest"});
  }

  /** @param {Bug} bug */
  const sideOf = ({cause, race}) => ({race, name: cause, summary: "the shortest race found"});

  /**
   * @param {Bug} bug
   * @param {number} pass that found it. An earlier one has the smaller race.
   */
  function addBug(bug, pass) {
    if (pass > (bugs.get(bug.cause)?.pass ?? pass)) return;
    bugs.set(bug.cause, {...bug, pass});
    const open = el("button.open", {onclick: () => show(sideOf(bug), open)}, "Step through");
    const item = el("li", {"data-cause": bug.cause},
      el("p", {}, el("a", {href: "reference/causes.html"}, el("code", {}, bug.cause)), ` ${bug.words[0].toUpperCase()}${bug.words.slice(1)}.`),
      el("div.actions", {}, !!bug.line && bench.lineButton(bug.line), open));
    const earlier = bugList.querySelector(`[data-cause="${bug.cause}"]`);
    if (!earlier) bugList.append(item);
    else if (!earlier.contains(document.activeElement)) earlier.replaceWith(item);
    if (!isChosen && bugList.firstElementChild === item) show(sideOf(bug));
    compareWith(bench.editor.text);
  }

  /** Says whether the results are still those of the editor's text. @param {string} text */
  function compareWith(text) {
    stale.hidden = text === ran;
    staleGame.hidden = text === played;
    bench.status.classList.toggle("old", !node.hidden && text !== ran);
    if (text === ran) bench.editor.mark([...bugs.values()].map((bug) => bug.line ?? 0));
  }

  function clear() {
    bugs.clear();
    isChosen = false;
    node.hidden = true;
    for (const part of [bugList, row, coverage]) put(part);
    putOnStage();
    compareWith(ran = bench.editor.text);
  }

  /**
   * Adds an empty cell to the row, and returns the job that fills it.
   * @type {(script: string, scenario: {name: string, summary: string}) => Job}
   */
  function cellJob(script, {name, summary}) {
    const cell = el("button", {title: summary, "aria-disabled": "true", "data-scenario": name}, name, el("span.verdict.unknown", {}, "…"));
    row.append(cell);
    return async (ask) => {
      const {outcome} = await ask({race: {script, scenario: name}});
      if (!outcome) return;
      const {race, cell: verdict} = outcome;
      put(cell, name, drawVerdict("span", verdict));
      Object.assign(cell, {ariaDisabled: null, ariaLabel: `${name}: ${verdict.summary}`, onclick: () => show({race, name, summary, verdict}, cell)});
      // A large race can reach a bug that is beyond the search.
      for (const cause of outcome.bugs ?? []) addBug({cause, race, words: `the table's race in ${name} has it`}, Infinity);
    };
  }

  /** @type {(script: string, ...threads: Ask[]) => Promise<void>} */
  async function run(script, ...threads) {
    clear();
    node.hidden = false;
    const count = el("span", {"aria-hidden": "true"});
    bench.say("busy", "Searching… ", count);

    /** @type {(Found | undefined)[]} */
    const passes = [];
    /** @type {number[]} */
    const schedules = [];
    const [first, ...later] = Array.from({length: 1 + deeper}, (_, pass) => /** @type {Job} */ (async (ask) => {
      const addBugs = (/** @type {Response} */ {found}) => found?.bugs.forEach((bug) => addBug(bug, pass));
      const response = await ask({search: {script, pass}}, (n, sofar) => {
        schedules[pass] = n;
        put(count, `${schedules.reduce((sum, n) => sum + n)} schedules`);
        addBugs(sofar);
      });
      addBugs(response);
      passes[pass] = response.found;
      put(coverage, passes.map((found) => found?.coverage).join(" "));
    }));
    // The last pass is the longest, so it has one thread while the other does all else.
    const jobs = [first, ...later.splice(-1), ...scenarios.map((scenario) => cellJob(script, scenario)), ...later];
    await Promise.all(threads.map(async (ask) => {
      for (let job = jobs.shift(); job; job = jobs.shift()) await job(ask);
    }));

    if (bugs.size > 0) bench.say("trouble", el("strong", {}, bugs.size === 1 ? "1 bug found." : `${bugs.size} bugs found.`));
    else if (passes[0]?.complete) bench.say("end", el("strong", {}, "No bug found."), " Any harm that the row shows is a limit of leases.");
    else bench.say("note", "No bug so far, but the search is not complete. It says why below.");
  }

  /** Keeps what a run that ended early has found, if it found anything. */
  function abort() {
    if (bugs.size === 0 && !endGame && !row.querySelector(":scope > :not([aria-disabled])")) clear();
    for (const waiting of row.querySelectorAll(".unknown")) waiting.replaceChildren("not tried");
  }

  return {node, stage, run, abort, clear, compareWith, playByHand};
}
