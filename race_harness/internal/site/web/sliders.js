// Sliders that run a race again.

import {el, put} from "./lib/dom.js";
import {createViewer} from "./lib/viewer.js";
import {createEngine} from "./engine-client.js";

/** @import {Outcome, RaceRequest} from "./engine-types.js" */

/**
 * @param {Element} figure
 * @param {{request: RaceRequest, outcome: Outcome}} first
 */
export function startSliders(figure, first) {
  const engine = createEngine();
  const viewer = createViewer({controls: true});
  const inputs = [...figure.querySelectorAll("input")];
  const result = /** @type {HTMLElement} */ (figure.querySelector(".outcome"));
  const busy = /** @type {HTMLElement} */ (figure.querySelector(".busy"));
  const note = el("p.note");
  let racing = false;
  let loaded = false;
  let raced = ""; // the latest request

  const request = () => ({...first.request, ...Object.fromEntries(inputs.map((input) => [input.name, input.valueAsNumber]))});

  function showSettings() {
    for (const input of inputs) {
      const words = input.name === "workers" ? input.value : `${input.valueAsNumber / 1000} s`;
      input.ariaValueText = words;
      input.nextElementSibling?.replaceChildren(words);
    }
  }

  /** @param {Outcome} outcome */
  function showOutcome({cell, afterCrash, race}) {
    put(result,
      el("p.marks", {}, ...cell.marks.map((mark) => el(`span.verdict.${mark.kind}`, {}, mark.words))),
      el("p.counts", {}, cell.summary),
      el("p.cost", {}, afterCrash));
    put(note, race.note);
    viewer.show([{race: {...race, note: "", totals: ""}}]);
  }

  // One race at a time, and then only the latest settings.
  async function rerun() {
    if (racing) return;
    racing = true;
    while (raced !== JSON.stringify(request())) {
      raced = JSON.stringify(request());
      const {outcome, error} = await engine.ask({race: request()});
      loaded = !error;
      if (!figure.ariaBusy) continue; // nobody has moved a slider yet
      viewer.node.hidden = note.hidden = !outcome;
      if (outcome) showOutcome(outcome);
      else put(result, el("p.trouble", {}, error ?? ""));
    }
    if (!loaded) raced = ""; // so that the next move tries again
    racing = false;
    figure.ariaBusy = null;
    put(busy);
  }

  figure.append(note, viewer.node);
  figure.querySelector(".settings")?.addEventListener("input", () => {
    figure.ariaBusy = "true";
    put(busy, loaded ? "Racing…" : "Loading the engine…");
    showSettings();
    rerun();
  });
  showSettings();
  showOutcome(first.outcome);

  // The engine loads when the reader comes near.
  const near = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    near.disconnect();
    rerun();
  }, {rootMargin: "100%"});
  near.observe(figure);
}
