// Brings a page of the course to life. The text needs none of this.

import {drawPieces, highlight} from "./lib/highlight.js";
import {themeButton} from "./lib/theme.js";
import {createViewer} from "./lib/viewer.js";
import {startLevel} from "./level.js";
import {showProgress} from "./progress.js";
import {startSliders} from "./sliders.js";

/**
 * Returns the data that the build left in an element.
 * @param {Element} node
 */
const dataIn = (node) => JSON.parse(node.querySelector("script")?.textContent ?? "");

addEventListener("DOMContentLoaded", () => {
  document.querySelector(".bar")?.append(themeButton());
  for (const code of document.querySelectorAll("pre > [class^=language-]")) {
    const lines = highlight(code.className.slice("language-".length), code.textContent ?? "");
    code.replaceChildren(...lines.flatMap((line) => [...drawPieces(line), "\n"]));
  }
  for (const figure of document.querySelectorAll(".live")) {
    const side = dataIn(figure);
    const viewer = createViewer({controls: true});
    figure.replaceChildren(viewer.node);
    viewer.show([side], 0);
  }
  for (const figure of document.querySelectorAll(".sliders")) startSliders(figure, dataIn(figure));
  const game = document.querySelector(".game");
  if (game instanceof HTMLElement && game.parentElement) startLevel(game, dataIn(game.parentElement));
  showProgress();
});

// Back may bring a page out of the browser's cache, and a level may be done since.
addEventListener("pageshow", showProgress);
