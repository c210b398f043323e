/** @import { Model } from './model.js' */
/** @import { Latency, Slice, TimeRange } from './types.js' */

const NARROWEST_NS = 20;

/**
 * | view      | there is something to repaint                     |
 * | rows      | other rows are to be shown                        |
 * | selection | a slice or a range was chosen                     |
 * | board     | the tabs are to be made anew, for `model`         |
 * | tab, marks, text | those members have changed                 |
 * @typedef {'view'|'rows'|'selection'|'board'|'tab'|'marks'|'text'} Change
 */

/** What the user is looking at. It tells its listeners of each change. */
export class View extends EventTarget {
  /** @param {Model[]} boards */
  constructor(boards) {
    super();
    this.boards = boards;
    /** The board that the tabs are about. */
    this.model = boards[0];
    this.from = this.model.all.from;
    this.to = this.model.all.to;
    /** The timeline's, in CSS pixels. */
    this.width = 1;
    /** @type {TimeRange|null} Shaded: a dragged range, a worst case, or one event's moment. */
    this.marked = null;
    /** @type {Slice|null} */
    this.slice = null;
    /** @type {Latency|null} The row of the hot spots that was last chosen. */
    this.worst = null;
    /** The kind of the hot spots that was last chosen. */
    this.kind = '';
    /** @type {Set<string>} What was clicked open or shut: processes, kinds and boards. */
    this.toggled = new Set();
    /** @type {number|null} The one process whose threads are shown. */
    this.pid = null;
    /** What the user has typed. */
    this.texts = { filter: '', search: '', sql: '' };
    /** @type {{at: number, name: string}[]} The user's own. */
    this.marks = [];
    this.tab = '';
  }

  /** @param {Change[]} changes */
  changed(...changes) {
    for (const change of changes) this.dispatchEvent(new Event(change));
  }

  /** @param {Model} model */
  chooseBoard(model) {
    if (model === this.model) return;
    this.model = model;
    this.pid = null;
    this.changed('board', 'rows');
  }

  /** @param {string} name */
  showTab(name) {
    this.tab = name;
    this.changed('tab');
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) / (this.to - this.from) * this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.from + x / this.width * (this.to - this.from);
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    const whole = this.model.all.to;
    const width = Math.min(Math.max(span, NARROWEST_NS), whole);
    this.from = Math.max(0, Math.min(from, whole - width));
    this.to = this.from + width;
    this.changed('view');
  }

  /**
   * @param {number} factor Below 1 zooms in.
   * @param {number} x Stays where it is.
   */
  zoom(factor, x = this.width / 2) {
    const span = Math.max((this.to - this.from) * factor, NARROWEST_NS);
    this.show(this.time(x) - span * x / this.width, span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.time(pixels), this.to - this.from);
  }

  /** @param {TimeRange} range Comes to fill the middle half; a moment is only centred. */
  frame({ from, to }) {
    const span = to > from ? 2 * (to - from) : this.to - this.from;
    this.show((from + to - span) / 2, span);
  }

  /**
   * Marks a range and zooms to it. Any threads and named track that are given come to the top.
   * @param {TimeRange} range
   * @param {number[]} [threads]
   * @param {number} pinned
   */
  jump({ from, to }, threads, pinned = -1) {
    if (threads) {
      this.clearFocus();
      Object.assign(this.model, { pinned, focus: [...new Set(threads)].filter((thread) => thread > 0) });
    }
    this.marked = { from, to };
    this.slice = null;
    this.frame(this.marked);
    this.changed('rows');
  }

  clearFocus() {
    for (const model of this.boards) Object.assign(model, { focus: [], pinned: -1 });
  }

  /**
   * @param {Slice|null} slice
   * @param {TimeRange|null} range
   */
  select(slice, range = null) {
    this.slice = slice;
    this.marked = range;
    this.chooseBoard(slice?.track.model ?? this.model);
    this.changed('view', 'selection');
  }

  /** @returns {TimeRange|null} */
  selectedRange() {
    return this.slice ?? this.marked;
  }
}
