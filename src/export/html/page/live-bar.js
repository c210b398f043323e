// The bar above a recording that is still running.

/** @import { Status } from './live.js' */
import { button, el } from './dom.js';
import { counted } from './format.js';

/**
 * Text that stays the same is left alone, so that it can be selected.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export class LiveBar {
  /**
   * @param {() => void} togglePause
   * @param {() => void} stop
   */
  constructor(togglePause, stop) {
    this.pause = button('', 'Pause', togglePause);
    this.stop = button('', 'Stop and keep', stop);
    this.state = el('span');
    this.earlier = el('span');
    this.marker = Object.assign(el('span'), { id: 'live-marker' });
    this.element = Object.assign(el('div', 'banner', this.pause, this.stop, this.state, this.earlier, this.marker), { id: 'live' });
  }

  /**
   * @param {Status} status
   * @param {{paused: boolean, stopping: boolean, trimmed: boolean}} page
   */
  describe({ state, phase, progress, lost_events: lost, recording, error }, { paused, stopping, trimmed }) {
    const running = state === 'running';
    const parts = !running ? [recording && `Kept in ${recording.folder}`, error && [error.message, error.remedy].filter(Boolean).join('; ')] :
      phase !== 'record' || stopping ? ['Stopping, and copying the rest…'] :
        [`${paused ? 'Paused, and still recording' : 'Recording'}${progress ? ` for ${Math.round(progress.done / 1000)} s` : ''}`,
          !!lost && `${counted(lost, 'event')} lost so far`, trimmed && 'the page shows only the end until you stop'];
    write(this.state, parts.filter(Boolean).join(' · '));
    write(this.pause, paused ? 'Resume' : 'Pause');
    this.element.dataset.state = !running ? 'ended' : paused ? 'paused' : 'following';
    this.element.classList.toggle('bad', !!error || (running && !!lost));
    this.pause.hidden = this.stop.hidden = !running;
    this.pause.disabled = this.stop.disabled = phase !== 'record' || stopping;
  }
}
