// What the Go side hands over. Package view documents the fields, and race.go
// and page.go the few that they add.

/**
 * @typedef {object} Race
 * @property {string} [title]
 * @property {string} [totals]
 * @property {string} [note]
 * @property {string} conclusion
 * @property {string} [cure]
 * @property {string} [cureLock]
 * @property {string[]} names
 * @property {number[]} lanes
 * @property {number} servers
 * @property {Frame[]} frames
 * @property {boolean} [cut]
 * @property {SourceFile[]} files
 * @property {number[]} milestones
 * @property {number} opening
 * @property {number} question
 */

/**
 * @typedef {Scene & {
 *   event?: number, worker: number, others?: number[], times: number, role: string, kind: number,
 *   label: string, command?: string, reply?: string, source?: Source, caption: string,
 *   mark?: string, failure?: string, band?: Slice[], wait?: string,
 * }} Frame
 */

/** @typedef {{at: number, clock: string, workers: WorkerState[], lock: {owner: number, text: string}[], keys: Key[], moreKeys?: number}} Scene */
/** @typedef {{state: string, stuck?: boolean, words: string, cursor?: Source, next?: {label: string, source?: Source}[]}} WorkerState */
/** @typedef {{label: string, file: string, line: number}} Source */
/** @typedef {{name: string, value: string, ttl?: string, owner: number, absent?: boolean, main?: boolean, changed?: boolean}} Key */
/** @typedef {{server: number, owner: number, from: number, to: number, start: number, end: number}} Slice */
/** @typedef {[kind: string, text: string][]} Line */
/** @typedef {{name: string, text: string}} SourceFile */

/** @typedef {{marks: {kind: string, words: string, short: string}[], summary: string}} Verdict */
/** @typedef {{name: string, summary: string}} Scenario */
/** @typedef {Scenario & {alias?: string, extra?: boolean, cells: (Verdict & {races: string})[]}} Lock */
/** @typedef {{scenarios: Scenario[], locks: Lock[], failures: string[]}} Page */
/** @typedef {{left: string, right: string, rows: number[][]}} Diff */

/**
 * @typedef {object} Side What a viewer shows of one lock.
 * @property {Race} race
 * @property {string} [name]
 * @property {string} [summary]
 * @property {Verdict} [verdict]
 * @property {Scene} [board] How a game stands now. The last step shows its cursors and keys.
 * @property {boolean} [overview] Add a chart of the race, to scale.
 * @property {() => void} [reveal] If set, the outcome is hidden, and a button calls this.
 * @property {boolean} [withholds] The conclusion waits for the step that earns it.
 * @property {Node} [offer] Stands after the cure.
 */

export {};
