// The tab that says what the trace is: its board, its losses and its events.

/** @import { View } from './view.js' */
import { el, pairs } from './dom.js';
import { formatCount } from './format.js';
import { lossText } from './header.js';
import { numberColumn, table } from './table.js';

/** @param {View} view */
function lossTable(view) {
  const { model } = view;
  const time = (/** @type {number} */ ns) => model.timestamp(ns);
  return table(model.report.loss.details, [
    { title: 'Cause', style: 'left', cell: (gap) => gap.cause },
    numberColumn('CPU', (gap) => gap.cpu, String),
    numberColumn('Events', (gap) => gap.events, formatCount),
    numberColumn('From', (gap) => gap.from_ns, time),
    numberColumn('To', (gap) => gap.to_ns, time),
  ], { choose: ({ from_ns: from, to_ns: to }) => from !== null && to !== null && view.jump({ from, to }) });
}

/** @param {View} view */
export function infoPanel(view) {
  const { model } = view;
  const { info, loss, notes, recording, event_counts: counts } = model.report;
  const join = (/** @type {unknown[]} */ ...parts) => parts.filter(Boolean).join(' ');
  return el('div', 'split', el('div', 'pad',
    pairs([['Trace', join(info.path)], ['Format', join(info.format, info.version, info.compression)],
      ['Tracer', join(recording?.tool ?? info.tracer)], ['Recording', recording?.status],
      ['Board', join(recording?.board?.name ?? info.hostname)], ['System', join(info.os, info.kernel, info.arch)],
      ['Clock', join(info.clock)], ['Time', `${model.timestamp(0)} to ${model.timestamp(model.data.duration_ns)}`],
      ['Loss', loss.status === 'unknown' ? 'The trace does not say whether events were lost' : lossText(model)]]),
    loss.details.length > 0 && lossTable(view),
    notes.length > 0 && el('h3', '', 'Notes'), ...notes.map((text) => el('p', '', text)),
    el('h3', '', 'To explore all of it in Perfetto'),
    el('code', '', `tracerec export ${model.data.argument} -o trace.pftrace`)),
  el('div', 'scroll', table(Object.entries(counts), [
    { title: 'Event', style: 'wide', key: ([name]) => name, cell: ([name]) => name },
    numberColumn('Count', ([, count]) => count, formatCount),
  ], { sort: 'Count' })));
}
