// The tab that describes the selected slice, user event or range.

/** @import { Child } from './dom.js' */
/** @import { Panel } from './tabs.js' */
/** @import { Slice, TimeRange, Totals } from './types.js' */
/** @import { View } from './view.js' */
import { button, el, meter, pairs } from './dom.js';
import { evidence, verdict } from './explain.js';
import { counted, formatCount, formatDuration, formatPercent, formatValue, stateColourName, stateName } from './format.js';
import { complain, filler, pending } from './pending.js';
import { numberColumn, table } from './table.js';

const MOST_EVENTS = 20;

/** @param {Slice} slice */
export function sliceName({ track, name, value, other }) {
  if (value !== undefined) return formatValue(Number(value), track.unit ?? track.type.unit);
  if (track.kind === 'cpu') return track.model.threadName(other);
  return track.kind === 'state' ? stateName(name) : name;
}

/** @param {Slice} slice */
export function wakerName({ track, interrupt, other }) {
  return track.kind === 'state' ? interrupt ?? track.model.threadName(other) : '';
}

/**
 * A thread's name that, clicked, selects what it was doing at that time.
 * @param {View} view
 * @param {number|undefined} thread
 * @param {number} at
 */
function threadLink(view, thread, at) {
  const { model } = view;
  const track = model.stateTracks.get(thread ?? -1);
  if (!track) return model.threadName(thread);
  const select = async () => {
    model.focus = [...new Set([...model.focus, track.owner])];
    view.select(await model.source.sliceAt(track, at, 0));
    view.changed('rows');
  };
  return button('link', model.threadName(thread), () => pending(select()).catch(complain));
}

/**
 * @param {View} view
 * @param {Slice} slice
 * @returns {[string, Child][]}
 */
function sliceFacts(view, slice) {
  const { kind, place, owner, name, type, model } = slice.track;
  const link = (/** @type {number|undefined} */ index) => threadLink(view, index, slice.from);
  const known = (/** @type {number|undefined} */ number) => number !== undefined && String(number);
  // An argument's name ends in its unit. A miss goes by the deadline that the page was made with.
  const args = type.args.map(({ name: key, title }) => /** @type {[string, Child]} */ ([title, key in slice.args &&
    (key === 'missed' ? slice.missed ? 'yes' : 'no' :
      formatValue(Number(slice.args[key]), ['ns', 'bytes'].find((unit) => key.endsWith(unit)) ?? null))]));
  if (kind === 'cpu') {
    return [['CPU', String(owner)], ['Thread', link(slice.other)], ['Priority', known(slice.priority)],
      ['Then', slice.next_state && stateName(slice.next_state)]];
  }
  if (kind === 'state') {
    const { cpu = -1, waker_cpu: from = -1 } = slice;
    return [...args, ['Thread', model.threadName(owner)], ['CPU', cpu >= 0 && String(cpu)],
      ['Woken by', slice.interrupt ?? link(slice.other)], ['Woken from', from >= 0 && `CPU ${from}`],
      ['Note', slice.args.wakeup_ns < slice.to - slice.from &&
        'It is runnable from sched_waking, when its waker began. The latency starts at sched_wakeup, when it was on a run queue.']];
  }
  return [...args, ['Track', name], ['Of', model.trackOwner(slice.track)], ['CPU', place === 'cpu' && String(owner)],
    [type.waiting ? 'Waiting' : 'Thread', place === 'thread' && link(owner)],
    [type.id_title ?? '', !!type.id_title && !type.by_thread && known(slice.id)],
    [type.waiting ? 'Holder' : type.handler ? 'Interrupted' : 'Begun by', link(slice.other)],
    ['Result', known(slice.result)], ['Note', slice.cut && 'Its end is not in the trace.']];
}

/**
 * @param {View} view
 * @param {Slice} slice
 */
function sliceDetails(view, slice) {
  const { kind, place, owner, type, model } = slice.track;
  const { server } = model.source;
  const thread = kind === 'cpu' ? slice.other : place === 'thread' && owner;
  const tid = thread && model.stateTracks.size && slice.to > slice.from ? model.threads[thread].tid : 0;
  const answer = el('div', 'explanation');
  answer.append(!server || !tid ? '' : button('', 'Explain it', () => filler(answer)(async (signal) => {
    const { why, no_why: reason } = await server.why(tid, slice, false, signal);
    return why ? [...verdict(why), ...evidence(view, why)] : [el('p', 'dim', `There is no explanation: ${reason}.`)];
  })));
  return el('div', 'scroll pad', el('h2', '', sliceName(slice)),
    pairs([['Start', model.timestamp(slice.from)], ['Duration', !type.graph && formatDuration(slice.to - slice.from)],
      ...sliceFacts(view, slice)]),
    slice.note && el('p', 'dim', slice.note),
    !!model.report.selection && (!slice.from || slice.to >= model.all.to) &&
      el('p', 'dim', 'Only the part inside the range of this page is shown.'),
    !!tid && el('code', '', model.command('why', slice, '--thread', String(tid))), answer);
}

