// What the page and the engine say to each other. Package engine has the meanings.

/** @import {Race, Scene, Verdict} from "./lib/types.js" */

/**
 * @typedef {{level: string, actions: string[], moves: number}} GameRequest
 * @typedef {{lock?: string, script?: string, scenario: string, workers?: number, increments?: number, lease?: number, work?: number}} RaceRequest
 * @typedef {{play?: GameRequest, hint?: GameRequest, race?: RaceRequest, search?: string}} Request
 * @typedef {{state?: State, advice?: Advice, outcome?: Outcome, found?: Found, error?: string, line?: number, schedules?: number}} Response
 *
 * @typedef {{actions?: string[], coverage?: string, bestTry?: string[]}} Advice
 * @typedef {{cell: Verdict, afterCrash: string, race: Race}} Outcome
 * @typedef {{name: string, hints: string[], lesson: string, start: State}} Level
 */

/**
 * @typedef {object} State
 * @property {string[]} actions
 * @property {string[]} names
 * @property {Scene} board
 * @property {Choice[]} choices
 * @property {Race} race
 * @property {string} caption
 * @property {string[]} [notes]
 * @property {string} [refusal]
 * @property {boolean} won
 * @property {boolean} over
 * @property {boolean} fairTry
 */

/**
 * @typedef {object} Choice
 * @property {string} action
 * @property {string} verb
 * @property {string} worker
 * @property {number} nth
 * @property {string} help
 * @property {string} [command]
 * @property {string} [idle]
 * @property {string} [refusal]
 * @property {boolean} [hidden]
 */

/**
 * @typedef {{bugs: Bug[], complete: boolean, coverage: string}} Found
 * @typedef {{cause: string, words: string, line?: number, race: Race}} Bug
 * @typedef {{starts: Record<string, string>, table: {title: string, scenarios: {name: string, summary: string}[]}}} Playground
 */

export {};
