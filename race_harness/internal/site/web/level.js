// A game in a page: the player's moves, hints, and "Show me". The rules are all
// in the engine. A level adds written hints, an address and progress to free play.

import {el, put} from "./lib/dom.js";
import {isShortcut} from "./lib/keys.js";
import {createViewer} from "./lib/viewer.js";
import {createBoard} from "./board.js";
import {createEngine} from "./engine-client.js";
import {linkTo, readAddress, writeAddress} from "./level-address.js";
import {recordProgress} from "./progress.js";

/** @import {Level, State, Subject} from "./engine-types.js" */
/** @import {Game} from "./level-address.js" */

const winHeadings = {you: "You did it.", search: "That is how.", link: "This game wins."};
const showMePause = 900; // ms between two moves
/** @type {Game} */
const newGame = {actions: [], origin: "you"};

/**
 * Fills the page of a level.
 * @param {HTMLElement} parent
 * @param {Level} level
 */
export function startLevel(parent, level) {
  const {open, onKey} = mountGame(parent, {level: level.name}, level);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => open(readAddress()));
  open(readAddress() ?? newGame);
}

/**
 * Fills an element of class "game" with a lock to break by any means. It leaves
 * the address alone, and takes keys only while it has the focus.
 * @param {HTMLElement} parent
 * @param {Subject} subject
 * @returns {() => void} a function that ends the game and its threads
 */
export function startFreePlay(parent, subject) {
  const {open, onKey, stop} = mountGame(parent, subject);
  parent.onkeydown = onKey;
  open(newGame);
  return stop;
}

/**
 * @param {HTMLElement} parent
 * @param {Subject} subject
 * @param {Level} [level]
 */
