// The playground: which script is in the editor, and what is done with it.
// A start or a link is never changed. The first key typed makes a draft of it.

import {el, put} from "./lib/dom.js";
import {areDraftsSaved, drafts, saveDraft} from "./drafts.js";
import {createResults} from "./playground-results.js";
import {createWorkbench} from "./workbench.js";

/** @import {Playground} from "./engine-types.js" */
/** @typedef {{kind: "start" | "draft" | "link", name: string, text: string}} Script */

const firstStart = "v3";

/** @param {string} text */
const encode = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""))
  .replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** @param {string} code */
const decode = (code) => new TextDecoder().decode(Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0)));

/**
 * @param {Element} parent
 * @param {Playground} page
 */
export function startPlayground(parent, page) {
  const starts = new Map([...Object.entries(page.starts), ["blank", ""]]);
  /** @type {Script} */
  let script = {kind: "start", name: "blank", text: ""};

  const chooser = /** @type {HTMLSelectElement} */ (el("select", {onchange() { location.hash = chooser.value; }}));
  const language = parent.querySelector(".language");
  const saved = el("small.saved");
  const bench = createWorkbench({
    threads: 2, onInput,
    run(text, ...threads) {
      language?.removeAttribute("open"); // the results need its room
      return results.run(text, ...threads);
    },
    onAbort: () => results.abort(),
    tools: [
      el("button.by-hand", {onclick: () => results.playByHand(bench.editor.text)}, "Schedule it by hand"),
      el("button.share", {onclick: share}, "Copy link"),
    ],
  });
  const results = createResults(page, bench);

  /** @param {Pick<Script, "kind" | "name">} script */
  const addressOf = ({kind, name}) => String(new URLSearchParams({[kind]: name}));

  function drawChooser() {
    /** @type {(label: string, kind: Script["kind"], names: string[]) => HTMLElement | false} */
    const group = (label, kind, names) => names.length > 0 &&
      el("optgroup", {label}, names.map((name) => el("option", {value: addressOf({kind, name})}, name)));
    const isLesson = (/** @type {string} */ name) => /^v\d|^blank/.test(name);
    const own = new Set([...script.kind === "draft" ? [script.name] : [], ...[...drafts().keys()].reverse()]);
    put(chooser,
      script.kind === "link" && el("option", {value: addressOf(script)}, "from a link"),
      group("Your scripts", "draft", [...own]),
      group("Start from", "start", [...starts.keys()].filter(isLesson)),
      group("What if…", "start", [...starts.keys()].filter((name) => !isLesson(name))));
    chooser.value = addressOf(script);
    put(saved, script.kind === "draft" && (areDraftsSaved() ? "Saved in this browser." : "This browser saves nothing: keep a link."));
  }

  function onInput() {
    const {text} = bench.editor;
    const wasDraft = script.kind === "draft";
    const wanted = wasDraft ? script.name : `my ${script.kind === "start" && script.text ? script.name : "lock"}`;
    const name = saveDraft(wanted, wasDraft ? script.text : undefined, text);
    if (!wasDraft || name !== script.name) history.replaceState(null, "", `#${addressOf({kind: "draft", name})}`);
    script = {kind: "draft", name, text};
    drawChooser();
    results.compareWith(text);
  }

  /** @returns {Script | undefined} */
  function readAddress() {
    const [[kind, name] = []] = new URLSearchParams(location.hash.slice(1));
    if (kind !== "start" && kind !== "draft" && kind !== "link" || name === undefined) return undefined;
    const text = kind === "link" ? decode(name) : kind === "start" ? starts.get(name.toLowerCase()) : drafts().get(name);
    if (text === undefined) throw new Error("no such script");
    return {kind, name: kind === "start" ? name.toLowerCase() : name, text};
  }

  /** @param {boolean} isFirst */
  function followAddress(isFirst) {
    const [name, text] = [...drafts()].at(-1) ?? [];
    /** @type {Script} */
    const usual = name && text ? {kind: "draft", name, text} : {kind: "start", name: firstStart, text: starts.get(firstStart) ?? ""};
    try {
      const named = readAddress();
      if (!named && !isFirst) return; // such as the link that skips to the text
      open(named ?? usual);
    } catch {
      open(usual);
      bench.say("trouble", "This address holds no script: it is damaged, or it names one that is saved in another browser. Ask for the one that Copy link gives.");
    }
  }

  /** @param {Script} next */
  function open(next) {
    script = next;
    bench.abort();
    bench.editor.text = script.text;
    results.clear();
    drawChooser();
    bench.say("caption", script.kind === "link" ? "This script came with the link. Read it, and then press Run." : "Change the script, or press Run as it is.");
  }

  async function share() {
    const link = new URL(`#${addressOf({kind: "link", name: encode(bench.editor.text)})}`, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      put(saved, "The link to this script is copied.");
    } catch {
      put(saved, el("input", {readonly: "", value: link, "aria-label": "The link to this script"}));
      saved.querySelector("input")?.select();
    }
  }

  bench.node.prepend(el("label.chooser", {}, "Script ", chooser));
  bench.node.querySelector(".actions")?.append(saved);
  saved.role = "status";
  parent.append(bench.node, el("div.findings", {}, bench.status, results.node, language), results.stage);
  addEventListener("hashchange", () => followAddress(false));
  followAddress(true);
}
