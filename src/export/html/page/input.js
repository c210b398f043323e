// The mouse and the keys, with Perfetto's habits.

/** @import { Layout } from './rows.js' */
/** @import { View } from './view.js' */
import { byId } from './dom.js';
import { formatDuration, formatPercent } from './format.js';
import { MISSED, lowerBound, readSlice, slicesIn } from './model.js';
import { sliceName, visibleParts } from './paint-row.js';

const REACH_PX = 3;

/**
 * Follows a pointer that has just gone down, until it is released.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move Only once it has really moved.
 * @param {(dragged: boolean) => void} [end]
 */
export function follow(down, move, end) {
  const abort = new AbortController();
  let dragged = false;
  if (down.button) return;
  addEventListener('pointermove', (event) => {
    dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > REACH_PX;
    if (dragged) move(event);
  }, { signal: abort.signal });
  addEventListener('pointerup', () => {
    abort.abort();
    end?.(dragged);
  }, { signal: abort.signal });
  addEventListener('pointercancel', () => abort.abort(), { signal: abort.signal });
}

/** @param {MouseEvent} event */
function pointerX(event) {
  return event.clientX - byId('tracks').getBoundingClientRect().left;
}

/**
 * What lies under the pointer: a user event, a slice, or just a row and a time.
 * @param {View} view
 * @param {Layout} layout
 * @param {MouseEvent} event
 */
function hitTest(view, layout, event) {
  const x = pointerX(event);
  const y = event.clientY - byId('sheet').getBoundingClientRect().top;
  const row = layout.rows.find(({ top, height }) => y >= top && y < top + height);
  const at = view.time(x);
  const near = { from: view.time(x - REACH_PX), to: view.time(x + REACH_PX) };
  const { track, marks = [] } = row ?? {};
  const mark = marks[lowerBound(marks.length, (i) => marks[i].at, near.from)];
  const exact = visibleParts(view).some((part) => part.exact && part.range.from <= at && at <= part.range.to);
  if (mark?.at <= near.to) return { mark };
  if (!track || !(exact || track.graph)) return { track, near };
  for (const range of [{ from: at, to: at }, near]) {
    for (let [index, last] = slicesIn(track, range); index < last; index++) {
      if (track.kind !== 'cpu' || track.slices[6 * index + 2]) return { slice: { track, index } };
    }
  }
  return {};
}

/**
 * @param {View} view
 * @param {ReturnType<typeof hitTest>} hit
 */
function tipText({ model }, { mark, slice, track, near }) {
  if (mark) return `${mark.name} at ${model.timestamp(mark.at)}\n${mark.text}`;
  if (slice) {
    const { from, to, label, thread, flag } = readSlice(slice);
    if (slice.track.graph) {
      return `${sliceName(model, slice.track, label)} at ${model.timestamp(from)}` +
        (model.hasDetail({ from, to }) ? '' : '\nThe overview keeps only some of the values.');
    }
    const waker = slice.track.kind === 'state' && model.wakerName(thread);
    return `${sliceName(model, slice.track, label)} · ${formatDuration(to - from)}` +
      (waker ? `\nwoken by ${waker}` : '') +
      (model.data.types[slice.track.kind].deadline && flag & MISSED ? '\nmissed its deadline' : '');
  }
  if (!track) return '';
  return [...model.totals(track, near)].filter(([label]) => label || track.kind !== 'cpu')
    .sort((a, b) => b[1] - a[1]).slice(0, 2).map(([label, ns]) =>
      `${track.kind === 'state' ? '' : 'mostly '}${sliceName(model, track, label)} · ` +
      `about ${formatPercent(100 * ns / (near.to - near.from))}`).join('\n');
}

/**
 * @param {string} text
 * @param {MouseEvent} event
 */
function showTip(text, event) {
  const tip = Object.assign(byId('tip'), { textContent: text, hidden: !text });
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

/**
 * @param {View} view
 * @param {PointerEvent} down
 * @param {() => void} click
 */
function dragTimeline(view, down, click) {
  const clamp = (/** @type {number} */ x) => Math.round(view.time(Math.max(0, Math.min(x, view.width))));
  const start = clamp(pointerX(down));
  const pans = down.shiftKey || down.pointerType === 'touch';
  let last = down.clientX;
  follow(down, (event) => {
    const now = clamp(pointerX(event));
    if (pans) view.pan(last - event.clientX);
    else Object.assign(view, { slice: null, marked: { from: Math.min(start, now), to: Math.max(start, now) } });
    last = event.clientX;
    view.changed('view');
  }, (dragged) => {
    if (!dragged) click();
    else if (!pans) view.select(null, view.marked);
  });
}

/**
 * A click centres the view there, a drag inside the view's frame moves it, and another drag zooms.
 * @param {View} view
 * @param {PointerEvent} down
 */
function dragMinimap(view, down) {
  const timeAt = (/** @type {MouseEvent} */ event) => pointerX(event) / view.width * view.model.all.to;
  const { from, to } = view;
  const start = timeAt(down);
  const inside = from <= start && start <= to && to - from < view.model.all.to;
  follow(down, (event) => {
    if (inside) view.show(from + timeAt(event) - start, to - from);
    else view.show(Math.min(start, timeAt(event)), Math.abs(timeAt(event) - start));
  }, (dragged) => dragged || view.frame({ from: start, to: start }));
}

/**
 * @param {View} view
 * @param {Layout} layout
 */
export function bindMouse(view, layout) {
  const tracks = byId('tracks');
  tracks.onpointerdown = (down) => dragTimeline(view, down, () => {
    const { slice = null, mark } = hitTest(view, layout, down);
    view.select(slice, mark && { from: mark.at, to: mark.at });
  });
  tracks.onpointermove = (event) =>
    showTip(event.buttons ? '' : tipText(view, hitTest(view, layout, event)), event);
  tracks.onpointerleave = (event) => showTip('', event);
  byId('ruler').onpointerdown = (down) => dragTimeline(view, down, () => view.select(null));
  byId('minimap').onpointerdown = (down) => dragMinimap(view, down);
  document.querySelector('main')?.addEventListener('wheel', (event) => {
    const scale = event.deltaMode ? 16 : 1;
    if (event.ctrlKey || event.metaKey) view.zoom(1.004 ** (event.deltaY * scale), Math.max(pointerX(event), 0));
    else if (event.shiftKey) view.pan((event.deltaX || event.deltaY) * scale);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * scale);
    else return;
    event.preventDefault();
  }, { passive: false });
}

/**
 * @param {View} view
 * @param {number} way
 */
function stepSlice(view, way) {
  if (!view.slice) return;
  const { track } = view.slice;
  let index = view.slice.index + way;
  while (track.kind === 'cpu' && track.slices[6 * index + 2] === 0) index += way;
  if (index < 0 || index >= track.start.length) return;
  view.select({ track, index });
  const at = track.start[index];
  if (track.end[index] < view.from || at > view.to) view.frame({ from: at, to: at });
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
  /** @type {Record<string, () => void>} */
  const actions = {
    ...others,
    f: () => view.frame(view.selectedRange() ?? view.model.all),
    0: () => view.frame(view.model.all),
    ',': () => stepSlice(view, -1),
    '.': () => stepSlice(view, 1),
    escape: () => {
      view.focus = [];
      view.pinned = -1;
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
    if (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === 'search')) {
      if (key === 'Escape' || key === 'Enter') target.blur();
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
