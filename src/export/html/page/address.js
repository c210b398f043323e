// Keeps the view in the address, after its '#', so that a link leads to the same place.

/** @import { View } from './view.js' */
import { byId } from './dom.js';
import { showWorstCase } from './explain.js';
import { latestOnly } from './pending.js';

const SETTLE_MS = 150;

/** @param {View} view */
function describe(view) {
  const { model, marked, slice } = view;
  const time = (/** @type {number} */ ns) => model.timestamp(ns);
  const zoomed = view.to - view.from < model.all.to;
  const values = {
    from: zoomed && time(view.from),
    to: zoomed && time(view.to),
    board: model !== view.boards[0] && model.data.board,
    select: marked && `${time(marked.from)},${time(marked.to)}`,
    slice: slice && `${slice.track.id},${time(Math.floor((slice.from + slice.to) / 2))}`,
    threads: model.focus.map((thread) => model.threads[thread].tid).join(),
    track: model.pinned >= 0 && String(model.pinned),
    pid: view.pid !== null && String(view.pid),
    ...view.texts,
    tab: view.tab,
  };
  const params = new URLSearchParams(Object.entries(values).flatMap(([key, value]) => value ? [[key, value]] : []));
  for (const { at, name } of view.marks) params.append('mark', `${time(at)},${name}`);
  return `#${String(params).replace(/%2C|%2F/g, decodeURIComponent)}`;
}

/**
 * Whatever makes no sense for this trace is passed over.
 * @param {View} view
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
async function apply(view, params, signal) {
  const get = (/** @type {string} */ key) => params.get(key) ?? '';
  view.chooseBoard(view.boards.find(({ data }) => data.board === get('board')) ?? view.boards[0]);
  const { model } = view;
  const inside = (/** @type {number} */ ns) => Math.max(0, Math.min(ns, model.all.to));
  const rangeOf = (/** @type {string[]} */ texts) => {
    const [from, to] = texts.map((text) => model.parseTimestamp(text));
    return from <= to && from <= model.all.to && to >= 0 ? { from: inside(from), to: inside(to) } : null;
  };
  const shown = rangeOf([get('from'), get('to')]);
  const [id, at = ''] = get('slice').split(',');
  const track = model.byId.get(id);

  view.slice = null;
  view.marked = rangeOf(get('select').split(','));
  model.focus = get('threads').split(',').map((tid) => model.findThread(Number(tid), view.marked?.to ?? shown?.to ?? Infinity))
    .filter((thread) => thread > 0);
  model.pinned = /^\d+$/.test(get('track')) ? Number(get('track')) : -1;
  view.pid = /^\d+$/.test(get('pid')) ? Number(get('pid')) : null;
  view.texts = { filter: get('filter'), search: get('search'), sql: get('sql') };
  view.marks = params.getAll('mark').map((text) => ({ at: model.parseTimestamp(text.split(',')[0]), name: text.replace(/^[^,]*,?/, '') }))
    .filter((mark) => mark.at === inside(mark.at));
  view.tab = get('tab') || view.tab;
  if (shown) view.show(shown.from, shown.to - shown.from);
  else view.frame(view.marked ?? model.all);
  if (track && !isNaN(model.parseTimestamp(at))) {
    const slice = await model.source.sliceAt(track, model.parseTimestamp(at), 0);
    signal.throwIfAborted();
    view.slice ??= slice;
  }

  const worst = model.report.latencies.find(({ kind, name }) => [kind, `${kind}:${name}`].includes(get('case')));
  if (worst) {
    view.worst = worst;
    view.kind = worst.kind;
    view.tab = worst.kind === 'syscall' ? 'System calls' : 'Hot spots';
  }
  view.changed('board', 'rows', 'marks');
  if (worst) await showWorstCase(view, worst, signal);
}

/**
 * Goes to what the address says, if anything, and from then on keeps the two alike.
 * @param {View} view
 */
export async function bindAddress(view) {
  let known = location.hash;
  const start = latestOnly();
  const follow = () => {
    known = location.hash;
    return start((signal) => apply(view, new URLSearchParams(known.slice(1)), signal));
  };
  let timer = 0;
  const note = () => {
    timer ||= setTimeout(() => {
      timer = 0;
      // The address changes a moment before its event comes, and must last until then.
      if (location.hash !== known || describe(view) === known) return;
      history.replaceState(null, '', describe(view));
      known = location.hash;
    }, SETTLE_MS);
  };

  const first = byId('first-view').getAttribute('content');
  if (first && location.hash.length <= 1) history.replaceState(null, '', `#${first}`);
  addEventListener('hashchange', follow);
  if (location.hash.length > 1) await follow();
  for (const change of ['view', 'rows', 'tab', 'marks', 'text']) view.addEventListener(change, note);
}
