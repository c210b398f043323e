// Which rows the timeline has, and their labels.

/** @import { View } from './view.js' */
/** @import { TraceEvent, Track, TrackType } from './types.js' */
import { el, swatch } from './dom.js';
import { counted, formatCount, formatPercent, matcher } from './format.js';

const NAMED_TRACKS_AT_FIRST = 6;

/**
 * @typedef {object} Row
 * @property {string} style The label's classes.
 * @property {string} name
 * @property {number} height
 * @property {number} top
 * @property {string} [id]
 * @property {string} [share]
 * @property {string} [colour]
 * @property {Track} [track]
 * @property {Track[]} [usage] Threads whose CPU time is drawn as one graph.
 * @property {TraceEvent[]} [marks]
 * @property {TraceEvent[]} [ticks]
 * @property {number} [cpu]
 * @property {number} [thread]
 * @property {number|string} [folds] What a click on its label opens or shuts.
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
 * @param {TrackType} type
 * @returns {Row}
 */
function laneRow(track, { row_title: title, handler }) {
  const height = track.graph ? 28 : title ? handler ? 13 : 16 : track.place === 'cpu' ? 24 : 21;
  return { style: 'minor', name: track.depth ? '' : track.name ?? title ?? '', height, top: 0, track };
}

/**
 * @param {string} name
 * @returns {Row}
 */
function headingRow(name) {
  return { style: 'first heading', name, height: 18, top: 0 };
}

export class Layout {
  /** @param {View} view */
  constructor(view) {
    const { model } = view;
    const { types } = model.data;
    // An owner's main row comes first, then what its program marked, then what has deadlines.
    const lead = (/** @type {string} */ kind) =>
      !types[kind].row_title ? 0 : types[kind].marked ? 1 : types[kind].deadline ? 2 : 3;
    const kinds = Object.keys(types).sort((a, b) => lead(a) - lead(b));
    const tracks = [...model.tracks].sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || a.depth - b.depth);
    const on = (/** @type {string} */ place) => tracks.filter((track) => track.place === place);

