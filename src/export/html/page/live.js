// Follows a recording that is still running, for `tracerec view --board`. Each look is at a fixed
// part of the job, so that all answers to one model are about the same events.

/** @import { Model } from './model.js' */
/** @import { Latency, Settings } from './types.js' */
/** @import { View } from './view.js' */
import { button, byId, el } from './dom.js';
import { counted, formatDuration } from './format.js';
import { messageOf } from './pending.js';
import { Refusal, call } from './rpc.js';

const POLL_MS = 60;
/** Each look reads all that is shown, so beyond this the older half is let go. */
const MOST_EVENTS = 400000;
/** A page that joins a longer recording starts with so much of its end. */
const FIRST_SECONDS = 20;
/** The begins, ends and values that programs write as markers. */
const STRUCTURED = /^([BECSFNIGH]\||E\s*$)/;

/**
 * @typedef {object} Status A job's, as record.status gives it.
 * @property {string} state
 * @property {string|null} phase
 * @property {string} [arrived] The timestamp up to which events have arrived, while it records.
 * @property {{done: number}|null} progress
 * @property {number|null} lost_events
 * @property {{folder: string}} [recording]
 * @property {{message: string, remedy: string|null}|null} error
 */

/** @returns {Promise<Status>} */
const askStatus = () => call('live.status', {});

function writer() {
  const element = el('span');
  /** Text that stays the same is left alone, so that it can be selected. */
  const write = (/** @type {string} */ next) => { if (element.textContent !== next) element.textContent = next; };
  return { element, write };
}

export class Live {
  /**
   * Chooses the first part to load.
   * @param {Settings} settings
   * @param {Status} status
   */
  constructor(settings, status) {
    const isLong = status.arrived && (status.progress?.done ?? 0) > 2000 * FIRST_SECONDS;
    this.settings = settings;
    this.from = isLong ? (Number(status.arrived) - FIRST_SECONDS).toFixed(6) : '0';
    this.aim(status);
    this.markersFrom = this.from;
    this.paused = this.stopping = this.pressing = false;
    /** @type {(Latency & {at: string})|null} The longest wakeup of all that were shown. */
    this.worst = null;
    this.state = writer();
    this.marker = writer();
    this.earlier = writer();
    this.pause = button('', 'Pause', () => this.setPaused(!this.paused));
    this.stop = button('', 'Stop and keep', () => {});
    this.bar = Object.assign(el('div', 'banner', this.pause, this.stop, this.state.element, this.earlier.element, this.marker.element), { id: 'live' });
    this.marker.element.id = 'live-marker';
  }

  /** @param {Settings|null} settings */
  static async open(settings) {
    return settings?.job ? new Live(settings, await askStatus()) : null;
  }

  /** @param {Status} status */
  aim({ arrived }) {
    this.settings.trace = arrived ? `${this.settings.job}:${this.from}-${arrived}` : this.settings.job;
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused;
    this.pause.textContent = paused ? 'Resume' : 'Pause';
  }

  /** @param {Status} status */
  describe({ state, phase, progress, lost_events: lost, recording, error }) {
    const running = state === 'running';
    const parts = !running ? [recording && `Kept in ${recording.folder}`, error && [error.message, error.remedy].filter(Boolean).join('; ')] :
      phase !== 'record' || this.stopping ? ['Stopping, and copying the rest…'] :
        [`${this.paused ? 'Paused, and still recording' : 'Recording'}${progress ? ` for ${Math.round(progress.done / 1000)} s` : ''}`,
          !!lost && `${counted(lost, 'event')} lost so far`, this.from !== '0' && 'the page shows only the end until you stop'];
    this.state.write(parts.filter(Boolean).join(' · '));
    this.bar.dataset.state = !running ? 'ended' : this.paused ? 'paused' : 'following';
    this.bar.classList.toggle('bad', !!error || (running && !!lost));
    this.pause.hidden = this.stop.hidden = !running;
    this.pause.disabled = this.stop.disabled = phase !== 'record' || this.stopping;
  }

