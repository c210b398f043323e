// The slices of one row that a file holds in full. types.js has a table of their numbers.

/** @import { Drawing, FileData, FileRow, Track, Wakeup } from './types.js' */
import { Pieces, wakeupOf } from './pieces.js';

/** The bits of a slice's flag. */
export const [CUT, HAS_RESULT, MISSED, IN_INTERRUPT, PREEMPTED] = [1, 2, 4, 8, 16];

export class Detail {
  /**
   * @param {Track} track
   * @param {FileRow} row
   * @param {FileData} file
   * @param {Drawing} overview Its marks and values serve here too.
   */
  constructor(track, { detail = [], args = [] }, file, overview) {
    const { kind } = track;
    const running = file.states.indexOf('running');
    const [slices, misses, unknown] = [new Pieces(kind === 'state' ? file.states : file.strings), new Pieces(), new Pieces()];
    /** @type {Wakeup[]} */
    const wakeups = [];
    this.track = track;
    this.numbers = detail;
    this.args = args;
    /** With a CPU's idle times, which are not drawn. */
    this.all = new Pieces();
    /** @type {number[]} For each drawn slice, its place among all. */
    this.indexes = [];

    let time = 0;
    for (let i = 0; i < detail.length; i += 6) {
      const [from, label] = [time + detail[i], detail[i + 2]];
      if (kind === 'cpu' && from > time) unknown.add(time, from);
      this.all.add(from, time = from + detail[i + 1], label);
      if (kind === 'cpu' && !label) continue;
      this.indexes.push(i / 6);
      slices.add(from, time, label, 1, kind !== 'state' || label === running ? time - from : 0);
      if (kind === 'state' && detail[i + 3] !== -1) wakeups.push(wakeupOf(from, detail[i + 3], detail[i + 5], file.strings));
      if (track.type.deadline && detail[i + 5] & MISSED) misses.add(from, time);
    }
    if (kind === 'cpu' && time < file.duration_ns) unknown.add(time, file.duration_ns);
    /** @type {Drawing} */
    this.drawing = { marks: overview.marks, values: overview.values, slices, misses, unknown, wakeups };
  }

  /** @param {number} index Among all. */
  get(index) {
    const [label, thread, number, flag] = this.numbers.slice(6 * index + 2, 6 * index + 6);
    const declared = this.track.type.args;
    const args = Object.fromEntries(declared.map(({ name }, i) => [name, this.args[index * declared.length + i]])
      .filter(([, value]) => value !== -1));
    return { from: this.all.start[index], to: this.all.end[index], label, thread, number, flag, args };
  }
}
