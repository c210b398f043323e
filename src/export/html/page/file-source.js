// The source of a page that is a file: every slice in some windows, and an overview elsewhere.

/** @import { Model } from './model.js' */
/** @import { Drawing, EventQuery, FileData, FileRow, Hit, Latency, Part, Slice, Source, TimeRange, TraceEvent, Track } from './types.js' */
/** @import { View } from './view.js' */
import { CUT, Detail, HAS_RESULT, MISSED } from './file-detail.js';
import { totalsOf } from './file-totals.js';
import { formatValue, matcher } from './format.js';
import { lowerBound, unpackRow } from './pieces.js';

const NARROWEST_WINDOW_PX = 60;
const NO_PRIORITY = -32768;

/** @param {FileData} data */
function unpackEvents({ events, strings }) {
  /** @type {(TraceEvent & {writer: number})[]} */
  const all = [];
  for (let i = 0, at = 0; i < events.length; i += 6) {
    all.push({ at: at += events[i], cpu: events[i + 1], writer: events[i + 2], tid: null, thread: '',
      name: strings[events[i + 3]], text: strings[events[i + 4]], user: events[i + 5] === 1 });
  }
  return all;
}

/** @implements {Source} */
export class FileSource {
  /**
   * @param {Model} model
   * @param {FileData} data
   */
  constructor(model, data) {
    this.model = model;
    this.file = data;
    this.windows = data.windows.map((window) => ({ from: window.from_ns, to: window.to_ns }));
    /** @type {Map<string, FileRow>} */
    this.rows = new Map(data.tracks.map((row) => [row.id, row]));
    /** @type {Map<Track, {overview: Drawing, detail: Detail}>} */
    this.unpacked = new Map();
    this.allEvents = unpackEvents(data);
    for (const event of this.allEvents) {
      Object.assign(event, { tid: model.threads[event.writer]?.tid ?? null, thread: model.threadName(event.writer) });
    }
  }

  /** @param {Track} track */
  unpack(track) {
    let known = this.unpacked.get(track);
    if (!known) {
      const row = /** @type {FileRow} */ (this.rows.get(track.id));
      const overview = unpackRow(this.model, track, row, this.model.all, this.file.labels);
      this.unpacked.set(track, known = { overview, detail: new Detail(track, row, this.file, overview) });
    }
    return known;
  }

  /** @param {TimeRange} range */
  hasDetail({ from, to }) {
    return this.file.whole || this.windows.some((window) => window.from <= from && to <= window.to);
  }

  /** @param {View} view */
  parts(view) {
    /** @type {Part[]} */
    const parts = [];
    let done = view.from;
    for (const { from, to } of this.file.whole ? [this.model.all] : this.windows) {
      if (to <= view.from || from >= view.to) continue;
      if (!this.file.whole && view.x(to) - view.x(from) < NARROWEST_WINDOW_PX) continue;
      if (from > done) parts.push({ range: { from: done, to: from }, exact: false });
      parts.push({ range: { from: Math.max(from, done), to: done = Math.min(to, view.to) }, exact: true });
    }
    if (done < view.to) parts.push({ range: { from: done, to: view.to }, exact: false });
    return parts;
  }

  /**
   * @param {Track} track
   * @param {boolean} exact
   */
  drawing(track, exact) {
    const { overview, detail } = this.unpack(track);
    return exact ? detail.drawing : overview;
  }

  async wholeDrawings() {
    return this.model.cpuTracks.map((track) => this.drawing(track, this.file.whole));
  }

  /**
   * @param {Track} track
   * @param {number} index
   * @returns {Slice}
   */
  describe(track, index) {
    const { states, strings } = this.file;
    const { type, kind } = track;
    const { from, to, label, thread, number, flag, args } = this.unpack(track).detail.get(index);
    const slice = { track, from, to, args, other: thread < 0 ? undefined : thread };
    if (kind === 'cpu') {
      return { ...slice, name: '', other: label, next_state: states[flag], priority: number === NO_PRIORITY ? undefined : number };
    }
    if (kind === 'state') {
      return { ...slice, name: states[label], interrupt: strings[-2 - thread], cpu: number, waker_cpu: flag };
    }
    return { ...slice, name: strings[label], cut: !!(flag & CUT), missed: !!(flag & MISSED),
      result: flag & HAS_RESULT ? number : undefined, id: type.result ? undefined : number };
  }

  /**
   * @param {Track} track
   * @param {number} at
   * @param {number} reach
   * @param {number} step
   * @returns {Promise<Slice|null>}
   */
  async sliceAt(track, at, reach, step = 0) {
    const { overview, detail } = this.unpack(track);
    const points = overview.values ?? overview.marks;
    const inFull = detail.drawing.slices?.find(at, 0) !== -1 || this.hasDetail({ from: at, to: at });
    const pieces = points ?? (inFull ? detail.drawing.slices : overview.slices);
    const found = pieces?.find(at, reach) ?? -1;
    const index = found + step;
    if (!pieces || found < 0 || pieces.start[index] === undefined) return null;
    if (!points && inFull) return this.describe(track, detail.indexes[index]);

    const [from, to, label] = [pieces.start[index], pieces.end[index], pieces.label[index]];
    if (overview.values) {
      const thinned = this.rows.get(track.id)?.thinned && !this.hasDetail({ from, to });
      return { track, from, to, args: {}, name: formatValue(label, null), value: label,
        note: thinned ? 'The overview keeps only some of the values.' : undefined };
    }
    return !points && pieces.count[index] > 1 ? null : { track, from, to, args: {}, name: pieces.names[label] ?? '',
      other: track.kind === 'cpu' ? label : undefined, note: points ? undefined : 'The overview has no more about it.' };
  }

  /** @param {TimeRange} wanted */
  async totals(wanted) {
    const range = { from: Math.max(wanted.from, this.model.own.from), to: Math.min(wanted.to, this.model.own.to) };
    const before = (/** @type {number} */ at) => lowerBound(this.allEvents.length, (i) => this.allEvents[i].at, at);
    const exact = this.hasDetail(range) && !this.file.slices_left_out;
    const totals = totalsOf(this, range, exact);
    return totals && { ...totals, events: exact && !this.file.events_left_out ? before(range.to + 1) - before(range.from) : null };
  }

  /** @param {EventQuery} query */
  async events({ range = this.model.all, name, cpu, words = '', user }) {
    const matches = matcher(words);
    return { total: this.allEvents.length, events: this.allEvents.filter((event) => event.at >= range.from && event.at <= range.to &&
      (!name || event.name === name) && (cpu === undefined || cpu === event.cpu) && (!user || event.user) &&
      (!words || matches(`${event.thread} ${event.name} ${event.text}`))) };
  }

  /**
   * @param {string} text
   * @param {number} from
   */
  async search(text, from) {
    const wanted = text.toLowerCase();
    /** @type {Hit[]} */
    const all = [];
    for (const track of this.model.tracks) {
      if (['cpu', 'state', 'event'].includes(track.kind) || (track.kind === 'user_event' && track.place === 'thread')) continue;
      const { marks, slices } = this.drawing(track, true);
      const pieces = marks ?? slices;
      pieces?.label.forEach((label, i) => {
        const name = pieces.names[label];
        if (name.toLowerCase().includes(wanted)) all.push({ track, name, from: pieces.start[i], to: pieces.end[i] });
      });
    }
    const hits = all.filter((hit) => hit.from >= from).sort((a, b) => a.from - b.from);
    return { hits, count: all.length, earlier: all.length - hits.length };
  }

  /** @param {Latency} row */
  async explain({ why, no_why }) {
    return { why, no_why };
  }
}
