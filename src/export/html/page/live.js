// Follows a recording that is still running, for `tracerec view --board`. Each model is of a fixed
// part of the job, so that all answers to it are about the same events.

/** @import { Model } from './model.js' */
/** @import { Latency, Settings } from './types.js' */
/** @import { View } from './view.js' */
import { carryOver } from './carry-over.js';
import { byId } from './dom.js';
import { formatDuration } from './format.js';
import { LiveBar, write } from './live-bar.js';
import { loadBoards } from './load.js';
import { complain } from './pending.js';
import { Refusal, call } from './rpc.js';

/** Between two questions while the server has no reason to wait. */
const POLL_MS = 100;
/** The server reads all that is shown for each refresh, so beyond this the older half is let go. */
const MOST_EVENTS = 200000;
/** A page that joins a recording of more than twice this starts with so much of its end. */
const FIRST_SECONDS = 20;
/** Leaves out the begins, ends and values that programs write as markers. */
const PLAIN_MARKERS = '!(buf ~ "[BECSFNIGH]|*" || buf ~ "E" || buf ~ "E[[:space:]]")';

/**
 * @typedef {object} Status A job's, as record.status gives it.
 * @property {string} state
 * @property {string|null} [phase]
 * @property {string} [arrived] The timestamp up to which events have arrived, while it records.
 * @property {{done: number}|null} [progress]
 * @property {number|null} [lost_events]
 * @property {{folder: string}} [recording]
 * @property {{message: string, remedy?: string|null}|null} [error]
 */

/**
 * @param {string} [after] The server then waits a moment for events later than this.
 * @returns {Promise<Status>}
 */
const askStatus = (after) => call('live.status', { after });
const nextFrame = () => new Promise(requestAnimationFrame);

/**
 * The last plain marker, in words.
 * @param {string} trace
 */
