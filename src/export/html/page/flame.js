// The flame graph, with callers above the functions that they call, and the hottest functions.

/** @import { Frame, Measure } from './stacks.js' */
/** @import { Panel } from './tabs.js' */
/** @import { Stack } from './types.js' */
/** @import { View } from './view.js' */
import { chips, el, searchBox } from './dom.js';
import { colourOf, counted, formatDuration, formatPercent, matcher } from './format.js';
import { filler } from './pending.js';
import { buildTree, measuresOf, sumFunctions } from './stacks.js';
import { numberColumn, table } from './table.js';

const FRAME_PX = 18;
const NAMED_SHARE = 0.025;
const NARROWEST_SHARE = 0.0015;

/** @param {number} points A difference of two percentages. */
function formatChange(points) {
  return `${Math.abs(points) < 0.05 ? '' : points > 0 ? '+' : '−'}${Math.abs(points).toFixed(1)}`;
}

/**
 * Red for a share that has grown and blue for one that has shrunk, the deeper the more it has.
 * @param {number} share
 * @param {number} before
 */
function changeColour(share, before) {
  const depth = Math.abs(share - before) / Math.max(share, before);
  return `hsl(${share > before ? 5 : 215} ${Math.round(85 * Math.min(4 * depth, 1))}% ${Math.round(88 - 22 * depth)}%)`;
}

/**
 * @param {Stack[]} stacks
 * @param {Stack[]|null} baseline
 * @param {Measure} measure
 * @param {(name: string) => void} choose
 */
function functionTable(stacks, baseline, measure, choose) {
  const [now, then] = [sumFunctions(stacks, measure), sumFunctions(baseline ?? [], measure)];
  const rows = [...new Set([...now.keys(), ...then.keys()])].map((name) => {
    const [{ self = 0, total = 0 } = {}, before] = [now.get(name), then.get(name)?.self ?? 0];
    return { name, self, total, before, change: self - before };
  }).sort((a, b) => Math.abs(b.change) - Math.abs(a.change) || b.total - a.total);
  /** @typedef {typeof rows[number]} Sums */
  return table(rows, [
    { title: 'Function', style: 'wide', key: (row) => row.name, cell: (row) => Object.assign(el('span', '', row.name), { title: row.name }) },
    numberColumn('Self', (row) => row.self, formatPercent),
    ...(baseline ? [numberColumn('Before', (/** @type {Sums} */ row) => row.before, formatPercent),
      { title: 'Change', key: (/** @type {Sums} */ row) => Math.abs(row.change), cell: (/** @type {Sums} */ row) => formatChange(row.change) }] :
      [numberColumn('With callees', (/** @type {Sums} */ row) => row.total, formatPercent)]),
  ], { sort: baseline ? 'Change' : 'Self', choose: ({ name }) => choose(name) });
}

class Graph {
  /**
   * @param {Frame} root
   * @param {Measure} measure
   * @param {HTMLInputElement} search
   */
  constructor(root, measure, search) {
    this.root = this.top = root;
    this.measure = measure;
    this.search = search;
    this.element = el('div', 'flame');
    this.draw(root);
  }

  /**
   * @param {Frame} frame
   * @param {boolean} named
   */
  box(frame, named) {
    const { root, measure } = this;
    const [share, before] = [frame.weight / root.weight, frame.before / root.before];
    const element = el('div', '', named && frame.name);
    element.style.background = root.before ? changeColour(share, before) : colourOf(frame.name);
    element.title = `${frame.name}\n${measure.show(frame.weight)}, ${formatPercent(100 * share)}` +
      (root.before ? `\nbefore: ${measure.show(frame.before)}, ${formatPercent(100 * before)}` : '');
    element.onclick = () => this.draw(frame);
    return element;
  }

