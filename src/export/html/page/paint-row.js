// Paints one row of the timeline.

/** @import { Brush } from './brush.js' */
/** @import { Pieces } from './pieces.js' */
/** @import { Row } from './rows.js' */
/** @import { Part, TimeRange, Track } from './types.js' */
/** @import { View } from './view.js' */
import { Columns } from './brush.js';
import { colourOf, stateColourName, stateName } from './format.js';
import { paintGraph } from './graph.js';
import { joinRanges } from './pieces.js';

const INK = '#141a22';

/** @typedef {{brush: Brush, view: View, top: number, height: number}} Band Where a row is painted. */

/**
 * @param {Track} track
 * @param {Pieces} pieces
 * @param {number} label
 */
export function pieceName({ kind, model }, { names }, label) {
  if (kind === 'cpu') return model.threadName(label) || 'unknown';
  return kind === 'state' ? stateName(names[label]) : names[label];
}

/**
 * A function from a label to its colour.
 * @param {Track} track
 * @param {Pieces} pieces
 * @returns {(label: number) => string}
 */
function palette({ kind, type, model }, { names }) {
  /** @type {string[]} */
  const known = [];
  if (type.waiting) return () => 'waiting';
  if (type.deadline) return () => 'met';
  if (type.handler) return () => kind === 'softirq' ? kind : 'irq';
  if (kind === 'state') return (label) => known[label] ??= stateColourName(names[label]);
  if (kind === 'cpu') return (label) => known[label] ??= model.threadColour(label);
  return (label) => known[label] ??= colourOf(names[label]);
}

/**
 * Slices of less than two pixels merge into columns, which are paler the emptier they are. Where
 * an overview is stretched wider than that, a bar shows how much of each piece was busy.
 * @param {Band} band
 * @param {Track} track
 * @param {Pieces} pieces
 * @param {TimeRange} range
 */
function paintSlices({ brush, view, top, height }, track, pieces, range) {
  const colourFor = palette(track, pieces);
  const columns = new Columns(view.width);
  const middle = top + height / 2;
  const running = track.kind === 'state' ? pieces.names.indexOf('running') : -1;
  // Calls are paler, to set them off from the states above them.
  const alpha = track.type.result ? 0.42 : 1;
  const ink = (/** @type {string} */ colour) =>
    alpha < 1 ? 'text' : ['running', 'uninterruptible', 'irq'].includes(colour) ? 'bg' : INK;
  for (let [i, last] = pieces.within(range); i < last; i++) {
    const label = pieces.label[i];
    const left = view.x(Math.max(pieces.start[i], range.from));
    const right = view.x(Math.min(pieces.end[i], range.to));
    const colour = colourFor(label);
    if (colour === 'sleeping' && right - left >= 1) brush.box(colour, left, right, Math.floor(middle), 1);
    if (pieces.count[i] > 1) {
      const share = pieces.busy[i] / (pieces.end[i] - pieces.start[i]);
      const busy = running < 0 ? label : running;
      if (right - left > 6) {
        const bar = share && Math.max(share * height, 1);
        brush.box(colourFor(busy), left, right, top + height - bar, bar, alpha);
        continue;
      }
      if (share) columns.add(left, right, share, busy);
      if (label !== busy && colour !== 'sleeping') columns.add(left, right, (1 - share) / 2, label);
    } else if (colour === 'sleeping') {
      continue;
    } else if (right - left < 2) {
      columns.add(left, right, 1, label);
    } else {
      brush.box(colour, left, right - (right - left > 4 ? 1 : 0), top, height, alpha);
      if (right - left < 24) continue;
      brush.label((track.type.waiting ? 'waits for ' : '') + pieceName(track, pieces, label), ink(colour), left, right, middle);
    }
  }
  const least = track.kind === 'state' ? 1e-5 : Number.MIN_VALUE;
  brush.columns(top, height, (x) => columns.cover[x] < least ? 0 : alpha * Math.min(0.4 + columns.cover[x] * 0.8, 1),
    (x) => colourFor(columns.labels[x]));
}

/**
 * @param {View} view
 * @param {Pieces|undefined} pieces
 * @param {TimeRange} range
 * @param {(left: number, right: number, isOne: boolean) => void} paint
 */
function forEachBox(view, pieces, range, paint) {
  for (let [i, last] = pieces?.within(range) ?? [0, 0]; pieces && i < last; i++) {
    const [from, to] = [Math.max(pieces.start[i], range.from), Math.min(pieces.end[i], range.to)];
    if (from < to) paint(view.x(from), view.x(to), pieces.count[i] === 1);
  }
}

