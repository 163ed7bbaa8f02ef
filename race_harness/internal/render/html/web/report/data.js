// The races, as race.go and page.go packed them.

/** @import {Diff, Frame, Page, Race} from "../lib/types.js" */

/** @type {(id: string) => HTMLElement} */
export const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Page} */
export const page = JSON.parse(byID("page").textContent ?? "");

/** @param {string} base64 */
async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @type {Promise<{files: Record<string, string>, diffs: Record<string, Diff[]>}>} */
export const sources = unpack(JSON.parse(byID("code").textContent ?? ""));

/**
 * unpackRaces returns a cell's story and its whole run.
 * @param {string} packed
 */
export async function unpackRaces(packed) {
  const { files } = await sources;
  /** @type {(Race & {columns: Record<string, unknown[]>})[]} */
  const races = await unpack(packed);
  for (const race of races) {
    const fields = Object.entries(race.columns);
    race.frames = race.columns.at.map((_, i) => /** @type {Frame} */ (Object.fromEntries(fields.map(([name, values]) => [name, values[i]]))));
    race.frames.forEach((frame, i) => {
      const before = race.frames[i - 1] ?? { at: 0, workers: [] };
      frame.at += before.at;
      frame.workers = Object.assign([...before.workers], frame.workers);
    });
    for (const file of race.files) file.text = files[file.name];
  }
  return races;
}
