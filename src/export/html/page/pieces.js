// What is drawn in one row, from the lists of numbers that both sources give.

/** @import { Model } from './model.js' */
/** @import { Drawing, PackedRow, TimeRange, Track } from './types.js' */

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

/** Stretches of time in order. One with a count above 1 stands for that many, and has the longest's label. */
export class Pieces {
  /** @param {string[]} names What the labels stand for, unless they are threads or values. */
  constructor(names = []) {
    this.names = names;
    /** @type {number[]} */
    this.start = [];
    /** @type {number[]} */
    this.end = [];
    /** @type {number[]} */
    this.label = [];
    /** @type {number[]} */
    this.count = [];
    /** @type {number[]} The time that a slice fills, or that a thread runs. */
    this.busy = [];
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  add(from, to, label = 0, count = 1, busy = to - from) {
    this.start.push(from);
    this.end.push(to);
    this.label.push(label);
    this.count.push(count);
    this.busy.push(busy);
  }

  /**
   * The indexes of those that touch a range: the first, and the one after the last.
   * @param {TimeRange} range
   */
  within({ from, to }) {
    const { start, end } = this;
    return [lowerBound(end.length, (i) => end[i], from), lowerBound(start.length, (i) => start[i], Math.floor(to) + 1)];
  }

  /**
   * The index of the one at a time, or else of one within reach; or -1.
   * @param {number} at
   * @param {number} reach
   */
  find(at, reach) {
    const after = lowerBound(this.start.length, (i) => this.start[i], Math.floor(at) + 1);
    const [behind, ahead] = [at - (this.end[after - 1] ?? -Infinity), (this.start[after] ?? Infinity) - at];
    return Math.min(behind, ahead) > reach ? -1 : behind <= ahead ? after - 1 : after;
  }
}

/**
 * @param {number[]} numbers
 * @param {number} time
 * @param {string[]} [names]
 */
function unpackSlices(numbers, time, names) {
  const pieces = new Pieces(names);
  for (let i = 0; i < numbers.length; i += 5) {
    pieces.add(time += numbers[i], time += numbers[i + 1], numbers[i + 2], numbers[i + 3], numbers[i + 4]);
  }
  return pieces;
}

/**
 * @param {number[]} numbers
 * @param {number} time
 * @param {string[]} names
 */
function unpackMarks(numbers, time, names) {
  const pieces = new Pieces(names);
  for (let i = 0; i < numbers.length; i += 3) pieces.add(time += numbers[i], time, numbers[i + 1], numbers[i + 2]);
  return pieces;
}

/**
 * A counter's value holds until the next one or a gap; one from inside a gap has no length.
 * @param {(number|null)[]} points
 * @param {TimeRange} range
 * @param {TimeRange[]} gaps Sorted and apart.
 */
function unpackValues(points, range, gaps) {
  const pieces = new Pieces();
  for (let i = 0, time = range.from, gap = 0; i < points.length; i += 2) {
    const value = points[i + 1];
    time += points[i] ?? 0;
    while (gaps[gap]?.to <= time && gaps[gap].from < time) gap++;
    const next = i + 2 < points.length ? time + (points[i + 2] ?? 0) : range.to;
    if (value !== null) pieces.add(time, Math.max(time, Math.min(next, gaps[gap]?.from ?? next)), value);
  }
  return pieces;
}

/**
 * @param {number} at
 * @param {number} waker A thread, or -2 less the place of an interrupt's name.
 * @param {number} cpu
 * @param {string[]} names
 */
export function wakeupOf(at, waker, cpu, names) {
  return { at, cpu, thread: waker, interrupt: names[-2 - waker] };
}

/**
 * @param {Model} model
 * @param {Track} track
 * @param {PackedRow} row
 * @param {TimeRange} range That the row was drawn for.
 * @param {string[]} labels
 * @returns {Drawing}
 */
export function unpackRow(model, track, { slices, misses, unknown, marks, values, wakeups }, range, labels) {
  let time = range.from;
  return {
    slices: slices && unpackSlices(slices, time, track.kind === 'state' ? model.data.activities : labels),
    misses: misses && unpackSlices(misses, time),
    unknown: unknown && unpackSlices(unknown, time),
    marks: marks && unpackMarks(marks, time, labels),
    values: values && unpackValues(values, { from: time, to: Math.min(range.to, model.own.to) }, track.type.shape === 'counter' ? model.lost : []),
    wakeups: wakeups && Array.from({ length: wakeups.length / 3 }, (_, i) =>
      wakeupOf(time += wakeups[3 * i], wakeups[3 * i + 1], wakeups[3 * i + 2], labels)),
  };
}
