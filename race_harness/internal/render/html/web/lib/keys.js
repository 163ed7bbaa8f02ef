/**
 * isShortcut reports whether a key is free for the page to use. A menu, a slider
 * or a text field keeps all its keys, and the browser those with a modifier.
 * @param {KeyboardEvent} event
 */
export function isShortcut({ target, defaultPrevented, ctrlKey, metaKey, altKey }) {
  const isInControl = target instanceof HTMLElement && (target.isContentEditable || target.matches("input, select, textarea"));
  return !(isInControl || defaultPrevented || ctrlKey || metaKey || altKey);
}
