// Which rows the timeline has, and their labels.

/** @import { View } from './view.js' */
/** @import { TraceEvent, Track, TrackType } from './types.js' */
import { el, swatch } from './dom.js';
import { counted, formatPercent, matcher } from './format.js';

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
 * @property {number} [process]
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
  const height = title ? handler ? 13 : 16 : track.place === 'cpu' ? 24 : 21;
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
    // An owner's main row comes first, and then what its program marked.
    const lead = (/** @type {string} */ kind) => !types[kind].row_title ? 0 : types[kind].marked ? 1 : 2;
    const kinds = Object.keys(types).sort((a, b) => lead(a) - lead(b));
    const tracks = [...model.tracks].sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || a.depth - b.depth);
    const on = (/** @type {string} */ place) => tracks.filter((track) => track.place === place);

    this.view = view;
    this.byCpu = groupBy(on('cpu'), (track) => track.owner);
    this.byThread = groupBy(on('thread'), (track) => track.owner);
    this.byKind = groupBy(on('named').sort((a, b) => a.owner - b.owner), (track) => kinds.indexOf(track.kind));
    this.marks = groupBy(model.userEvents.filter((event) => event.thread > 0), (e) => e.thread);
    // Without the scheduler's events, a CPU's row shows when it wrote any.
    this.ticks = groupBy(model.tracks.some(({ kind }) => kind === 'cpu') ? [] :
      model.events.filter((event) => !event.user), (event) => event.cpu);
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<number, Row>} */
    this.threadRows = new Map();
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
    const { model, collapsed } = this.view;
    if (threads.length === 1) return this.rowsOfThread(threads[0], 'first');
    const { process, pid } = model.threads[threads[0]];
    const open = !collapsed.has(leader);
    return [{
      style: 'first process', name: `${open ? '▾' : '▸'} ${process}`, id: String(pid), height: 22,
      top: 0, share: this.shareOf(threads), process: leader, colour: model.threadColour(threads[0]),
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

  rowsOfNamedTracks() {
    const { types } = this.view.model.data;
    return [...this.byKind.values()].flatMap((tracks) =>
      [headingRow(types[tracks[0].kind].title), ...tracks.map((track) => laneRow(track, types[track.kind]))]);
  }

  build() {
    const { model, focus, filter } = this.view;
    const matches = matcher(filter);
    const threads = [...new Set([...this.byThread.keys(), ...this.marks.keys()])]
      .filter((thread) => !focus.includes(thread) &&
        matches(`${model.threadName(thread)} ${model.threads[thread].process}`))
      .sort((a, b) => this.timeOf([b]) - this.timeOf([a]));
    const processes = [...groupBy(threads, (thread) => model.threads[thread].leader)]
      .sort((a, b) => this.timeOf(b[1]) - this.timeOf(a[1]));

    this.threadRows.clear();
    this.rows = [
      this.rowsOfCpus(),
      this.rowsOfNamedTracks(),
      model.userEvents.length ?
        [{ style: 'first cpu', name: 'User events', height: 21, top: 0, marks: model.userEvents }] : [],
      focus.length ? [headingRow('In this case')] : [],
      focus.flatMap((thread) => this.rowsOfThread(thread, 'first focus')),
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
    for (const { style, name, id, share, colour, height, process } of this.rows) {
      const label = el('div', `label ${style}`, colour && process === undefined && swatch(colour),
        el('span', 'name', name), id && el('span', 'dim', id), share && el('span', 'dim share', share));
      label.style.height = `${height}px`;
      if (id) label.title = `${name} (${id})`;
      if (process !== undefined) {
        label.onclick = () => {
          if (!this.view.collapsed.delete(process)) this.view.collapsed.add(process);
          this.view.changed('rows');
        };
      }
      fragment.append(label);
    }
    return fragment;
  }
}
