// An editor for Starlark: a textarea with transparent letters, over a coloured
// copy of its text. Typing, selecting and Undo are the browser's own.

import {el, put} from "./lib/dom.js";
import {drawPieces, highlight} from "./lib/highlight.js";

const INDENT = "    ";
const LONGEST_COLOURED = 70_000; // characters; the engine takes less than this

/** @param {{onInput: () => void, onRun: () => void}} handlers */
export function createEditor({onInput, onRun}) {
  const lines = el("div.lines", {"aria-hidden": "true"});
  const help = el("p.keys", {id: "editor-keys"}, "Ctrl+Enter runs. Tab indents at the start of a line; Esc, then Tab, always leaves.");
  const area = /** @type {HTMLTextAreaElement} */ (el("textarea", {
    "aria-label": "Your script", "aria-describedby": help.id,
    spellcheck: "false", autocapitalize: "off", autocomplete: "off", autocorrect: "off",
    onkeydown: onKey, onbeforeinput: beforeInput,
    oninput() {
      takesTab = true;
      draw();
      onInput();
    },
    onpointerup() { takesTab = true; },
    onblur() { takesTab = false; },
  }));
  let takesTab = false; // a reader who only tabs through the page passes by

  function draw() {
    const text = `${area.value}\n`;
    const pieces = text.length > LONGEST_COLOURED ? [[text]] : highlight("starlark", text).map(drawPieces);
    put(lines, pieces.map((line) => el("div", {}, line)));
  }

  /**
   * Replaces a range as typing would, so that Undo can take it back.
   * @type {(start: number, end: number, text: string) => void}
   */
  function replace(start, end, text) {
    area.setSelectionRange(start, end);
    document.execCommand(text ? "insertText" : "delete", false, text);
  }

  /** Returns the text from the start of the caret's line up to the caret. */
  const beforeCaret = () => area.value.slice(0, area.selectionStart).split("\n").at(-1) ?? "";

  /** Unlike keydown, this event comes from a phone's keyboard too. @param {InputEvent} event */
  function beforeInput(event) {
    const {selectionStart: start, selectionEnd: end} = area;
    const before = beforeCaret();
    if (event.inputType === "insertLineBreak") {
      event.preventDefault();
      const opensBlock = /^[^#]*:\s*(#.*)?$/.test(before);
      const indent = before.match(/^\s*/)?.[0] ?? "";
      replace(start, end, `\n${indent}${opensBlock ? indent.endsWith("\t") ? "\t" : INDENT : ""}`);
    } else if (event.inputType === "deleteContentBackward" && start === end && /^( {4})+$/.test(before)) {
      event.preventDefault();
      replace(start - INDENT.length, end, "");
    }
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      onRun();
    } else if (event.key === "Tab") {
      if (takesTab && shift(event.shiftKey)) event.preventDefault();
    } else if (event.key !== "Shift") {
      takesTab = event.key !== "Escape";
    }
  }

  /**
   * Moves the selected lines in or out, and reports whether that was meant.
   * @param {boolean} out
   */
  function shift(out) {
    const {selectionStart: start, selectionEnd: end, value} = area;
    const from = start - beforeCaret().length;
    const isBlock = value.slice(start, end).includes("\n");
    if (!isBlock && beforeCaret().trim()) return false;
    const block = value.slice(from, isBlock ? end : start);
    const moved = out ? block.replace(/^( {1,4}|\t)/gm, "") : block.replace(isBlock ? /^(?=.)/gm : /^/, INDENT);
    if (moved === block) return false;
    replace(from, from + block.length, moved);
    if (isBlock) area.setSelectionRange(from, from + moved.length);
    return true;
  }

  return {
    node: el("div.editor", {}, el("div.window", {}, el("div.sheet", {}, lines, area)), help),
    get text() { return area.value; },
    set text(text) {
      area.value = text;
      area.setSelectionRange(0, 0);
      draw();
    },

    /**
     * Marks these lines and no others, until the text changes.
     * @param {number[]} numbers
     */
    mark(numbers) {
      [...lines.children].forEach((line, i) => line.classList.toggle("marked", numbers.includes(i + 1)));
    },

    /**
     * Puts the caret at the end of a line.
     * @param {number} number
     */
    goTo(number) {
      const end = area.value.split("\n").slice(0, number).join("\n").length;
      area.setSelectionRange(end, end);
      area.focus({preventScroll: true});
      lines.children[number - 1]?.scrollIntoView({block: "center"});
    },
  };
}
