// Counters and levels, as graphs.

/** @import { Brush } from './brush.js' */
/** @import { Pieces } from './pieces.js' */
/** @import { Part, Track } from './types.js' */
/** @import { View } from './view.js' */
import { formatValue } from './format.js';

/**
 * For each pixel, the lowest and the highest value in it.
 * @param {View} view
 * @param {Pieces} values
 */
function extremes(view, values) {
  const low = new Float64Array(Math.ceil(view.width)).fill(Infinity);
  const high = new Float64Array(low.length).fill(-Infinity);
  for (let [i, last] = values.within(view); i < last; i++) {
    const left = Math.min(Math.max(Math.floor(view.x(values.start[i])), 0), low.length - 1);
    const right = Math.min(Math.max(view.x(values.end[i]), left + 1), low.length);
    for (let x = left; x < right; x++) {
      low[x] = Math.min(low[x], values.label[i]);
      high[x] = Math.max(high[x], values.label[i]);
    }
  }
  return { low, high };
}

/**
 * The scale is the same at every zoom. It starts at 0, unless a counter stays so far from 0 that
 * its changes would not show. Where the page has only an overview, the graph is paler.
 * @param {Brush} brush
 * @param {View} view
 * @param {Track} track
 * @param {Part[]} parts
 * @param {number} top
 * @param {number} height
 */
export function paintGraph(brush, view, track, parts, top, height) {
  const { values } = track.model.source.drawing(track, true);
  const { min, max, unit = track.type.unit } = track;
  if (!values || min === undefined || max === undefined) return;
  const raised = track.type.shape === 'counter' && min > max / 2 && min < max;
  const floor = raised ? min - (max - min) / 4 : Math.min(min, 0);
  const range = Math.max(max, 0) - floor || 1;
  const y = (/** @type {number} */ value) => Math.round(top + (height - 1) * (1 - (value - floor) / range));
  const base = y(Math.max(floor, 0));
  const { low, high } = extremes(view, values);
  for (const { range: part, exact } of parts) {
    for (let x = Math.round(view.x(part.from)); x < Math.min(Math.round(view.x(part.to)), low.length); x++) {
      if (low[x] > high[x]) continue;
      const [upper, lower] = [y(high[x]), y(low[x])];
      const [from, to] = [Math.min(upper, base), Math.max(lower, base)];
      brush.box('accent', x, x + 1, from, to - from + 1, exact ? 0.3 : 0.18);
      brush.box('accent', x, x + 1, upper, lower - upper + 1, exact ? 1 : 0.6);
    }
  }
  const scale = min < max ? `${formatValue(min, unit)} to ${formatValue(max, unit)}` : formatValue(max, unit);
  const width = brush.ctx.measureText(scale).width + 10;
  brush.box('bg', 0, width, top, 12, 0.75);
  brush.label(scale, 'dim', 0, Math.max(width, 24), top + 6);
}
