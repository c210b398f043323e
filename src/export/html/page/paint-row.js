// Paints one row of the timeline.

/** @import { Brush } from './brush.js' */
/** @import { Model } from './model.js' */
/** @import { Row } from './rows.js' */
/** @import { TimeRange, TraceEvent, Track } from './types.js' */
/** @import { View } from './view.js' */
import { Columns, usageColumns } from './brush.js';
import { colourOf, formatValue, stateColourName } from './format.js';
import { paintGraph } from './graph.js';
import { MISSED, lowerBound, slicesIn } from './model.js';

const INK = '#141a22';
const NARROWEST_WINDOW_PX = 60;

/** @typedef {{range: TimeRange, exact: boolean}} Part */

/**
 * The visible time, cut into what is drawn from slices and what from bins.
 * @param {View} view
 */
export function visibleParts(view) {
  /** @type {Part[]} */
  const parts = [];
  let done = view.from;
  for (const { from, to } of view.model.windows) {
    if (to <= view.from || from >= view.to) continue;
    if (!view.model.data.whole && view.x(to) - view.x(from) < NARROWEST_WINDOW_PX) continue;
    if (from > done) parts.push({ range: { from: done, to: from }, exact: false });
    parts.push({ range: { from: Math.max(from, done), to: done = Math.min(to, view.to) }, exact: true });
  }
  if (done < view.to) parts.push({ range: { from: done, to: view.to }, exact: false });
  return parts;
}

/**
 * @param {Model} model
 * @param {Track} track
 * @param {number} label
 */
export function sliceName(model, track, label) {
  if (track.graph) return formatValue(track.graph.values[label], track.graph.unit);
  if (track.kind === 'cpu') return model.threadName(label);
  return track.kind === 'state' ? model.data.states[label] : model.data.strings[label];
}

/**
 * A function from a label to its colour, which is '' for an idle CPU.
 * @param {Model} model
 * @param {Track} track
 * @returns {(label: number) => string}
 */
function palette(model, { kind }) {
  const { states, strings, types } = model.data;
  /** @type {string[]} */
  const known = [];
  if (types[kind].deadline) return () => 'met';
  if (types[kind].handler) return () => kind === 'softirq' ? kind : 'irq';
  if (kind === 'state') return (label) => known[label] ??= stateColourName(states[label]);
  if (kind !== 'cpu') return (label) => known[label] ??= colourOf(strings[label]);
  return (label) => label ? known[label] ??= model.threadColour(label) : '';
}

/**
 * Slices of less than two pixels merge into columns, which are paler the emptier they are.
 * @param {Brush} brush
 * @param {View} view
 * @param {Track} track
 * @param {TimeRange} range
 * @param {number} top
 * @param {number} height
 */
function paintSlices(brush, view, track, range, top, height) {
  const colourFor = palette(view.model, track);
  const columns = new Columns(view.width);
  const middle = top + height / 2;
  // Calls are paler, to set them off from the states above them.
  const { result, waiting: waits } = view.model.data.types[track.kind];
  const alpha = result ? 0.42 : 1;
  const ink = (/** @type {string} */ colour) =>
    alpha < 1 ? 'text' : ['running', 'blocked', 'irq'].includes(colour) ? 'bg' : INK;
  for (let [i, last] = slicesIn(track, range); i < last; i++) {
    const label = track.slices[6 * i + 2];
    const left = view.x(Math.max(track.start[i], range.from));
    const right = view.x(Math.min(track.end[i], range.to));
    const colour = waits ? 'waiting' : colourFor(label);
    if (!colour) continue;
    if (colour === 'sleeping') {
      if (right - left >= 1) brush.box(colour, left, right, Math.floor(middle), 1);
    } else if (right - left < 2) {
      columns.add(left, right, 1, label);
    } else {
      brush.box(colour, left, right - (right - left > 4 ? 1 : 0), top, height, alpha);
      if (right - left < 24) continue;
      brush.label((waits ? 'waits for ' : '') + sliceName(view.model, track, label),
        ink(colour), left, right, middle);
    }
  }
  columns.cover.forEach((cover, x) => {
    if (cover < 1e-5 && !(cover && track.kind !== 'state')) return;
    brush.box(colourFor(columns.labels[x]), x, x + 1, top, height, alpha * Math.min(0.4 + cover * 0.8, 1));
  });
}

/**
 * Where the page has no slices, a bar shows how much of each moment was busy.
 * @param {Brush} brush
 * @param {View} view
 * @param {Track} track
 * @param {TimeRange} range
 * @param {number} top
 * @param {number} height
 */
