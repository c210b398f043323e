/** @import { Latency, PackedTrack, PageData, Slice, TimeRange, TraceEvent, Track } from './types.js' */
import { colourAt } from './format.js';

const BIN_SCALE = 10000;
/** The markers that show as sections and counters. */
const DRAWN_MARKER = /^(E$|E\||[BSFGHC]\|-?\d*\|)/;

/** The bits of a slice's flag. */
export const [CUT, HAS_RESULT, MISSED] = [1, 2, 4];

/**
 * The first index whose value is at least `wanted`, or `count`.
 * @param {number} count
 * @param {(index: number) => number} valueAt
 * @param {number} wanted
 */
export function lowerBound(count, valueAt, wanted) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >>> 1;
    if (valueAt(middle) < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The indexes of the slices that touch a range: the first, and the one after the last.
 * @param {Track} track
 * @param {TimeRange} range
 */
export function slicesIn({ start, end }, { from, to }) {
  return [lowerBound(end.length, (i) => end[i], from),
    lowerBound(start.length, (i) => start[i], Math.floor(to) + 1)];
}

/** @param {Slice} slice */
export function readSlice({ track, index }) {
  const [label, thread, number, flag] = track.slices.slice(6 * index + 2, 6 * index + 6);
  return { from: track.start[index], to: track.end[index], label, thread, number, flag };
}

/**
 * @param {PackedTrack} packed
 * @returns {Track}
 */
function unpackTrack(packed) {
  const start = new Float64Array(packed.slices.length / 6);
  const end = new Float64Array(start.length);
  for (let i = 0, time = 0; i < start.length; i++) {
    start[i] = time += packed.slices[6 * i];
    end[i] = time += packed.slices[6 * i + 1];
  }
  for (let i = 4; i < packed.bins.length; i += 4) packed.bins[i] += packed.bins[i - 4];
  return { ...packed, start, end };
}

/**
 * A counter's value holds until the next one or a gap; one from inside a gap has no length.
 * @param {PackedTrack} packed
 * @param {PageData} data
 * @param {TimeRange[]} gaps Sorted and apart.
 * @returns {Track}
 */
function unpackGraph(packed, data, gaps) {
  const { points = [] } = packed;
  const type = data.types[packed.kind];
  /** @type {number[][]} */
  const [start, end, values] = [[], [], []];
  for (let i = 0, time = 0, gap = 0; i < points.length; i += 2) {
    const value = points[i + 1];
    time += points[i] ?? 0;
    while (gaps[gap]?.to <= time && gaps[gap].from < time) gap++;
    if (value === null) continue;
    const next = i + 2 < points.length ? time + (points[i + 2] ?? 0) : data.duration_ns;
    start.push(time);
    end.push(type.shape === 'counter' ? Math.max(time, Math.min(next, gaps[gap]?.from ?? next)) : next);
    values.push(value);
  }
  return {
    ...packed, start: new Float64Array(start), end: new Float64Array(end), args: [], bins: [],
    slices: values.flatMap((_, index) => [0, 0, index, -1, 0, 0]),
    graph: { values, unit: packed.unit ?? type.unit, min: values.reduce((a, b) => Math.min(a, b), Infinity),
      max: values.reduce((a, b) => Math.max(a, b), -Infinity) },
  };
}

/**
 * Ranges that overlap or nearly touch, as one.
 * @param {TimeRange[]} ranges
 * @param {number} slack
 */
export function joinRanges(ranges, slack) {
  /** @type {TimeRange[]} */
  const joined = [];
  for (const { from, to } of [...ranges].sort((a, b) => a.from - b.from)) {
    const last = joined.at(-1);
    if (last && from <= last.to + slack) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  return joined;
}

/** @param {PageData} data */
function unpackEvents({ events, strings }) {
  /** @type {TraceEvent[]} */
  const all = [];
  for (let i = 0, at = 0; i < events.length; i += 6) {
    all.push({ at: at += events[i], cpu: events[i + 1], thread: events[i + 2],
      name: strings[events[i + 3]], text: strings[events[i + 4]], user: events[i + 5] === 1,
      logged: events[i + 5] === 2 });
  }
  return all;
}

/** The trace, as far as the page holds it. */
export class Model {
  /** @param {PageData} data */
  constructor(data) {
    this.data = data;
    this.report = data.report;
    this.threads = data.threads;
    this.all = { from: 0, to: Math.max(data.duration_ns, 1) };
    this.events = unpackEvents(data);
    this.userEvents = this.events.filter((event) => event.user);
    this.messages = this.events.filter((event) => event.logged);
    this.marks = this.userEvents.filter((event) => !DRAWN_MARKER.test(event.text));
    this.windows = data.windows.map((window) => ({ from: window.from_ns, to: window.to_ns }));
    this.gaps = data.report.loss.details.flatMap(({ from_ns: from, to_ns: to, cpu, cause }) =>
      from === null || to === null || cause.startsWith('sample_') ? [] :
        [{ from, to, cpu, user: cause.startsWith('user_') }]);
    const gaps = joinRanges(this.gaps, 0);
    this.tracks = data.tracks.map((track) => track.points ? unpackGraph(track, data, gaps) : unpackTrack(track));
    this.cases = new Map(data.cases.map((cases) =>
      [`${cases.kind} ${cases.name ?? data.threads[cases.slowest[2]].tid}`, cases]));
    this.stateTracks = new Map(this.tracks.filter((track) => track.kind === 'state' && !track.depth)
      .map((track) => [track.owner, track]));
    this.cpuTime = new Map([...this.stateTracks].map(([thread, track]) =>
      [thread, this.totals(track, this.all).get(data.states.indexOf('running')) ?? 0]));
    this.ranks = new Map([...this.cpuTime].sort((a, b) => b[1] - a[1]).map(([thread], rank) => [thread, rank]));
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
    const digits = (BigInt(this.data.origin) + BigInt(Math.round(ns))).toString().padStart(10, '0');
    return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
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

  /** @param {number} index */
  threadName(index) {
    const thread = this.threads[index];
    if (!thread) return '';
    return thread.tid ? `${thread.name} (${thread.tid})` : 'idle';
  }

  /** @param {number} waker A thread, -1 for none, or -2 less the string that names an interrupt. */
  wakerName(waker) {
    return waker < -1 ? this.data.strings[-2 - waker] : this.threadName(waker);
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
   * The process or CPU that a named track belongs to. A program's own id may be a namespace's.
   * @param {Track} track
   */
  trackOwner({ pid = -1, cpu = -1, writer = -1 }) {
    if (pid <= 0) return cpu < 0 ? '' : `CPU ${cpu}`;
    const thread = this.threads[this.threads[writer]?.pid > 0 ? writer : this.findThread(pid, Infinity)];
    return thread?.process ?? String(pid);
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

  /** @param {TimeRange} range */
  hasDetail({ from, to }) {
    return this.data.whole || this.windows.some((window) => window.from <= from && to <= window.to);
  }

  /**
   * Calls back for each piece of the track in a range: slices if `exact`, or else bins. A bin has
   * up to two, 'running' and 'runnable' on a thread's track, and its label is a majority's.
   * @param {Track} track
   * @param {TimeRange} range
   * @param {boolean} exact
   * @param {(from: number, to: number, share: number, label: number) => void} visit
   */
  forEachPiece(track, range, exact, visit) {
    const { bins, slices, start, end } = track;
    const { bin_ns: width, states } = this.data;
    const [running, runnable] = [states.indexOf('running'), states.indexOf('runnable')];
    if (exact) {
      for (let [i, last] = slicesIn(track, range); i < last; i++) {
        visit(Math.max(start[i], range.from), Math.min(end[i], range.to), 1, slices[6 * i + 2]);
      }
      return;
    }
    let i = 4 * lowerBound(bins.length / 4, (k) => bins[4 * k], Math.floor(range.from / width));
    for (; i < bins.length && bins[i] * width < range.to; i += 4) {
      const from = Math.max(bins[i] * width, range.from);
      const to = Math.min((bins[i] + 1) * width, range.to);
      visit(from, to, bins[i + 1] / BIN_SCALE, track.kind === 'state' ? running : bins[i + 3]);
      if (bins[i + 2]) visit(from, to, bins[i + 2] / BIN_SCALE, track.kind === 'state' ? runnable : bins[i + 3]);
    }
  }

  /**
   * The time in a range, by label.
   * @param {Track} track
   * @param {TimeRange} range
   */
  totals(track, range) {
    /** @type {Map<number, number>} */
    const sums = new Map();
    this.forEachPiece(track, range, this.hasDetail(range), (from, to, share, label) =>
      sums.set(label, (sums.get(label) ?? 0) + (to - from) * share));
    return sums;
  }
}

/** @param {string} packed JSON, deflated, in base64. */
export async function loadModel(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Model(JSON.parse(await new Response(stream).text()));
}
