// The text beside the pointer.

/** @import { Target } from './mouse.js' */
/** @import { View } from './view.js' */
import { byId } from './dom.js';
import { formatCount, formatDuration, formatPercent } from './format.js';
import { pieceName } from './paint-row.js';
import { sliceName, wakerName } from './selection.js';

/**
 * @param {View} view
 * @param {Target} target
 */
export async function tipText(view, { row, at, reach, mark }) {
  const { model, track } = row ?? {};
  if (model && mark) {
    return `${mark.text || 'An event'} at ${model.timestamp(mark.at)}${mark.count > 1 ? `\nand ${formatCount(mark.count - 1)} more` : ''}`;
  }
  if (!model || !track) return '';

  const exact = model.source.parts(view).some((part) => part.exact && part.range.from <= at && at <= part.range.to);
  const { slices, unknown } = model.source.drawing(track, exact);
  const index = slices?.find(at, reach) ?? -1;
  if (slices && slices.count[index] > 1) {
    const length = slices.end[index] - slices.start[index];
    return `${formatCount(slices.count[index])} changes in ${formatDuration(length)} · ` +
      `${{ cpu: 'the CPU is busy', state: 'running' }[track.kind] ?? 'filled'} for ${formatPercent(100 * slices.busy[index] / length)}` +
      `\nThe longest is ${pieceName(track, slices, slices.label[index])}`;
  }
  const slice = await model.source.sliceAt(track, at, reach);
  if (!slice) return (unknown?.find(at, 0) ?? -1) < 0 ? '' : 'The trace does not say what ran here.';
  return [track.type.graph ? `${sliceName(slice)} at ${model.timestamp(slice.from)}` :
    `${sliceName(slice)} · ${formatDuration(slice.to - slice.from)}`,
  wakerName(slice) && `woken by ${wakerName(slice)}`,
  slice.args.wakeup_ns < slice.to - slice.from && `wakeup latency ${formatDuration(slice.args.wakeup_ns)}, from sched_wakeup`,
  slice.missed && 'missed its deadline', track.type.graph && slice.note].filter(Boolean).join('\n');
}

/**
 * @param {string} text
 * @param {MouseEvent} event
 */
export function showTip(text, event) {
  const tip = Object.assign(byId('tip'), { textContent: text, hidden: !text });
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}