/**
 * @param {Totals} totals
 * @param {number} length
 */
function threadTable({ threads, error_ns: error }, length) {
  const rows = threads.map(({ name, states_ns: states }) => {
    /** @type {Record<string, number>} */
    const ns = { running: 0, waiting: 0, uninterruptible: 0, sleeping: 0 };
    for (const [state, time] of Object.entries(states)) {
      if (!['dead', 'zombie', 'unknown'].includes(state)) ns[stateColourName(state)] += time;
    }
    return { name, ns };
  }).filter(({ ns }) => ns.running || ns.waiting || ns.uninterruptible).sort((a, b) => b.ns.running - a.ns.running);
  return table(rows, [
    { title: 'Thread', style: 'wide', key: (row) => row.name, cell: (row) => row.name },
    numberColumn('Running', (row) => row.ns.running, formatDuration),
    numberColumn('Runnable', (row) => error ? null : row.ns.waiting, formatDuration),
    numberColumn('Uninterruptible', (row) => error ? null : row.ns.uninterruptible, formatDuration),
    numberColumn('Sleeping', (row) => error ? null : row.ns.sleeping, formatDuration),
    { title: '', cell: ({ ns }) =>
      meter(['running', 'waiting', 'uninterruptible'].map((state) => [ns[state] / length, `var(--${state})`])) },
  ], { sort: 'Running' });
}

/** @param {Totals} totals */
function cpuTable({ cpus }) {
  return table(cpus, [
    { title: 'CPU', style: 'left', cell: ({ cpu }) => String(cpu) },
    { title: 'Busy', cell: ({ busy_ns: ns, busy_percent: percent }) =>
      percent === null ? '–' : `${formatDuration(ns)} (${formatPercent(percent)})` },
    numberColumn('Unknown', (row) => row.unknown_ns, formatDuration),
    numberColumn('Interrupts', (row) => row.irq_ns, formatDuration),
    numberColumn('Softirqs', (row) => row.softirq_ns, formatDuration),
  ]);
}

/**
 * @param {View} view
 * @param {TimeRange} range
 * @param {AbortSignal} signal
 */
async function rangeDetails(view, range, signal) {
  const { model } = view;
  if (range.to <= model.own.from || range.from >= model.own.to) return el('p', 'pad dim', 'This board has no trace of that time.');
  const totals = await model.source.totals(range, signal);
  return el('div', 'split', el('div', 'pad',
    el('h2', '', `${formatDuration(range.to - range.from)} selected`),
    model.gaps.some(({ from, to }) => from <= range.to && to >= range.from) &&
      el('p', 'banner bad', 'Events were lost in this range, so the totals are too low.'),
    !totals && el('p', 'banner', 'The page has only an overview here, which is too coarse for so short a range. The command below gives its totals.'),
    !!totals?.error_ns && el('p', 'banner', `These totals are estimates from the overview, each within ${formatDuration(totals.error_ns)}. ` +
      'The command below gives exact ones.'),
    pairs([['From', model.timestamp(range.from)], ['To', model.timestamp(range.to)],
      ['Events', typeof totals?.events === 'number' && formatCount(totals.events)]]),
    totals && cpuTable(totals),
    totals?.cpus.some((cpu) => cpu.unknown_ns > 0 && cpu.busy_percent !== null) &&
      el('p', 'dim', 'A share is of the time that is known.'),
    el('code', '', model.command('report', range)),
    model.report.stacks.length > 0 && !!model.source.server && button('', 'Its flame graph', () => view.showTab('Flame graph'))),
  el('div', 'scroll', totals && threadTable(totals, range.to - range.from),
    !!totals?.threads_left_out && el('p', 'pad dim', `Up to ${counted(totals.threads_left_out, 'quieter thread')} are left out.`)));
}

/**
 * @param {View} view
 * @param {number} at
 * @param {AbortSignal} signal
 */
async function momentDetails(view, at, signal) {
  const { model } = view;
  const { events } = await model.source.events({ range: { from: at, to: at } }, signal);
  return el('div', 'scroll pad', !events.length && el('p', 'dim', `The page has no event at ${model.timestamp(at)}.`),
    ...events.slice(0, MOST_EVENTS).flatMap((event) => [el('h2', '', event.name), pairs([['Time', model.timestamp(at)],
      ['Thread', threadLink(view, model.findThread(event.tid, at), at)], ['Fields', event.text]])]));
}

/**
 * @param {View} view
 * @returns {Panel}
 */
export function selectionPanel(view) {
  const element = el('div', 'stack');
  const fill = filler(element);
  return { element, update: () => fill(async (signal) => {
    const { slice, marked } = view;
    if (slice) return [sliceDetails(view, slice)];
    if (!marked) return [el('p', 'pad dim', 'Click a slice, or drag across the timeline for the totals of a range.')];
    return [await (marked.from === marked.to ? momentDetails(view, marked.from, signal) : rangeDetails(view, marked, signal))];
  }) };
}
