// The tab that describes the selected slice, user event or range.

/** @import { Child } from './dom.js' */
/** @import { Slice, TimeRange } from './types.js' */
/** @import { View } from './view.js' */
import { button, el, meter, pairs } from './dom.js';
import { formatCount, formatDuration, formatPercent, formatValue, stateColourName } from './format.js';
import { CUT, HAS_RESULT, MISSED, lowerBound, readSlice } from './model.js';
import { sliceName } from './paint-row.js';
import { numberColumn, table } from './table.js';

const NO_PRIORITY = -32768;

/**
 * A thread's name that, clicked, selects what it was doing at that time.
 * @param {View} view
 * @param {number} thread
 * @param {number} at
 */
function threadLink(view, thread, at) {
  const track = view.model.stateTracks.get(thread);
  if (!track) return view.model.wakerName(thread);
  return button('link', view.model.threadName(thread), () => {
    const index = lowerBound(track.end.length, (i) => track.end[i], at + 1);
    view.focus = [...new Set([...view.focus, thread])];
    view.select(track.start[index] <= at ? { track, index } : null);
    view.changed('rows');
  });
}

/**
 * An argument's name ends in its unit.
 * @param {string} name
 * @param {number} value
 * @param {number} flag The slice's, which goes by the deadline that the page was made with.
 */
function formatArg(name, value, flag) {
  if (name === 'missed') return flag & MISSED ? 'yes' : 'no';
  return formatValue(value, ['ns', 'bytes'].find((unit) => name.endsWith(unit)) ?? null);
}

/**
 * @param {View} view
 * @param {Slice} slice
 * @returns {[string, Child][]}
 */
function sliceFacts(view, slice) {
  const { kind, place, owner, name } = slice.track;
  const { from, label, thread, number, flag } = readSlice(slice);
  const link = (/** @type {number} */ index) => threadLink(view, index, from);
  const { states, types } = view.model.data;
  const type = types[kind];
  if (kind === 'cpu') {
    return [['CPU', String(owner)], ['Thread', link(label)], ['Priority', number !== NO_PRIORITY && String(number)],
      ['Then', states[flag]]];
  }
  if (kind === 'state') {
    return [['Thread', view.model.threadName(owner)], ['CPU', number >= 0 && String(number)], ['Woken by', link(thread)],
      ['Woken from', flag >= 0 && `CPU ${flag}`]];
  }
  const args = slice.track.args.slice(slice.index * type.args.length, (slice.index + 1) * type.args.length);
  return [...args.map((value, i) =>
    /** @type {[string, Child]} */ ([type.args[i].title, value !== -1 && formatArg(type.args[i].name, value, flag)])),
  ['Track', name], ['Of', view.model.trackOwner(slice.track)], ['CPU', place === 'cpu' && String(owner)],
  [type.waiting ? 'Waiting' : 'Thread', place === 'thread' && link(owner)],
  [type.id_title ?? '', !!type.id_title && !type.by_thread && String(number)],
  [type.waiting ? 'Holder' : type.handler ? 'Interrupted' : 'Begun by', link(thread)],
  ['Result', (flag & HAS_RESULT) > 0 && String(number)],
  ['Note', (flag & CUT) > 0 && 'Its end is not in the trace.']];
}

/**
 * @param {View} view
 * @param {Slice} slice
 */
function sliceDetails(view, slice) {
  const { model } = view;
  const { kind, place, owner } = slice.track;
  const range = readSlice(slice);
  const thread = kind === 'cpu' ? range.label : place === 'thread' && owner;
  return el('div', 'scroll pad', el('h2', '', sliceName(model, slice.track, range.label)),
    pairs([['Start', model.timestamp(range.from)], ['Duration', !slice.track.graph && formatDuration(range.to - range.from)],
      ...sliceFacts(view, slice)]),
    !!model.report.selection && (!range.from || range.to >= model.all.to) &&
      el('p', 'dim', 'Only the part inside the range of this page is shown.'),
    !!thread && model.stateTracks.size > 0 &&
      el('code', '', model.command('why', range, '--thread', String(model.threads[thread].tid))));
}

