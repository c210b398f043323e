// The flame graph, with callers above the functions that they call.

/** @import { Stack } from './types.js' */
import { chips, el, searchBox } from './dom.js';
import { colourOf, counted, formatDuration, formatPercent, matcher } from './format.js';

const FRAME_PX = 18;
const NAMED_SHARE = 0.025;
const NARROWEST_SHARE = 0.0015;

/** @typedef {{name: string, weight: number, parent: Frame|null, callees: Map<string, Frame>}} Frame */
/** @typedef {{title: string, weigh: (stack: Stack) => number, show: (weight: number) => string}} Measure */

/**
 * The graphs that these stacks can make.
 * @param {Stack[]} stacks
 * @returns {Measure[]}
 */
function measuresOf(stacks) {
  /** @type {(title: string, noun: string, wanted: (stack: Stack) => boolean) => Measure} */
  const count = (title, noun, wanted) =>
    ({ title, weigh: (stack) => wanted(stack) ? stack.samples : 0, show: (n) => counted(n, noun) });
  /** @type {Measure} */
  const blocked = { title: 'Time blocked', weigh: (stack) => stack.blocked_ns ?? 0, show: formatDuration };
  const events = new Set(stacks.filter((stack) => stack.kind === 'event').map((stack) => stack.event));
  return [
    count('On a CPU', 'sample', (stack) => stack.kind === 'on_cpu'),
    blocked,
    count('Leaving a CPU', 'time', (stack) => stack.kind === 'off_cpu'),
    ...[...events].map((event) =>
      count(`At ${event ?? 'other events'}`, 'time', (stack) => stack.kind === 'event' && stack.event === event)),
  ].filter(({ weigh }) => stacks.some(weigh));
}

/**
 * @param {Stack[]} stacks
 * @param {Measure} measure
 */
function buildTree(stacks, { weigh }) {
  /** @type {Frame} */
  const root = { name: 'all', weight: 0, parent: null, callees: new Map() };
  for (const stack of stacks.filter(weigh)) {
    let frame = root;
    root.weight += weigh(stack);
    for (const name of [stack.name ?? 'unknown thread', ...stack.frames]) {
      const callee = frame.callees.get(name) ?? { name, weight: 0, parent: frame, callees: new Map() };
      frame.callees.set(name, callee);
      callee.weight += weigh(stack);
      frame = callee;
    }
  }
  return root;
}

/** @param {Stack[]} stacks At least one. */
export function flamePanel(stacks) {
  const measures = measuresOf(stacks);
  const graph = el('div', 'flame');
  const search = searchBox('Highlight functions', () => draw(zoomed));
  let measure = measures[0];
  let root = buildTree(stacks, measure);
  let zoomed = root;

  /** @param {Frame} top Fills the width, below its callers. */
  function draw(top) {
    const matches = matcher(search.value);
    /** @type {Frame[]} */
    const callers = [];
    let deepest = 0;
    /** @type {(frame: Frame, depth: number, left: number, width: number) => void} */
    const box = (frame, depth, left, width) => {
      const element = el('div', matches(frame.name) ? '' : 'faded', width > NAMED_SHARE && frame.name);
      Object.assign(element.style, { top: `${depth * FRAME_PX}px`, left: `${100 * left}%`,
        width: `${100 * width}%`, background: colourOf(frame.name) });
      element.title = `${frame.name}\n${measure.show(frame.weight)}, ${formatPercent(100 * frame.weight / root.weight)}`;
      element.onclick = () => draw(frame);
      graph.append(element);
      deepest = Math.max(deepest, depth);
    };
    /** @type {(frame: Frame, depth: number, left: number) => void} */
    const descend = (frame, depth, left) => {
      if (frame.weight / top.weight < NARROWEST_SHARE) return;
      box(frame, depth, left, frame.weight / top.weight);
      for (const callee of [...frame.callees.values()].sort((a, b) => b.weight - a.weight)) {
        descend(callee, depth + 1, left);
        left += callee.weight / top.weight;
      }
    };

    zoomed = top;
    graph.replaceChildren();
    for (let frame = top.parent; frame; frame = frame.parent) callers.unshift(frame);
    callers.forEach((frame, depth) => box(frame, depth, 0, 1));
    descend(top, callers.length, 0);
    graph.style.height = `${(deepest + 1) * FRAME_PX}px`;
  }

  draw(root);
  return el('div', 'stack', el('div', 'tools', ...chips(measures.map(({ title }) => title), (index) => {
    measure = measures[index];
    draw(root = buildTree(stacks, measure));
  }), search, el('span', 'dim', 'Click a function to zoom')), el('div', 'scroll', graph));
}