/**
 * It leaves the CPU's gaps to be hatched in red.
 * @param {Band} band
 * @param {Track} track
 * @param {Pieces} unknown
 * @param {TimeRange} range
 */
function paintUnknown({ brush, view, top, height }, { model, owner }, unknown, range) {
  const gaps = joinRanges(model.gaps.filter(({ cpu, user, from, to }) =>
    !user && (cpu ?? owner) === owner && to > range.from && from < range.to), 0);
  [...gaps, { from: range.to }].forEach((gap, i) => forEachBox(view, unknown, { from: gaps[i - 1]?.to ?? range.from, to: gap.from },
    (left, right) => brush.hatch(left, right, top, height, 1, 'dim')));
}

/**
 * @param {Band} band
 * @param {Pieces} marks
 * @param {boolean} named Whether there is room for their text.
 */
function paintMarks({ brush, view, top, height }, marks, named) {
  const y = top + height / 2;
  let painted = -Infinity;
  for (let [i, last] = marks.within(view); i < last; i++) {
    const x = view.x(marks.start[i]);
    const room = Math.min(view.x(marks.start[i + 1] ?? Infinity), view.width) - x - 12;
    if (x - painted >= 3) {
      brush.polygon('bg', [[x - 6, y], [x, y - 6], [x + 6, y], [x, y + 6]]);
      brush.polygon('user', [[x - 4.5, y], [x, y - 4.5], [x + 4.5, y], [x, y + 4.5]]);
      painted = x;
    }
    if (named && room > 40) {
      const words = marks.names[marks.label[i]];
      brush.label(words, 'dim', x + 5, x + 5 + Math.min(brush.ctx.measureText(words).width + 9, room), y);
    }
  }
}

/**
 * @param {Band} band
 * @param {Pieces} events
 */
function paintTicks({ brush, view, top, height }, events) {
  const counts = new Float64Array(Math.ceil(view.width) + 1);
  for (let [i, last] = events.within(view); i < last; i++) {
    counts[Math.min(Math.floor(view.x(events.start[i])), view.width - 1)] += events.count[i];
  }
  brush.columns(top, height, (x) => counts[x] && Math.min(0.35 + 0.1 * counts[x], 1), () => 'accent');
}

/**
 * @param {Band} band
 * @param {Track} track
 * @param {Part[]} parts
 */
function paintTrack(band, track, parts) {
  const { brush, view, top, height } = band;
  const { own, all } = track.model;
  if (track.type.graph) return paintGraph(brush, view, track, parts, top, height);
  for (const [from, to] of track.kind === 'cpu' ? [[0, own.from], [own.to, all.to]] : []) {
    if (from < to) brush.hatch(view.x(from), view.x(to), top, height, 1, 'dim');
  }
  for (const { range, exact } of parts) {
    const { slices, misses, unknown } = track.model.source.drawing(track, exact);
    if (slices) paintSlices(band, track, slices, range);
    if (unknown) paintUnknown(band, track, unknown, { from: Math.max(range.from, own.from), to: Math.min(range.to, own.to) });
    // A miss is wide enough to be seen at any zoom.
    forEachBox(view, misses, range, (left, right, isOne) => {
      brush.box('lost', left, Math.max(right, left + 3), top, height);
      if (isOne) brush.label('missed', 'bg', left, right, top + height / 2);
    });
  }
}

/**
 * @param {Band} band
 * @param {Row} row
 * @param {Part[]} parts
 */
function paintUsage({ brush, view, top, height }, { usage = [], colour = 'dim' }, parts) {
  const columns = new Columns(view.width);
  for (const track of usage) {
    for (const { range, exact } of parts) columns.addBusy(track.model.source.drawing(track, exact).slices, range, (time) => view.x(time));
  }
  const scale = height / Math.max(1, ...columns.cover);
  columns.cover.forEach((cpus, x) => {
    const bar = Math.max(cpus * scale, 1);
    if (cpus > 1e-5) brush.box(colour, x, x + 1, top + height - bar, bar);
  });
}

/**
 * @param {Brush} brush
 * @param {View} view
 * @param {Row} row
 * @param {number} top
 * @param {Part[]} parts
 */
export function paintRow(brush, view, row, top, parts) {
  const margin = row.height > 20 ? 3 : 1;
  const band = { brush, view, top: top + margin, height: row.height - 2 * margin };
  const marks = row.marks?.model.source.drawing(row.marks, true).marks;
  if (row.track) paintTrack(band, row.track, parts);
  if (row.usage) paintUsage(band, row, parts);
  if (marks && row.marks?.kind === 'event') paintTicks(band, marks);
  else if (marks) paintMarks(band, marks, !row.track);
}
