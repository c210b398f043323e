// Adds up call stacks: as a tree for the flame graph, and by function.

/** @import { Stack } from './types.js' */
import { counted, formatCount, formatDuration } from './format.js';

/**
 * `before` is the same frame's weight in the baseline.
 * @typedef {{name: string, weight: number, before: number, parent: Frame|null, callees: Map<string, Frame>}} Frame
 * @typedef {{title: string, weigh: (stack: Stack) => number, show: (weight: number) => string}} Measure
 */

/** Events whose samples show where the time went, the best first. */
const OF_TIME = [/^(\w+\/)?(cpu-clock|task-clock|perf_sample)/, /^(\w+\/)?(cpu-)?cycles/, /^/];

/**
 * A graph for each event that was sampled. A sample weighs its period.
 * @param {Stack[]} sampled
 * @returns {Measure[]}
 */
function profilesOf(sampled) {
  const rank = (/** @type {string} */ event) => OF_TIME.findIndex((pattern) => pattern.test(event));
  const events = [...new Set(sampled.map((stack) => stack.event ?? ''))].sort((a, b) => rank(a) - rank(b));
  return events.map((event) => {
    const [period, ...others] = new Set(sampled.filter((stack) => stack.event === event)
      .map((stack) => (stack.period ?? 0) / stack.samples));
    return {
      title: events.length === 1 && !rank(event) ? 'On a CPU' : event,
      weigh: (stack) => stack.kind === 'on_cpu' && stack.event === event ? stack.period ?? 0 : 0,
      show: (sum) => others.length ? `${formatCount(sum)} ${event}` : counted(Math.round(sum / period), 'sample'),
    };
  });
}

/**
 * The graphs that these stacks can make.
 * @param {Stack[]} stacks
 * @returns {Measure[]}
 */
export function measuresOf(stacks) {
  /** @type {(title: string, noun: string, wanted: (stack: Stack) => boolean) => Measure} */
  const count = (title, noun, wanted) =>
    ({ title, weigh: (stack) => wanted(stack) ? stack.samples : 0, show: (n) => counted(n, noun) });
  /** @type {Measure} */
  const blocked = { title: 'Time blocked', weigh: (stack) => stack.blocked_ns ?? 0, show: formatDuration };
  const events = new Set(stacks.filter((stack) => stack.kind === 'event').map((stack) => stack.event));
  return [
    ...profilesOf(stacks.filter((stack) => stack.kind === 'on_cpu')),
    blocked,
    count('Leaving a CPU', 'time', (stack) => stack.kind === 'off_cpu'),
    ...[...events].map((event) =>
      count(`At ${event ?? 'other events'}`, 'time', (stack) => stack.kind === 'event' && stack.event === event)),
  ].filter(({ weigh }) => stacks.some(weigh));
}

/**
 * @param {Stack[]} stacks
 * @param {Stack[]} baseline
 * @param {Measure} measure
 */
export function buildTree(stacks, baseline, { weigh }) {
  /** @type {Frame} */
  const root = { name: 'all', weight: 0, before: 0, parent: null, callees: new Map() };
  for (const [key, list] of /** @type {const} */ ([['weight', stacks], ['before', baseline]])) {
    for (const stack of list.filter(weigh)) {
      let frame = root;
      root[key] += weigh(stack);
      for (const name of [stack.name ?? 'unknown thread', ...stack.frames]) {
        const callee = frame.callees.get(name) ?? { name, weight: 0, before: 0, parent: frame, callees: new Map() };
        frame.callees.set(name, callee);
        callee[key] += weigh(stack);
        frame = callee;
      }
    }
  }
  return root;
}

/**
 * Each function's share in percent, by itself and with what it called. As in a report, an idle CPU's
 * samples do not count.
 * @param {Stack[]} stacks
 * @param {Measure} measure
 */
export function sumFunctions(stacks, { weigh }) {
  const counting = stacks.filter((stack) => weigh(stack) && !(stack.kind === 'on_cpu' && stack.tid === 0));
  const whole = counting.reduce((sum, stack) => sum + weigh(stack), 0);
  /** @type {Map<string, {self: number, total: number}>} */
  const functions = new Map();
  for (const stack of counting) {
    for (const name of new Set(stack.frames)) {
      const sums = functions.get(name) ?? { self: 0, total: 0 };
      sums.total += weigh(stack);
      if (name === stack.frames.at(-1)) sums.self += weigh(stack);
      functions.set(name, sums);
    }
  }
  return new Map([...functions].map(([name, { self, total }]) => [name, { self: 100 * self / whole, total: 100 * total / whole }]));
}
