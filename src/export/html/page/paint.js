// Paints the three canvases: the minimap, the ruler and the rows.

/** @import { Layout, Row } from './rows.js' */
/** @import { View } from './view.js' */
import { Brush, usageColumns } from './brush.js';
import { byId, canvasById } from './dom.js';
import { formatDuration } from './format.js';
import { joinRanges, readSlice, slicesIn } from './model.js';
import { paintRow, visibleParts } from './paint-row.js';

const MOST_ARROWS = 90;

/** @param {View} view */
function ticksOf(view) {
  const least = Math.max((view.to - view.from) / view.width * 105, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [unit, scale] = view.to >= 1e9 ? ['s', 1e9] : view.to >= 1e6 ? ['ms', 1e6] : ['µs', 1e3];
  const decimals = Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9));
  const ticks = [];
  for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) {
    const text = (i * step / scale).toFixed(decimals).replace(/(?<=\.(\d{3})+)(?=\d)/g, ' ');
    ticks.push({ x: Math.round(view.x(i * step)), text: `${text} ${unit}` });
  }
  return ticks;
}

export class Painter {
  /**
   * @param {View} view
   * @param {Layout} layout
   */
  constructor(view, layout) {
    this.view = view;
    this.layout = layout;
    this.scroll = 0;
    /** The minimap's graph, for as long as the width stays. */
    this.usage = new Float32Array();
  }

  paint() {
    const { view } = this;
    const scroller = byId('scroller');
    const canvas = canvasById('tracks');
    view.width = Math.max(scroller.clientWidth - byId('labels').offsetWidth, 1);
    this.scroll = scroller.scrollTop;
    this.paintMinimap(new Brush(canvasById('minimap'), view.width, 34));
    this.paintRuler(new Brush(canvasById('ruler'), view.width, 20));
    this.paintRows(new Brush(canvas, view.width, scroller.clientHeight));
    Object.assign(canvas.dataset, { from: view.from, to: view.to });
  }

  /** @param {Brush} brush */
  paintMinimap(brush) {
    const { model, from, to, width, marked } = this.view;
    const x = (/** @type {number} */ time) => time / model.all.to * width;
    const cpus = model.tracks.filter((track) => track.kind === 'cpu' && !track.depth);
    if (this.usage.length !== width + 1) {
      this.usage = usageColumns(model, cpus, [{ range: model.all, exact: model.data.whole }], x, width);
    }
    brush.box('bg', x(from), x(to), 0, brush.height);
    this.usage.forEach((busy, at) => {
      const height = busy / cpus.length * (brush.height - 6);
      if (height) brush.box('accent', at, at + 1, brush.height - height, height,
        at + 1 >= x(from) && at <= x(to) ? 0.6 : 0.25);
    });
    for (const gap of joinRanges(model.gaps, model.all.to / width)) {
      brush.hatch(x(gap.from), x(gap.to), 0, brush.height);
    }
    for (const window of model.data.whole ? [] : model.windows) {
      brush.box('running', x(window.from), Math.max(x(window.to), x(window.from) + 2), 0, 3);
    }
    if (marked) brush.box('waiting', x(marked.from), Math.max(x(marked.to), x(marked.from) + 1), 3, 3);
    brush.box('accent', x(from) - 1, x(from) + 1, 0, brush.height);
    brush.box('accent', x(to) - 1, x(to) + 1, 0, brush.height);
  }

  /** @param {Brush} brush */
  paintRuler(brush) {
    const { view } = this;
    const range = view.selectedRange();
    const [left, right] = range ? [Math.max(view.x(range.from), 0), Math.min(view.x(range.to), view.width)] : [0, 0];
    const middle = Math.max(30, Math.min((left + right) / 2, view.width - 30));
    for (const { x, text } of ticksOf(view)) {
      const covered = right > left && x < middle + 30 && x + brush.ctx.measureText(text).width > middle - 36;
      brush.box('line', x, x + 1, 0, brush.height);
      brush.ctx.fillStyle = brush.colour('dim');
      if (!covered) brush.ctx.fillText(text, x + 4, 11);
    }
    if (!range || right <= left) return;
    brush.box('accent', left, right, brush.height - 2, 2);
    brush.box('accent', middle - 30, middle + 30, 3, brush.height - 3);
    brush.label(formatDuration(range.to - range.from), 'bg', middle - 30, middle + 30, 11);
  }

