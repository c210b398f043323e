// Makes the page's models, one for each board, from the file's own data or from its server.

/** @import { FileData, Overview, Settings } from './types.js' */
import { byId } from './dom.js';
import { FileSource } from './file-source.js';
import { Model } from './model.js';
import { call } from './rpc.js';
import { ServerSource } from './server-source.js';

/** The page holds it as JSON, deflated, in base64. */
async function readEmbedded() {
  const text = atob(byId('data').textContent ?? '');
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return JSON.parse(await new Response(stream).text());
}

/** @returns {Promise<Settings|null>} Null in a file. */
export async function loadSettings() {
  return byId('data').dataset.source === 'server' ? readEmbedded() : null;
}

/**
 * @param {Settings|null} settings
 * @param {string} trace What a server calls it.
 */
export async function loadBoards(settings, trace = 'main') {
  if (settings) {
    /** @type {Overview & {others?: Overview[]}} */
    const first = await call('trace.overview', { trace });
    return [first, ...first.others ?? []].map((data) => new Model(data, (model) => new ServerSource(model, settings.baseline, trace)));
  }
  /** @type {FileData & {others?: FileData[]}} */
  const first = await readEmbedded();
  return [first, ...first.others ?? []].map((data) => new Model(data, (model) => new FileSource(model, data)));
}
