// Shows the place that the address names, and wires up the bar and the keys.

/** @import {Lock, Race, Side} from "../lib/types.js" */
/** @import {Place} from "./address.js" */
import { el, put } from "../lib/dom.js";
import { isShortcut } from "../lib/keys.js";
import { predict } from "../lib/predict.js";
import { drawTable } from "../lib/table.js";
import { themeButton } from "../lib/theme.js";
import { drawLegend } from "../lib/timeline.js";
import { createViewer } from "../lib/viewer.js";
import { address, readAddress } from "./address.js";
import { byID, page, sources, unpackRaces } from "./data.js";
import { drawDiffs } from "./diff.js";

/** @type {Place} */
let place = {};
let addressTimer = 0;
const viewer = createViewer({ onStep, legend: false });
const menu = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byID(id));
const locksShown = () => [place.lock, place.vs].flatMap((name) => page.locks.filter((lock) => lock.name === name));
const hiddenLocks = () => locksShown().filter((lock) => predict.hides(lock.name, place.scenario ?? ""));
const raceName = () => [place.lock, place.scenario, place.vs].join();

// Entries of the history that this page has seen are marked, so that only an
// address from outside can switch Predict on.
function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  history.replaceState("seen", "", address(place));
}

/** go moves to a place that Back returns from. @param {string} to */
function go(to) {
  if (addressTimer) writeAddress();
  history.pushState("seen", "", to);
  arrive();
}

async function arrive() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  const from = place;
  const read = readAddress();
  if (read.predicts && !predict.on && !history.state) predict.toggle();
  place = read.place;
  place.all ||= !place.lock && page.locks.some((lock) => lock.extra && lock.name === from.lock);
  put(byID("notice"), read.problems.join(" ")).hidden = read.problems.length === 0;
  await draw();
  if (place !== read.place) return;
  if (read.problems.length === 0) writeAddress();
  if (place.lock !== from.lock || place.vs !== from.vs) scrollTo(0, 0);
  if (!place.lock) focusCell(from);
  else if (!from.lock) viewer.node.focus({ preventScroll: true });
}

async function draw() {
  const here = place;
  document.body.ariaBusy = "true";
  const { lock = "", scenario = "", vs = "" } = place;
  const races = await Promise.all(locksShown().map((shown) => unpackRaces(cellOf(shown).races)));
  const code = await sources;
  if (place !== here) return; // the reader has moved on

  document.title = lock ? `${lock}${vs && " and " + vs} in ${scenario} · lockrace` : "lockrace";
  document.body.className = `${lock ? "at-race" : "at-table"} ${predict.on ? "predicting" : ""}`;
  put(byID("home"), lock ? "← Table" : "lockrace").setAttribute("href", address({ all: place.all }));
  byID("predict").ariaPressed = String(predict.on);
  for (const [id, value] of Object.entries({ lock, scenario, vs })) menu(id).value = value;
  byID("diffs").hidden = !vs || hiddenLocks().length > 0;
  put(byID("diffs"), !byID("diffs").hidden && [el("h2", {}, `From ${lock} to ${vs}: the code`), drawDiffs(code.files, code.diffs[`${lock} ${vs}`])]);
  if (lock) showRace(races);
  else showTable();
  document.body.ariaBusy = null;
}

/** @param {Lock} lock */
const cellOf = (lock) => lock.cells[page.scenarios.findIndex(({ name }) => name === place.scenario)];

function showTable() {
  const focused = document.activeElement instanceof HTMLElement ? { ...document.activeElement.dataset } : {};
  put(byID("grid"), drawTable(page, { all: place.all, href: (lock, scenario) => address({ lock, scenario, all: place.all }) }));
  put(byID("hint"), predict.on ? "Guess, then click a cell." : "Click a cell to see its race.");
  put(byID("all"), place.all ? "Show the main locks" : `Show all ${page.locks.length} locks`).hidden = !page.locks.some((lock) => lock.extra);
  byID("reveal-all").hidden = !predict.on;
  focusCell(focused);
}

/** @param {Place} cell */
function focusCell({ lock, scenario }) {
  [...byID("grid").querySelectorAll("a")].find((a) => a.dataset.lock === lock && a.dataset.scenario === scenario)?.focus();
}