    this.view = view;
    this.byCpu = groupBy(on('cpu'), (track) => track.owner);
    this.byThread = groupBy(on('thread'), (track) => track.owner);
    this.byName = groupBy(on('named').sort((a, b) => a.owner - b.owner), (track) => track.owner);
    // A graph that never moves says least.
    const flat = (/** @type {Track[]} */ [{ graph }]) => Number(!!graph && !(graph.min < graph.max));
    this.byKind = groupBy([...this.byName.values()].sort((a, b) =>
      kinds.indexOf(a[0].kind) - kinds.indexOf(b[0].kind) || flat(a) - flat(b)), ([track]) => kinds.indexOf(track.kind));
    this.owners = new Map([...this.byName].map(([owner, [track]]) => [owner, model.trackOwner(track)]));
    this.marks = groupBy(model.marks.filter((event) => event.thread > 0), (e) => e.thread);
    // Without the scheduler's events, a CPU's row shows when it wrote any.
    this.ticks = groupBy(model.tracks.some(({ kind }) => kind === 'cpu') ? [] :
      model.events.filter((event) => !event.user && !event.logged), (event) => event.cpu);
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<number, Row>} */
    this.threadRows = new Map();
    /** @type {Row[]} */
    this.caseRows = [];
  }

  /** @param {number[]} threads */
  timeOf(threads) {
    return threads.reduce((sum, thread) => sum + (this.view.model.cpuTime.get(thread) ?? 0), 0);
  }

  /** @param {number[]} threads */
  shareOf(threads) {
    const { cpuTime, all } = this.view.model;
    return cpuTime.size ? formatPercent(100 * this.timeOf(threads) / all.to) : '';
  }

  /**
   * An owner's rows: one that bears its name, and its other tracks below.
   * @param {Track[]} tracks
   * @param {Omit<Row, 'height'|'top'>} owner
   * @returns {Row[]}
   */
  ownerRows(tracks, { cpu, thread, ...owner }) {
    const { types } = this.view.model.data;
    const lanes = tracks.map((track) => laneRow(track, types[track.kind]));
    const main = tracks.length && !types[tracks[0].kind].row_title ? lanes.shift() : null;
    const style = `minor ${owner.style.replace(/first|cpu/g, '')}`;
    return [{ height: 21, top: 0, ...main, ...owner, cpu, thread },
      ...lanes.map((lane) => ({ ...lane, style, cpu, thread }))];
  }

  /**
   * @param {number} thread
   * @param {string} style
   */
  rowsOfThread(thread, style) {
    const { name, tid } = this.view.model.threads[thread];
    const rows = this.ownerRows(this.byThread.get(thread) ?? [], {
      style, name, thread, id: String(tid), share: this.shareOf([thread]),
      colour: this.view.model.threadColour(thread), marks: this.marks.get(thread),
    });
    this.threadRows.set(thread, rows[0]);
    return rows;
  }

  /**
   * @param {number} leader
   * @param {number[]} threads
   * @returns {Row[]}
   */
  rowsOfProcess(leader, threads) {
    const { model, toggled } = this.view;
    if (threads.length === 1) return this.rowsOfThread(threads[0], 'first');
    const { process, pid } = model.threads[threads[0]];
    const open = !toggled.has(leader);
    return [{
      style: 'first process', name: `${open ? '▾' : '▸'} ${process}`, id: String(pid), height: 22,
      top: 0, share: this.shareOf(threads), folds: leader, colour: model.threadColour(threads[0]),
      usage: threads.flatMap((thread) => model.stateTracks.get(thread) ?? []),
    }, ...(open ? threads.flatMap((thread) => this.rowsOfThread(thread, 'inner')) : [])];
  }

  rowsOfCpus() {
    const busy = new Map(this.view.model.report.cpus.map((cpu) => [cpu.cpu, cpu.busy_percent]));
    return [...new Set([...this.byCpu.keys(), ...this.ticks.keys()])].sort((a, b) => a - b).flatMap((cpu) =>
      this.ownerRows(this.byCpu.get(cpu) ?? [], {
        style: 'first cpu', name: cpu < 0 ? 'Events' : `CPU ${cpu}`, cpu, ticks: this.ticks.get(cpu),
        share: this.ticks.size ? 'events' : formatPercent(busy.get(cpu) ?? null),
      }));
  }

  /**
   * @param {Track[]} tracks The rows of one named track.
   * @param {string} style
   * @returns {Row[]}
   */
  rowsOfNamedTrack(tracks, style) {
    return tracks.map((track, index) => ({ ...laneRow(track, this.view.model.data.types[track.kind]),
      style, name: index ? '' : track.name ?? '', id: index ? '' : this.owners.get(track.owner) }));
  }

  /**
   * A kind can have thousands, so it shows a few until its heading is clicked.
   * @param {(text: string) => boolean} matches
   * @returns {Row[]}
   */
  rowsOfNamedTracks(matches) {
    const { model, pinned, toggled } = this.view;
    return [...this.byKind.values()].flatMap((all) => {
      const { kind } = all[0][0];
      const { title } = model.data.types[kind];
      const found = all.filter(([{ owner, name }]) => owner !== pinned && matches(`${name} ${this.owners.get(owner)}`));
      const shown = toggled.has(kind) ? found : found.slice(0, NAMED_TRACKS_AT_FIRST);
      const heading = found.length <= NAMED_TRACKS_AT_FIRST ? headingRow(title) : { folds: kind,
        ...headingRow(`${toggled.has(kind) ? '▾' : '▸'} ${title}: ${shown.length} of ${formatCount(found.length)}`) };
      return found.length ? [heading, ...shown.flatMap((tracks) => this.rowsOfNamedTrack(tracks, 'named'))] : [];
    });
  }

  build() {
    const { model, focus, filter, pinned } = this.view;
    const matches = matcher(filter);
    const threads = [...new Set([...this.byThread.keys(), ...this.marks.keys()])]
      .filter((thread) => !focus.includes(thread) &&
        matches(`${model.threadName(thread)} ${model.threads[thread].process}`))
      .sort((a, b) => this.timeOf([b]) - this.timeOf([a]));
    const processes = [...groupBy(threads, (thread) => model.threads[thread].leader)]
      .sort((a, b) => this.timeOf(b[1]) - this.timeOf(a[1]));

    this.threadRows.clear();
    this.caseRows = [...this.rowsOfNamedTrack(this.byName.get(pinned) ?? [], 'named focus'),
      ...focus.flatMap((thread) => this.rowsOfThread(thread, 'first focus'))];
    this.rows = [
      this.rowsOfCpus(),
      this.rowsOfNamedTracks(matches),
      model.marks.length ?
        [{ style: 'first cpu', name: 'User events', height: 21, top: 0, marks: model.marks }] : [],
      model.messages.length ?
        [{ style: 'first cpu', name: 'Kernel log', height: 21, top: 0, marks: model.messages }] : [],
      this.caseRows.length ? [headingRow('In this case')] : [],
      this.caseRows,
      threads.length || filter ? [headingRow(counted(threads.length, focus.length ? 'other thread' : 'thread'))] : [],
      processes.flatMap(([leader, members]) => this.rowsOfProcess(leader, members)),
    ].flat();
    let top = 0;
    for (const row of this.rows) {
      row.top = top;
      top += row.height;
    }
  }

  labels() {
    const fragment = document.createDocumentFragment();
    for (const { style, name, id, share, colour, height, folds } of this.rows) {
      const label = el('div', `label ${style}`, colour && folds === undefined && swatch(colour),
        el('span', 'name', name), id && el('span', 'dim', id), share && el('span', 'dim share', share));
      label.style.height = `${height}px`;
      if (id) label.title = `${name} (${id})`;
      if (folds !== undefined) {
        label.classList.add('folds');
        label.onclick = () => {
          if (!this.view.toggled.delete(folds)) this.view.toggled.add(folds);
          this.view.changed('rows');
        };
      }
      fragment.append(label);
    }
    return fragment;
  }
}
