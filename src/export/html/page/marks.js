// The user's own marks: named moments, which the address keeps.

/** @import { Panel } from './tabs.js' */
/** @import { View } from './view.js' */
import { button, el } from './dom.js';
import { formatDuration } from './format.js';
import { table } from './table.js';

/**
 * @param {View} view
 * @param {number} at
 */
export function addMark(view, at) {
  let number = view.marks.length + 1;
  while (view.marks.some(({ name }) => name === `mark ${number}`)) number++;
  view.marks.push({ at: Math.round(Math.max(view.from, Math.min(at, view.to))), name: `mark ${number}` });
  view.changed('marks', 'view');
}

/**
 * @param {View} view
 * @returns {Panel}
 */
export function marksPanel(view) {
  const list = el('div', 'scroll');

  /** @param {View['marks'][number]} mark */
  function nameBox(mark) {
    const box = Object.assign(el('input'), { value: mark.name, ariaLabel: 'Name', maxLength: 100, oninput: () => {
      mark.name = box.value;
      view.changed('view');
    } });
    return box;
  }

  function update() {
    const marks = view.marks.sort((a, b) => a.at - b.at);
    const before = (/** @type {View['marks'][number]} */ mark) => marks[marks.indexOf(mark) - 1]?.at;
    list.replaceChildren(table(marks, [
      { title: 'Time', style: 'left', cell: ({ at }) => button('link', view.model.timestamp(at), () => view.frame({ from: at, to: at })) },
      { title: 'Name', style: 'wide', cell: nameBox },
      { title: 'Since the one before', cell: (mark) => before(mark) !== undefined &&
        button('link', formatDuration(mark.at - before(mark)), () => view.select(null, { from: before(mark), to: mark.at })) },
      { title: '', cell: (mark) => button('', 'Remove', () => {
        view.marks = marks.filter((other) => other !== mark);
        view.changed('marks', 'view');
      }) },
    ]));
  }

  return { update, marksChanged: update, element: el('div', 'stack', el('div', 'tools',
    button('', 'Add a mark', () => addMark(view, view.selectedRange()?.from ?? (view.from + view.to) / 2)),
    el('span', 'dim', 'M adds one at the pointer. The address of this page keeps them.')), list) };
}