/** @param {Race[][]} races The story and the whole run of each side. */
function showRace(races) {
  const hidden = hiddenLocks();
  if (hidden.length > 0) {
    // A hidden race opens no further on than the reader has stepped.
    place.view = undefined;
    if (place.step && place.step > predict.reached(raceName())) place.step = undefined;
  }
  const isWhole = place.view === "whole";
  /** @type {Side[]} */
  const sides = locksShown().map((lock, i) => {
    const race = races[i][Number(isWhole)];
    const chosen = race.frames.findIndex((frame) => frame.failure && frame.failure === place.view);
    const isOffered = !predict.on && !place.vs && page.locks.some(({ name }) => name === race.cureLock);
    return {
      name: lock.name, summary: lock.summary, verdict: cellOf(lock), overview: isWhole,
      race: { ...race, opening: chosen < 0 ? race.opening : chosen, cure: predict.on ? "" : race.cure },
      reveal: hidden.includes(lock) ? () => reveal([lock], undefined) : undefined,
      offer: isOffered ? el("a.offer", { href: address({ ...place, vs: race.cureLock, step: undefined }) }, `See it beside ${race.cureLock}`) : undefined,
    };
  });

  const isUntried = hidden.length === 0 && sides.every((side) => side.verdict?.marks.some((mark) => mark.kind === "untried"));
  put(byID("premise"), isUntried ? "no fault: this scenario finds nothing to strike" : page.scenarios.find(({ name }) => name === place.scenario)?.summary);
  byID("views").hidden = hidden.length > 0;
  byID("to-diffs").hidden = !place.vs;
  for (const [id, view] of Object.entries({ story: undefined, whole: "whole" })) {
    byID(id).setAttribute("href", address({ ...place, view, step: undefined }));
    byID(id).ariaCurrent = isWhole === !!view ? "page" : null;
  }
  viewer.show(sides, place.step && place.step - 1);
}

/** @type {(locks: Lock[], step: number | undefined) => void} */
function reveal(locks, step) {
  for (const lock of locks) predict.reveal(lock.name, place.scenario ?? "");
  if (hiddenLocks().length === 0) place.step = step;
  writeAddress();
  draw();
}

/** @param {number} step */
function onStep(step) {
  place.step = step + 1;
  // Browsers limit how often the address may change, and a held key is faster.
  addressTimer ||= setTimeout(writeAddress, 120);
  const hidden = hiddenLocks();
  if (hidden.length > 0) predict.reach(raceName(), place.step);
  const ended = locksShown().filter((lock, side) => hidden.includes(lock) && viewer.hasEnded(side));
  if (ended.length > 0) reveal(ended, place.step);
}

function togglePredict() {
  predict.toggle();
  if (predict.on) place = { ...place, view: undefined, step: undefined };
  writeAddress();
  draw();
}

/** @type {Record<string, () => unknown>} */
const raceKeys = {
  escape: () => go(address({ all: place.all })),
  r: () => hiddenLocks().length > 0 && reveal(hiddenLocks(), undefined),
  w: () => hiddenLocks().length === 0 && go(address({ ...place, view: place.view === "whole" ? undefined : "whole", step: undefined })),
  p: togglePredict,
};
const enterTable = () => byID("grid").querySelector(/** @type {"a"} */ ('a[tabindex="0"]'))?.focus();
/** @type {Record<string, () => unknown>} */
const tableKeys = { arrowleft: enterTable, arrowright: enterTable, arrowup: enterTable, arrowdown: enterTable, p: togglePredict };

addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  if (place.lock) viewer.onKey(event);
  const action = (place.lock ? raceKeys : tableKeys)[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});

// Links to places are ordinary links, so they can be copied or opened in a tab.
addEventListener("click", (event) => {
  const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (!href || !href.startsWith("#") || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
});

// After a choice with the mouse, the keys go back to the race.
let isPointing = false;
byID("choice").onpointerdown = () => (isPointing = true);
byID("choice").onkeydown = () => void (isPointing = false);
byID("choice").onchange = () => {
  if (isPointing) viewer.node.focus({ preventScroll: true });
  const [lock, scenario, vs] = ["lock", "scenario", "vs"].map((id) => menu(id).value);
  go(address({ ...place, lock, scenario, vs, step: undefined }));
};
byID("predict").onclick = togglePredict;
byID("predict").after(themeButton());
byID("to-diffs").onclick = () => {
  byID("diffs").focus();
  byID("diffs").scrollIntoView();
};
byID("all").onclick = () => go(address({ all: !place.all }));
byID("reveal-all").onclick = () => {
  for (const lock of page.locks) page.scenarios.forEach(({ name }) => predict.reveal(lock.name, name));
  showTable();
};
byID("race").append(viewer.node);
byID("legend").prepend(drawLegend());
addEventListener("popstate", arrive);
addEventListener("unhandledrejection", (event) => {
  put(byID("notice"), `This browser cannot show the races (${event.reason}). Try a newer one.`).hidden = false;
});
arrive();
