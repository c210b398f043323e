// Elements are only ever built from nodes and text, so nothing from a trace can become markup.

/** @typedef {Node|string|null|false|undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, className = '', ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function canvasById(id) {
  return /** @type {HTMLCanvasElement} */ (byId(id));
}

/**
 * @param {string} className
 * @param {string} text
 * @param {() => void} action
 */
export function button(className, text, action) {
  return Object.assign(el('button', className, text), { onclick: action });
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function searchBox(label, action) {
  return Object.assign(el('input'),
    { type: 'search', placeholder: label, ariaLabel: label, spellcheck: false, oninput: action });
}

/**
 * @param {string} label
 * @param {string} any What the first choice, whose value is '', is called.
 * @param {[string, string][]} choices The text and the value of each.
 * @param {() => void} action
 */
export function menu(label, any, choices, action) {
  const element = Object.assign(el('select', '', new Option(any, '')), { ariaLabel: label, onchange: action });
  for (const [text, value] of choices) element.append(new Option(text, value));
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {string[]} names
 * @param {(index: number) => void} choose
 */
export function chips(names, choose, first = 0) {
  const all = names.map((name, index) => button('chip', name, () => {
    all.forEach((chip, other) => { chip.ariaPressed = String(other === index); });
    choose(index);
  }));
  all.forEach((chip, index) => { chip.ariaPressed = String(index === first); });
  return all;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = el('span', 'swatch');
  element.style.background = colour;
  return element;
}

/** @param {[number, string][]} parts Each one's share of the whole, and its colour. */
export function meter(parts) {
  return el('div', 'meter', ...parts.map(([share, colour]) => {
    const part = el('span');
    Object.assign(part.style, { width: `${100 * share}%`, background: colour });
    return part;
  }));
}

/** @param {[string, Child][]} items Those without a value are left out. */
export function pairs(items) {
  return el('dl', 'pairs', ...items.filter(([, value]) => value)
    .flatMap(([name, value]) => [el('dt', '', name), el('dd', '', value)]));
}

/** @param {KeyboardEvent} event Whether it is meant for a field, and is no command. */
export function isTyping({ target }) {
  return target instanceof Element && target.matches('select, textarea, input:not([type=checkbox])');
}
