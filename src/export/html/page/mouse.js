// The mouse, with Perfetto's habits.

/** @import { Layout } from './layout.js' */
/** @import { View } from './view.js' */
import { byId } from './dom.js';
import { latestOnly } from './pending.js';
import { showTip, tipText } from './tip.js';

const REACH_PX = 3;

/** @typedef {ReturnType<typeof hitTest>} Target */

/**
 * Follows a pointer that has just gone down, until it is released.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move Only once it has really moved.
 * @param {(dragged: boolean) => void} [end]
 */
export function followDrag(down, move, end) {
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
export function pointerX(event) {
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
 * @param {PointerEvent} down
 * @param {() => void} click
 */
function dragTimeline(view, down, click) {
  const clamp = (/** @type {number} */ x) => Math.round(view.time(Math.max(0, Math.min(x, view.width))));
  const start = clamp(pointerX(down));
  const pans = down.shiftKey || down.pointerType === 'touch';
  let last = down.clientX;
  followDrag(down, (event) => {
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
  followDrag(down, (event) => {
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
  const [choose, hover] = [latestOnly(), latestOnly(() => {})];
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
