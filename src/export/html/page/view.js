/** @import { Model } from './model.js' */
/** @import { Slice, TimeRange } from './types.js' */
import { readSlice } from './model.js';

const NARROWEST_NS = 20;

/**
 * What the user is looking at. It tells its listeners: 'view' when there is anything to repaint,
 * 'rows' when other rows are to be shown, and 'selection'.
 */
export class View extends EventTarget {
  /** @param {Model} model */
  constructor(model) {
    super();
    this.model = model;
    this.from = model.all.from;
    this.to = model.all.to;
    /** The timeline's, in CSS pixels. */
    this.width = 1;
    /** @type {TimeRange|null} Shaded: a dragged range, a worst case, or one event's moment. */
    this.marked = null;
    /** @type {Slice|null} */
    this.slice = null;
    /** @type {number[]} Threads that are shown first. */
    this.focus = [];
    /** The named track that is shown with them, or -1. */
    this.pinned = -1;
    /** @type {Set<number|string>} What was clicked open or shut: processes by their leader, and kinds. */
    this.toggled = new Set();
    this.filter = '';
  }

  /** @param {('view'|'rows'|'selection')[]} changes */
  changed(...changes) {
    for (const change of changes) this.dispatchEvent(new Event(change));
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
   * Marks a range, zooms to it, and brings threads and a named track to the top.
   * @param {TimeRange} range
   * @param {number[]} threads
   * @param {number} pinned
   */
  jump(range, threads = this.focus, pinned = threads === this.focus ? this.pinned : -1) {
    this.pinned = pinned;
    this.marked = range;
    this.slice = null;
    this.focus = [...new Set(threads)].filter((thread) => thread > 0);
    this.frame(range);
    this.changed('rows');
  }

  /**
   * @param {Slice|null} slice
   * @param {TimeRange|null} range
   */
  select(slice, range = null) {
    this.slice = slice;
    this.marked = range;
    this.changed('view', 'selection');
  }

  selectedRange() {
    return this.slice ? readSlice(this.slice) : this.marked;
  }
}
