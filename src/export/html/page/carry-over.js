// Puts a later part of a running recording in the place of the one that is shown. The two may start
// at different times, and number their threads and tracks differently.

/** @import { Model } from './model.js' */
/** @import { Track } from './types.js' */
/** @import { View } from './view.js' */

/**
 * What a row is known by in any part.
 * @param {Track} track
 */
function identity({ model, kind, place, depth, owner, name, pid, cpu }) {
  return [kind, place, depth, ...(place === 'thread' ? [model.threads[owner].tid] : place === 'named' ? [pid, cpu, name] : [owner])].join();
}

/**
 * A view of everything stays one, a view at the end moves along with it, and any other stays where it is.
 * @param {View} view
 * @param {Model} model
 */
export function carryOver(view, model) {
  const { from, to, model: old, slice, marked } = view;
  const shift = model.parseTimestamp(old.timestamp(0));
  const tracks = new Map(model.tracks.map((track) => [identity(track), track]));
  const sameTrack = (/** @type {Track|undefined} */ track) => track && tracks.get(identity(track));
  const sameThread = (/** @type {number} */ thread) =>
    model.findThread(old.threads[thread].tid, (old.threads[thread].born_at_ns ?? 0) + shift);
  const track = sameTrack(slice?.track);

  model.focus = old.focus.map(sameThread).filter((thread) => thread > 0);
  model.pinned = sameTrack(old.tracks.find(({ place, owner }) => place === 'named' && owner === old.pinned))?.owner ?? -1;
  view.marked = marked && marked.from + shift >= 0 ? { from: marked.from + shift, to: marked.to + shift } : null;
  view.slice = !slice || !track || slice.from + shift < 0 ? null : { ...slice, track, from: slice.from + shift, to: slice.to + shift,
    other: slice.other === undefined ? undefined : sameThread(slice.other) };
  for (const mark of view.marks) mark.at += shift;

  // The old drawings serve until the new ones come.
  for (const [row, drawing] of shift ? [] : old.source.server?.drawn ?? []) {
    const same = drawing.key && sameTrack(row);
    if (same) model.source.server?.drawn.set(same, { ...drawing, key: '' });
  }

  view.model = model;
  view.boards = [model];
  if (to < old.all.to) view.show(from + shift, to - from);
  else if (from) view.show(model.all.to - (to - from), to - from);
  else view.show(0, model.all.to);
  view.changed('rows', 'board');
}
