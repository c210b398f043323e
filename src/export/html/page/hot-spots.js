// The tabs of hot spots and of system calls.

/** @import { Column } from './table.js' */
/** @import { Latency } from './types.js' */
/** @import { View } from './view.js' */
import { chips, el, menu, searchBox } from './dom.js';
import { explanation, showWorstCase } from './explain.js';
import { formatCount, formatDuration, matcher } from './format.js';
import { smallHistogram } from './histogram.js';
import { filler, latestOnly } from './pending.js';
import { numberColumn, table } from './table.js';

/**
 * @param {View} view
 * @param {string} kind
 * @param {Latency[]} rows All of that kind. Their histograms get one scale.
 * @returns {Column<Latency>[]}
 */
function latencyColumns({ model }, kind, rows) {
  const type = model.data.types[kind];
  const misses = (/** @type {Latency} */ row) => model.casesOf(row).missed;
  const first = Math.min(...rows.map(({ histogram }) => histogram.first_log2_ns));
  const last = Math.max(...rows.map(({ histogram }) => histogram.first_log2_ns + histogram.counts.length - 1));
  return [
    { title: type.by_thread ? 'Thread' : 'Name', style: 'wide', key: (row) => row.name,
      cell: (row) => el('span', '', row.name, !!type.id_title && el('span', 'dim', ` ${row.id}`),
        row.max_owner && el('span', 'dim', ` (own: ${row.max_owner})`),
        !!row.own_count && el('span', 'dim', ` (${formatCount(row.own_count)} own)`)) },
    numberColumn('Count', (row) => row.count, formatCount),
    ...(type.result ? [numberColumn('Errors', (/** @type {Latency} */ row) => row.errors, formatCount)] : []),
    ...(!type.deadline ? [] : [{ title: 'Missed', key: misses,
      cell: (/** @type {Latency} */ row) => el('span', misses(row) ? 'missed' : '', formatCount(misses(row))) }]),
    numberColumn('Total', (row) => row.total_ns, formatDuration),
    ...(type.marked ? [numberColumn('Self', (/** @type {Latency} */ row) => row.self_ns, formatDuration)] : []),
    numberColumn('Median', (row) => row.p50_ns, formatDuration),
    numberColumn('p99', (row) => row.p99_ns, formatDuration),
    { title: 'Worst', key: (row) => (row.max_owner ? -1 / (row.max_ns + 1) : row.max_ns),
      cell: (row) => el('span', row.max_owner ? 'dim' : '', formatDuration(row.max_ns)) },
    { title: 'Histogram', style: 'left', cell: (row) => smallHistogram(row.histogram, first, last) },
  ];
}

/**
 * @param {View} view
 * @param {Latency[]} latencies At least one; by kind, and the worst of each first.
 */
export function hotSpotsPanel(view, latencies) {
  const { model } = view;
  const { types, calls, all_calls: allCalls } = model.data;
  // What a program marked comes first, and then a kind that missed deadlines.
  const leads = (/** @type {string} */ name) =>
    types[name].marked ? 2 : Number(model.data.cases.some((cases) => cases.kind === name && cases.missed));
  const kinds = [...new Set(latencies.map((row) => row.kind))].sort((a, b) => leads(b) - leads(a));
  const [list, detail] = [el('div', 'scroll'), el('div', 'pad')];
  const search = searchBox('Filter by name', fill);
  const leaders = [...new Set(calls.flatMap(({ kind, leader }) => kinds.includes(kind) ? [leader] : []))];
  const process = menu('Process', 'All processes', leaders.map((leader) =>
    /** @type {[string, string]} */ ([`${model.threads[leader].process} (${model.pidOf(leader)})`, String(leader)])).sort(), fill);
  const [describe, go] = [filler(detail), latestOnly()];
  const isLast = (/** @type {Latency} */ row) => row.kind === view.worst?.kind && row.id === view.worst.id && row.name === view.worst.name;
  let kind = kinds.find((name) => name === view.kind) ?? kinds[0];

  /** @param {Latency} row */
  function explain(row) {
    describe(async (signal) => [await explanation(view, row, signal)]);
    detail.scrollTop = 0;
  }

  function fill() {
    const matches = matcher(search.value);
    const ofKind = (process.value ? calls.filter(({ leader }) => leader === Number(process.value))
      .sort((a, b) => b.max_ns - a.max_ns) : latencies).filter((row) => row.kind === kind);
    const rows = ofKind.filter((row) => matches(`${row.name} ${row.id}`));
    const chosen = rows.find(isLast) ?? rows[0];
    list.replaceChildren(table(rows, latencyColumns(view, kind, ofKind), {
      sort: 'Worst',
      chosen,
      choose: (row) => {
        explain(view.worst = row);
        go((signal) => showWorstCase(view, row, signal));
      },
    }));
    if (process.value && !allCalls) list.prepend(el('p', 'banner', 'There are too many processes to divide all calls among them, so rows may be missing.'));
    if (chosen) explain(chosen);
    else describe(async () => []);
  }

  fill();
  return el('div', 'split', el('div', 'stack', el('div', 'tools',
    ...(kinds.length < 2 ? [] : chips(kinds.map((name) => types[name].title), (index) => {
      view.kind = kind = kinds[index];
      fill();
    }, kinds.indexOf(kind))), search, leaders.length > 0 && process, el('span', 'dim', 'Click a row to see its worst case')), list), detail);
}
