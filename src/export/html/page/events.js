// The tab of events. Only the lines in sight exist as elements.

/** @import { TraceEvent } from './types.js' */
/** @import { View } from './view.js' */
import { el, searchBox } from './dom.js';
import { counted, formatCount, matcher } from './format.js';
import { lowerBound } from './model.js';

const LINE_PX = 20;
const LINES = 80;

/**
 * @param {string} label
 * @param {string} any
 * @param {string[]} values
 * @param {() => void} action
 */
function menu(label, any, values, action) {
  return Object.assign(el('select', '', new Option(any, ''), ...values.map((value) => new Option(value, value))),
    { ariaLabel: label, onchange: action });
}

/**
 * @param {string} style
 * @param {string[]} cells
 */
function eventLine(style, cells) {
  return el('div', `event mono ${style}`, ...cells.map((cell) => el('span', '', cell)));
}

/** @param {View} view */
export function eventsPanel(view) {
  const { model } = view;
  const search = searchBox('Filter: words, or -word to leave out', filter);
  const names = menu('Event', 'All events', [...new Set(model.events.map((event) => event.name))].sort(), filter);
  const cpus = menu('CPU', 'All CPUs', [...new Set(model.events.map((event) => event.cpu))]
    .filter((cpu) => cpu >= 0).sort((a, b) => a - b).map((cpu) => `CPU ${cpu}`), filter);
  const [inView, userOnly] = [0, 1].map(() => Object.assign(el('input'), { type: 'checkbox', onchange: filter }));
  const [count, lines, text] = [el('span', 'dim count'), el('div'), el('div', 'event-text mono')];
  const list = Object.assign(el('div', 'scroll', lines), { onscroll: fill });
  /** @type {TraceEvent[]} */
  let found = [];
  /** @type {TraceEvent|undefined} */
  let chosen;
  let shownRange = '';

  /** @param {TraceEvent} event */
  function choose(event) {
    const moment = { from: event.at, to: event.at };
    chosen = event;
    Object.assign(text, { textContent: event.text, hidden: !event.text });
    Object.assign(view, { marked: moment, slice: null });
    if (event.at < view.from || event.at > view.to) view.frame(moment);
    view.changed('view');
    fill();
  }

  function fill() {
    const first = Math.min(Math.floor(list.scrollTop / LINE_PX), found.length);
    Object.assign(lines.style, { height: `${found.length * LINE_PX}px`, paddingTop: `${first * LINE_PX}px` });
    lines.replaceChildren(...found.slice(first, first + LINES).map((event) => Object.assign(
      eventLine(`${event.user ? 'user' : ''} ${event === chosen ? 'chosen' : ''}`, [model.timestamp(event.at),
        event.cpu < 0 ? '' : String(event.cpu), model.threadName(event.thread), event.name, event.text]),
      { onclick: () => choose(event) })));
  }

  function filter() {
    const matches = matcher(search.value);
    const { from, to } = inView.checked ? view : model.all;
    const [words, name, cpu, user] = [search.value, names.value, cpus.value, userOnly.checked];
    shownRange = `${view.from} ${view.to}`;
    found = model.events.filter((event) => event.at >= from && event.at <= to &&
      (!name || event.name === name) && (!cpu || cpu === `CPU ${event.cpu}`) && (!user || event.user) &&
      (!words || matches(`${model.threadName(event.thread)} ${event.name} ${event.text}`)));
    count.textContent = `${formatCount(found.length)} of ${counted(model.events.length, 'event')}` +
      (model.data.whole ? '' : ' on this page');
    reveal();
  }

  /** Scrolls to what the timeline shows. */
  function reveal() {
    const first = lowerBound(found.length, (i) => found[i].at, view.selectedRange()?.from ?? view.from);
    lines.style.height = `${found.length * LINE_PX}px`;
    list.scrollTop = first * LINE_PX;
    fill();
  }

  let timer = 0;
  view.addEventListener('view', () => {
    clearTimeout(timer);
    if (inView.checked && shownRange !== `${view.from} ${view.to}`) timer = setTimeout(filter, 100);
  });
  new IntersectionObserver(([entry]) => entry.isIntersecting && reveal()).observe(list);
  text.hidden = true;
  filter();
  return el('div', 'stack',
    el('div', 'tools', search, names, cpus, el('label', '', inView, 'In view'),
      model.userEvents.length > 0 && el('label', '', userOnly, 'User events only'), count),
    eventLine('head', ['Time', 'CPU', 'Thread', 'Event', 'Fields']), list, text);
}
