// One row of the hot spots: its worst case, why that was slow, and how the others compare.

/** @import { Column } from './table.js' */
/** @import { Actor, Delay, Latency, Why } from './types.js' */
/** @import { View } from './view.js' */
import { button, el, meter, swatch } from './dom.js';
import { counted, formatCount, formatDuration } from './format.js';
import { largeHistogram } from './histogram.js';
import { numberColumn, table } from './table.js';

const WHY_STATES = [
  ['running_ns', 'running', 'var(--running)'],
  ['waiting_for_cpu_ns', 'waiting for a CPU', 'var(--waiting)'],
  ['blocked_ns', 'blocked', 'var(--dim)'],
  ['interrupted_ns', 'interrupted', 'var(--irq)'],
  ['unknown_ns', 'unknown', 'var(--sleeping)'],
];

/** @type {Record<string, string>} */
const VERDICTS = { cpu_bound: 'CPU-bound', waiting_for_cpu: 'waiting for a CPU' };

/** @param {Latency} row */
function worstCase(row) {
  return { from: row.max_at_ns - row.max_ns, to: row.max_at_ns };
}

/**
 * @param {Latency} row
 * @param {string} singular
 */
function distribution({ histogram, count, errnos = [] }, singular) {
  return [
    el('h3', '', `All ${counted(count, singular)}`),
    ...largeHistogram(histogram),
    errnos.length > 0 && el('h3', '', 'Errors'),
    el('p', '', errnos.map((error) => `${error.name ?? error.errno} × ${formatCount(error.count)}`).join(', ')),
  ];
}

/**
 * @param {View} view
 * @param {Latency} row
 */
function slowestCases(view, row) {
  const { model } = view;
  const { slowest, missed } = model.casesOf(row);
  if (slowest.length < 2) return [];
  return [el('h3', '', `The slowest ${formatCount(slowest.length)}${missed ? `; ${formatCount(missed)} missed in all` : ''}`),
    el('div', 'cases', ...slowest.map((item) => Object.assign(
      button(item.missed ? 'chip missed' : 'chip', formatDuration(item.to - item.from),
        () => view.jump(item, [item.thread], item.track)),
      { title: `At ${model.timestamp(item.from)} in ${model.threadName(item.thread) || 'an unknown thread'}` })))];
}

/**
 * @param {Record<string, number>} states
 * @param {number} whole
 */
function stateMeter(states, whole) {
  return meter(WHY_STATES.map(([key, , colour]) => [states[key] / whole, colour]));
}

/** @param {Actor} actor */
function actorText({ label, priority }) {
  return priority === undefined || label.includes('priority') ? label : `${label}, priority ${priority}`;
}

/**
 * @template {Delay} Item
 * @param {View} view
 * @param {string} title
 * @param {Item[]} delays
 * @param {Column<Item>} cause
 */
function delayTable(view, title, delays, cause) {
  if (!delays.length) return [];
  return [el('h3', '', title), table(delays, [
    cause,
    { title: 'Delayed', style: 'left', cell: (delay) => delay.thread.label },
    numberColumn('Times', (delay) => delay.count, formatCount),
    numberColumn('Time', (delay) => delay.ns, formatDuration),
  ], { choose: (delay) => view.jump({ from: delay.longest_at_ns, to: delay.longest_at_ns + delay.longest_ns }) })];
}

/**
 * @param {View} view
 * @param {Why} why
 */
export function evidence(view, why) {
  const whole = Math.max(why.path[0]?.ns ?? 0, 1);
  /** @type {Column<Delay>} */
  const by = { title: 'By', style: 'wide', cell: (delay) => actorText(delay.by) };
  return [
    ...(why.path.length < 2 ? [] : [el('h3', '', 'Critical path'), table(why.path, [
      { title: 'Waited for', style: 'wide',
        cell: ({ depth, actor }) => `${'\u2003'.repeat(Math.max(depth - 1, 0))}${depth ? '└ ' : ''}${actor.label}` },
      { title: '', style: 'wide',
        cell: ({ states, ns }) => states ? stateMeter(states, whole) : meter([[ns / whole, 'var(--dim)']]) },
      { title: 'Time', cell: ({ ns }) => formatDuration(ns) },
    ])]),
    ...delayTable(view, 'Who held the CPU', why.cpu_holders, by),
    ...delayTable(view, 'Interrupts', why.interrupts, by),
    ...delayTable(view, 'Waits', why.waits, { title: 'In, and ended by', style: 'wide',
      cell: (wait) => Object.assign(el('span', '', `${wait.call ?? wait.stack[0] ?? 'sleep'} · ${wait.by.label}`),
        { title: wait.stack.join('\n') }) }),
    why.unknowns.length > 0 && el('h3', '', 'What the trace cannot tell'),
    ...why.unknowns.map(({ text }) => el('p', '', text)),
    why.record_command && el('code', '', why.record_command),
  ];
}

