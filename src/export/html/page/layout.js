// The rows of all boards, one below the other, and their labels.

/** @import { Model } from './model.js' */
/** @import { Row } from './rows.js' */
/** @import { View } from './view.js' */
import { byId, el, swatch } from './dom.js';
import { lowerBound } from './pieces.js';
import { BoardRows } from './rows.js';

/** Labels exist as elements only so far beyond those in sight. */
const MARGIN_PX = 1500;

/** @typedef {Row & {top: number, model: Model}} PlacedRow */

export class Layout {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    /** @type {WeakMap<Model, BoardRows>} */
    this.boards = new WeakMap();
    /** @type {PlacedRow[]} */
    this.rows = [];
    this.height = 0;
    /** @type {number|null} The scrolling that the labels were made for. */
    this.labelled = null;
  }

  /**
   * @param {Model} model
   * @param {Row[]} rows
   */
  place(model, rows) {
    for (const row of rows) {
      this.rows.push({ ...row, model, top: this.height });
      this.height += row.height;
    }
  }

  build() {
    this.rows = [];
    this.height = 0;
    this.labelled = null;
    for (const model of this.view.boards) {
      const board = this.boards.get(model) ?? new BoardRows(this.view, model);
      const { upper, inCase, lower } = board.build();
      const [shut, click] = board.fold('board');
      this.boards.set(model, board);
      if (model.data.board) this.place(model, [{ style: 'first heading board', name: `${shut ? '▸' : '▾'} ${model.data.board}`, height: 24, click }]);
      if (!shut) this.place(model, upper);
      if (inCase.length) this.place(model, [{ style: 'first heading', name: 'In this case', height: 18 }, ...inCase]);
      // A case that spans boards should be seen at once, so the other threads wait for a click.
      const [open, more] = board.fold('threads');
      if (this.view.boards.length === 1 || this.view.pid !== null || this.view.texts.filter) this.place(model, shut ? [] : lower);
      else if (!shut && lower.length) this.place(model, [{ ...lower[0], name: `${open ? '▾' : '▸'} ${lower[0].name}`, click: more }, ...(open ? lower.slice(1) : [])]);
    }
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  between(top, bottom) {
    const { rows } = this;
    return rows.slice(lowerBound(rows.length, (i) => rows[i].top + rows[i].height, top + 0.01),
      lowerBound(rows.length, (i) => rows[i].top, bottom));
  }

  /** @param {PlacedRow} row */
  label({ style, name, id, share, colour, height, click }) {
    const label = el('div', `label ${style}`, colour && !click && swatch(colour),
      el('span', 'name', name), id && el('span', 'dim', id), share && el('span', 'dim share', share));
    label.style.height = `${height}px`;
    if (id) label.title = `${name} (${id})`;
    if (click) {
      label.classList.add('folds');
      label.onclick = () => {
        click();
        this.view.changed('rows');
      };
    }
    return label;
  }

  /** Makes the labels around those in sight, unless they are there. */
  showLabels() {
    const { scrollTop } = byId('scroller');
    if (this.labelled !== null && Math.abs(scrollTop - this.labelled) < MARGIN_PX / 2) return;
    const top = Math.max(Math.min(scrollTop, this.height - innerHeight), 0);
    const rows = this.between(top - MARGIN_PX, top + innerHeight + MARGIN_PX);
    this.labelled = scrollTop;
    Object.assign(byId('labels').style, { minHeight: `${this.height}px`, paddingTop: `${rows[0]?.top ?? 0}px` });
    byId('labels').replaceChildren(...rows.map((row) => this.label(row)));
  }
}