  /** The last plain marker among what has arrived since the last look. */
  async findMarker() {
    let found = '';
    /** @type {string|undefined} */
    let cursor;
    do {
      /** @type {{next_cursor: string|null, events: {thread: string, fields: {buf?: string}}[]}} */
      const page = await call('trace.events', { trace: this.settings.trace, events: ['print'], from: this.markersFrom, limit: 10000, cursor });
      const last = page.events.filter(({ fields }) => !STRUCTURED.test(fields.buf ?? 'E')).at(-1);
      if (last) found = `${last.fields.buf?.trim()} (${last.thread})`;
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
    return found;
  }

  /** @param {Model} model */
  rememberWorst(model) {
    for (const row of model.report.latencies) {
      if (row.kind === 'wakeup' && !row.max_owner && row.max_ns > (this.worst?.max_ns ?? 0)) this.worst = { ...row, at: model.timestamp(row.max_at_ns) };
    }
    const { worst } = this;
    this.earlier.write(worst && model.parseTimestamp(worst.at) < 0 ?
      `Worst wakeup before this: ${formatDuration(worst.max_ns)} of ${worst.name}, at ${worst.at}` : '');
  }

  /**
   * A model that has only grown keeps the old one's drawings until its own come. One that starts
   * elsewhere counts its times and threads afresh.
   * @param {View} view
   * @param {Model} old
   */
  carryOver(view, old) {
    const { model } = view;
    if (model.data.origin === old.data.origin) {
      for (const [{ id }, drawing] of old.source.server?.drawn ?? []) {
        const track = model.byId.get(id);
        if (track) model.source.server?.drawn.set(track, { ...drawing, key: '' });
      }
      return;
    }
    view.clearFocus();
    view.marks = view.marks.map(({ at, name }) => ({ at: model.parseTimestamp(old.timestamp(at)), name })).filter(({ at }) => at >= 0);
    Object.assign(view, { slice: null, marked: null, worst: null });
    view.show(0, model.all.to);
  }

  /**
   * @param {View} view
   * @param {Status} status
   */
  async advance(view, status) {
    const { model } = view;
    const scrolled = () => [...byId('panel').querySelectorAll(':scope > :not([hidden]) .scroll')];
    if (Number(model.report.info.events) > MOST_EVENTS) this.from = model.timestamp(model.all.to / 2);
    this.aim(status);
    const marker = status.arrived && await this.findMarker();
    this.markersFrom = status.arrived ?? this.markersFrom;
    const tops = scrolled().map(({ scrollTop }) => scrollTop);
    await view.refresh(() => this.pressing);
    scrolled().forEach((element, i) => { element.scrollTop = tops[i] ?? 0; });
    if (marker) this.marker.write(`Last marker: ${marker}`);
    this.rememberWorst(view.model);
  }

  /**
   * The tabs are made anew at each look, so whoever begins to work with them pauses the page.
   * @param {View} view
   */
  bind(view) {
    let { model: shown } = view;
    view.addEventListener('data', () => {
      this.carryOver(view, shown);
      shown = view.model;
    });
    byId('banners').before(this.bar);
    this.stop.onclick = () => {
      this.stopping = true;
      call('live.stop', {}).catch((error) => view.complain(messageOf(error)));
    };
    addEventListener('pointerdown', () => { this.pressing = true; }, { capture: true });
    for (const name of ['pointerup', 'pointercancel']) addEventListener(name, () => setTimeout(() => { this.pressing = false; }), { capture: true });
    for (const name of ['pointerdown', 'keydown']) {
      byId('panel').addEventListener(name, ({ target }) => {
        if (target instanceof Element && target.closest('tr, .event, input, select, textarea, canvas, .link, .pad')) this.setPaused(true);
      }, { capture: true });
    }
    view.addEventListener('selection', () => view.selectedRange() && this.setPaused(true));
  }

  /**
   * Until the recording has ended and is shown whole, or the server is gone.
   * @param {View} view
   */
  async follow(view) {
    let shown = '';
    this.bind(view);
    for (let running = true; running; await new Promise((done) => { setTimeout(done, POLL_MS); })) {
      try {
        const status = await askStatus();
        const grown = status.arrived && status.arrived !== shown && !this.paused && !document.hidden;
        running = status.state === 'running';
        if (running) this.describe(status);
        if (grown || status.recording) await this.advance(view, status);
        if (grown) shown = status.arrived ?? '';
        if (!running) this.describe(status);
      } catch (error) {
        view.complain(messageOf(error));
        running &&= error instanceof Refusal;
      }
    }
  }
}
