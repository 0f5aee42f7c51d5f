// Making and updating elements. Strings only ever become text nodes and attribute values.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {Child[]} children @returns {Node[]} */
const nodesOf = (children) =>
  children.flat(2).flatMap((child) => {
    if (child instanceof Node) return [child];
    return child || child === 0 ? [document.createTextNode(String(child))] : [];
  });

/** @param {HTMLElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The page's security policy allows styles only by this route.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes Those that are false or undefined are left out.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) setAttribute(element, name, String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** What a node stands for, wherever it is in its list. @param {Node} node */
function identity(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  const key = node.dataset.key ?? node.getAttribute("href")?.split("?")[0] ?? node.id;
  return `${node.nodeName} ${key || (node instanceof HTMLButtonElement ? node.value : "")}`;
}

/** @param {ChildNode} kept @param {Node} node Of the same identity. */
function update(kept, node) {
  if (!(kept instanceof HTMLElement && node instanceof HTMLElement)) {
    if (kept.nodeValue !== node.nodeValue) kept.nodeValue = node.nodeValue;
    return;
  }
  for (const name of kept.getAttributeNames()) {
    // It is the reader who opens a fold.
    if (!node.hasAttribute(name) && name !== "open") kept.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (kept.getAttribute(name) !== value) setAttribute(kept, name, value);
  }
  const choice = node instanceof HTMLSelectElement ? node.value : "";
  patchChildren(kept, [...node.childNodes]);
  if (kept instanceof HTMLSelectElement && kept.value !== choice) kept.value = choice;
}

/** @param {Element} parent @param {Node[]} fresh */
function patchChildren(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const old = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    old.get(identity(node))?.push(node) ?? old.set(identity(node), [node]);
  }
  const kept = fresh.map((node) => old.get(identity(node))?.pop());
  for (const node of [...old.values()].flat()) node.remove();
  let next = parent.firstChild;
  fresh.forEach((node, i) => {
    const match = kept[i];
    if (match) update(match, node);
    if (match && match === next) next = next.nextSibling;
    else parent.insertBefore(match ?? node, next);
  });
}

/**
 * Makes `parent` look as if it had these children, keeping what nodes it can, and with them the
 * reader's focus, selection and scrolling. So listeners belong on `parent`: see `onPress`. A node
 * with a `data-key` is only ever kept for another with the same.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, nodesOf(children));
  // A node that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * Calls `action` with the value and the `data-subject` of any button within `parent` that is pressed.
 * @param {HTMLElement} parent
 * @param {(value: string, subject: string) => void} action
 */
export function onPress(parent, action) {
  parent.addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("button");
    if (button) action(button.value, button.dataset.subject ?? "");
  });
}