/**
 * @param {View} view
 * @param {TimeRange} range
 */
function threadTotals({ model }, range) {
  const length = range.to - range.from;
  const rows = [...model.stateTracks].map(([thread, track]) => {
    /** @type {Record<string, number>} */
    const ns = { running: 0, waiting: 0, blocked: 0, sleeping: 0 };
    for (const [state, time] of model.totals(track, range)) ns[stateColourName(model.data.states[state])] += time;
    return { name: model.threadName(thread), ns };
  }).filter(({ ns }) => ns.running || ns.waiting || ns.blocked).sort((a, b) => b.ns.running - a.ns.running);
  const exact = model.hasDetail(range);
  return table(rows, [
    { title: 'Thread', style: 'wide', key: (row) => row.name, cell: (row) => row.name },
    numberColumn('Running', (row) => row.ns.running, formatDuration),
    numberColumn('Runnable', (row) => row.ns.waiting, formatDuration),
    numberColumn('Blocked', (row) => exact ? row.ns.blocked : null, formatDuration),
    numberColumn('Sleeping', (row) => exact ? row.ns.sleeping : null, formatDuration),
    { title: '', cell: ({ ns }) =>
      meter(['running', 'waiting', 'blocked'].map((state) => [ns[state] / length, `var(--${state})`])) },
  ], { sort: 'Running' });
}

/**
 * @param {View} view
 * @param {TimeRange} range
 */
function cpuTotals({ model }, range) {
  /** @type {(cpu: number, kind: string) => number|null} */
  const total = (cpu, kind) => {
    const track = model.tracks.find((t) => t.kind === kind && t.owner === cpu && !t.depth);
    return track ? [...model.totals(track, range)]
      .reduce((sum, [label, ns]) => sum + (label || kind !== 'cpu' ? ns : 0), 0) : null;
  };
  const share = (/** @type {number} */ ns) => formatPercent(100 * ns / (range.to - range.from));
  return table(model.report.cpus.map(({ cpu }) => cpu), [
    { title: 'CPU', style: 'left', cell: String },
    numberColumn('Busy', (cpu) => total(cpu, 'cpu'), (ns) => `${formatDuration(ns)} (${share(ns)})`),
    numberColumn('Interrupts', (cpu) => total(cpu, 'irq'), formatDuration),
    numberColumn('Softirqs', (cpu) => total(cpu, 'softirq'), formatDuration),
  ]);
}

/**
 * @param {View} view
 * @param {TimeRange} range
 */
function rangeDetails(view, range) {
  const { model } = view;
  const before = (/** @type {number} */ at) => lowerBound(model.events.length, (i) => model.events[i].at, at);
  const events = model.events.slice(before(range.from), before(range.to + 1));
  if (range.to === range.from) {
    return el('div', 'scroll pad', ...events.slice(0, 20).flatMap((event) => [el('h2', '', event.name),
      pairs([['Time', model.timestamp(event.at)], ['Thread', threadLink(view, event.thread, event.at)],
        ['Fields', event.text]])]));
  }
  const exact = model.hasDetail(range);
  return el('div', 'split', el('div', 'pad',
    el('h2', '', `${formatDuration(range.to - range.from)} selected`),
    model.gaps.some(({ from, to }) => from <= range.to && to >= range.from) &&
      el('p', 'banner bad', 'Events were lost in this range, so the totals are too low.'),
    !exact && el('p', 'banner', 'These totals are estimates from the overview. The command below gives exact ones.'),
    pairs([['From', model.timestamp(range.from)], ['To', model.timestamp(range.to)],
      ['Events', exact && formatCount(events.length)]]),
    cpuTotals(view, range),
    el('code', '', model.command('report', range))),
  el('div', 'scroll', threadTotals(view, range)));
}

/** @param {View} view */
export function selectionPanel(view) {
  if (view.slice) return el('div', 'stack', sliceDetails(view, view.slice));
  return el('div', 'stack', view.marked ? rangeDetails(view, view.marked) :
    el('p', 'pad dim', 'Click a slice, or drag across the timeline for the totals of a range.'));
}
