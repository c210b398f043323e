// Numbers and colours, as people read them.

const PALETTE = ['#7fb2f0', '#8fd0a0', '#e9b872', '#c7a2ea', '#6fcfcf', '#f09aa8', '#b9cc6e',
  '#9ca8f2', '#e8a37c', '#7cc6e8', '#dfa0d6', '#d9c96a', '#86c9b4', '#b5b0d8', '#cdb394'];
const COUNTS = new Intl.NumberFormat('en-US');
const MULTIPLES = [[1000, 'Hz', 'kHz', 'MHz', 'GHz'], [1024, 'bytes', 'KiB', 'MiB', 'GiB', 'TiB']];

/**
 * Three significant digits.
 * @param {number} ns
 */
export function formatDuration(ns) {
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  if (ns < 999.5e3) return `${(ns / 1e3).toPrecision(3)} µs`;
  if (ns < 999.5e6) return `${(ns / 1e6).toPrecision(3)} ms`;
  return `${ns < 999.5e9 ? (ns / 1e9).toPrecision(3) : Math.round(ns / 1e9)} s`;
}

/** @param {number} count */
export function formatCount(count) {
  return COUNTS.format(count);
}

/**
 * A counter's or a level's value. Frequencies, sizes and times get the multiple that suits them.
 * @param {number} value
 * @param {string|null} unit
 */
export function formatValue(value, unit) {
  const digits = (/** @type {number} */ number) => number.toLocaleString('en-US',
    Math.abs(number) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
  const [step, ...names] = MULTIPLES.find((list) => list.includes(unit ?? '')) ?? [];
  let index = names.indexOf(unit ?? '');
  if (unit === 'ns' && value >= 0) return formatDuration(value);
  if (typeof step !== 'number') return unit ? `${digits(value)} ${unit}` : digits(value);
  for (; Math.abs(value) >= step && index < names.length - 1; index++) value /= step;
  return `${digits(value)} ${names[index]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number|null} percent */
export function formatPercent(percent) {
  return percent === null ? '–' : `${percent.toFixed(1)}%`;
}

/** @param {number} rank Neighbours get colours that are easy to tell apart. */
export function colourAt(rank) {
  return PALETTE[rank % PALETTE.length];
}

/**
 * Equal texts get one colour, on which dark text is legible in either theme.
 * @param {string} text
 */
export function colourOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return colourAt(hash >>> 4);
}

/**
 * The name of the theme's colour for a thread's state.
 * @param {string} state
 */
export function stateColourName(state) {
  if (state === 'running') return state;
  if (state === 'blocked') return 'uninterruptible';
  return state === 'runnable' || state === 'preempted' ? 'waiting' : 'sleeping';
}

/**
 * What the page calls a state. "Blocked" is kept for any wait that is not for a CPU, as in `why`.
 * @param {string} state
 */
export function stateName(state) {
  return state === 'blocked' ? 'uninterruptible' : state;
}

/**
 * Words must all occur, in any letter case; one with a minus in front must not.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter((word) => word && word !== '-');
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) =>
      word.startsWith('-') ? !lower.includes(word.slice(1)) : lower.includes(word));
  };
}
