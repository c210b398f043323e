// What the trace is and what it lacks, at the top of the page.

/** @import { Model } from './model.js' */
/** @import { FileData } from './types.js' */
/** @import { View } from './view.js' */
import { byId, el, swatch } from './dom.js';
import { counted, formatCount, formatDuration, formatPercent } from './format.js';

/** @param {Model} model */
export function lossText({ report: { loss } }) {
  if (loss.status !== 'lost') return loss.status === 'none' ? 'No events lost' : 'Loss unknown';
  if (!loss.events) return 'Events lost';
  return `${loss.lower_bound ? 'At least ' : ''}${counted(loss.events, 'event')} lost`;
}

/** @param {Model} model */
function omissions({ data, source: { file } }) {
  /** @type {[number|undefined, string, string?][]} */
  const parts = [[file?.threads_left_out, 'quieter thread'], [file?.tracks_left_out, 'row'], [file?.slices_left_out, 'slice'],
    [file?.events_left_out, 'event'], [data.rows_left_out.latencies, 'lesser hot spot'],
    [data.rows_left_out.processes, 'row of CPU usage', 'rows of CPU usage'], [data.rows_left_out.stacks, 'rarer stack']];
  return [...parts.flatMap(([count, noun, plural]) => count ? [counted(count, noun, plural)] : []),
    ...(!file || file.all_user_events ? [] : ['the later user events outside the full detail'])];
}

/**
 * @param {Model} model
 * @param {FileData} file
 */
function overviewBanner(model, file) {
  const share = file.windows.reduce((sum, window) => sum + window.to_ns - window.from_ns, 0) / model.all.to;
  return el('p', 'banner', el('b', '', 'Large trace. '),
    `The tables cover all of it. The timeline is an overview, with full detail in ${formatPercent(100 * share)} ` +
    `of it, ${model.report.latencies.length ? 'around the worst cases' : 'at its start'} (green in the top strip). `,
    'For full detail everywhere: ', el('code', '', `tracerec view ${model.data.argument}`));
}

/** @param {Model} model */
function ownThreadsBanner({ report }) {
  const parts = (report.own_threads ?? []).map(({ owner, names, threads, cpu_ns: ns }) =>
    `${counted(threads, 'thread')} of ${owner === 'ssh' ? 'the SSH server' : owner} ` +
    `(${names.slice(0, 3).join(', ')}${names.length > 3 ? ', …' : ''})${ns === null ? '' : ` ran ${formatDuration(ns)}`}`);
  return parts.length > 0 && el('p', 'banner', el('b', '', 'Own threads. '),
    `${parts.join('; ')}. They count in every total, but not as worst cases.`);
}

/** @param {Model} model */
function banners(model) {
  const { file } = model.source;
  const { info, loss, selection } = model.report;
  const steps = info.clock_steps.slice(0, 5);
  const left = omissions(model);
  const narrowed = Object.entries(selection ?? {}).filter(([, value]) => Array.isArray(value) && value.length);
  return [
    !!info.partial && el('p', 'banner bad', el('b', '', 'Only a part of the trace could be read. '), `${info.partial}.`),
    loss.status === 'lost' && el('p', 'banner bad', el('b', '', `${lossText(model)}. `),
      loss.events ? '' : 'The tracer did not count them. ',
      model.gaps.length > 0 && 'The timeline is hatched where they are missing, and nothing is measured across that. ',
      model.gaps.length < loss.details.length ?
        `The trace does not say when${model.gaps.length ? ' some were lost' : ''}, so any figure may be affected.` :
        'Counts and totals are too low.'),
    steps.length > 0 && el('p', 'banner bad',
      el('b', '', `The clock stepped at ${steps.map((step) => model.timestamp(step.at_ns)).join(', ')}. `),
      'Nothing is measured across a step; the tab Trace has its size.'),
    ownThreadsBanner(model),
    file && !file.whole && overviewBanner(model, file),
    !!selection && el('p', 'banner', `This page covers ${model.timestamp(0)} to ${model.timestamp(model.all.to)}.`,
      narrowed.length > 0 && ` Its tables are only of ${narrowed.map(([key, value]) => `${key} ${value}`).join(' and ')}.`),
    left.length > 0 && el('p', 'banner', `Left out to keep the page small: ${left.join(', ')}.`),
    !info.events && el('p', 'banner', 'There are no events.'),
  ];
}

/** @param {Model} model */
function facts({ report: { info, recording, selection, event_counts: counts }, data }) {
  const selected = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return [data.board ?? recording?.board?.name ?? info.hostname, info.cpus || info.kernel ? `${info.os} ${info.kernel ?? ''}`.trim() : null,
    info.cpus ? counted(Number(info.cpus), 'CPU') : null, formatDuration(data.duration_ns),
    (selection ? `${formatCount(selected)} of the trace's ` : '') + counted(Number(info.events), 'event')];
}

/** @param {View} view */
export function fillHeader(view) {
  const { model, boards } = view;
  const withLoss = (/** @type {string} */ status) => boards.find(({ report }) => report.loss.status === status);
  const worst = withLoss('lost') ?? withLoss('unknown') ?? model;
  const { status } = worst.report.loss;
  byId('facts').textContent = facts(model).filter(Boolean).join(' · ');
  Object.assign(byId('loss'), { className: status,
    textContent: lossText(worst) + (worst.data.board && status !== 'none' ? ` on ${worst.data.board}` : ''),
    title: status === 'unknown' ? 'This trace does not say whether events were lost.' : '' });
  const { clocks, board_notes: notes = [] } = boards[0].data;
  byId('banners').replaceChildren(...[clocks, ...notes].flatMap((text) => text ? [el('p', 'banner', text)] : []), ...boards.flatMap((board) => banners(board).flatMap((banner) => {
    if (banner && board.data.board) banner.prepend(`${board.data.board}: `);
    return banner || [];
  })));
  byId('origin').textContent = `Time since ${model.timestamp(0)}`;
  byId('legend').replaceChildren(...[['running', 'running'], ['waiting', 'runnable'], ['user', 'user'], ['irq', 'interrupt'],
    ['softirq', 'softirq'], ['uninterruptible', 'uninterr.']].map(([colour, name]) =>
    Object.assign(el('span', '', swatch(`var(--${colour})`), name), { title: colour === 'uninterruptible' ? 'In an uninterruptible sleep' : '' })));
}
