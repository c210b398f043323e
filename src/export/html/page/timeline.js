// Keeps the timeline's rows, labels and canvases in step with the view.

/** @import { View } from './view.js' */
import { byId } from './dom.js';
import { Layout } from './layout.js';
import { bindMouse } from './mouse.js';
import { Painter } from './paint.js';
import { pending } from './pending.js';

/** What the timeline keeps free below its last row, for those of a case. */
const SPARE_PX = 24;

/**
 * Scrolls to the rows of a case.
 * @param {Layout} layout
 */
function revealCase({ rows, view }) {
  const scroller = byId('scroller');
  const own = rows.filter(({ style, model }) => style.includes('focus') && model === view.model);
  const [first, last] = [own.at(0), own.filter(({ thread }) => thread === undefined || thread === view.model.focus[0]).at(-1)];
  if (!first || !last) return;
  const bottom = Math.max(first.top + 90, last.top + last.height + 8);
  scroller.scrollTop = Math.max(0, Math.min(bottom - scroller.clientHeight, first.top - 18));
}

/**
 * A timeline of few rows leaves its room to the tabs, unless the user has divided it.
 * @param {Layout} layout
 */
function shareRoom(layout) {
  const drawer = byId('drawer');
  if (drawer.dataset.dragged || drawer.classList.contains('closed')) return;
  drawer.style.height = '';
  const spare = byId('scroller').clientHeight - layout.height - SPARE_PX;
  if (spare > 0) drawer.style.height = `${drawer.offsetHeight + spare}px`;
}

/** @param {View} view */
export function setUpTimeline(view) {
  const layout = new Layout(view);
  const painter = new Painter(view, layout);
  const scroller = byId('scroller');
  let due = false;
  let { focus } = view.model;
  const repaint = () => {
    if (due) return;
    due = true;
    pending(new Promise(requestAnimationFrame).then(() => {
      due = false;
      layout.showLabels();
      painter.paint();
    }));
  };

  view.addEventListener('rows', () => {
    layout.build();
    layout.showLabels();
    // The tabs would jump with each letter typed, or away from the row just clicked.
    if (!view.texts.filter && view.pid === null) shareRoom(layout);
    if (view.model.focus !== focus) revealCase(layout);
    focus = view.model.focus;
    repaint();
  });
  view.addEventListener('view', repaint);
  addEventListener('resize', () => view.changed('rows'));
  scroller.onscroll = repaint;
  new ResizeObserver(repaint).observe(scroller);
  bindMouse(view, layout);
  view.changed('rows');
  view.width = scroller.clientWidth - byId('labels').offsetWidth;
}
