// Which rows one board has on the timeline.

/** @import { Model } from './model.js' */
/** @import { View } from './view.js' */
/** @import { Track } from './types.js' */
import { counted, formatCount, formatPercent, matcher } from './format.js';

const NAMED_TRACKS_AT_FIRST = 6;

/**
 * @typedef {object} Row
 * @property {string} style The label's classes.
 * @property {string} name
 * @property {number} height
 * @property {string} [id]
 * @property {string} [share]
 * @property {string} [colour]
 * @property {Track} [track]
 * @property {Track[]} [usage] Threads whose CPU time is drawn as one graph.
 * @property {Track} [marks]
 * @property {number} [cpu]
 * @property {number} [thread]
 * @property {() => void} [click] What a click on its label does.
 */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} key
 */
function groupBy(items, key) {
  /** @type {Map<number, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    if (!groups.get(key(item))?.push(item)) groups.set(key(item), [item]);
  }
  return groups;
}

/**
 * @param {Track} track
 * @returns {Row}
 */
function laneRow(track) {
  const { row_title: title, handler, graph, shape } = track.type;
  const height = graph ? 28 : title ? handler ? 13 : 16 : track.place === 'cpu' ? 24 : 21;
  return { style: 'minor', name: track.depth ? '' : track.name ?? title ?? track.type.title, height,
    ...(shape === 'instants' ? { marks: track } : { track }) };
}

/**
 * @param {string} name
 * @param {() => void} [click]
 * @returns {Row}
 */
function headingRow(name, click) {
  return { style: 'first heading', name, height: 18, click };
}

export class BoardRows {
  /**
   * @param {View} view
   * @param {Model} model
   */
  constructor(view, model) {
    const { types } = model.data;
    // An owner's main row comes first, then what its program marked, then what has deadlines.
    const lead = (/** @type {string} */ kind) =>
      !types[kind].row_title ? 0 : types[kind].marked ? 1 : types[kind].deadline ? 2 : 3;
    const order = new Map(Object.keys(types).sort((a, b) => lead(a) - lead(b)).map((kind, place) => [kind, place]));
    const rank = (/** @type {Track} */ track) => order.get(track.kind) ?? 0;
    const tracks = [...model.tracks].sort((a, b) => rank(a) - rank(b) || a.depth - b.depth);
    const on = (/** @type {string} */ place) => tracks.filter((track) => track.place === place);

    this.view = view;
    this.model = model;
    this.byCpu = groupBy(on('cpu'), (track) => track.owner);
    this.byThread = groupBy(on('thread'), (track) => track.owner);
    this.byName = groupBy(on('named').sort((a, b) => a.owner - b.owner), (track) => track.owner);
    this.ofTrace = on('trace');
    // A graph that never moves says least.
    const flat = (/** @type {Track[]} */ [{ type, min, max }]) => Number(type.graph && min === max);
    this.byKind = groupBy([...this.byName.values()].sort((a, b) => rank(a[0]) - rank(b[0]) || flat(a) - flat(b)),
      ([track]) => rank(track));
    this.owners = new Map([...this.byName].map(([owner, [track]]) => [owner, model.trackOwner(track)]));
  }

  /** @param {number[]} threads */
  timeOf(threads) {
    return threads.reduce((sum, thread) => sum + this.model.threads[thread].running_ns, 0);
  }

  /** @param {number[]} threads */
  shareOf(threads) {
    const { stateTracks, own } = this.model;
    return stateTracks.size ? formatPercent(100 * this.timeOf(threads) / Math.max(own.to - own.from, 1)) : '';
  }

  /**
   * Whether it was clicked open or shut, and the click that turns it back.
   * @param {string|number} what
   * @returns {[boolean, () => void]}
   */
  fold(what) {
    const { toggled } = this.view;
    const key = `${this.model.data.board} ${what}`;
    return [toggled.has(key), () => toggled.delete(key) || toggled.add(key)];
  }

  /**
   * An owner's rows: one that bears its name and its plain events, and its other tracks below.
   * @param {Track[]} tracks
   * @param {Omit<Row, 'height'>} owner
   * @returns {Row[]}
   */
  ownerRows(tracks, { cpu, thread, ...owner }) {
    const own = tracks.filter(({ type }) => !type.row_title).map(laneRow);
    const style = `minor ${owner.style.replace(/first|cpu/g, '')}`;
    return [{ ...Object.assign({ height: 21 }, ...own), ...owner, cpu, thread },
      ...tracks.filter(({ type }) => type.row_title).map((track) => ({ ...laneRow(track), style, cpu, thread }))];
  }

  /**
   * @param {number} thread
   * @param {string} style
   */
  rowsOfThread(thread, style) {
    const { name, tid } = this.model.threads[thread];
    return this.ownerRows(this.byThread.get(thread) ?? [],
      { style, name, thread, id: String(tid), share: this.shareOf([thread]), colour: this.model.threadColour(thread) });
  }

  /**
   * @param {number} leader
   * @param {number[]} threads
   * @returns {Row[]}
   */
  rowsOfProcess(leader, threads) {
    const { model } = this;
    if (threads.length === 1) return this.rowsOfThread(threads[0], 'first');
    const { process, pid } = model.threads[threads[0]];
    const [shut, click] = this.fold(leader);
    return [{
      style: 'first process', name: `${shut ? '▸' : '▾'} ${process}`, id: String(pid), height: 22,
      share: this.shareOf(threads), click, colour: model.threadColour(threads[0]),
      usage: threads.flatMap((thread) => model.stateTracks.get(thread) ?? []),
    }, ...(shut ? [] : threads.flatMap((thread) => this.rowsOfThread(thread, 'inner')))];
  }

  rowsOfCpus() {
    const busy = new Map(this.model.report.cpus.map((cpu) => [cpu.cpu, cpu.busy_percent]));
    return [...this.byCpu].sort(([a], [b]) => a - b).flatMap(([cpu, tracks]) => this.ownerRows(tracks, {
      style: 'first cpu', name: `CPU ${cpu}`, cpu,
      share: tracks.some(({ kind }) => kind === 'event') ? 'events' : formatPercent(busy.get(cpu) ?? null),
    }));
  }

  /**
   * @param {Track[]} tracks The rows of one named track.
   * @param {string} style
   * @returns {Row[]}
   */
  rowsOfNamedTrack(tracks, style) {
    return tracks.map((track, index) => ({ ...laneRow(track),
      style, name: index ? '' : track.name ?? '', id: index ? '' : this.owners.get(track.owner) }));
  }

  /**
   * A kind can have thousands, so it shows a few until its heading is clicked.
   * @param {(text: string) => boolean} matches
   * @param {(thread: number|undefined) => boolean} isOfProcess
   * @returns {Row[]}
   */
  rowsOfNamedTracks(matches, isOfProcess) {
    return [...this.byKind.values()].flatMap((all) => {
      const { kind, type: { title } } = all[0][0];
      const [open, click] = this.fold(kind);
      const found = all.filter(([{ owner, name, leader }]) =>
        owner !== this.model.pinned && isOfProcess(leader) && matches(`${name} ${this.owners.get(owner)}`));
      const shown = open ? found : found.slice(0, NAMED_TRACKS_AT_FIRST);
      const heading = found.length <= NAMED_TRACKS_AT_FIRST ? headingRow(title) :
        headingRow(`${open ? '▾' : '▸'} ${title}: ${shown.length} of ${formatCount(found.length)}`, click);
      return found.length ? [heading, ...shown.flatMap((tracks) => this.rowsOfNamedTrack(tracks, 'named'))] : [];
    });
  }

  /**
   * Its rows in three lists, so that those of a case can be found, and come before all other threads.
   * @returns {{upper: Row[], inCase: Row[], lower: Row[]}}
   */
  build() {
    const { model, view } = this;
    const { focus, pinned } = model;
    const pid = view.model === model ? view.pid : null;
    const matches = matcher(view.texts.filter);
    const isOfProcess = (/** @type {number|undefined} */ thread) => pid === null || (thread !== undefined && model.pidOf(thread) === pid);
    const threads = [...this.byThread.keys()]
      .filter((thread) => !focus.includes(thread) && isOfProcess(thread) &&
        matches(`${model.threadName(thread)} ${model.threads[thread].process}`))
      .sort((a, b) => model.threads[b].running_ns - model.threads[a].running_ns || a - b);
    const processes = [...groupBy(threads, (thread) => model.threads[thread].leader)]
      .map(([leader, members]) => ({ leader, members, ns: this.timeOf(members) })).sort((a, b) => b.ns - a.ns);
    const count = counted(threads.length, focus.length ? 'other thread' : 'thread');
    const heading = pid === null ? headingRow(count) : headingRow(`✕ ${count} of ${pid}`, () => { view.pid = null; });

    return {
      upper: [this.rowsOfCpus(), this.rowsOfNamedTracks(matches, isOfProcess), this.ofTrace.map((track) =>
        ({ ...laneRow(track), style: 'first cpu', name: track.depth ? '' : track.type.title, height: 21 }))].flat(),
      inCase: [...this.rowsOfNamedTrack(this.byName.get(pinned) ?? [], 'named focus'),
        ...focus.flatMap((thread) => this.rowsOfThread(thread, 'first focus'))],
      lower: [threads.length || view.texts.filter || pid !== null ? [heading] : [],
        processes.flatMap(({ leader, members }) => this.rowsOfProcess(leader, members))].flat(),
    };
  }
}
