// What Run finds in a script: its bugs, and its row of the table. Each opens in
// the stepper.

import {el, put} from "./lib/dom.js";
import {drawVerdict} from "./lib/table.js";
import {createViewer} from "./lib/viewer.js";

/** @import {Side} from "./lib/types.js" */
/** @import {Bug, Playground} from "./engine-types.js" */
/** @import {Ask, createWorkbench} from "./workbench.js" */

/**
 * @param {Playground} page
 * @param {ReturnType<typeof createWorkbench>} bench
 */
export function createResults({table: {title, scenarios}}, bench) {
  const stale = el("p.stale", {hidden: true}, "You have changed the script since this run.");
  const bugList = el("ul.bugs");
  const row = el("div.scenarios", {role: "group", "aria-label": "Its row of the table"});
  const coverage = el("p.coverage");
  const node = el("div.results", {hidden: true}, stale, bugList, el("h2", {}, "Its row of the table ", el("small", {}, title)), row, coverage);
  const stage = el("div.shown");
  let ran = ""; // the script that the results are of
  /** @type {Map<string, Bug>} */
  const bugs = new Map();

  /**
   * @param {Side} side
   * @param {Element} [opener] the button that was pressed
   */
  function show(side, opener) {
    const viewer = createViewer();
    put(stage, viewer.node);
    viewer.show([side]);
    if (!opener) return;
    viewer.node.focus({preventScroll: true});
    stage.scrollIntoView({block: "nearest"});
  }

  /** @param {Bug} bug */
  const sideOf = ({cause, race}) => ({race, name: cause, summary: "the shortest race found that shows it"});

  /** @param {Bug} bug */
  function addBug(bug) {
    const isNew = !bugs.has(bug.cause);
    bugs.set(bug.cause, bug);
    const open = el("button.open", {onclick: () => show(sideOf(bug), open)}, "Step through");
    const item = el("li", {"data-cause": bug.cause},
      el("p", {}, el("a", {href: "reference/causes.html"}, el("code", {}, bug.cause)), ` ${bug.words[0].toUpperCase()}${bug.words.slice(1)}.`),
      el("div.actions", {}, !!bug.line && bench.lineButton(bug.line), open));
    const earlier = bugList.querySelector(`[data-cause="${bug.cause}"]`);
    if (isNew) bugList.append(item);
    else if (!earlier?.contains(document.activeElement)) earlier?.replaceWith(item);
    if (!stage.firstChild) show(sideOf(bug));
    compareWith(bench.editor.text);
  }

  /** Says whether the results are still those of the editor's text. @param {string} text */
  function compareWith(text) {
    stale.hidden = text === ran;
    bench.status.classList.toggle("old", !node.hidden && text !== ran);
    if (text === ran) bench.editor.mark([...bugs.values()].map((bug) => bug.line ?? 0));
  }

  function clear() {
    bugs.clear();
    node.hidden = true;
    for (const part of [bugList, row, coverage, stage]) put(part);
    compareWith(ran = bench.editor.text);
  }

  /** @type {(script: string, ask: Ask) => Promise<void>} */
  async function raceRow(script, ask) {
    const cells = scenarios.map(({name, summary}) =>
      el("button", {title: summary, "aria-disabled": "true", "data-scenario": name}, name, el("span.verdict.unknown", {}, "…")));
    put(row, cells);
    for (const [i, {name, summary}] of scenarios.entries()) {
      const {outcome} = await ask({race: {script, scenario: name}});
      if (!outcome) return;
      put(cells[i], name, drawVerdict("span", outcome.cell));
      Object.assign(cells[i], {
        ariaDisabled: null, ariaLabel: `${name}: ${outcome.cell.summary}`,
        onclick: () => show({race: outcome.race, name, summary, verdict: outcome.cell}, cells[i]),
      });
    }
  }

  /** @type {(script: string, search: Ask, race: Ask) => Promise<void>} */
  async function run(script, search, race) {
    clear();
    node.hidden = false;
    const count = el("span", {"aria-hidden": "true"});
    bench.say("busy", "Searching… ", count);
    const [{found}] = await Promise.all([
      search({search: script}, (schedules, sofar) => {
        put(count, `${schedules} schedules`);
        sofar.found?.bugs.forEach(addBug);
      }).then((response) => {
        response.found?.bugs.forEach(addBug);
        return response;
      }),
      raceRow(script, race),
    ]);
    put(coverage, found?.coverage);
    if (bugs.size > 0) bench.say("trouble", el("strong", {}, bugs.size === 1 ? "1 bug found." : `${bugs.size} bugs found.`));
    else if (found?.complete) bench.say("end", el("strong", {}, "No bug found."), " Any harm that the row shows is a limit of leases.");
    else bench.say("note", "No bug so far, but the search did not finish. It says why below.");
  }

  /** Keeps what a run that ended early has found, if it found anything. */
  function abort() {
    if (bugs.size === 0 && !row.querySelector(":scope > :not([aria-disabled])")) clear();
    for (const waiting of row.querySelectorAll(".unknown")) waiting.replaceChildren("not tried");
  }

  return {node, stage, run, abort, clear, compareWith};
}