  /** @param {Frame} top Fills the width, below its callers. */
  draw(top) {
    const matches = matcher(this.search.value);
    /** @type {Frame[]} */
    const callers = [];
    let deepest = 0;
    /** @type {(frame: Frame, depth: number, left: number, width: number) => void} */
    const place = (frame, depth, left, width) => {
      const element = this.element.appendChild(this.box(frame, width > NAMED_SHARE));
      element.classList.toggle('faded', !matches(frame.name));
      Object.assign(element.style, { top: `${depth * FRAME_PX}px`, left: `${100 * left}%`, width: `${100 * width}%` });
      deepest = Math.max(deepest, depth);
    };
    /** @type {(frame: Frame, depth: number, left: number) => void} */
    const descend = (frame, depth, left) => {
      if (frame.weight / top.weight < NARROWEST_SHARE) return;
      place(frame, depth, left, frame.weight / top.weight);
      for (const callee of [...frame.callees.values()].sort((a, b) => b.weight - a.weight)) {
        descend(callee, depth + 1, left);
        left += callee.weight / top.weight;
      }
    };

    this.top = top;
    this.element.replaceChildren();
    for (let frame = top.parent; frame; frame = frame.parent) callers.unshift(frame);
    callers.forEach((frame, depth) => place(frame, depth, 0, 1));
    descend(top, callers.length, 0);
    this.element.style.height = `${(deepest + 1) * FRAME_PX}px`;
  }
}

/**
 * With a server, it is of the selected range if there is one.
 * @param {View} view
 * @returns {Panel}
 */
export function flamePanel(view) {
  const { report, source: { server } } = view.model;
  const measures = measuresOf(report.stacks);
  const [body, scope] = [el('div', 'split'), el('span', 'dim scope')];
  const fill = filler(body);
  const search = searchBox('Highlight functions', () => graph?.draw(graph.top));
  const compare = Object.assign(el('input'), { type: 'checkbox', checked: !!server?.baseline, onchange: update });
  let measure = measures[0];
  /** @type {Graph|null} */
  let graph = null;

  /** @param {AbortSignal} signal */
  async function make(signal) {
    const selected = view.selectedRange();
    const range = selected && selected.to > selected.from ? selected : null;
    const [own, other] = await Promise.all([range && server?.stacks(range, signal), compare.checked ? server?.stacks('baseline', signal) : null]);
    const stacks = own?.stacks ?? report.stacks;
    const root = buildTree(stacks, other?.stacks ?? [], measure);
    const omitted = (own?.omitted.stacks ?? 0) + (other?.omitted.stacks ?? 0);
    signal.throwIfAborted();
    scope.textContent = `${measure.show(root.weight)} in ${own && range ? `the ${formatDuration(range.to - range.from)} selected` : 'all'}.` +
      (range && !own ? ' For a range, use tracerec view.' : '') + (omitted ? ` ${counted(omitted, 'stack')} left out.` : '') +
      (root.before ? ' Red has a larger share than in the baseline, blue a smaller.' : other ? ' The baseline has no such stacks.' : '') +
      (other?.incomplete ? ' The baseline has lost events.' : '');
    graph = root.weight ? new Graph(root, measure, search) : null;
    return [el('div', 'scroll graph', graph?.element ?? el('p', 'pad dim', 'There are no such stacks here.')),
      el('div', 'scroll', functionTable(stacks, root.before && other ? other.stacks : null, measure, (name) => {
        search.value = name;
        graph?.draw(graph.top);
      }))];
  }

  function update() {
    fill(make);
  }

  return {
    element: el('div', 'stack', el('div', 'tools', ...chips(measures.map(({ title }) => title), (index) => {
      measure = measures[index];
      update();
    }), search, server?.baseline && Object.assign(el('label', '', compare, 'Against the baseline'), { title: server.baseline }),
    scope, el('span', 'dim', 'Click to zoom, Backspace or Esc to go back')), body),
    update,
    followsRange: !!server,
    key(key) {
      const wider = key === 'Escape' ? graph?.top.parent && graph.root : key === 'Backspace' && graph?.top.parent;
      if (wider) graph?.draw(wider);
      return !!wider;
    },
  };
}
