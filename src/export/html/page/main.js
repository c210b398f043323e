// Puts the page together. The build bundles this module and its imports into one script.

import { countersPanel } from './counters.js';
import { button, byId, el } from './dom.js';
import { eventsPanel } from './events.js';
import { findingsPanel, showCase } from './findings.js';
import { flamePanel } from './flame.js';
import { hotSpotsPanel } from './hot-spots.js';
import { fillHeader, infoPanel } from './info.js';
import { bindKeys, bindMouse, follow } from './input.js';
import { loadModel } from './model.js';
import { Painter } from './paint.js';
import { Layout } from './rows.js';
import { selectionPanel } from './selection.js';
import { usagePanel } from './usage.js';
import { View } from './view.js';

/** @param {View} view */
function setUpTabs(view) {
  const { counters, latencies, processes, stacks } = view.model.report;
  const { diagnosis } = view.model.data;
  const calls = latencies.filter(({ kind }) => view.model.data.types[kind].result);
  const others = latencies.filter(({ kind }) => !view.model.data.types[kind].result);
  /** @type {[string, number, () => HTMLElement][]} Those with nothing to show are left out. */
  const all = [
    ['Findings', Number(!!diagnosis), () => (diagnosis ? findingsPanel(view, diagnosis) : el('div'))],
    ['Hot spots', others.length, () => hotSpotsPanel(view, others)],
    ['System calls', calls.length, () => hotSpotsPanel(view, calls)],
    ['Counters', counters.length, () => countersPanel(view)],
    ['CPU usage', processes.length, () => usagePanel(view)],
    ['Flame graph', stacks.length, () => flamePanel(stacks)],
    ['Events', view.model.events.length, () => eventsPanel(view)],
    ['Trace', 1, () => infoPanel(view)],
    ['Selection', 1, () => selectionPanel(view)],
  ];
  /** @type {Map<string, HTMLElement>} */
  const panels = new Map();
  const drawer = byId('drawer');
  const tabs = all.filter(([, count]) => count).map(([name, , make]) => button('', name, () => {
    if (name === 'Selection') panels.get(name)?.remove();
    if (!panels.get(name)?.isConnected) panels.set(name, byId('panel').appendChild(make()));
    for (const [other, panel] of panels) panel.hidden = other !== name;
    for (const tab of tabs) tab.ariaSelected = String(tab.textContent === name);
    drawer.classList.remove('closed');
  }));

  byId('tabs').append(...tabs.map((tab) => Object.assign(tab, { role: 'tab' })));
  byId('tabs').onpointerdown = (down) => follow(down, (event) => {
    drawer.classList.remove('closed');
    drawer.style.height = `${innerHeight - event.clientY + down.offsetY}px`;
  });
  tabs[0].click();
  view.addEventListener('selection', () => {
    const last = tabs[tabs.length - 1];
    if (view.selectedRange() || last.ariaSelected === 'true') last.click();
  });
}

/** @param {View} view */
function setUpTimeline(view) {
  const layout = new Layout(view);
  const painter = new Painter(view, layout);
  const scroller = byId('scroller');
  let frame = 0;
  let focus = view.focus;
  const repaint = () => {
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      painter.paint();
    });
  };

  view.addEventListener('rows', () => {
    layout.build();
    byId('labels').replaceChildren(layout.labels());
    const first = view.focus !== focus && layout.caseRows.at(0);
    const last = first && layout.caseRows.filter(({ thread }) => thread === undefined || thread === view.focus[0]).at(-1);
    if (first && last) {
      const bottom = Math.max(first.top + 90, last.top + last.height + 8);
      scroller.scrollTop = Math.max(0, Math.min(bottom - scroller.clientHeight, first.top - 18));
    }
    focus = view.focus;
    repaint();
  });
  view.addEventListener('view', repaint);
  scroller.onscroll = repaint;
  new ResizeObserver(repaint).observe(scroller);
  bindMouse(view, layout);
  view.changed('rows');
  // A timeline of few rows leaves its room to the tabs.
  const spare = scroller.clientHeight - 80 - layout.rows.reduce((sum, row) => sum + row.height, 0);
  if (spare > 0) byId('drawer').style.height = `${byId('drawer').offsetHeight + spare}px`;
  painter.paint();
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
    view.filter = find.value;
    view.changed('rows');
  };
  byId('zoom-in').onclick = () => view.zoom(0.5);
  byId('zoom-out').onclick = () => view.zoom(2);
  byId('zoom-all').onclick = () => view.frame(view.model.all);
  byId('theme').onclick = toggleTheme;
  byId('help-button').onclick = help;
  bindKeys(view, {
    '/': () => find.focus(), '?': help, t: toggleTheme, q: () => byId('drawer').classList.toggle('closed'),
  });
}

async function main() {
  try {
    const view = new View(await loadModel(byId('data').textContent ?? ''));
    setUpControls(view);
    fillHeader(view);
    setUpTabs(view);
    setUpTimeline(view);
    const worst = view.model.data.diagnosis?.findings[0]?.causes[0].worst;
    if (worst) showCase(view, worst);
    document.body.dataset.ready = 'true';
  } catch (error) {
    byId('banners').replaceChildren(el('p', 'banner bad',
      `This page cannot be shown (${error}). The file may be damaged, or the browser older than 2023.`));
    throw error;
  }
}

main();
