// The address of a level's page holds its game, as in #game=a,a,stall-a,wait.
// People keep such links, so this form never changes.

/**
 * A game is the list of its actions. Its origin is who made the first of them:
 * only a game that is the player's from the start counts as their win.
 * @typedef {{actions: string[], origin: "you" | "search" | "link"}} Game
 */

/** @param {Game} game */
export function linkTo({actions}) {
  const link = new URL(location.href);
  link.hash = actions.length ? `game=${actions.join(",").replaceAll(" ", "-")}` : "";
  return link.href;
}

/**
 * The origin stays with this entry of the browser's history, through a reload
 * too, and is no part of a link.
 * @param {Game} game
 */
export function writeAddress(game) {
  history.replaceState({origin: game.origin}, "", linkTo(game));
}

/**
 * Returns nothing if the address names a place in the page, such as #main.
 * @returns {Game | undefined}
 */
export function readAddress() {
  const moves = location.hash ? new URLSearchParams(location.hash.slice(1)).get("game") : "";
  if (moves === null) return undefined;
  return {actions: moves.toLowerCase().replaceAll("-", " ").split(",").filter(Boolean), origin: history.state?.origin ?? "link"};
}
