// The reader's own scripts, by name. They are kept in this browser only.

import {stored} from "./lib/storage.js";

const storage = stored("localStorage", "lockrace-scripts");

/** @type {[name: string, text: string][] | undefined} all of them, if the browser would not keep them */
let unsaved;

/** @returns {Map<string, string>} The one that changed last comes last. */
export function drafts() {
  try {
    return new Map(unsaved ?? JSON.parse(storage.get() ?? "[]"));
  } catch {
    return new Map(); // something else has written there
  }
}

/** Whether the scripts will be there after a reload. */
export const areDraftsSaved = () => !unsaved;

/**
 * Saves a change to a script, and returns the name that the script now has. It
 * replaces no text but the one that was changed: if that is not under this name,
 * as when another tab has written there, the script gets a new name.
 * An empty script is deleted.
 * @param {string} name
 * @param {string | undefined} before The text that was changed, if it was a draft.
 * @param {string} after
 */
export function saveDraft(name, before, after) {
  const all = drafts();
  if (all.get(name) === before) all.delete(name);
  const stem = name.replace(/ \(\d+\)$/, "");
  let free = name;
  for (let n = 2; all.has(free); n++) free = `${stem} (${n})`;
  if (after.trim()) all.set(free, after);

  const text = JSON.stringify([...all]);
  storage.set(text);
  unsaved = storage.get() === text ? undefined : [...all];
  return free;
}
