// Work that the page waits for. While there is any, the body has the attribute data-busy.

/** @import { Child } from './dom.js' */
import { byId, el } from './dom.js';

let count = 0;

/**
 * @template Result
 * @param {Promise<Result>} work
 */
export async function pending(work) {
  document.body.toggleAttribute('data-busy', ++count > 0);
  try {
    return await work;
  } finally {
    document.body.toggleAttribute('data-busy', --count > 0);
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error Stays at the top of the page until the next; '' clears it. */
export function complain(error) {
  Object.assign(byId('trouble'), { textContent: messageOf(error), hidden: !error });
}

/**
 * Gives a function that starts work and abandons what it started before.
 * @param {(message: string) => void} fail
 * @returns {(work: (signal: AbortSignal) => Promise<unknown>) => Promise<void>}
 */
export function latestOnly(fail = complain) {
  let abort = new AbortController();
  return async (work) => {
    abort.abort();
    const { signal } = abort = new AbortController();
    await pending(work(signal)).catch((error) => signal.aborted || fail(messageOf(error)));
  };
}

/**
 * Gives a function that fills an element with what takes time to make, or with why that failed.
 * @param {HTMLElement} element
 * @returns {(make: (signal: AbortSignal) => Promise<Child[]>) => Promise<void>}
 */
export function filler(element) {
  const fill = (/** @type {Child[]} */ children) => {
    element.replaceChildren(...el('div', '', ...children).childNodes);
    element.ariaBusy = 'false';
  };
  const start = latestOnly((message) => fill([el('p', 'banner bad', message)]));
  return (make) => start(async (signal) => {
    element.ariaBusy = 'true';
    const children = await make(signal);
    if (!signal.aborted) fill(children);
  });
}
