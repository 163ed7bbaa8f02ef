// What the page and the engine say to each other. Package engine has the meanings.

/** @import {Race, Scene, Verdict} from "./lib/types.js" */

/**
 * @typedef {{level?: string, lock?: string, script?: string}} Subject what a game is about: a level or, in free play, a lock or a script
 * @typedef {Subject & {actions: string[], moves: number}} GameRequest
 * @typedef {{lock?: string, script?: string, scenario: string, workers?: number, increments?: number, lease?: number, work?: number}} RaceRequest
 * @typedef {{play?: GameRequest, hint?: GameRequest, race?: RaceRequest, search?: {script: string, pass: number}, judge?: {exercise: string, script: string}}} Request
 * @typedef {{state?: State, advice?: string[], outcome?: Outcome, found?: Found, check?: Race & {title: string}, solved?: boolean, error?: string, line?: number, schedules?: number}} Response
 *
 * @typedef {{cell: Verdict, afterCrash: string, bugs?: string[], race: Race}} Outcome
 * @typedef {{name: string, hints: string[], start: State}} Level
 */

/**
 * @typedef {object} State
 * @property {string[]} actions
 * @property {Scene} board
 * @property {Choice[]} choices
 * @property {Race} race
 * @property {string} caption
 * @property {string} [ending]
 * @property {string} [refusal]
 * @property {boolean} won
 * @property {boolean} fairTry
 */

/**
 * @typedef {object} Choice
 * @property {string} action
 * @property {string} verb
 * @property {number} worker
 * @property {number} nth
 * @property {string} help
 * @property {string} [refusal]
 */

/**
 * @typedef {{bugs: Bug[], complete: boolean, coverage: string}} Found
 * @typedef {{cause: string, words: string, line?: number, race: Race}} Bug
 * @typedef {{deeper: number, starts: Record<string, string>, table: {title: string, scenarios: {name: string, summary: string}[]}}} Playground
 */

export {};
