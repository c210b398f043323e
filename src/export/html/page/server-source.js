// The source of a page that `tracerec view` serves. It asks for what is in sight.

/** @import { Model } from './model.js' */
/** @import { Diagnosis, Drawing, EventQuery, Latency, PackedRow, Slice, Source, SqlResult, Stack, TimeRange, Totals, Track, Why } from './types.js' */
/** @import { View } from './view.js' */
import { complain, pending } from './pending.js';
import { unpackRow } from './pieces.js';
import { Refusal, call, parseExactly, parseFrom } from './rpc.js';

const ROWS_AT_ONCE = 200;
const MOST_KEPT_ROWS = 5000;
const EVENTS_AT_ONCE = 500;
const MOST_ROWS = 1000;
const MOST_STACKS = 20000;

/** @implements {Source} */
export class ServerSource {
  /**
   * @param {Model} model
   * @param {string|null} baseline The path of the trace to compare with.
   * @param {string} trace What the server calls this one.
   */
  constructor(model, baseline, trace) {
    this.model = model;
    this.baseline = baseline;
    this.server = this;
    /** What says which trace a call is about. */
    this.subject = { trace, board: model.data.board };
    /** @type {Map<Track, Drawing & {key: string}>} The latest of each row, and the view that it is for. */
    this.drawn = new Map();
    /** @type {Promise<void>|null} The call for rows that is under way. */
    this.asking = null;
    this.failedKey = '';
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  call(method, params, signal) {
    return call(method, { ...this.subject, ...params }, { signal, parse: (text) => parseFrom(text, this.model.data.origin) });
  }

  /** @param {TimeRange} range */
  times({ from, to }) {
    return { from: this.model.timestamp(from), to: this.model.timestamp(to) };
  }

  hasDetail() {
    return true;
  }

  /** @param {View} view */
  parts({ from, to }) {
    return [{ range: { from, to }, exact: true }];
  }

  /** @param {Track} track */
  drawing(track) {
    return this.drawn.get(track) ?? {};
  }

  /**
   * @param {Track[]} tracks
   * @param {TimeRange} wanted
   * @param {number} width
   */
  async draw(tracks, wanted, width) {
    const range = { from: Math.min(Math.floor(wanted.from), this.model.data.duration_ns - 1), to: Math.ceil(wanted.to) };
    /** @type {{rows: PackedRow[], labels: string[]}} */
    const { rows, labels } = await call('trace.timeline',
      { ...this.subject, ...this.times(range), width: Math.round(width), rows: tracks.map(({ id }) => id) });
    return rows.map((row, i) => unpackRow(this.model, tracks[i], row, range, labels));
  }

  /**
   * One call is under way at a time. The repainting that follows it asks for what is lacking then.
   * @param {Track[]} tracks The most urgent first.
   * @param {View} view
   */
  fetch(tracks, view) {
    const key = `${view.from} ${view.to} ${view.width}`;
    const lacking = [...new Set(tracks)].filter((track) => this.drawn.get(track)?.key !== key).slice(0, ROWS_AT_ONCE);
    if (this.asking || !lacking.length || key === this.failedKey) return;
    if (this.drawn.size > MOST_KEPT_ROWS + tracks.length) this.drawn.clear();
    this.asking = pending(this.draw(lacking, view, view.width).then((drawings) => {
      drawings.forEach((drawing, i) => this.drawn.set(lacking[i], { ...drawing, key }));
      complain('');
    }, (error) => {
      this.failedKey = key;
      this.drawn.clear();
      complain(error);
    }).finally(() => {
      this.asking = null;
      view.changed('view');
    }));
  }

  /** @param {number} width */
  async wholeDrawings(width) {
    const { cpuTracks, all } = this.model;
    const drawings = [];
    for (let i = 0; i < cpuTracks.length; i += ROWS_AT_ONCE) {
      drawings.push(...await this.draw(cpuTracks.slice(i, i + ROWS_AT_ONCE), all, width));
    }
    return drawings;
  }

  /**
   * @param {Track} track
   * @param {number} at
   * @param {number} reach
   * @param {number} step
   * @returns {Promise<Slice|null>}
   */
  async sliceAt(track, at, reach, step = 0) {
    const { slice } = await this.call('trace.slice',
      { row: track.id, at: this.model.timestamp(Math.floor(at)), reach: `${Math.round(reach)}ns`, step });
    return slice && { ...slice, track, from: slice.from_ns, to: slice.to_ns };
  }

  /**
   * @param {TimeRange} range
   * @param {AbortSignal} signal
   * @returns {Promise<Totals>}
   */
  async totals(range, signal) {
    const params = { ...this.times(range), limit: MOST_ROWS };
    const [usage, info] = await Promise.all([this.call('trace.cpu_usage', params, signal), this.call('trace.info', params, signal)]);
    /** @type {{tid: number, name: string, states_ns: Record<string, number>}[]} */
    const threads = usage.threads;
    return { cpus: usage.cpus, error_ns: 0, threads_left_out: usage.omitted.threads ?? 0,
      threads: threads.map(({ tid, name, states_ns }) => ({ name: `${name} (${tid})`, states_ns })),
      events: info.omitted.event_counts ? null : Object.values(info.event_counts).reduce((sum, count) => sum + count, 0) };
  }

  /**
   * @param {EventQuery} query
   * @param {AbortSignal} [signal]
   */
  async events({ range, start = 0, name, cpu, words = '', user, cursor }, signal) {
    const wanted = words.split(/\s+/).filter((word) => word && word !== '-');
    const { from, to } = range ?? { from: start, to: this.model.all.to };
    /** @type {{next_cursor: string|null, events: {ts_ns: number, cpu: number|null, tid: number|null, thread: string, event: string, text: string}[]}} */
    const page = await this.call('trace.events', { ...this.times({ from, to }), cursor, cpu, words: wanted, user_only: user,
      events: name?.replace(/[*?[\\]/g, '\\$&'), limit: EVENTS_AT_ONCE }, signal);
    return { cursor: page.next_cursor ?? undefined, events: page.events.map(({ ts_ns, cpu, tid, thread, event, text }) =>
      ({ at: ts_ns, cpu: cpu ?? -1, tid, name: event, text: text.trim(), user: !!user,
        thread: tid === null ? '' : tid ? `${thread} (${tid})` : 'idle' })) };
  }

  /**
   * @param {string} text
   * @param {number} from
   * @param {AbortSignal} signal
   */
  async search(text, from, signal) {
    /** @type {{count: number, earlier: number, hits: {row: string, name: string, from_ns: number, to_ns: number}[]}} */
    const found = await this.call('trace.search', { text, from: this.model.timestamp(from), limit: MOST_ROWS }, signal);
    return { ...found, hits: found.hits.flatMap(({ row, name, from_ns, to_ns }) => {
      const track = this.model.byId.get(row);
      return track ? [{ track, name, from: from_ns, to: to_ns }] : [];
    }) };
  }

  /**
   * @param {Latency} row
   * @param {AbortSignal} signal
   */
  async explain({ kind, max_tid: tid, max_at_ns: to, max_ns: ns }, signal) {
    return tid && tid > 0 && ns ? this.why(tid, { from: to - ns, to }, kind === 'wakeup', signal) : {};
  }

  /**
   * @param {number} tid
   * @param {TimeRange} range
   * @param {boolean} wakeup
   * @param {AbortSignal} signal
   * @returns {Promise<{why?: Why, no_why?: string}>}
   */
  async why(tid, range, wakeup, signal) {
    try {
      return { why: await this.call('trace.why', { ...this.times(range), thread: String(tid), worst_wakeup: wakeup }, signal) };
    } catch (error) {
      if (error instanceof Refusal) return { no_why: error.message };
      throw error;
    }
  }

  /**
   * @param {TimeRange|'baseline'} of
   * @param {AbortSignal} signal
   * @returns {Promise<{stacks: Stack[], omitted: {stacks?: number}, incomplete: boolean}>}
   */
  stacks(of, signal) {
    return this.call('trace.stacks', { limit: MOST_STACKS, ...(of === 'baseline' ? { trace: of } : this.times(of)) }, signal);
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Diagnosis>}
   */
  diagnose(signal) {
    return this.call('trace.diagnose', { board: undefined }, signal);
  }

  /**
   * @param {string|undefined} query
   * @param {AbortSignal} signal
   * @returns {Promise<SqlResult>}
   */
  sql(query, signal) {
    return call('trace.sql', { trace: this.subject.trace, query, limit: MOST_ROWS }, { signal, parse: parseExactly });
  }
}
