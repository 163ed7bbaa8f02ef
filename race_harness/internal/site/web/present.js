// The presenter's view: a workshop, one thing to a screen.
//
// The page holds all of docs/workshop.md. The table after this workshop's button
// is its plan, and each link there names a section to show. In a section, a rule
// starts another screen, and <details> holds the race and then the answer.

/** @import {Race} from "./lib/types.js" */
import {clamp, el, put, tone} from "./lib/dom.js";
import {isShortcut} from "./lib/keys.js";
import {concludingFrame} from "./lib/panel.js";
import {themeButton} from "./lib/theme.js";
import {drawHeadings, drawRow} from "./lib/timeline.js";

/**
 * @typedef {object} Screen
 * @property {HTMLElement} node
 * @property {number} steps
 * @property {(step: number) => void} [draw]
 */

/** @typedef {(figure: Element) => {race: Race}} Reader returns the race that the build left in a figure */

/**
 * @param {string} title
 * @param {Race} race
 * @returns {Screen}
 */
function raceScreen(title, race) {
  const timeline = el("div.timeline", {style: `--lanes:${race.lanes.length}`});
  const timelines = el("div.timelines", {}, timeline);
  const caption = el("p.caption", {"aria-live": "polite"});
  const redis = el("p.values");

  /** @param {number} step */
  function draw(step) {
    const frame = race.frames[step];
    const rows = race.frames.slice(0, step + 1).map((shown) => drawRow(race, shown, shown === frame));
    rows[step].ariaCurrent = "step";
    put(timeline, drawHeadings(race), rows);
    put(caption, frame.caption).className = `caption ${frame.failure ? "harm" : frame.mark ? "good" : frame.role === "fault" ? "fault" : tone(frame.worker)}`;
    put(redis, frame.keys.filter((key) => key.main).map((key) => el(`code.${key.changed ? "changed" : ""}`, {}, `${key.name}: ${key.value}`)));
    timelines.scrollTop = timelines.scrollHeight;
  }
  const node = el("section.screen.stepped", {}, el("header", {}, el("h2", {}, title), redis), timelines, caption);
  return {node, steps: concludingFrame(race) + 1, draw};
}

/**
 * Returns the screens of the section under a heading, whose nodes they take.
 * @param {Element} heading
 * @param {Reader} read
 */
function screensOf(heading, read) {
  const title = heading.textContent ?? "";
  /** @type {(kind: string, words?: string) => Screen} */
  const blank = (kind, words = title) => ({node: el(`section.screen.${kind}`, {}, el("h2", {}, words)), steps: 1});
  const screens = [blank("text")];
  for (let node = heading.nextElementSibling; node && !node.matches("h2, h3, .turn"); node = heading.nextElementSibling) {
    node.remove();
    if (node.matches("hr")) {
      screens.push(blank("text"));
    } else if (node.matches("details")) {
      screens[0].node.classList.add("question");
      const answer = blank("answer", `${title}: the answer`);
      answer.node.append(...node.querySelectorAll(":scope > :not(summary, .live)"));
      screens.push(...[...node.querySelectorAll(".live")].map((figure) => raceScreen(title, read(figure).race)), answer);
    } else {
      screens[screens.length - 1].node.append(node);
    }
  }
  return screens;
}

/** The address at which a room can reach the site, if this is one. */
function roomAddress() {
  const isOwn = location.protocol === "file:" || /^(localhost|127\.|\[::1\])/.test(location.hostname);
  return isOwn ? "" : decodeURI(new URL(".", location.href).href).replace(/\/$/, "");
}

/** @param {Reader} read */
export function startPresenter(read) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const button = main.querySelector(`.present[href="${document.body.dataset.path}"]`);
  const plan = [...main.querySelectorAll("table")].find((table) => button && button.compareDocumentPosition(table) & Node.DOCUMENT_POSITION_FOLLOWING);
  /** @type {Screen[]} */
  const screens = [];
  const parts = [...plan?.tBodies[0].rows ?? []].map((row) => {
    const first = screens.length;
    for (const link of row.querySelectorAll(/** @type {"a"} */ ('a[href^="#"]'))) {
      screens.push(...screensOf(/** @type {Element} */ (document.getElementById(link.hash.slice(1))), read));
    }
    return {first, name: `Minute ${row.cells[0].textContent}: ${row.cells[1].textContent}`};
  });

  let [at, step] = [0, 0];
  let addressTimer = 0;
  const count = el("span.count");
  const menu = /** @type {HTMLSelectElement} */ (el("select", {"aria-label": "Part", onchange: () => moveTo(Number(menu.value), 0)},
    parts.map(({first, name}) => el("option", {value: first}, name))));

  /** @type {(screen: number, stepInIt: number) => void} */
  function show(screen, stepInIt) {
    at = clamp(screen, 0, screens.length - 1);
    step = clamp(stepInIt, 0, screens[at].steps - 1);
    screens.forEach(({node}, i) => (node.hidden = i !== at));
    screens[at].draw?.(step);
    menu.value = String(parts.findLast(({first}) => first <= at)?.first);
    put(count, screens[at].draw && `step ${step + 1} · `, `${at + 1}/${screens.length}`);
  }

  /** @type {(screen: number, stepInIt: number) => void} */
  function moveTo(screen, stepInIt) {
    show(screen, stepInIt);
    clearTimeout(addressTimer); // browsers limit how often the address may change
    addressTimer = setTimeout(writeAddress, 120);
  }

  function writeAddress() {
    history.replaceState(null, "", `#screen=${at + 1}${step > 0 ? `&step=${step + 1}` : ""}`);
  }

  function readAddress() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const [screen, stepInIt] = ["screen", "step"].map((name) => (parseInt(fields.get(name) ?? "", 10) || 1) - 1);
    show(screen, stepInIt);
  }

  function forward() {
    if (step < screens[at].steps - 1) moveTo(at, step + 1);
    else if (at < screens.length - 1) moveTo(at + 1, 0);
  }

  function back() {
    if (step > 0) moveTo(at, step - 1);
    else if (at > 0) moveTo(at - 1, Infinity);
  }

  const fullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen());
  /** @type {Record<string, () => unknown>} */
  const keys = {
    PageDown: forward, ArrowRight: forward, ArrowDown: forward, PageUp: back, ArrowLeft: back, ArrowUp: back,
    Home: () => moveTo(0, 0), End: () => moveTo(Infinity, 0), f: fullScreen, F: fullScreen,
  };
  addEventListener("keydown", (event) => {
    // The clicker must work wherever the focus is, as on a slider that was just moved.
    const isClicker = event.key.startsWith("Page") && !event.ctrlKey && !event.metaKey;
    if (!keys[event.key] || !(isClicker || isShortcut(event))) return;
    event.preventDefault();
    keys[event.key]();
  });
  addEventListener("hashchange", readAddress);
  addEventListener("resize", () => show(at, step));

  /** @type {(label: string, symbol: string, onclick: () => unknown) => Node} */
  const control = (label, symbol, onclick) => el("button", {onclick, "aria-label": label, title: label}, symbol);
  document.documentElement.classList.add("presenting");
  put(main, screens.map(({node}) => node), el("footer", {},
    el("a.button", {href: "workshop.html", "aria-label": "Leave", title: "Leave"}, "✕"), menu, el("b.address", {}, roomAddress()), count,
    control("Back (PageUp)", "‹", back), control("Forward (PageDown)", "›", forward),
    document.fullscreenEnabled && control("Full screen (F)", "⤢", fullScreen), themeButton()));
  readAddress();
}