async function findMarker(trace) {
  let found = '';
  /** @type {string|undefined} */
  let cursor;
  do {
    /** @type {{next_cursor: string|null, events: {ts_ns: number, fields: {buf?: string}}[]}} */
    const page = await call('trace.events', { trace, events: ['print'], filter: PLAIN_MARKERS, limit: 10000, cursor });
    const last = page.events.at(-1);
    if (last) found = `Last marker, at ${(last.ts_ns / 1e9).toFixed(6)}: ${last.fields.buf?.trim()}`;
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return found;
}

export class Live {
  /**
   * @param {Settings} settings
   * @param {Status} status
   */
  constructor(settings, status) {
    this.settings = settings;
    this.status = status;
    this.trimmed = !!status.arrived && (status.progress?.done ?? 0) > 2000 * FIRST_SECONDS;
    /** The timestamps of the part that is shown, and the one up to which markers have been looked for. */
    this.from = this.searched = this.trimmed ? (Number(status.arrived) - FIRST_SECONDS).toFixed(6) : '0';
    this.to = status.arrived;
    /** The first part to load. */
    this.trace = this.part(this.from, this.to);
    this.paused = this.stopping = this.pressing = false;
    /** @type {Promise<void>|null} */
    this.refreshing = null;
    /** @type {(Latency & {at: string})|null} The longest wakeup of all that were shown. */
    this.worst = null;
    this.bar = new LiveBar(() => this.setPaused(!this.paused), () => this.stop());
  }

  /** @param {Settings|null} settings */
  static async open(settings) {
    return settings?.job ? new Live(settings, await askStatus()) : null;
  }

  /**
   * @param {string} from
   * @param {string|undefined} to Without one, it is the whole recording.
   */
  part(from, to) {
    return `${this.settings.job}${to ? `:${from}-${to}` : ''}`;
  }

  describe() {
    this.bar.describe(this.status, this);
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused;
    this.describe();
  }

  stop() {
    this.stopping = true;
    this.describe();
    call('live.stop', {}).catch((error) => {
      this.stopping = false;
      complain(error);
    });
  }

  /** @returns {string|undefined} Up to where the page should show events, unless it is to hold still. */
  wanted() {
    return this.paused || document.hidden ? undefined : this.status.arrived;
  }

  /**
   * Where the part that ends at `to` starts. It goes by the pace of the events that are shown, so that
   * a long pause is not followed by a long read.
   * @param {Model} model
   * @param {string} to
   */
  chooseStart(model, to) {
    const events = Number(model.report.info.events);
    const start = this.trimmed ? Number(this.from) : Number(model.timestamp(0));
    const seconds = MOST_EVENTS / events * Math.max(Number(this.to) - start, 1);
    return Number(to) - start > seconds ? (Number(to) - seconds / 2).toFixed(6) : this.from;
  }

  /** @param {Model} model */
  rememberWorst(model) {
    for (const row of model.report.latencies) {
      if (row.kind === 'wakeup' && !row.max_owner && row.max_ns > (this.worst?.max_ns ?? 0)) this.worst = { ...row, at: model.timestamp(row.max_at_ns) };
    }
    const { worst } = this;
    write(this.bar.earlier, worst && model.parseTimestamp(worst.at) < 0 ?
      `Worst wakeup before this: ${formatDuration(worst.max_ns)} of ${worst.name}, at ${worst.at}` : '');
  }

  /**
   * It ends once the rows in sight are painted. If it did not wait, they might never be.
   * @param {View} view
   * @param {string} [to] Without one, it shows the finished recording.
   */
  async refresh(view, to) {
    const scrolled = () => [...byId('panel').querySelectorAll(':scope > :not([hidden]) .scroll')];
    const from = to ? this.chooseStart(view.model, to) : '0';
    const [model] = await loadBoards(this.settings, this.part(from, to));
    while (this.pressing) await nextFrame();
    if (to && this.paused) return;

    const tops = scrolled().map(({ scrollTop }) => scrollTop);
    Object.assign(this, { from, to, trimmed: from !== '0' });
    this.rememberWorst(view.model);
    carryOver(view, model);
    scrolled().forEach((element, i) => { element.scrollTop = tops[i] ?? 0; });
    this.rememberWorst(model);
    await nextFrame();
    await model.source.server?.asking;
    await nextFrame();
    this.bar.element.dataset.shown = to ?? '';
  }

  /** @param {View} view */
  async catchUp(view) {
    for (let to; (to = this.wanted()) && to !== this.to;) await this.refresh(view, to);
  }

  /**
   * Only the newest events are read for this, so it does not wait for a refresh.
   * @param {string} to
   * @param {Model} model
   */
  async showMarker(to, model) {
    const start = this.chooseStart(model, to);
    const marker = await findMarker(this.part(Number(start) > Number(this.searched) ? start : this.searched, to));
    if (this.paused) return;
    this.searched = to;
    if (marker) write(this.bar.marker, marker);
  }

  /**
   * The tabs are made anew at each refresh, so whoever begins to work with them pauses the page.
   * @param {View} view
   */
  bind(view) {
    byId('banners').before(this.bar.element);
    addEventListener('pointerdown', () => { this.pressing = true; }, { capture: true });
    for (const name of ['pointerup', 'pointercancel', 'contextmenu']) addEventListener(name, () => setTimeout(() => { this.pressing = false; }), { capture: true });
    for (const name of ['pointerdown', 'keydown', 'wheel']) {
      byId('panel').addEventListener(name, ({ target }) => {
        if (target instanceof Element && target.closest('.scroll, input, select, textarea, .pad')) this.setPaused(true);
      }, { capture: true, passive: true });
    }
    view.addEventListener('selection', () => view.selectedRange() && this.setPaused(true));
    view.addEventListener('tab', () => ['Findings', 'Search'].includes(view.tab) && this.setPaused(true));
  }

  /**
   * Takes in the next status. Says whether the server has waited for it.
   * @param {View} view
   */
  async step(view) {
    this.status = await askStatus(this.status.arrived);
    if (this.status.state !== 'running') return true;

    const to = this.wanted();
    this.describe();
    if (to) {
      const marker = to !== this.searched && this.showMarker(to, view.model);
      this.refreshing ??= this.catchUp(view).catch(complain).finally(() => { this.refreshing = null; });
      await marker;
    }
    return !!this.status.arrived;
  }

  /**
   * Until the recording has ended and is shown whole, or the server is gone.
   * @param {View} view
   */
  async follow(view) {
    this.bind(view);
    this.describe();
    while (this.status.state === 'running') {
      const hasWaited = await this.step(view).catch((error) => {
        complain(error);
        if (!(error instanceof Refusal)) this.status = { state: 'unknown', error: { message: 'The page no longer follows the recording' } };
      });
      if (!hasWaited) await new Promise((done) => { setTimeout(done, POLL_MS); });
    }
    await this.refreshing;
    if (this.status.recording) await this.refresh(view).catch(complain);
    this.describe();
  }
}
