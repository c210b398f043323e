// The keys, with Perfetto's habits.

/** @import { View } from './view.js' */
import { isTyping } from './dom.js';
import { addMark } from './marks.js';
import { pointerX } from './mouse.js';
import { latestOnly } from './pending.js';

/**
 * @param {View} view
 * @param {number} way
 * @param {AbortSignal} signal
 */
async function stepSlice(view, way, signal) {
  const selected = view.slice;
  if (!selected) return;
  const { track, from, to } = selected;
  const slice = await track.model.source.sliceAt(track, Math.floor((from + to) / 2), 0, way);
  if (!slice || signal.aborted || view.slice !== selected) return;
  view.select(slice);
  if (slice.to < view.from || slice.from > view.to) view.frame({ from: slice.from, to: slice.from });
}

/**
 * W, A, S and D go by their place on the keyboard, and glide for as long as they are held.
 * @param {View} view
 * @param {Record<string, () => void>} others By the key's character.
 */
export function bindKeys(view, others) {
  /** @type {number|undefined} */
  let x;
  /** @type {Record<string, (steps: number) => void>} */
  const moves = {
    KeyW: (steps) => view.zoom(0.8 ** steps, x),
    KeyS: (steps) => view.zoom(1.25 ** steps, x),
    KeyA: (steps) => view.pan(-80 * steps),
    KeyD: (steps) => view.pan(80 * steps),
  };
  const step = latestOnly();
  /** @type {Record<string, () => void>} */
  const actions = {
    ...others,
    f: () => view.frame(view.selectedRange() ?? view.model.all),
    0: () => view.frame(view.model.all),
    ',': () => step((signal) => stepSlice(view, -1, signal)),
    '.': () => step((signal) => stepSlice(view, 1, signal)),
    m: () => addMark(view, x === undefined ? view.selectedRange()?.from ?? (view.from + view.to) / 2 : view.time(x)),
    escape: () => {
      view.clearFocus();
      view.pid = null;
      view.select(null);
      view.changed('rows');
    },
  };
  /** @type {Set<string>} */
  const held = new Set();
  const glide = (/** @type {string} */ code, /** @type {number} */ since) => requestAnimationFrame((now) => {
    if (!held.has(code)) return;
    if (now > since) moves[code](Math.min(now - since, 100) / 70);
    glide(code, Math.max(now, since));
  });

  addEventListener('pointermove', (event) => {
    x = event.target instanceof HTMLCanvasElement ? pointerX(event) : undefined;
  });
  addEventListener('keyup', (event) => held.delete(event.code));
  addEventListener('blur', () => held.clear());
  addEventListener('keydown', (event) => {
    const { target, code, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
    if (isTyping(event) && target instanceof HTMLElement) {
      if (key === 'Escape' || (key === 'Enter' && target.id === 'find')) target.blur();
    } else if (code in moves) {
      if (held.has(code)) return;
      held.add(code);
      moves[code](1);
      glide(code, performance.now() + 120);
    } else if (Object.hasOwn(actions, key.toLowerCase())) {
      event.preventDefault();
      actions[key.toLowerCase()]();
    }
  });
}
