// Puts the page together. The build bundles this module and its imports into one script.

import { bindAddress } from './address.js';
import { byId, el } from './dom.js';
import { showCase } from './findings.js';
import { fillHeader } from './header.js';
import { bindKeys } from './keys.js';
import { Live } from './live.js';
import { loadBoards, loadSettings } from './load.js';
import { messageOf, pending } from './pending.js';
import { setUpTabs } from './tabs.js';
import { setUpTimeline } from './timeline.js';
import { View } from './view.js';

/** @param {View} view */
function setUpControls(view) {
  const find = /** @type {HTMLInputElement} */ (byId('find'));
  const dark = matchMedia('(prefers-color-scheme: dark)');
  const setTheme = (/** @type {boolean} */ isDark) => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    view.changed('view');
  };
  const toggleTheme = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  const help = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();

  setTheme(dark.matches);
  dark.onchange = () => setTheme(dark.matches);
  find.oninput = () => {
    view.texts.filter = find.value;
    view.changed('rows');
  };
  view.addEventListener('rows', () => { find.value = view.texts.filter; });
  view.addEventListener('board', () => fillHeader(view));
  byId('zoom-in').onclick = () => view.zoom(0.5);
  byId('zoom-out').onclick = () => view.zoom(2);
  byId('zoom-all').onclick = () => view.frame(view.model.all);
  byId('theme').onclick = toggleTheme;
  byId('help-button').onclick = help;
  bindKeys(view, {
    '/': () => find.focus(), '?': help, t: toggleTheme, q: () => byId('drawer').classList.toggle('closed'),
    n: () => view.showTab('Search'),
  });
}

async function main() {
  let hint = 'The file may be damaged, or the browser older than 2023.';
  try {
    const settings = await loadSettings();
    if (settings) {
      hint = '';
      byId('banners').replaceChildren(el('p', 'banner', 'Reading the trace…'));
    }
    const live = await Live.open(settings);
    const view = new View(await pending(loadBoards(settings, live?.trace)));
    const cause = view.model.source.file?.diagnosis?.findings[0]?.causes[0];
    setUpControls(view);
    fillHeader(view);
    setUpTabs(view);
    setUpTimeline(view);
    if (cause) showCase(view, cause);
    await bindAddress(view);
    live?.follow(view);
    document.body.dataset.ready = 'true';
  } catch (error) {
    byId('banners').replaceChildren(el('p', 'banner bad', `This page cannot be shown (${messageOf(error)}). ${hint}`));
    throw error;
  }
}

main();
