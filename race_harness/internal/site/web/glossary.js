// The glossary. It opens over the page that links to it, so the reader keeps
// their place. It is in a frame, since a page on a disk can fetch no other.

import {el} from "./lib/dom.js";

const FRAME = "glossary";

export function startGlossary() {
  if (/\/glossary(\.html)?$/.test(location.pathname)) improveGlossary();
  else openLinksInDialog();
}

function openLinksInDialog() {
  const dialog = /** @type {HTMLDialogElement} */ (el("dialog.glossary", {"aria-label": "Glossary"},
    el("form", {method: "dialog"}, el("b", {}, "Glossary"), el("button", {}, "Close"))));
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  document.body.append(dialog);
  addEventListener("message", ({data}) => data === `close ${FRAME}` && dialog.close());
  addEventListener("pagehide", () => dialog.close());
  // Previous and Next lead to the page itself, from which the course goes on.
  for (const link of document.querySelectorAll(/** @type {"a"} */ ('a[href$="glossary.html"]:not([rel])'))) {
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (!dialog.querySelector("iframe")) dialog.append(el("iframe", {name: FRAME, title: "Glossary", src: link.href}));
      dialog.showModal();
    };
  }
}

function improveGlossary() {
  document.body.classList.add("words-page");
  for (const cell of document.querySelectorAll("td:nth-child(2)")) cell.setAttribute("lang", "zh-Hans");

  /** @param {{target: HTMLInputElement}} event */
  function narrow({target}) {
    const wanted = target.value.trim().toLowerCase();
    for (const box of document.querySelectorAll(/** @type {"div"} */ (".scroll"))) {
      const rows = [...box.querySelectorAll(/** @type {"tr"} */ ("tbody tr"))];
      for (const row of rows) row.hidden = !row.textContent?.toLowerCase().includes(wanted);
      box.hidden = rows.every((row) => row.hidden);
    }
  }
  document.querySelector("h1")?.after(el("input.find", {type: "search", placeholder: "Find a word", "aria-label": "Find a word", oninput: narrow}));

  if (window.name !== FRAME) return;
  document.body.classList.add("framed");
  document.head.append(el("base", {target: "_parent"}));
  addEventListener("keydown", ({key}) => key === "Escape" && parent.postMessage(`close ${FRAME}`, "*"));
}