function mountGame(parent, subject, level) {
  // Searches have their own thread, so that a move never waits for one.
  const mover = createEngine();
  const searcher = createEngine();

  let game = newGame;
  let state = level?.start; // of game
  /** @type {Game | undefined} the game to open, while the board shows another */
  let awaited;
  /** @type {Game[]} the games that Undo goes back to */
  const earlier = [];
  let moves = 0; // in all games together
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  let queued = 0;
  /** @type {object | undefined} the search or the showing that is under way */
  let task;
  let searching = false;

  const board = createBoard(act);
  const viewer = createViewer({controls: false});
  const message = el("div.message", {role: "status", tabindex: -1});
  const givenHints = el("ol", {"aria-live": "polite"});
  const hints = el("details.hints", {hidden: true}, el("summary", {}, "Hints"), givenHints);
  const hintButton = el("button.hint", {onclick: hint}, level ? "Hint" : "Next move", el("kbd", {}, "H"));
  const undoButton = el("button.undo", {onclick: undo}, "Undo", el("kbd", {}, "U"));
  const tools = el("div.helps", {}, undoButton,
    el("button.restart", {onclick: restart}, "Restart"), hintButton,
    el("button.show", {onclick: showMe}, "Show me"),
    level && el("button.share", {onclick: share}, "Copy link"));

  /**
   * @param {string} kind
   * @param {...(Node | string)} content
   */
  function say(kind, ...content) {
    message.dataset.kind = kind;
    put(message, el("p", {}, ...content));
  }

  /** @param {State} state */
  function conclude({won, caption, ending}) {
    const isNew = message.dataset.kind !== "end";
    say("end", won ? "" : `${caption} `, el("strong", {}, won ? winHeadings[game.origin] : "No way through."), ` ${ending}`,
      level && game.origin !== "you" ? " To count as yours, a game must begin with a restart." : "");
    const onward = document.querySelector(".onward");
    if (onward instanceof HTMLTemplateElement) message.append(el("div.actions", {}, onward.content.cloneNode(true)));
    if (!isNew) return;
    hints.removeAttribute("open");
    if (won && board.node.contains(document.activeElement)) message.focus({preventScroll: true}); // the board's buttons are gone
    message.scrollIntoView({block: "nearest"});
  }

  /** @param {string} [refusal] */
  function tell(refusal = state?.refusal) {
    if (!state) return;
    const lost = state.ending && !state.won && !state.fairTry ? el("strong", {}, state.ending) : "";
    if (refusal) say("refusal", refusal, " ", lost);
    else if (lost) say("lost", state.caption, " ", lost);
    else if (state.ending) conclude(state);
    else say("caption", state.caption || "Your move: choose whose command Redis runs first.");
  }

  function draw() {
    if (!state) return;
    parent.classList.toggle("won", state.won);
    board.show(state);
    board.point();
    undoButton.ariaDisabled = earlier.length || game.actions.length ? null : "true";
    tell();
    viewer.show([{race: state.race, board: state.board}], Infinity);
  }

  /**
   * Does a job once those before it are done, since each builds on the last.
   * @param {() => unknown} job
   */
  function enqueue(job) {
    queued++;
    document.body.ariaBusy = "true";
    queue = queue.then(job).finally(() => {
      if (--queued === 0) document.body.ariaBusy = null;
    });
    return queue;
  }

  /**
   * Goes to the end of a game, or as far as the rules allow.
   * @param {Game} next
   * @param {boolean} [undoable]
   */
  async function goTo({actions, origin}, undoable) {
    const slow = setTimeout(say, 300, "busy", "Loading the engine…");
    const response = await mover.ask({play: {...subject, actions, moves}});
    clearTimeout(slow);
    if (!response.state) {
      say("trouble", response.line ? `Line ${response.line}: ${response.error}` : response.error ?? "");
      return false;
    }
    state = response.state;
    if (undoable && String(game.actions) !== String(state.actions)) earlier.push(game);
    game = state.actions.length ? {actions: state.actions, origin} : newGame;
    if (level) writeAddress(game);
    if (level && (state.won || state.fairTry) && origin !== "link") recordProgress(level.name, origin === "you" ? "done" : "shown");
    draw();
    return true;
  }

  /**
   * Shows a game that did not come about on this board, which takes no move until then.
   * @param {Game} [next] by default, the one that is open already
   */
  function open(next = awaited ?? game) {
    interrupt();
    if (level) writeAddress(next);
    if (!state || String(next.actions) !== String(game.actions)) awaited = next;
    parent.classList.toggle("loading", Boolean(awaited));
    enqueue(async () => {
      if (await goTo(next) && awaited === next) awaited = undefined;
      parent.classList.toggle("loading", Boolean(awaited));
    });
  }

  /**
   * Does what the player asks for, in its turn. If they have not seen the game yet, it opens that instead.
   * @param {() => unknown} job
   */
  function command(job) {
    interrupt();
    if (!awaited) enqueue(job);
    else if (!queued) open();
  }

  function interrupt() {
    if (searching) {
      searcher.stop();
      tell();
    }
    searching = false;
    task = undefined;
  }

  /** @param {string} action */
  function act(action) {
    command(() => {
      const choice = state?.choices.find((c) => c.action === action);
      if (!choice || state?.won) return undefined;
      if (choice.refusal) return tell(choice.refusal);
      moves++;
      return goTo({...game, actions: [...game.actions, action]}, true);
    });
  }

  function undo() {
    command(() => goTo(earlier.pop() ?? {...game, actions: game.actions.slice(0, -1)}));
  }

  function restart() {
    command(() => {
      if (state?.fairTry) moves = 0;
      return goTo(newGame, true);
    });
  }

  /**
   * Asks the search for a win, and uses the answer unless the player has moved on.
   * @param {string[]} actions
   * @param {(actions: string[]) => void} use
   */
  function search(actions, use) {
    const mine = task = {};
    const count = el("span", {"aria-hidden": "true"});
    searching = true;
    say("busy", "Searching… ", count);
    searcher.ask({hint: {...subject, actions, moves}}, (games) => put(count, games > 0 && `${games} games`)).then(({advice, error}) => {
      if (task !== mine) return;
      searching = false;
      if (advice) use(advice);
      else say("hint", error ?? "");
    });
  }

  function hint() {
    const unread = level?.hints.slice(givenHints.childElementCount) ?? [];
    if (unread.length) {
      givenHints.append(el("li", {}, unread[0]));
      Object.assign(hints, {hidden: false, open: true}).scrollIntoView({block: "nearest"});
      if (unread.length === 1) hintButton.firstChild?.replaceWith("Next move");
      return;
    }
    command(() => state?.won || search(game.actions, (actions) => {
      const next = state?.choices.find((c) => c.action === actions[game.actions.length]);
      board.point(next?.action);
      if (next) say("hint", "Next: ", el("strong", {}, board.labelOf(next)), ".");
    }));
  }

  function showMe() {
    command(() => search([], async (actions) => {
      const mine = task;
      moves = 0;
      for (let made = 0; made <= actions.length && task === mine; made++) {
        await enqueue(() => goTo({actions: actions.slice(0, made), origin: "search"}, true));
        if (task === mine) board.point(actions[made]);
        await new Promise((resolve) => { setTimeout(resolve, showMePause); });
      }
    }));
  }

  async function share() {
    const link = linkTo(awaited ?? game);
    try {
      await navigator.clipboard.writeText(link);
      say("note", "The link to this game is copied.");
    } catch {
      say("note", "The link to this game: ", el("code", {}, link));
    }
  }

  /** @type {Record<string, () => void>} */
  const shortcuts = {a: () => act("a"), b: () => act("b"), t: () => act("wait"), u: undo, h: hint};

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (isShortcut(event) && !event.repeat) shortcuts[event.key.toLowerCase()]?.();
  }

  function stop() {
    interrupt();
    enqueue(() => [mover, searcher].forEach((engine) => engine.stop()));
  }

  put(parent, board.node, el("div.console", {}, message, tools), hints, board.meanings, viewer.node);
  draw();
  return {open, onKey, stop};
}
