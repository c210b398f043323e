// The tab of CPU usage.

/** @import { View } from './view.js' */
import { el, meter } from './dom.js';
import { formatCount, formatDuration, formatPercent } from './format.js';
import { numberColumn, table } from './table.js';

/** @param {View} view */
export function usagePanel(view) {
  const { processes, cpus } = view.model.report;
  const most = processes[0].cpu_ns;
  const byProcess = table(processes, [
    { title: 'Process', style: 'wide', key: (row) => row.name,
      cell: (row) => el('span', '', row.name, el('span', 'dim', ` ${row.pid}`),
        row.owner && el('span', 'dim', ` (own: ${row.owner})`)) },
    numberColumn('Threads', (row) => row.threads, formatCount),
    numberColumn('CPU time', (row) => row.cpu_ns, formatDuration),
    numberColumn('Of one CPU', (row) => row.cpu_percent, formatPercent),
    { title: '', style: 'wide', cell: (row) => meter([[row.cpu_ns / most, 'var(--running)']]) },
  ], {
    sort: 'CPU time',
    choose: ({ pid }) => {
      view.pid = pid;
      view.changed('rows');
    },
  });
  const byCpu = table(cpus, [
    { title: 'CPU', style: 'left', cell: (row) => String(row.cpu) },
    { title: '', style: 'wide', cell: (row) => meter([[(row.busy_percent ?? 0) / 100, 'var(--running)']]) },
    numberColumn('Busy', (row) => row.busy_percent, formatPercent),
    numberColumn('Interrupts', (row) => row.irq_ns, formatDuration),
    numberColumn('Softirqs', (row) => row.softirq_ns, formatDuration),
    numberColumn('Unknown', (row) => row.unknown_ns, formatDuration),
    numberColumn('Switches', (row) => row.switches, formatCount),
  ]);
  return el('div', 'split', el('div', 'scroll', byProcess), el('div', 'scroll', byCpu));
}
