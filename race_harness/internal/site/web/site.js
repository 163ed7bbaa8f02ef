// Brings a page of the course to life. The text needs none of this.

import {drawPieces, highlight} from "./lib/highlight.js";
import {themeButton} from "./lib/theme.js";
import {createViewer} from "./lib/viewer.js";
import {markSolvedExercises, startExercise} from "./exercise.js";
import {startGlossary} from "./glossary.js";
import {startLevel} from "./level.js";
import {startPlayground} from "./playground.js";
import {startPresenter} from "./present.js";
import {showProgress} from "./progress.js";
import {startSliders} from "./sliders.js";

/**
 * Returns the data that the build left in an element.
 * @param {Element} node
 */
const dataIn = (node) => JSON.parse(node.querySelector("script")?.textContent ?? "");

/**
 * Makes a race live. The page's entry in the history keeps its step, for Back.
 * @param {Element} figure
 * @param {number} nth
 */
function startRace(figure, nth) {
  const side = dataIn(figure);
  let timer = 0;
  const remember = () => history.replaceState({...history.state, [`race ${nth}`]: viewer.step}, "");
  const viewer = createViewer({onStep() {
    clearTimeout(timer); // browsers limit how often an entry may change
    timer = setTimeout(remember, 120);
  }});
  figure.replaceChildren(viewer.node);
  viewer.show([{...side, withholds: true}], history.state?.[`race ${nth}`] ?? 0);
}

/** Marks the tables and the code that are too wide for the screen. */
function markCutBoxes() {
  const observer = new ResizeObserver((entries) => requestAnimationFrame(() => {
    for (const {target} of entries) target.classList.toggle("cut", target.scrollWidth > target.clientWidth + 1);
  }));
  for (const box of document.querySelectorAll("main :is(.scroll, pre)")) observer.observe(box);
}

addEventListener("DOMContentLoaded", () => {
  document.querySelector(".bar")?.append(themeButton());
  for (const code of document.querySelectorAll("pre > [class^=language-]")) {
    const lines = highlight(code.className.slice("language-".length), code.textContent ?? "");
    code.replaceChildren(...lines.flatMap((line) => [...drawPieces(line), "\n"]));
  }
  for (const figure of document.querySelectorAll(".sliders")) startSliders(figure, dataIn(figure));
  if (document.body.matches(".present-page")) startPresenter(dataIn);
  else document.querySelectorAll(".live").forEach(startRace);
  startGlossary();
  markCutBoxes();
  const game = document.querySelector(".game");
  if (game instanceof HTMLElement && game.parentElement) startLevel(game, dataIn(game.parentElement));
  for (const page of document.querySelectorAll(".playground")) (page.matches(".exercise") ? startExercise : startPlayground)(page, dataIn(page));
  showProgress();
});

// Back may bring a page out of the browser's cache, and a level may be done since.
addEventListener("pageshow", showProgress);
addEventListener("pageshow", markSolvedExercises);
