// Puts the page together. The build bundles this module and its imports into one script.

import { bindAddress } from './address.js';
import { byId, el } from './dom.js';
import { showCase } from './findings.js';
import { fillHeader } from './info.js';
import { bindKeys, bindMouse } from './input.js';
import { Layout } from './layout.js';
import { Live } from './live.js';
import { loadBoards, loadSettings } from './load.js';
import { Painter } from './paint.js';
import { messageOf, pending } from './pending.js';
import { setUpTabs } from './tabs.js';
import { View } from './view.js';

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
function setUpTimeline(view) {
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

/** @param {View} view */
function setUpControls(view) {
  const find = /** @type {HTMLInputElement} */ (byId('find'));
  const dark = matchMedia('(prefers-color-scheme: dark)');
  const setTheme = (/** @type {boolean} */ isDark) => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    view.changed('view');
  };
  const toggleTheme = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  const help = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();

  setTheme(dark.matches);
  dark.onchange = () => setTheme(dark.matches);
  find.oninput = () => {
    view.texts.filter = find.value;
    view.changed('rows');
  };
  view.addEventListener('rows', () => { find.value = view.texts.filter; });
  view.addEventListener('board', () => fillHeader(view));
  byId('zoom-in').onclick = () => view.zoom(0.5);
  byId('zoom-out').onclick = () => view.zoom(2);
  byId('zoom-all').onclick = () => view.frame(view.model.all);
  byId('theme').onclick = toggleTheme;
  byId('help-button').onclick = help;
  bindKeys(view, {
    '/': () => find.focus(), '?': help, t: toggleTheme, q: () => byId('drawer').classList.toggle('closed'),
    n: () => view.showTab('Search'),
  });
}

async function main() {
  let cause = 'The file may be damaged, or the browser older than 2023.';
  try {
    const settings = await loadSettings();
    if (settings) {
      cause = '';
      byId('banners').replaceChildren(el('p', 'banner', 'Reading the trace…'));
    }
    const live = await Live.open(settings);
    const view = new View(await pending(loadBoards(settings)), settings);
    const worst = view.model.source.file?.diagnosis?.findings[0]?.causes[0].worst;
    setUpControls(view);
    fillHeader(view);
    setUpTabs(view);
    setUpTimeline(view);
    if (worst) showCase(view, worst);
    await bindAddress(view);
    live?.follow(view);
    document.body.dataset.ready = 'true';
  } catch (error) {
    byId('banners').replaceChildren(el('p', 'banner bad', `This page cannot be shown (${messageOf(error)}). ${cause}`));
    throw error;
  }
}

main();
