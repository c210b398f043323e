// The mouse and the keys, with Perfetto's habits.

/** @import { Layout } from './layout.js' */
/** @import { View } from './view.js' */
import { byId, isTyping } from './dom.js';
import { formatCount, formatDuration, formatPercent } from './format.js';
import { addMark } from './marks.js';
import { pieceName } from './paint-row.js';
import { latestOnly } from './pending.js';
import { sliceName, wakerName } from './selection.js';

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
 * What lies under the pointer: a row and a time, and perhaps a mark.
 * @param {View} view
 * @param {Layout} layout
 * @param {MouseEvent} event
 */
function hitTest(view, layout, event) {
  const y = event.clientY - byId('sheet').getBoundingClientRect().top;
  const row = layout.between(y, y + 0.02).at(0);
  const [at, reach] = [view.time(pointerX(event)), view.time(REACH_PX) - view.from];
  const marks = row?.marks && row.model.source.drawing(row.marks, true).marks;
  const index = marks?.find(at, reach) ?? -1;
  const mark = marks && index >= 0 ? { at: marks.start[index], text: marks.names[marks.label[index]], count: marks.count[index] } : null;
  return { row, at, reach, mark };
}

/**
 * @param {View} view
 * @param {ReturnType<typeof hitTest>} hit
 */
async function tipText(view, { row, at, reach, mark }) {
  const { model, track } = row ?? {};
  if (model && mark) {
    return `${mark.text || 'An event'} at ${model.timestamp(mark.at)}${mark.count > 1 ? `\nand ${formatCount(mark.count - 1)} more` : ''}`;
  }
  if (!model || !track) return '';

  const exact = model.source.parts(view).some((part) => part.exact && part.range.from <= at && at <= part.range.to);
  const { slices, unknown } = model.source.drawing(track, exact);
  const index = slices?.find(at, reach) ?? -1;
  if (slices && slices.count[index] > 1) {
    const length = slices.end[index] - slices.start[index];
    return `${formatCount(slices.count[index])} changes in ${formatDuration(length)} · ` +
      `${{ cpu: 'the CPU is busy', state: 'running' }[track.kind] ?? 'filled'} for ${formatPercent(100 * slices.busy[index] / length)}` +
      `\nThe longest is ${pieceName(track, slices, slices.label[index])}`;
  }
  const slice = await model.source.sliceAt(track, at, reach);
  if (!slice) return (unknown?.find(at, 0) ?? -1) < 0 ? '' : 'The trace does not say what ran here.';
  return [track.type.graph ? `${sliceName(slice)} at ${model.timestamp(slice.from)}` :
    `${sliceName(slice)} · ${formatDuration(slice.to - slice.from)}`,
  wakerName(slice) && `woken by ${wakerName(slice)}`,
  slice.args.wakeup_ns < slice.to - slice.from && `wakeup latency ${formatDuration(slice.args.wakeup_ns)}, from sched_wakeup`,
  slice.missed && 'missed its deadline', track.type.graph && slice.note].filter(Boolean).join('\n');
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
  const [choose, hover] = [latestOnly((message) => view.complain(message)), latestOnly(() => {})];
  const tell = (/** @type {MouseEvent} */ event, /** @type {boolean} */ wanted) => hover(async (signal) => {
    const text = wanted ? await tipText(view, hitTest(view, layout, event)) : '';
    if (!signal.aborted) showTip(text, event);
  });
  tracks.onpointerdown = (down) => {
    const { row, at, reach, mark } = hitTest(view, layout, down);
    view.chooseBoard(row?.model ?? view.model);
    dragTimeline(view, down, () => choose(async (signal) => {
      const slice = !mark && row?.track ? await row.model.source.sliceAt(row.track, at, reach) : null;
      if (!signal.aborted) view.select(slice, mark && { from: mark.at, to: mark.at });
    }));
  };
  tracks.onpointermove = (event) => tell(event, !event.buttons);
  tracks.onpointerleave = (event) => tell(event, false);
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
async function stepSlice(view, way) {
  if (!view.slice) return;
  const { track, from, to } = view.slice;
  const slice = await track.model.source.sliceAt(track, Math.floor((from + to) / 2), 0, way);
  if (!slice) return;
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
  const step = latestOnly((message) => view.complain(message));
  /** @type {Record<string, () => void>} */
  const actions = {
    ...others,
    f: () => view.frame(view.selectedRange() ?? view.model.all),
    0: () => view.frame(view.model.all),
    ',': () => step(() => stepSlice(view, -1)),
    '.': () => step(() => stepSlice(view, 1)),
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
