// The tab of a diagnosis: its sentences, and each cause with its cases.

/** @import { Model } from './model.js' */
/** @import { Panel } from './tabs.js' */
/** @import { Cause, Diagnosis, Finding, SlowCase } from './types.js' */
/** @import { View } from './view.js' */
import { button, el, pairs } from './dom.js';
import { counted, formatDuration } from './format.js';
import { filler } from './pending.js';

const MAX_CASES = 20;
const MAX_CAUSES = 20;

/**
 * Brings to the top its thread, the one that it waited for, and the culprit, each on its own board.
 * @param {View} view
 * @param {Cause} cause
 * @param {SlowCase} slow
 */
export function showCase(view, cause, { from_ns: from, to_ns: to, tid, board, culprit } = cause.worst) {
  const boardOf = (/** @type {string|undefined} */ name) => view.boards.find(({ data }) => data.board === name) ?? view.model;
  const own = boardOf(board);
  view.chooseBoard(own);
  view.clearFocus();
  for (const actor of [{ kind: 'thread', id: tid, board }, cause.waited_for, culprit]) {
    const model = boardOf(actor?.board);
    const thread = actor?.kind === 'thread' ? model.findThread(actor.id, to) : -1;
    if (thread > 0 && !model.focus.includes(thread)) model.focus.push(thread);
  }
  view.jump({ from, to });
}

/**
 * @param {number} ns
 * @param {number|null} normal
 */
function difference(ns, normal) {
  return formatDuration(ns) + (normal === null ? '' : `, against ${formatDuration(normal)} normally`);
}

/**
 * @param {View} view
 * @param {Finding} finding
 * @param {Cause} cause
 */
function describeCause(view, finding, cause) {
  const length = (/** @type {SlowCase} */ slow) => slow.to_ns - slow.from_ns;
  const cases = finding.cases
    .filter((slow) => slow.cause === cause.cause && slow.culprit?.label === cause.culprit?.label)
    .sort((a, b) => length(b) - length(a)).slice(0, MAX_CASES);
  return [
    el('h3', '', `${finding.subject.name}: ${counted(cause.cases, 'case')}, ${cause.cause.replaceAll('_', ' ')}`),
    pairs([
      ['Culprit', cause.culprit?.label],
      ['Through', cause.waited_for?.label !== cause.culprit?.label && cause.waited_for?.label],
      [cause.cases > 1 ? 'Mean time' : 'Time', cause.ns > 0 && difference(cause.ns / cause.cases, cause.normal_ns)],
      ['Section', cause.section && `${cause.section.name} ${difference(cause.section.ns, cause.section.normal_ns)}`],
      ['Hottest', cause.function],
      ['Try', cause.advice],
      ['Longest', el('span', 'cases', ...cases.map((slow) =>
        button('chip', formatDuration(length(slow)), () => showCase(view, cause, slow))))],
    ]),
  ];
}

/**
 * @param {string} title
 * @param {string[]} sentences
 */
function list(title, sentences) {
  return sentences.length ? [el('h3', '', title), ...sentences.map((text) => el('p', '', text))] : [];
}

/**
 * @param {View} view
 * @param {Diagnosis} diagnosis
 */
function describe(view, diagnosis) {
  const { findings, summary, record_command: command } = diagnosis;
  // The summary has those that put it in doubt.
  const unknowns = diagnosis.unknowns.map(({ text }) => text).filter((text) => !summary.includes(text));
  const answer = el('div', 'scroll pad',
    ...summary.map((text) => el('p', '', text)),
    ...list('Design faults', diagnosis.design_faults.map(({ text }) => text)),
    ...list('What the trace cannot tell', unknowns),
    ...(command ? [el('h3', '', 'To find out more'), el('code', '', command)] : []));
  const causes = findings.flatMap((finding) =>
    finding.causes.slice(0, MAX_CAUSES).flatMap((cause) => describeCause(view, finding, cause)));
  return [answer, el('div', 'scroll pad', ...(findings.length ? causes : list('What was checked', diagnosis.checked)))];
}

/**
 * A trace that has grown is diagnosed again, once the last diagnosis is done.
 * @param {View} view
 * @returns {Panel}
 */
export function findingsPanel(view) {
  const element = el('div', 'split', el('p', 'pad dim', 'Looking for what lagged…'));
  const fill = filler(element);
  /** @type {Model|null} */
  let diagnosed = null;
  let busy = false;

  async function update() {
    if (busy) return;
    for (busy = true; diagnosed !== view.boards[0] && !element.hidden;) {
      const { source: { file, server } } = diagnosed = view.boards[0];
      await fill(async (signal) => {
        const diagnosis = file?.diagnosis ?? await server?.diagnose(signal);
        return diagnosis ? describe(view, diagnosis) : [];
      });
    }
    busy = false;
  }

  return { element, update };
}
