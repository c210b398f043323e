// The lower panel and its tabs.

/** @import { View } from './view.js' */
import { countersPanel } from './counters.js';
import { button, byId, chips, el, isTyping } from './dom.js';
import { eventsPanel } from './events.js';
import { findingsPanel } from './findings.js';
import { flamePanel } from './flame.js';
import { hotSpotsPanel } from './hot-spots.js';
import { infoPanel } from './info.js';
import { marksPanel } from './marks.js';
import { followDrag } from './mouse.js';
import { searchPanel } from './search.js';
import { selectionPanel } from './selection.js';
import { sqlPanel } from './sql.js';
import { usagePanel } from './usage.js';

/**
 * What a tab shows. Its functions are called only while it is in sight.
 * @typedef {object} Panel
 * @property {HTMLElement} element
 * @property {() => void} [update] When it comes into sight, or something is selected.
 * @property {() => void} [viewChanged]
 * @property {() => void} [marksChanged]
 * @property {(key: string) => boolean} [key] Says whether it has used the key.
 * @property {boolean} [followsRange] A dragged range does not put the tab of the selection in its place.
 */

/** They are not made anew when the trace grows, or another board is chosen. */
const LASTING = ['Findings', 'SQL', 'Marks'];

/**
 * Those with nothing to show are left out.
 * @param {View} view
 */
function listTabs(view) {
  const { report: { counters, latencies, processes, stacks, info }, source: { server } } = view.model;
  const calls = latencies.filter(({ kind }) => kind === 'syscall');
  const others = latencies.filter(({ kind }) => kind !== 'syscall');
  /** @type {[string, unknown, () => Panel|HTMLElement][]} */
  const all = [
    ['Findings', server ?? view.boards[0].source.file?.diagnosis, () => findingsPanel(view)],
    ['Hot spots', others.length, () => hotSpotsPanel(view, others)],
    ['System calls', calls.length, () => hotSpotsPanel(view, calls)],
    ['Counters', counters.length, () => countersPanel(view)],
    ['CPU usage', processes.length, () => usagePanel(view)],
    ['Flame graph', stacks.length, () => flamePanel(view)],
    ['Events', info.events, () => eventsPanel(view)],
    ['Trace', true, () => infoPanel(view)],
    ['Search', true, () => searchPanel(view)],
    ['SQL', server, () => sqlPanel(view)],
    ['Marks', true, () => marksPanel(view)],
    ['Selection', true, () => selectionPanel(view)],
  ];
  return new Map(all.filter(([, wanted]) => wanted).map(([name, , make]) => [name, make]));
}

/** @param {View} view */
export function setUpTabs(view) {
  /** @type {Map<string, Panel>} */
  const panels = new Map();
  const drawer = byId('drawer');
  const shown = () => panels.get(view.tab);
  let makers = listTabs(view);

  function show() {
    // A diagnosis takes a server some time, so it waits to be asked for.
    if (!makers.has(view.tab)) view.tab = [...makers.keys()][view.model.source.server ? 1 : 0];
    const made = shown() ?? makers.get(view.tab)?.() ?? el('div');
    const panel = made instanceof HTMLElement ? { element: made } : made;
    panels.set(view.tab, panel);
    if (!panel.element.isConnected) byId('panel').append(panel.element);
    for (const { element } of panels.values()) element.hidden = element !== panel.element;
    for (const tab of byId('tabs').querySelectorAll('[role=tab]')) tab.ariaSelected = String(tab.textContent === view.tab);
    shown()?.update?.();
  }

  function build() {
    const { boards } = view;
    makers = listTabs(view);
    for (const [name, { element }] of panels) {
      if (!LASTING.includes(name) && panels.delete(name)) element.remove();
    }
    byId('tabs').replaceChildren(...[...makers.keys()].map((name) => Object.assign(button('', name, () => view.showTab(name)), { role: 'tab' })),
      el('span', 'boards', ...(boards.length < 2 ? [] :
        chips(boards.map(({ data }) => data.board ?? ''), (index) => view.chooseBoard(boards[index]), boards.indexOf(view.model)))));
    show();
  }

  byId('tabs').onpointerdown = (down) => followDrag(down, (event) => {
    drawer.classList.remove('closed');
    drawer.style.height = drawer.dataset.dragged = `${innerHeight - event.clientY + down.offsetY}px`;
  });
  addEventListener('keydown', (event) => {
    if (!isTyping(event) && shown()?.key?.(event.key)) event.stopPropagation();
  }, { capture: true });
  view.addEventListener('board', build);
  view.addEventListener('view', () => shown()?.viewChanged?.());
  view.addEventListener('marks', () => shown()?.marksChanged?.());
  view.addEventListener('tab', () => {
    drawer.classList.remove('closed');
    show();
  });
  view.addEventListener('selection', () => {
    if (view.selectedRange() && (view.slice || !shown()?.followsRange)) view.showTab('Selection');
    else if (view.tab === 'Selection' || shown()?.followsRange) show();
  });
  build();
}
