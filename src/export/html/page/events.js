// The tab of events. Only the lines in sight exist as elements.

/** @import { Panel } from './tabs.js' */
/** @import { EventQuery, TraceEvent } from './types.js' */
/** @import { View } from './view.js' */
import { el, menu, searchBox } from './dom.js';
import { counted, formatCount, formatDuration } from './format.js';
import { latestOnly } from './pending.js';
import { lowerBound } from './pieces.js';

const LINE_PX = 20;
const LINES = 80;
const SETTLE_MS = 100;

/**
 * @param {string} style
 * @param {string[]} cells
 */
function eventLine(style, cells) {
  return el('div', `event mono ${style}`, ...cells.map((cell) => el('span', '', cell)));
}

/**
 * A file gives all its events at once. A server gives them a page at a time, from the view's start.
 * @param {View} view
 * @returns {Panel}
 */
export function eventsPanel(view) {
  const { model } = view;
  const search = searchBox('Filter: words, or -word to leave out', filter);
  const names = menu('Event', 'All events', Object.keys(model.report.event_counts).sort().map((name) => [name, name]), filter);
  const cpus = menu('CPU', 'All CPUs', Array.from({ length: Number(model.report.info.cpus) }, (_, cpu) => [`CPU ${cpu}`, String(cpu)]), filter);
  const [inView, userOnly] = [0, 1].map(() => Object.assign(el('input'), { type: 'checkbox', onchange: filter }));
  const [count, note, lines, text] = [el('span', 'dim count'), el('p', 'banner'), el('div'), el('div', 'event-text mono')];
  const list = Object.assign(el('div', 'scroll', lines), { onscroll: fill });
  const tell = (/** @type {string} */ message) => Object.assign(note, { textContent: message, hidden: !message });
  const load = latestOnly(tell);
  /** @type {TraceEvent[]} */
  let found = [];
  /** @type {EventQuery|null} What asks for the next page, if there is one. */
  let more = null;
  /** @type {TraceEvent|undefined} */
  let chosen;
  let [shownRange, timer] = ['', 0];

  /** @param {TraceEvent} event */
  function choose(event) {
    const moment = { from: event.at, to: event.at };
    chosen = event;
    Object.assign(text, { textContent: event.text, hidden: !event.text });
    Object.assign(view, { marked: moment, slice: null });
    if (event.at < view.from || event.at > view.to) view.frame(moment);
    if (!inView.checked) shownRange = `${view.from} ${view.to}`;
    tell('');
    view.changed('view');
    fill();
  }

  function fill() {
    const first = Math.min(Math.floor(list.scrollTop / LINE_PX), found.length);
    Object.assign(lines.style, { height: `${found.length * LINE_PX}px`, paddingTop: `${first * LINE_PX}px` });
    lines.replaceChildren(...found.slice(first, first + LINES).map((event) => Object.assign(
      eventLine(`${event.user ? 'user' : ''} ${event === chosen ? 'chosen' : ''}`, [model.timestamp(event.at),
        event.cpu < 0 ? '' : String(event.cpu), event.thread, event.name, event.text]),
      { onclick: () => choose(event) })));
    if (more && first + 2 * LINES > found.length) ask(more);
  }

  /** @param {EventQuery} query */
  function ask(query) {
    more = null;
    load(async (signal) => {
      const { events, cursor, total } = await model.source.events(query, signal);
      signal.throwIfAborted();
      found = query.cursor ? found.concat(events) : events;
      more = cursor ? { ...query, cursor } : null;
      count.textContent = total === undefined ?
        `${cursor ? 'The first ' : ''}${counted(found.length, 'event')} from ${model.timestamp(query.range?.from ?? query.start ?? 0)}` :
        `${formatCount(found.length)} of ${counted(total, 'event')}${model.source.file?.whole ? '' : ' on this page'}`;
      if (query.cursor) fill();
      else reveal(query.start ?? 0);
    });
  }

  function filter() {
    const selected = view.selectedRange()?.from ?? -1;
    shownRange = `${view.from} ${view.to}`;
    ask({ start: selected >= view.from && selected <= view.to ? selected : view.from,
      range: inView.checked ? { from: view.from, to: view.to } : undefined,
      words: search.value, name: names.value || undefined, cpu: cpus.value ? Number(cpus.value) : undefined, user: userOnly.checked });
  }

  /** @param {number} start Scrolls to the first event from then on, and says if that is not what the timeline shows. */
  function reveal(start) {
    const first = lowerBound(found.length, (i) => found[i].at, start);
    const at = (found[first] ?? found.at(-1))?.at ?? start;
    const held = model.source.hasDetail({ from: start, to: Math.max(start, Math.min(at, view.to)) });
    const distance = at > view.to ? `${formatDuration(at - view.to)} after` : at < view.from && `${formatDuration(view.from - at)} before`;
    const cause = held ? 'No such event is in view.' : 'This page does not hold all the events in view.';
    tell(distance ? `${cause} The list shows those ${distance} it.` :
      held ? '' : `${cause} The list starts ${formatDuration(Math.abs(at - start))} ${at < start ? 'earlier' : 'later'}.`);
    lines.style.height = `${found.length * LINE_PX}px`;
    list.scrollTop = first * LINE_PX;
    fill();
  }

  text.hidden = note.hidden = true;
  return {
    element: el('div', 'stack',
      el('div', 'tools', search, names, cpus, el('label', '', inView, 'In view'),
        model.report.user_events.length > 0 && el('label', '', userOnly, 'User events only'), count),
      note, eventLine('head', ['Time', 'CPU', 'Thread', 'Event', 'Fields']), list, text),
    update: filter,
    viewChanged() {
      clearTimeout(timer);
      if (shownRange !== `${view.from} ${view.to}`) timer = setTimeout(filter, SETTLE_MS);
    },
  };
}