function paintBins(brush, view, track, range, top, height) {
  const colourFor = palette(view.model, track);
  const [busy, waiting] = [new Columns(view.width), new Columns(view.width)];
  view.model.forEachPiece(track, range, false, (from, to, share, label) =>
    (colourFor(label) === 'waiting' ? waiting : busy).add(view.x(from), view.x(to), share, label));
  busy.cover.forEach((cover, x) => {
    const low = cover > 1e-5 ? Math.max(Math.min(cover, 1) * height, 1) : 0;
    const high = Math.min(waiting.cover[x] * height, height - low);
    if (low) brush.box(colourFor(busy.labels[x]), x, x + 1, top + height - low, low);
    if (high) brush.box('waiting', x, x + 1, top + height - low - high, high);
  });
}

/**
 * Paints over the slices that missed their deadline, wide enough to be seen at any zoom.
 * @param {Brush} brush
 * @param {View} view
 * @param {Track} track
 * @param {Part} part
 * @param {number} top
 * @param {number} height
 */
function paintMisses(brush, view, track, { range, exact }, top, height) {
  const { bins, slices, start, end } = track;
  const paint = (/** @type {number} */ from, /** @type {number} */ to) => {
    const left = view.x(Math.max(from, range.from));
    const right = Math.max(view.x(Math.min(to, range.to)), left + 3);
    brush.box('lost', left, right, top, height);
    if (exact) brush.label('missed', 'bg', left, right, top + height / 2);
  };
  for (let [i, last] = exact ? slicesIn(track, range) : [0, 0]; i < last; i++) {
    if (slices[6 * i + 5] & MISSED) paint(start[i], end[i]);
  }
  for (let i = 0, width = view.model.data.bin_ns; !exact && i < bins.length; i += 4) {
    const from = bins[i] * width;
    if (bins[i + 2] && from < range.to && from + width > range.from) paint(from, from + width);
  }
}

/**
 * @param {Brush} brush
 * @param {View} view
 * @param {TraceEvent[]} marks
 * @param {number} y
 * @param {boolean} named Whether there is room for their text.
 */
function paintMarks(brush, view, marks, y, named) {
  let painted = -Infinity;
  for (let i = lowerBound(marks.length, (k) => marks[k].at, view.from); marks[i]?.at <= view.to; i++) {
    const x = view.x(marks[i].at);
    const room = Math.min(marks[i + 1] ? view.x(marks[i + 1].at) : Infinity, view.width) - x - 12;
    if (x - painted >= 3) {
      brush.polygon('bg', [[x - 6, y], [x, y - 6], [x + 6, y], [x, y + 6]]);
      brush.polygon('user', [[x - 4.5, y], [x, y - 4.5], [x + 4.5, y], [x, y + 4.5]]);
      painted = x;
    }
    if (named && room > 40) {
      const { name, text } = marks[i];
      const words = name.includes(':') || !text ? name : text;
      const width = Math.min(brush.ctx.measureText(words).width + 9, room);
      brush.label(words, 'dim', x + 5, x + 5 + width, y);
    }
  }
}

/**
 * @param {Brush} brush
 * @param {View} view
 * @param {TraceEvent[]} events
 * @param {number} top
 * @param {number} height
 */
function paintTicks(brush, view, events, top, height) {
  const counts = new Uint32Array(view.width + 1);
  for (let i = lowerBound(events.length, (k) => events[k].at, view.from); events[i]?.at <= view.to; i++) {
    counts[Math.min(Math.floor(view.x(events[i].at)), view.width - 1)]++;
  }
  counts.forEach((count, x) => {
    if (count) brush.box('accent', x, x + 1, top, height, Math.min(0.35 + 0.1 * count, 1));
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
  const height = row.height - 2 * margin;
  const { track } = row;
  if (track?.graph) {
    paintGraph(brush, view, track, parts, top + margin, height);
  } else if (track) {
    for (const { range, exact } of parts) (exact ? paintSlices : paintBins)(brush, view, track, range, top + margin, height);
    for (const part of view.model.data.types[track.kind].deadline ? parts : []) {
      paintMisses(brush, view, track, part, top + margin, height);
    }
  }
  if (row.usage) {
    const usage = usageColumns(view.model, row.usage, parts, (time) => view.x(time), view.width);
    const scale = height / Math.max(1, ...usage);
    usage.forEach((cpus, x) => {
      const bar = Math.max(cpus * scale, 1);
      if (cpus > 1e-5) brush.box(row.colour ?? 'dim', x, x + 1, top + margin + height - bar, bar);
    });
  }
  if (row.ticks) paintTicks(brush, view, row.ticks, top + margin, height);
  if (row.marks) paintMarks(brush, view, row.marks, top + row.height / 2, row.thread === undefined);
}
