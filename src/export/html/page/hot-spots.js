// The tabs of hot spots and of system calls.

/** @import { Column } from './table.js' */
/** @import { Latency } from './types.js' */
/** @import { View } from './view.js' */
import { chips, el, searchBox } from './dom.js';
import { explanation, histogramBars, threadsOfCase, worstCase } from './explain.js';
import { formatCount, formatDuration, matcher } from './format.js';
import { numberColumn, table } from './table.js';

/**
 * @param {View} view
 * @param {Latency[]} rows All of one kind. Their histograms get one scale.
 * @returns {Column<Latency>[]}
 */
function latencyColumns({ model }, rows) {
  const type = model.data.types[rows[0].kind];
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
    { title: 'Histogram', style: 'left', cell: (row) => histogramBars(row.histogram, first, last) },
  ];
}

/**
 * @param {View} view
 * @param {Latency[]} latencies At least one; by kind, and the worst of each first.
 */
export function hotSpotsPanel(view, latencies) {
  const { types } = view.model.data;
  // What a program marked comes first, and then a kind that missed deadlines.
  const leads = (/** @type {string} */ name) =>
    types[name].marked ? 2 : Number(view.model.data.cases.some((cases) => cases.kind === name && cases.missed));
  const kinds = [...new Set(latencies.map((row) => row.kind))].sort((a, b) => leads(b) - leads(a));
  const [list, detail] = [el('div', 'scroll'), el('div', 'pad')];
  const search = searchBox('Filter by name', fill);
  let kind = kinds[0];

  /** @param {Latency} row */
  function describe(row) {
    detail.replaceChildren(explanation(view, row));
    detail.scrollTop = 0;
  }

  function fill() {
    const matches = matcher(search.value);
    const ofKind = latencies.filter((row) => row.kind === kind);
    const rows = ofKind.filter((row) => matches(`${row.name} ${row.id}`));
    list.replaceChildren(table(rows, latencyColumns(view, ofKind), {
      sort: 'Worst',
      chosen: rows[0],
      choose: (row) => {
        describe(row);
        view.jump(worstCase(row), threadsOfCase(view, row), view.model.casesOf(row).slowest[0]?.track);
      },
    }));
    if (rows.length) describe(rows[0]);
  }

  fill();
  return el('div', 'split', el('div', 'stack', el('div', 'tools',
    ...(kinds.length < 2 ? [] : chips(kinds.map((name) => types[name].title), (index) => {
      kind = kinds[index];
      fill();
    })), search, el('span', 'dim', 'Click a row to see its worst case')), list), detail);
}
