// The tab that runs SQL on the server. A query from the address is shown, but never run unasked.

/** @import { Panel } from './tabs.js' */
/** @import { SqlResult } from './types.js' */
/** @import { View } from './view.js' */
import { button, el } from './dom.js';
import { counted } from './format.js';
import { filler } from './pending.js';
import { table } from './table.js';

const EXAMPLE = 'SELECT thread, start_ns, dur_ns FROM slices WHERE tid != 0 ORDER BY dur_ns DESC LIMIT 20';

/**
 * A row with a time leads to that time.
 * @param {View} view
 * @param {SqlResult} result
 */
function resultTable(view, { columns, rows }) {
  const start = columns.findIndex((name) => name === 'start_ns' || name === 'ts_ns');
  const [length, tid] = [columns.indexOf('dur_ns'), columns.indexOf('tid')];
  const choose = (/** @type {SqlResult['rows'][number]} */ row) => {
    const { model } = view;
    if (!/^\d+$/.test(String(row[start]))) return;
    const from = Number(BigInt(row[start] ?? 0) - BigInt(model.data.origin));
    view.jump({ from, to: from + (Number(row[length]) || 0) }, tid < 0 ? undefined : [model.findThread(Number(row[tid]), from)]);
  };
  return table(rows, columns.map((title, i) => ({
    title, style: rows.some((row) => typeof row[i] === 'string' && !/^-?\d+$/.test(row[i])) ? 'left' : undefined,
    cell: (row) => row[i] === null ? el('span', 'dim', 'NULL') : String(row[i]),
  })), { choose: start < 0 ? undefined : choose });
}

/**
 * @param {View} view
 * @returns {Panel}
 */
export function sqlPanel(view) {
  const [answer, count] = [el('div', 'scroll'), el('span', 'dim count')];
  const fill = filler(answer);
  const editor = Object.assign(el('textarea', 'mono'), { ariaLabel: 'Query', spellcheck: false, rows: 3, value: view.texts.sql || EXAMPLE });

  /** @param {string} [query] Without one, the tables are listed. */
  function run(query) {
    count.textContent = '';
    fill(async (signal) => {
      const result = await view.model.source.server?.sql(query, signal);
      if (!result) return [];
      count.textContent = counted(result.rows.length, 'row');
      return [...(result.warnings ?? []).map((text) => el('p', 'banner', text)), resultTable(view, result)];
    });
  }

  editor.oninput = () => {
    view.texts.sql = editor.value;
    view.changed('text');
  };
  editor.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === 'Enter' && (ctrlKey || metaKey)) run(editor.value);
  };
  return { element: el('div', 'stack', editor, el('div', 'tools', button('', 'Run', () => run(editor.value)),
    button('', 'Stop', () => fill(async () => [])), button('', 'Tables', () => run()),
    el('span', 'dim', 'Ctrl + Enter runs it. A click on a row with start_ns or ts_ns goes there.'), count), answer) };
}
