// The board of a game: Redis between the workers, and a button for each action.
// A button is made once, so that focus stays where it is.

import {el, put, tone} from "./lib/dom.js";

/** @import {Choice, State} from "./engine-types.js" */

/** @type {Record<string, string>} */
const verbLabels = {
  wait: "Let time pass", tick: "Tick", stall: "Stall", wake: "Wake", slow: "Be slow", crash: "Crash",
  drop: "Drop reply", lose: "Lose request", skew: "Skew clock", lag: "Lag clock", forget: "Redis forgets",
};

/** @param {string} verb */
const labelOfVerb = (verb) => verbLabels[verb] ?? verb;

/** @param {(action: string) => void} act */
export function createBoard(act) {
  /** @type {Map<string, HTMLElement>} */
  const buttons = new Map();
  /** @type {ReturnType<typeof createCard>[]} */
  let cards = [];
  const [clock, time, keys] = [el("span.clock"), el("div.time"), el("dl")];
  const redis = el("section.store", {}, el("h2", {}, el("b", {}, "Redis"), clock), time, keys);
  const node = el("div.board");
  const meanings = el("ul.meanings", {"aria-label": "What the buttons do"});

  /**
   * @param {string} name
   * @param {number} w
   */
  function createCard(name, w) {
    const parts = {words: el("span.words"), next: el("div.next"), faults: el("div.faults"), later: el("div.later")};
    const section = el(`section.worker.${tone(w)}`, {}, el("h2", {}, el("b", {}, name), parts.words), parts.next, parts.faults, parts.later);
    return {name, section, ...parts};
  }

  /** @param {Choice} choice */
  function createButton({action, verb, worker, nth}) {
    const button = el(`button.${verb}`, {onclick: () => act(action), "data-action": action}, labelOfVerb(verb), verb === "wait" && el("kbd", {}, "T"));
    const card = cards[worker];
    if (card && verb !== "run") button.ariaLabel = `${labelOfVerb(verb)}: ${card.name}`;
    (!card ? time : verb !== "run" ? card.faults : nth ? card.later : card.next).append(button);
    buttons.set(action, button);
    return button;
  }

  /** @param {State} state */
  function show({board, choices, race: {names}}) {
    if (!cards.length) {
      cards = names.map(createCard);
      put(node, cards[0].section, redis, cards.slice(1).map((card) => card.section));
    }
    put(clock, board.clock);
    put(keys, ...board.keys.map((key) => el(`div${key.owner >= 0 ? `.owned.${tone(key.owner)}` : ""}`, {},
      el("dt", {}, key.name),
      el(key.absent ? "dd.absent" : "dd", {}, key.value, key.owner >= 0 && el("small", {}, `${names[key.owner]}'s, ${key.ttl}`)))));
    board.workers.forEach((worker, w) => {
      put(cards[w].words, worker.words);
      cards[w].section.dataset.state = worker.state;
      cards[w].section.classList.toggle("stuck", Boolean(worker.stuck));
    });
    for (const [action, button] of buttons) button.hidden = !choices.some((choice) => choice.action === action);
    for (const choice of choices) {
      const button = buttons.get(choice.action) ?? createButton(choice);
      button.ariaDisabled = choice.refusal ? "true" : null;
      if (choice.verb !== "run") continue;
      const {next, state} = board.workers[choice.worker];
      const command = next?.[choice.nth]?.label;
      put(button, el("span.verb", {}, choice.nth ? "or" : `Run ${names[choice.worker]}`),
        command ? el("code", {}, command) : el("i", {}, ["done", "dead"].includes(state) ? "nothing to run" : "asleep until its next try"),
        !choice.nth && el("kbd", {}, names[choice.worker]));
    }
    const helps = new Map(choices.filter(({verb}) => verb !== "run" && verb !== "wait").map(({verb, help}) => [verb, help]));
    put(meanings, [...helps].map(([verb, help]) => el("li", {}, el("b", {}, labelOfVerb(verb)), ` ${help}.`)));
  }

  /** @param {string} [action] the one to point at, if any */
  function point(action) {
    for (const [name, button] of buttons) button.classList.toggle("hinted", name === action);
  }

  /** @param {Choice} choice */
  function labelOf({verb, worker, nth}) {
    const name = cards[worker]?.name;
    if (verb === "run") return `Run ${name}${nth ? `, command ${nth + 1}` : ""}`;
    return name ? `${labelOfVerb(verb)} (${name})` : labelOfVerb(verb);
  }

  return {node, meanings, show, point, labelOf};
}