  /** @param {Brush} brush */
  paintRows(brush) {
    const { view, scroll } = this;
    const parts = visibleParts(view);
    const rows = this.layout.rows.filter((row) =>
      row.top + row.height > scroll && row.top < scroll + brush.height);
    for (const { x } of ticksOf(view)) brush.box('grid', x, x + 1, 0, brush.height);
    for (const row of rows) {
      const top = row.top - scroll;
      if (row.style.includes('heading')) brush.box('raised', 0, view.width, top, row.height);
      if (row.style.includes('first')) brush.box('line', 0, view.width, top, 1, 0.7);
      paintRow(brush, view, row, top, parts);
    }
    this.paintGaps(brush, rows);
    for (const { range, exact } of parts) {
      const heading = rows.find((row) => row.style.includes('heading'));
      if (exact || !heading || parts.length === 1 && view.to - view.from >= view.model.all.to) continue;
      brush.label('overview only', 'dim', view.x(range.from), view.x(range.to), heading.top - scroll + 9);
    }
    this.paintSelection(brush, rows);
    this.paintArrows(brush, rows);
  }

  /**
   * A gap hides what happened on its CPU, and so what any thread may have done.
   * @param {Brush} brush
   * @param {Row[]} rows
   */
  paintGaps(brush, rows) {
    const { view } = this;
    const gaps = view.model.gaps.filter((gap) => gap.to >= view.from && gap.from <= view.to);
    for (const row of gaps.length ? rows : []) {
      const user = (!!row.marks && row.thread === undefined) || (!!row.track && view.model.data.types[row.track.kind].marked);
      const own = gaps.filter((gap) => (user || !gap.user) &&
        (row.cpu === undefined || gap.cpu === null || gap.cpu === row.cpu));
      for (const { from, to } of joinRanges(own, (view.to - view.from) / view.width)) {
        brush.hatch(view.x(from), view.x(to), row.top - this.scroll, row.height,
          row.cpu === undefined ? 0.4 : 1);
      }
    }
  }

  /**
   * @param {Brush} brush
   * @param {Row[]} rows
   */
  paintSelection(brush, rows) {
    const { view } = this;
    const range = view.selectedRange();
    if (!range) return;
    const [left, right] = [view.x(range.from), Math.max(view.x(range.to), view.x(range.from) + 1)];
    const row = rows.find(({ track }) => track && track === view.slice?.track);
    if (row) {
      const x = Math.max(left, -4);
      brush.ctx.strokeStyle = brush.colour('text');
      brush.ctx.lineWidth = 2;
      brush.ctx.strokeRect(x, row.top - this.scroll + 1, Math.min(right, view.width + 4) - x, row.height - 2);
    } else if (!view.slice) {
      brush.box('accent', left, right, 0, brush.height, 0.07);
      brush.box('accent', left, left + 1, 0, brush.height);
      brush.box('accent', right - 1, right, 0, brush.height);
    }
  }

  /**
   * From each waker to the thread it woke; with too many to follow, only the selected one.
   * Those from a row that is out of sight are left out, except into the threads of a case.
   * @param {Brush} brush
   * @param {Row[]} rows
   */
  paintArrows(brush, rows) {
    const { view } = this;
    /** @type {{row: Row, from: number, thread: number, flag: number, chosen: boolean}[]} */
    let arrows = [];
    for (const row of rows) {
      const { track } = row;
      if (track?.kind !== 'state') continue;
      for (let [index, last] = slicesIn(track, view), found = 0; index < last; index++) {
        const chosen = view.slice?.track === track && view.slice.index === index;
        if (track.slices[6 * index + 3] === -1 || (found++ > MOST_ARROWS && !chosen)) continue;
        arrows.push({ row, chosen, ...readSlice({ track, index }) });
      }
    }
    if (arrows.length > MOST_ARROWS) arrows = arrows.filter(({ chosen }) => chosen);
    canvasById('tracks').dataset.arrows = String(arrows.length);
    for (const { row, from, thread: waker, flag: cpu, chosen } of arrows) {
      const lanes = this.layout.rows.filter((other) => other.cpu === cpu);
      const kind = view.model.wakerName(waker).startsWith('softirq') ? 'softirq' : 'irq';
      const source = waker > 0 ? this.layout.threadRows.get(waker) :
        lanes.find((lane) => waker && lane.track?.kind === kind) ?? lanes[0];
      const matters = chosen || view.focus.includes(row.thread ?? -1);
      if (source && source !== row && (matters || rows.includes(source))) this.paintArrow(brush, view.x(from), source, row, chosen);
    }
  }

  /**
   * @param {Brush} brush
   * @param {number} at
   * @param {Row} source
   * @param {Row} target
   * @param {boolean} chosen
   */
  paintArrow(brush, at, source, target, chosen) {
    const x = Math.round(at) + 0.5;
    const way = Math.sign(target.top - source.top);
    const start = source.top + source.height / 2 - this.scroll;
    const tip = target.top + target.height / 2 - way * 4 - this.scroll;
    const colour = chosen ? 'accent' : 'text';
    brush.box(colour, x - 0.5, x + 0.5, Math.min(start, tip), Math.abs(tip - start), chosen ? 1 : 0.4);
    brush.box(colour, x - 1.5, x + 1.5, start - 1.5, 3);
    brush.polygon(colour, [[x, tip], [x - 3, tip - way * 6], [x + 3, tip - way * 6]]);
  }
}
