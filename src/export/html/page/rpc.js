// Calls the operations of the server that the page came from.

/** A string, or a whole number that JavaScript would round. */
const STRING_OR_LONG = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;
const TIME_KEY = /^(.*at|from|to|ts)_ns$/;

/** What the server answers in place of a result. */
export class Refusal extends Error {}

/**
 * @param {string} method
 * @param {object} params
 * @param {{signal?: AbortSignal, parse?: (text: string) => any}} options
 * @returns {Promise<any>}
 */
export async function call(method, params, { signal, parse = JSON.parse } = {}) {
  const token = new URLSearchParams(location.search).get('token') ?? '';
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const text = await fetch(`rpc?${new URLSearchParams({ token })}`, { method: 'POST', body, signal })
    .then((response) => response.ok ? response.text() : null, () => null);
  signal?.throwIfAborted();
  if (text === null) throw new Error('The server does not answer. If tracerec view has ended, start it again and open its new address.');
  const { result, error } = parse(text);
  if (error) throw new Refusal([error.message, error.data?.remedy].filter(Boolean).join('; '));
  return result;
}

/**
 * Long numbers become strings, and so keep every digit.
 * @param {string} text
 * @param {(key: string, value: any) => any} [revive]
 */
export function parseExactly(text, revive) {
  return JSON.parse(text.replace(STRING_OR_LONG, (token) => token[0] === '"' ? token : `"${token}"`), revive);
}

/**
 * Timestamps come to count from the origin.
 * @param {string} text
 * @param {string} origin
 */
export function parseFrom(text, origin) {
  return parseExactly(text, (key, value) =>
    TIME_KEY.test(key) && /^\d+$/.test(value) ? Number(BigInt(value) - BigInt(origin)) : value);
}
