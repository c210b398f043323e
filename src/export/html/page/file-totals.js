// The totals of a range, from a file. Where it has every slice, they are those of `tracerec report`.

/** @import { FileSource } from './file-source.js' */
/** @import { Pieces } from './pieces.js' */
/** @import { TimeRange, Totals, Track } from './types.js' */
import { CUT, IN_INTERRUPT, PREEMPTED } from './file-detail.js';

/** A narrower range gets no estimates, since its two ends would weigh too much. */
const FEWEST_STEPS = 80;

/**
 * The time of the slices inside a range, by what `group` makes of each.
 * @param {FileSource} source
 * @param {Track} track
 * @param {TimeRange} range
 * @param {(label: number, flag: number) => string} group
 */
function sumDetail(source, track, range, group) {
  const { all, numbers } = source.unpack(track).detail;
  /** @type {Record<string, number>} */
  const sums = {};
  for (let [i, last] = all.within(range); i < last; i++) {
    const key = group(all.label[i], numbers[6 * i + 5]);
    sums[key] = (sums[key] ?? 0) + Math.min(all.end[i], range.to) - Math.max(all.start[i], range.from);
  }
  return sums;
}

/**
 * The busy time that surely lies in the range, and an even share of the pieces that cross its ends.
 * @param {Pieces|undefined} pieces
 * @param {TimeRange} range
 */
function sumOverview(pieces, range) {
  const sum = { sure: 0, ns: 0 };
  for (let [i, last] = pieces?.within(range) ?? [0, 0]; pieces && i < last; i++) {
    const length = pieces.end[i] - pieces.start[i];
    const inside = Math.min(pieces.end[i], range.to) - Math.max(pieces.start[i], range.from);
    sum.sure += Math.max(pieces.busy[i] - (length - inside), 0);
    sum.ns += pieces.busy[i] * inside / length;
  }
  return sum;
}

/**
 * @param {FileSource} source
 * @param {TimeRange} range
 * @param {number} cpu
 * @param {string} kind
 * @param {(flag: number) => boolean} counts
 */
function handlerTime(source, range, cpu, kind, counts) {
  const rows = source.model.tracks.filter((track) => track.kind === kind && track.place === 'cpu' && track.owner === cpu);
  return rows.reduce((sum, track) =>
    sum + (sumDetail(source, track, range, (_, flag) => String(counts(flag))).true ?? 0), 0);
}

/**
 * @param {FileSource} source
 * @param {TimeRange} range
 * @param {boolean} exact
 */
function cpuTotals(source, range, exact) {
  const length = range.to - range.from;
  return source.model.report.cpus.map(({ cpu, irq_ns: irqs, softirq_ns: softirqs }) => {
    const track = source.model.cpuTracks.find(({ owner }) => owner === cpu);
    // An IPI inside an interrupt is part of that.
    const handlers = (/** @type {string} */ kind) =>
      handlerTime(source, range, cpu, kind, (flag) => !(flag & (CUT | IN_INTERRUPT)));
    // The page does not have the time for which a preempted softirq ran.
    const preempted = () => handlerTime(source, range, cpu, 'softirq', (flag) => Boolean(flag & PREEMPTED));
    let [busy, unknown] = [0, length];
    if (track && exact) {
      const sums = sumDetail(source, track, range, (thread) => thread ? 'busy' : 'idle');
      [busy, unknown] = [sums.busy ?? 0, length - (sums.busy ?? 0) - (sums.idle ?? 0)];
    } else if (track) {
      const drawing = source.drawing(track, false);
      [busy, unknown] = [sumOverview(drawing.slices, range).ns, sumOverview(drawing.unknown, range).ns];
    }
    return { cpu, busy_ns: busy, unknown_ns: unknown,
      busy_percent: unknown < length ? Math.min(100 * busy / (length - unknown), 100) : null,
      irq_ns: irqs === null || !exact ? null : handlers('irq') + handlers('ipi'),
      softirq_ns: softirqs === null || !exact || preempted() ? null : handlers('softirq') };
  });
}

/**
 * @param {FileSource} source
 * @param {TimeRange} range
 * @param {boolean} exact
 * @returns {Omit<Totals, 'events'>|null}
 */
export function totalsOf(source, range, exact) {
  const { model, file } = source;
  if (!exact && (file.whole || range.to - range.from < FEWEST_STEPS * file.step_ns)) return null;
  const threads = [...model.stateTracks].flatMap(([thread, track]) => {
    const name = model.threadName(thread);
    if (exact) return [{ name, states_ns: sumDetail(source, track, range, (state) => file.states[state]) }];
    const { sure, ns } = sumOverview(source.drawing(track, false).slices, range);
    return sure ? [{ name, states_ns: { running: ns } }] : [];
  });
  // A piece of the overview is less than two steps long, and each end of the range can cut one.
  return { cpus: cpuTotals(source, range, exact), threads, threads_left_out: file.threads_left_out,
    error_ns: exact ? 0 : 4 * file.step_ns };
}
