// The editor with Run and Stop, and a line that says how the run is going. The
// page that uses it decides what a run asks the engine, and shows the answers.

import {el, put} from "./lib/dom.js";
import {createEditor} from "./editor.js";
import {createEngine} from "./engine-client.js";

/** @import {Request, Response} from "./engine-types.js" */
/** @typedef {ReturnType<typeof createEngine>} Engine */

/**
 * @callback Ask Asks the engine. If the script has a mistake, or the reader presses
 *   Stop, the workbench says so and the run ends: the promise is never settled.
 * @param {Request} request
 * @param {(schedules: number, sofar: Response) => void} [onProgress]
 * @returns {Promise<Response>}
 */

/**
 * @param {object} options
 * @param {(script: string, ...asks: Ask[]) => Promise<void>} options.run It is given an Ask for each thread.
 * @param {() => void} options.onInput
 * @param {() => void} [options.onAbort] A run has ended early.
 * @param {number} [options.threads]
 * @param {Node[]} [options.tools] More buttons, to stand beside Run.
 */
export function createWorkbench({run, onInput, onAbort, threads = 1, tools = []}) {
  const engines = Array.from({length: threads}, createEngine);
  const editor = createEditor({onInput, onRun: start});
  const status = el("div.message", {role: "status"});
  const stopButton = el("button.stop", {"aria-disabled": "true", onclick() {
    if (!current) return;
    abort();
    say("note", "Stopped before the end, so there may be more to find.");
  }}, "Stop");
  /** @type {Set<Engine> | undefined} the engines that the run under way is waiting for */
  let current;

  /**
   * @param {string} kind caption, busy, note, trouble or end
   * @param {...(Node | string | false)} content
   */
  function say(kind, ...content) {
    status.dataset.kind = kind;
    put(status, el("p", {}, content));
  }

  /** @param {number} line */
  const lineButton = (line) => el("button.to-line", {onclick: () => editor.goTo(line)}, `Line ${line}`);

  /** @param {Set<Engine> | undefined} next */
  function setCurrent(next) {
    current = next;
    stopButton.ariaDisabled = current ? null : "true";
    node.ariaBusy = current ? "true" : null;
  }

  /** Ends the run that is under way, if there is one. */
  function abort() {
    if (!current) return;
    for (const engine of current) {
      engine.stop();
      engine.warmUp();
    }
    setCurrent(undefined);
    onAbort?.();
  }

  async function start() {
    abort();
    const script = editor.text;
    /** @type {Set<Engine>} */
    const mine = new Set();
    setCurrent(mine);
    editor.mark([]);
    say("busy", "Running…");
    /** @type {Ask[]} */
    const asks = engines.map((engine) => (request, onProgress) => new Promise((resolve) => {
      mine.add(engine);
      engine.ask(request, (...news) => current === mine && onProgress?.(...news)).then((response) => {
        mine.delete(engine);
        if (current !== mine) return;
        if (response.error) showMistake(response, script);
        else resolve(response);
      });
    }));
    await run(script, ...asks);
    if (current === mine) setCurrent(undefined);
  }

  /** @type {(response: Response, script: string) => void} */
  function showMistake({error = "", line}, script) {
    abort();
    if (line && editor.text === script) editor.mark([line]);
    if (line) say("trouble", lineButton(line), ` ${error}`);
    else say("trouble", error[0].toUpperCase() + error.slice(1));
  }

  const node = el("div.workbench", {}, editor.node,
    el("div.actions", {}, el("button.run.primary", {onclick: start}, "Run"), stopButton, tools));
  for (const engine of engines) engine.warmUp();
  return {node, status, editor, say, lineButton, abort};
}
