/** @import { Child } from './dom.js' */
import { button, el } from './dom.js';
import { formatCount } from './format.js';

const ROWS_AT_ONCE = 200;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => Child} cell
 * @property {(item: Item) => number|string} [key] Makes the column sortable.
 * @property {'left'|'wide'} [style]
 */

/**
 * A column of numbers, of which null means unknown.
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number|null|undefined} value
 * @param {(value: number) => string} format
 * @returns {Column<Item>}
 */
export function numberColumn(title, value, format) {
  return {
    title,
    key: (item) => value(item) ?? -1,
    cell: (item) => {
      const number = value(item);
      return typeof number === 'number' ? format(number) : '–';
    },
  };
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {Column<Item>[]} columns
 * @param {{sort?: string, choose?: (item: Item) => void, chosen?: Item}} options
 *   `sort` is the title of the column that `items` are sorted by.
 */
export function table(items, columns, { sort, choose, chosen } = {}) {
  const element = el('table');
  const rows = [...items];
  let descending = true;
  let shown = ROWS_AT_ONCE;

  /** @param {Column<Item>} column */
  function heading({ title, key, style }) {
    const cell = el('th', style, !key ? title : button('', title, () => {
      descending = sort === title ? !descending : !style;
      sort = title;
      rows.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (descending ? -1 : 1));
      fill();
    }));
    if (title === sort) cell.ariaSort = descending ? 'descending' : 'ascending';
    return cell;
  }

  /** @param {Item} item */
  function line(item) {
    const row = el('tr', item === chosen ? 'chosen' : '',
      ...columns.map((column) => el('td', column.style, column.cell(item))));
    if (!choose) return row;
    row.tabIndex = 0;
    row.onclick = () => {
      element.querySelector('.chosen')?.classList.remove('chosen');
      row.className = 'chosen';
      choose(chosen = item);
    };
    row.onkeydown = (event) => { if (event.key === 'Enter') row.click(); };
    return row;
  }

  function fill() {
    const more = button('link', `Show more (${formatCount(rows.length - shown)} left)`, () => {
      shown += ROWS_AT_ONCE;
      fill();
    });
    element.replaceChildren(el('thead', '', el('tr', '', ...columns.map(heading))),
      el('tbody', '', ...rows.slice(0, shown).map(line)),
      el('tfoot', '', rows.length > shown && el('tr', '', el('td', 'left', more))));
  }

  fill();
  return element;
}
