// Paints the three canvases: the minimap, the ruler and the rows.

/** @import { Layout, PlacedRow } from './layout.js' */
/** @import { Model } from './model.js' */
/** @import { Drawing, Wakeup } from './types.js' */
/** @import { View } from './view.js' */
import { Brush, Columns } from './brush.js';
import { byId, canvasById } from './dom.js';
import { formatDuration } from './format.js';
import { paintRow } from './paint-row.js';
import { latestOnly } from './pending.js';
import { joinRanges, lowerBound } from './pieces.js';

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
    /** The minimap's graphs, and what they were made for. */
    this.whole = { boards: /** @type {Model[]} */ ([]), width: 0, busy: new Columns(0), unknown: new Columns(0) };
    this.load = latestOnly();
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

  /** Has the share of all CPUs that was busy or unknown worked out for each pixel of the minimap. */
  measureWhole() {
    const { boards, width, model } = this.view;
    if (this.whole.boards === boards && this.whole.width === width) return;
    Object.assign(this.whole, { boards, width });
    this.load(async (signal) => {
      /** @type {Drawing[]} */
      const cpus = (await Promise.all(boards.map(({ source }) => source.wholeDrawings(width)))).flat();
      const [busy, unknown] = [new Columns(width), new Columns(width)];
      signal.throwIfAborted();
      for (const cpu of cpus) {
        busy.addBusy(cpu.slices, model.all, (time) => time / model.all.to * width);
        unknown.addBusy(cpu.unknown, model.all, (time) => time / model.all.to * width);
      }
      for (const columns of [busy, unknown]) columns.cover = columns.cover.map((cover) => cover / cpus.length);
      Object.assign(this.whole, { busy, unknown });
      this.view.changed('view');
    });
  }

  /** @param {Brush} brush */
  paintMinimap(brush) {
    const { model, boards, from, to, width, marked } = this.view;
    const { file } = model.source;
    const x = (/** @type {number} */ time) => time / model.all.to * width;
    this.measureWhole();
    brush.box('bg', x(from), x(to), 0, brush.height);
    this.whole.busy.cover.forEach((busy, at) => {
      const height = busy * (brush.height - 6);
      if (height) brush.box('accent', at, at + 1, brush.height - height, height,
        at + 1 >= x(from) && at <= x(to) ? 0.6 : 0.25);
    });
    const unknown = [...this.whole.unknown.cover].flatMap((share, at) => share > 0.25 ? [{ from: at, to: at + 1 }] : []);
    for (const part of joinRanges(unknown, 0)) brush.hatch(part.from, part.to, 0, brush.height, 1, 'dim');
    for (const gap of joinRanges(boards.flatMap(({ gaps }) => gaps), model.all.to / width)) {
      brush.hatch(x(gap.from), x(gap.to), 0, brush.height);
    }
    for (const window of !file || file.whole ? [] : file.windows) {
      brush.box('running', x(window.from_ns), Math.max(x(window.to_ns), x(window.from_ns) + 2), 0, 3);
    }
    for (const { at } of this.view.marks) brush.box('mark', x(at) - 1, x(at) + 1, 0, brush.height);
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
    for (const { at, name } of view.marks) {
      const [x, width] = [view.x(at), Math.max(Math.min(brush.ctx.measureText(name).width + 10, 160), 24)];
      brush.box('mark', x, x + width, 3, brush.height - 3);
      brush.label(name, 'bg', x, x + width, 11);
    }
    if (!range || right <= left) return;
    brush.box('accent', left, right, brush.height - 2, 2);
    brush.box('accent', middle - 30, middle + 30, 3, brush.height - 3);
    brush.label(formatDuration(range.to - range.from), 'bg', middle - 30, middle + 30, 11);
  }

  /** @param {Brush} brush */
  paintRows(brush) {
    const { view, scroll } = this;
    const parts = new Map(view.boards.map((model) => [model, model.source.parts(view)]));
    const rows = this.layout.between(scroll, scroll + brush.height);
    for (const model of view.boards) {
      const own = rows.filter((row) => row.model === model);
      model.source.server?.fetch([own.flatMap(({ track }) => track ?? []), own.flatMap(({ marks }) => marks ?? []),
        own.flatMap(({ usage }) => usage ?? [])].flat(), view);
    }
    for (const { x } of ticksOf(view)) brush.box('grid', x, x + 1, 0, brush.height);
    for (const row of rows) {
      const top = row.top - scroll;
      if (row.style.includes('heading')) brush.box('raised', 0, view.width, top, row.height);
      if (row.style.includes('first')) brush.box('line', 0, view.width, top, 1, 0.7);
      paintRow(brush, view, row, top, parts.get(row.model) ?? []);
    }
    this.paintGaps(brush, rows);
    const heading = rows.find((row) => row.style.includes('heading'));
    const ofHeading = heading && parts.get(heading.model) || [];
    for (const { range, exact } of ofHeading) {
      if (exact || !heading || ofHeading.length === 1 && view.to - view.from >= view.model.all.to) continue;
      brush.label('overview only', 'dim', view.x(range.from), view.x(range.to), heading.top - scroll + 9);
    }
    for (const { at } of view.marks) brush.box('mark', view.x(at), view.x(at) + 1, 0, brush.height);
    this.paintSelection(brush, rows);
    this.paintArrows(brush, rows);
  }

  /**
   * A gap hides what happened on its CPU, and so what any thread may have done.
   * @param {Brush} brush
   * @param {PlacedRow[]} rows
   */
  paintGaps(brush, rows) {
    const { view } = this;
    const inView = new Map(view.boards.map((model) => [model, model.gaps.filter((gap) => gap.to >= view.from && gap.from <= view.to)]));
    for (const row of rows) {
      const gaps = inView.get(row.model) ?? [];
      const user = (row.track ?? row.marks)?.type.marked;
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
   * @param {PlacedRow[]} rows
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
   * @param {PlacedRow[]} rows
   */
  paintArrows(brush, rows) {
    const { view } = this;
    const { slice } = view;
    /** @type {{row: PlacedRow, wakeup: Wakeup, chosen: boolean}[]} */
    let arrows = [];
    let tooMany = false;
    for (const row of rows) {
      if (row.track?.kind !== 'state') continue;
      const { wakeups } = row.model.source.drawing(row.track, true);
      const [first, last] = [view.from, view.to].map((at) => lowerBound(wakeups?.length ?? 0, (i) => wakeups?.[i].at ?? 0, at));
      tooMany ||= !wakeups || arrows.length + last - first > MOST_ARROWS;
      if (wakeups && !tooMany) arrows.push(...wakeups.slice(first, last).map((wakeup) => ({ row, wakeup, chosen: false })));
    }
    if (tooMany) arrows = [];
    const row = rows.find(({ track }) => track?.kind === 'state' && track === slice?.track);
    if (row && slice && (slice.interrupt || slice.other !== undefined)) {
      arrows.push({ row, chosen: true, wakeup: { at: slice.from, thread: slice.other ?? -1, interrupt: slice.interrupt, cpu: slice.waker_cpu ?? -1 } });
    }
    canvasById('tracks').dataset.arrows = String(arrows.length);
    for (const { row, wakeup: { at, thread, interrupt, cpu }, chosen } of arrows) {
      const matters = chosen || row.model.focus.includes(row.thread ?? -1);
      const sources = (matters ? this.layout.rows : rows).filter((other) =>
        other.model === row.model && (thread > 0 ? other.thread === thread : other.cpu === cpu));
      const kind = interrupt && (interrupt.startsWith('softirq') ? 'softirq' : 'irq');
      const source = sources.find((lane) => kind && lane.track?.kind === kind) ?? sources[0];
      if (source && source !== row) this.paintArrow(brush, view.x(at), source, row, chosen);
    }
  }

  /**
   * @param {Brush} brush
   * @param {number} at
   * @param {PlacedRow} source
   * @param {PlacedRow} target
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
