// The tab of counters.

/** @import { Column } from './table.js' */
/** @import { Counter } from './types.js' */
/** @import { View } from './view.js' */
import { el, searchBox } from './dom.js';
import { formatCount, formatValue, matcher } from './format.js';
import { numberColumn, table } from './table.js';

/**
 * @param {string} title
 * @param {(row: Counter) => number|null} value
 * @returns {Column<Counter>}
 */
function valueColumn(title, value) {
  return {
    title,
    key: (row) => value(row) ?? -Infinity,
    cell: (row) => {
      const number = value(row);
      return number === null ? '–' : formatValue(number, row.unit);
    },
  };
}

/** @param {Counter} row */
function ownerOf({ process, pid, cpu }) {
  return [process, pid !== null && `(${pid})`, cpu !== null && `CPU ${cpu}`].filter(Boolean).join(' ');
}

/** @param {View} view */
export function countersPanel(view) {
  const { model } = view;
  const list = el('div', 'scroll');
  const search = searchBox('Filter by name or process', fill);

  /** @param {Counter} row */
  function choose({ name, pid, cpu, max_at_ns: at }) {
    const track = model.tracks.find((t) => t.type.graph && t.name === name && t.pid === (pid ?? -1) && t.cpu === (cpu ?? -1));
    view.jump({ from: at, to: at }, [], track?.owner);
  }

  function fill() {
    const matches = matcher(search.value);
    list.replaceChildren(table(model.report.counters.filter((row) => matches(`${row.name} ${ownerOf(row)}`)), [
      { title: 'Counter', style: 'wide', key: (row) => row.name, cell: (row) => row.name },
      { title: 'Of', style: 'left', key: ownerOf, cell: ownerOf },
      numberColumn('Values', (row) => row.count, formatCount),
      valueColumn('Min', (row) => row.min),
      valueColumn('Mean', (row) => row.mean),
      valueColumn('Mean over time', (row) => row.time_mean),
      valueColumn('Max', (row) => row.max),
      valueColumn('Last', (row) => row.last),
    ], { choose }));
  }

  fill();
  return el('div', 'stack', el('div', 'tools', search, el('span', 'dim', 'Click a row to see its highest value')), list);
}
