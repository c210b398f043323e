// The tab that finds threads, slices and marks by their names.

/** @import { Panel } from './tabs.js' */
/** @import { Hit } from './types.js' */
/** @import { View } from './view.js' */
import { button, el, searchBox } from './dom.js';
import { counted, formatCount, formatDuration } from './format.js';
import { filler } from './pending.js';
import { table } from './table.js';

const MOST_THREADS = 12;

/** @param {Hit} hit */
function placeOf({ track: { model, place, owner, name } }) {
  return place === 'thread' ? model.threadName(owner) : place === 'cpu' ? `CPU ${owner}` : name ?? '';
}

/**
 * @param {View} view
 * @param {Hit} hit
 */
function showHit(view, hit) {
  const { place, owner } = hit.track;
  view.jump(hit, place === 'thread' ? [owner] : [], place === 'named' ? owner : -1);
}

/**
 * @param {View} view
 * @returns {Panel}
 */
export function searchPanel(view) {
  const { model } = view;
  const [list, count] = [el('div', 'scroll'), el('span', 'dim count')];
  const fill = filler(list);
  const box = Object.assign(searchBox('A thread, section, call, interrupt or marker', () => {
    view.texts.search = box.value;
    view.changed('text');
    find(0);
  }), { value: view.texts.search });

  /** @param {number} from */
  function find(from) {
    const text = box.value.trim();
    fill(async (signal) => {
      count.textContent = '';
      if (!text) return [];
      const { hits, count: all, earlier } = await model.source.search(text, from, signal);
      const threads = [...model.stateTracks.keys()].filter((thread) => model.threadName(thread).toLowerCase().includes(text.toLowerCase()));
      const last = hits.at(-1);
      signal.throwIfAborted();
      count.textContent = `${counted(threads.length, 'thread')}, ${counted(all, 'slice')}` +
        (model.source.hasDetail(model.all) ? '' : ' where this page has full detail') +
        (hits.length < all ? `; listed from number ${formatCount(earlier + 1)}` : '');
      return [threads.length > 0 && el('div', 'tools', ...threads.slice(0, MOST_THREADS).map((thread) =>
        button('chip', model.threadName(thread), () => {
          model.focus = [thread];
          view.changed('rows');
        }))),
      table(hits, [
        { title: 'Start', style: 'left', key: (hit) => hit.from, cell: (hit) => model.timestamp(hit.from) },
        { title: 'Name', style: 'wide', key: (hit) => hit.name, cell: (hit) => hit.name },
        { title: 'Kind', style: 'left', cell: (hit) => hit.track.type.title },
        { title: 'On', style: 'left', key: placeOf, cell: placeOf },
        { title: 'Duration', key: (hit) => hit.to - hit.from, cell: (hit) => hit.to > hit.from && formatDuration(hit.to - hit.from) },
      ], { choose: (hit) => showHit(view, hit) }),
      last && earlier + hits.length < all && el('div', 'pad', button('', 'Later ones', () => find(Math.max(last.from, from + 1))))];
    });
  }

  box.onkeydown = ({ key, shiftKey }) => {
    const chosen = list.querySelector('.chosen');
    const next = !chosen ? list.querySelector('tbody tr') : shiftKey ? chosen.previousElementSibling : chosen.nextElementSibling;
    if (key !== 'Enter' || !(next instanceof HTMLElement)) return;
    next.click();
    next.scrollIntoView({ block: 'nearest' });
  };
  find(0);
  return { element: el('div', 'stack', el('div', 'tools', box, el('span', 'dim', 'Enter goes to the next'), count), list),
    update: () => box.focus() };
}
