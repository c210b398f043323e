// Histograms of latencies, with a bar for each power of two.

/** @import { Histogram } from './types.js' */
import { el } from './dom.js';
import { formatCount, formatDuration } from './format.js';

/**
 * Heights go by the square root, so that the rare slow ones can be seen.
 * @param {number[]} counts
 */
function heightsOf(counts) {
  const most = Math.max(...counts);
  return counts.map((count) => Math.sqrt(count / most));
}

/**
 * For a row of a table. It is one element cut to shape, since a table has hundreds.
 * @param {Histogram} histogram
 * @param {number} first The power of two of the first bar.
 * @param {number} last
 */
export function smallHistogram({ first_log2_ns: own, counts }, first, last) {
  const [width, height] = [84, 14];
  const step = width / (last - first + 1);
  const element = el('div', 'histogram small');
  const bars = heightsOf(counts).map((share, i) => {
    const [left, right] = [0, 1].map((side) => Math.round((own - first + i + side) * step));
    return share ? `M${left} ${height}v-${Math.max(Math.round(share * height), 2)}H${Math.max(right - 1, left + 1)}V${height}z` : '';
  });
  element.style.cssText = `width: ${width}px; height: ${height}px; clip-path: path('M0 0${bars.join('')}')`;
  return element;
}

/**
 * With its axis.
 * @param {Histogram} histogram
 */
export function largeHistogram({ first_log2_ns: first, counts }) {
  const every = Math.ceil(counts.length / 10);
  return [
    el('div', 'histogram large', ...heightsOf(counts).map((share, i) => {
      const bar = el('span');
      bar.style.height = share ? `max(2px, ${100 * share}%)` : '0';
      bar.title = `${formatCount(counts[i])} from ${formatDuration(2 ** (first + i))} to ${formatDuration(2 ** (first + i + 1))}`;
      return bar;
    })),
    el('div', 'axis', ...counts.map((_, i) => el('span', '', !(i % every) && formatDuration(2 ** (first + i))))),
  ];
}
