// Runs inside the page, in any browser: opens each tab and gives the figures that it shows.
/* global document, requestAnimationFrame, OffscreenCanvas */
module.exports = async () => {
  const settle = async () => {
    do await new Promise(requestAnimationFrame);
    while (document.body.hasAttribute('data-busy') || !(document.body.dataset.ready || document.querySelector('#banners .bad')));
  };
  const texts = (within, selector) => [...within.querySelectorAll(selector)].map((element) => element.textContent);
  const figures = { tabs: {} };
  await settle();
  for (const tab of document.querySelectorAll('[role=tab]')) {
    if (!['Hot spots', 'System calls', 'CPU usage', 'Flame graph', 'Selection'].includes(tab.textContent)) continue;
    tab.click();
    await settle();
    const panel = document.querySelector('#panel > :not([hidden])');
    figures.tabs[tab.textContent] = {
      text: panel.innerText.replace(/\s+/g, ' '),
      tables: [...panel.querySelectorAll('table')].map((table) => [...table.querySelectorAll('tbody tr')].map((row) =>
        Object.fromEntries(texts(row, 'td').map((cell, i) => [texts(table, 'th')[i], cell])))),
    };
  }
  const canvas = document.getElementById('tracks');
  const copy = new OffscreenCanvas(canvas.width, 24).getContext('2d');
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 12, canvas.width, 1);
  return { ...figures, facts: texts(document, '#facts')[0], loss: texts(document, '#loss')[0],
    labels: [...document.querySelectorAll('.label')].map((label) => texts(label, 'span').filter(Boolean)),
    painted: data.filter((alpha, i) => i % 4 === 3 && alpha).length / canvas.width };
};
