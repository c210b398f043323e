/** @import { Latency, Overview, Source, TimeRange, Track } from './types.js' */
import { colourAt } from './format.js';
import { joinRanges } from './pieces.js';

/** What the page knows of one board's trace from the start. For the rest it asks its source. */
export class Model {
  /**
   * @param {Overview} data
   * @param {(model: Model) => Source} makeSource
   */
  constructor(data, makeSource) {
    this.data = data;
    this.report = data.report;
    this.threads = data.threads;
    this.all = { from: 0, to: Math.max(data.duration_ns, 1) };
    const { start_ns: start, end_ns: end } = data.report.info;
    /** The part of the page's time that this board's trace covers. */
    this.own = { from: Math.max(Number(start), 0), to: Math.min(Number(end), this.all.to) };
    this.gaps = data.report.loss.details.flatMap(({ from_ns: from, to_ns: to, cpu, cause }) =>
      from === null || to === null || cause.startsWith('sample_') ? [] :
        [{ from, to, cpu, user: cause.startsWith('user_') }]);
    this.lost = joinRanges(this.gaps, 0);
    /** @type {Track[]} */
    this.tracks = data.tracks.map((track) => ({ ...track, model: this, type: data.types[track.kind] }));
    this.byId = new Map(this.tracks.map((track) => [track.id, track]));
    this.cpuTracks = this.tracks.filter((track) => track.kind === 'cpu' && !track.depth);
    this.stateTracks = new Map(this.tracks.filter((track) => track.kind === 'state' && !track.depth)
      .map((track) => [track.owner, track]));
    this.cases = new Map(data.cases.map((cases) =>
      [`${cases.kind} ${cases.name ?? data.threads[cases.slowest[2]].tid}`, cases]));
    this.ranks = new Map([...this.stateTracks.keys()]
      .sort((a, b) => data.threads[b].running_ns - data.threads[a].running_ns || a - b).map((thread, rank) => [thread, rank]));
    /** @type {number[]} Threads that are shown first. */
    this.focus = [];
    /** The named track that is shown with them, or -1. */
    this.pinned = -1;
    /** @type {Source} */
    this.source = makeSource(this);
  }

  /** @param {number} thread The busiest ones all differ. */
  threadColour(thread) {
    return colourAt(this.ranks.get(thread) ?? Math.abs(thread));
  }

  /**
   * Seconds on the trace's clock, as the command line takes and prints them.
   * @param {number} ns
   */
  timestamp(ns) {
    const whole = BigInt(this.data.origin) + BigInt(Math.round(ns));
    const digits = (whole < 0 ? 0n : whole).toString().padStart(10, '0');
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
  }

  /**
   * The other way round; NaN if it is no timestamp.
   * @param {string} text
   */
  parseTimestamp(text) {
    const [, seconds, fraction = ''] = /^(\d{1,20})(?:\.(\d*))?$/.exec(text) ?? [];
    return seconds ? Number(BigInt(seconds + fraction.padEnd(9, '0').slice(0, 9)) - BigInt(this.data.origin)) : NaN;
  }

  /**
   * @param {string} name
   * @param {TimeRange} range
   * @param {string[]} more
   */
  command(name, { from, to }, ...more) {
    return ['tracerec', name, this.data.argument, '--from', this.timestamp(Math.max(from, 0)),
      '--to', this.timestamp(to), ...more].join(' ');
  }

  /** @param {number|undefined} index */
  threadName(index) {
    const thread = this.threads[index ?? -1];
    if (!thread) return '';
    return thread.tid ? `${thread.name} (${thread.tid})` : 'idle';
  }

  /** @param {number} thread Its process's id, as a report has it. */
  pidOf(thread) {
    const { pid, tid } = this.threads[this.threads[thread].leader];
    return pid < 0 ? tid : pid;
  }

  /**
   * The thread that had the id at that time, or -1.
   * @param {number|null} tid
   * @param {number} at
   */
  findThread(tid, at) {
    return this.threads.reduce((found, thread, index) =>
      thread.tid === tid && (found < 0 || (thread.born_at_ns ?? 0) <= at) ? index : found, -1);
  }

  /**
   * The process or CPU that a named track belongs to.
   * @param {Track} track
   */
  trackOwner({ pid = -1, cpu = -1, leader = -1 }) {
    if (pid <= 0) return cpu < 0 ? '' : `CPU ${cpu}`;
    return this.threads[leader]?.process ?? String(pid);
  }

  /**
   * The slowest cases of a row and the number of its misses, for the kinds that have such a list.
   * @param {Latency} row
   */
  casesOf({ kind, id, name }) {
    const { slowest: all = [], missed = 0 } = this.cases.get(`${kind} ${this.data.types[kind].by_thread ? id : name}`) ?? {};
    const slowest = Array.from({ length: all.length / 5 }, (_, i) => {
      const [from, ns, thread, track, late] = all.slice(5 * i, 5 * i + 5);
      return { from, to: from + ns, thread, track, missed: !!late };
    });
    return { slowest, missed };
  }
}