/** @param {Why} why */
export function verdict(why) {
  const present = WHY_STATES.filter(([key]) => why.states[key]);
  return [
    el('p', 'summary', why.summary.join(' ')),
    stateMeter(why.states, present.reduce((sum, [key]) => sum + why.states[key], 0)),
    el('div', 'keys', ...present.map(([key, name, colour]) =>
      el('span', '', swatch(colour), `${name} ${formatDuration(why.states[key])}`))),
  ];
}

/**
 * What `why` says of a row's worst case, and the state in which its thread was at the end of that.
 * @param {View} view
 * @param {Latency} row
 * @param {AbortSignal} signal
 */
async function examine({ model }, row, signal) {
  const track = model.stateTracks.get(model.findThread(row.max_tid, row.max_at_ns));
  const [said, state] = await Promise.all([model.source.explain(row, signal), track && model.source.sliceAt(track, row.max_at_ns - 1, 0)]);
  signal.throwIfAborted();
  return { ...said, wait: state?.to === row.max_at_ns ? state : null };
}

/**
 * Zooms to it, and brings to the top its thread, those that it waited for, and its waker.
 * @param {View} view
 * @param {Latency} row
 * @param {AbortSignal} signal
 */
export async function showWorstCase(view, row, signal = new AbortController().signal) {
  const { model } = view;
  const { why, wait } = await examine(view, row, signal);
  const actors = why ? [why.culprit, ...why.path.map(({ actor }) => actor), ...why.cpu_holders.map(({ by }) => by)] : [];
  const tids = new Set([row.max_tid, ...actors.flatMap((actor) =>
    actor?.kind === 'thread' && actor.board === model.data.board ? [actor.id] : [])]);
  const threads = [...tids].slice(0, 6).map((id) => model.findThread(id, row.max_at_ns));
  view.jump(worstCase(row), [...threads, wait?.other ?? -1], model.casesOf(row).slowest[0]?.track);
}

/**
 * @param {View} view
 * @param {Latency} row
 * @param {AbortSignal} signal
 */
export async function explanation(view, row, signal) {
  const { model } = view;
  const { why, no_why: reason, wait } = await examine(view, row, signal);
  const runnable = row.kind === 'wakeup' && wait ? formatDuration(wait.to - wait.from) : formatDuration(row.max_ns);
  const { singular } = model.data.types[row.kind];
  const range = worstCase(row);
  const thread = model.threadName(model.findThread(row.max_tid, range.to));
  const where = [thread && `in ${thread}`, (row.max_cpu ?? -1) >= 0 && `on CPU ${row.max_cpu}`];
  return el('div', 'explanation',
    el('h2', '', `${row.name}: worst ${singular}, ${formatDuration(row.max_ns)}`,
      why && el('span', 'verdict', VERDICTS[why.verdict] ?? why.verdict)),
    ...(why ? verdict(why) : [
      el('p', '', `${[`It began at ${model.timestamp(range.from)}`, ...where].filter(Boolean).join(' ')}.`),
      reason && el('p', 'dim', `There is no explanation: ${reason}.`),
    ]),
    runnable !== formatDuration(row.max_ns) && el('p', 'dim', `The timeline shows ${runnable} as runnable, ` +
      'since it starts at sched_waking, when the waker began. The latency starts at sched_wakeup, when the thread was on a run queue.'),
    ...slowestCases(view, row),
    ...(why ? evidence(view, why) : []),
    ...distribution(row, singular),
    !!row.max_tid && !reason && el('div', '', el('h3', '', 'The same at a terminal'),
      el('code', '', model.command('why', range, '--thread', String(row.max_tid)))),
    !model.source.hasDetail(range) && el('div', '', el('h3', '', 'A page with all of this case in full'),
      el('code', '', model.command('report', range, '--format html -o case.html'))));
}
