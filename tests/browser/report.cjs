// report.cjs CHROMIUM: drives the page for tests/support/browser.py, in one browser.
// Each input line is {scenario, url, theme, given}; each output line is {result, trouble}.
const assert = require('node:assert/strict');
const readline = require('node:readline');
const { chromium } = require('playwright-core');
const readFigures = require('./figures.cjs');
const liveScenarios = require('./live.cjs');
const viewerScenarios = require('./viewer.cjs');

const HOSTILE = '</script><b>';
const PANEL = '#panel > :not([hidden])';

class Report {
  constructor(page) {
    this.page = page;
    this.panel = page.locator(PANEL);
  }

  // Resolves once the page has all that it asked for, and has painted it.
  painted() {
    return this.page.evaluate(`(async () => {
      do await new Promise(requestAnimationFrame);
      while (document.body.hasAttribute('data-busy'));
    })()`);
  }

  async ready() {
    await this.page.waitForSelector('body[data-ready], #banners .bad');
    await this.painted();
  }

  async view() {
    await this.painted();
    const { from, to, arrows } = await this.page.locator('#tracks').evaluate((canvas) => ({ ...canvas.dataset }));
    return { from: Number(from), to: Number(to), span: to - from, arrows: Number(arrows) };
  }

  async tab(name) {
    await this.page.getByRole('tab', { name, exact: true }).click();
    await this.painted();
  }

  row(text) {
    return this.panel.locator('.scroll tbody tr', { hasText: text }).first();
  }

  async text(selector = PANEL) {
    await this.painted();
    return (await this.page.locator(selector).innerText()).replace(/\s+/g, ' ');
  }

  async threads() {
    await this.painted();
    return this.page.locator('.label:has(.swatch) .name').allTextContents();
  }

  // Where on the screen a time, in milliseconds after the start, lies in the row with that label.
  async point(label, ms) {
    const { from, span } = await this.view();
    const canvas = await this.page.locator('#tracks').boundingBox();
    const row = await this.page.locator('.label', { hasText: label }).first().boundingBox();
    return [canvas.x + (ms * 1e6 - from) / span * canvas.width, row.y + row.height / 2];
  }

  async pixel(label, ms) {
    return this.page.locator('#tracks').evaluate((canvas, [x, y]) => {
      const box = canvas.getBoundingClientRect();
      const copy = new globalThis.OffscreenCanvas(1, 1).getContext('2d');
      copy.drawImage(canvas, -Math.round(x - box.x), -Math.round(y - box.y - 5));
      return [...copy.getImageData(0, 0, 1, 1).data];
    }, await this.point(label, ms));
  }

  // What the pointer shows there. `below` is in rows of nested slices.
  async tip(label, ms, below = 0) {
    const [x, y] = await this.point(label, ms);
    await this.page.mouse.move(x, y + 16 * below);
    await this.painted();
    return this.page.locator('#tip').evaluate((tip) => tip.hidden ? '' : tip.textContent);
  }

  // How many pixels of a graph's row are painted at that time, or at most within `slack` pixels.
  async height(label, ms, slack = 0) {
    return this.page.locator('#tracks').evaluate((canvas, [x, y, reach]) => {
      const box = canvas.getBoundingClientRect();
      const copy = new globalThis.OffscreenCanvas(2 * reach + 1, 24).getContext('2d');
      copy.drawImage(canvas, reach - Math.round(x - box.x), -Math.round(y - box.y - 12));
      const { data, width } = copy.getImageData(0, 0, 2 * reach + 1, 24);
      const painted = (at) => data[4 * at + 3] > 0 && data[4 * at + 2] > data[4 * at] + 25;
      return Math.max(...Array.from({ length: width }, (_, column) =>
        Array.from({ length: 24 }, (__, row) => painted(row * width + column)).filter(Boolean).length));
    }, [...await this.point(label, ms), slack]);
  }

  async drag(start, end) {
    await this.page.mouse.move(...start);
    await this.page.mouse.down();
    await this.page.mouse.move(...end, { steps: 3 });
    await this.page.mouse.up();
    await this.painted();
  }
}

const near = (value, wanted, slack) => assert.ok(Math.abs(value - wanted) <= slack, `${value} is not ${wanted}`);

// The first five are on the planted trace, whose times test_html.py describes.
const scenarios = {
  ...liveScenarios,
  ...viewerScenarios,

  figures: (report, page) => page.evaluate(readFigures),

  async findings(report) {
    assert.match(await report.text(), /2 of 20 frames took over .* 1 was kept off the CPU/);
    const worst = await report.view();
    assert.ok(worst.span < 150e6, 'it opens on the worst case');
    await report.panel.locator('.chip').last().click();
    assert.notEqual((await report.view()).from, worst.from);
  },

  async zoom(report, page) {
    const whole = await report.view();
    assert.deepEqual([whole.from, whole.to], [0, 100e6]);
    await page.mouse.move(...await report.point('CPU 0', 25));
    await page.keyboard.press('w');
    const zoomed = await report.view();
    assert.ok(zoomed.span < whole.span);
    near((25e6 - zoomed.from) / zoomed.span, 0.25, 0.01);
    await page.keyboard.press('d');
    assert.ok((await report.view()).from > zoomed.from);
    await page.keyboard.press('0');
    assert.equal((await report.view()).span, whole.span);

    await page.keyboard.down('Control');
    await page.mouse.wheel(0, -400);
    await page.keyboard.up('Control');
    await page.waitForFunction(() => globalThis.document.getElementById('tracks').dataset.from > 0);
    const before = await report.view();
    await page.keyboard.down('Shift');
    await report.drag([900, 110], [700, 110]);
    await page.keyboard.up('Shift');
    near((await report.view()).from - before.from, before.span * 200 / 1150, before.span / 100);
    await page.click('#zoom-all');
    await report.drag(await report.point('CPU 0', 10).then(([x]) => [x, 57]),
      await report.point('CPU 0', 30).then(([x]) => [x, 57]));
    near((await report.view()).span, 20e6, 0.3e6);
  },

  async worstCase(report, page) {
    await report.row('control').click();
    const { from, to, arrows } = await report.view();
    assert.deepEqual([from, to], [10e6, 50e6]);
    assert.ok(arrows > 0);
    assert.match(await report.text('.explanation'), /control: worst wakeup, 20.0 ms.*waiting for a CPU.*hog/);
    assert.match(await report.text('.explanation'), /tracerec why \S+ --from 5.020000000 --to 5.040000000 --thread 10/);
    assert.deepEqual((await report.threads()).slice(0, 2), ['control', 'hog']);
    const [waiting, running] = [await report.pixel('control', 23), await report.pixel('control', 41)];
    assert.ok(waiting[0] > 200 && waiting[2] < 100 && running[1] > running[0] + 60, `${waiting} ${running}`);

    await page.mouse.click(...await report.point('control', 30));
    assert.match(await report.text(), new RegExp(`runnable Start 5.020000000 Duration 20.0 ms.*Woken by ${HOSTILE} \\(12\\)`));
    await page.keyboard.press('.');
    assert.match(await report.text(), /running Start 5.040000000 Duration 5.00 ms/);
    await page.keyboard.press('f');
    assert.equal((await report.view()).span, 10e6);

    await report.tab('System calls');
    await report.row('read').click();
    assert.match(await report.text('.split:not([hidden]) .explanation'), /read: worst call, 41.0 ms.*EAGAIN × 1/);
  },

  async rangeTotals(report) {
    await report.drag(await report.point('CPU 0', 15), await report.point('CPU 0', 55));
    assert.match(await report.text(), /(39\.9|40\.0|40\.1) ms selected/);
    assert.match(await report.row('control').innerText(), /control \(10\)\s+5.00 ms\s+20.0 ms/);
    assert.match(await report.text(), /Events 10 /);
    await report.tab('CPU usage');
    assert.match(await report.row('hog').innerText(), /hog 11\s+1\s+38.0 ms\s+38.0%/);
  },

  async filters(report, page) {
    await page.keyboard.press('/');
    await page.keyboard.type('HOG');
    assert.deepEqual(await report.threads(), ['hog']);
    assert.equal((await report.view()).span, 100e6);

    await report.tab('Events');
    const names = () => report.painted().then(() => report.panel.locator('.scroll .event > :nth-child(4)').allTextContents());
    await report.panel.getByLabel('Event', { exact: true }).selectOption('sched_switch');
    await report.panel.getByLabel('CPU', { exact: true }).selectOption('CPU 0');
    await report.panel.getByRole('searchbox').fill('control -hog');
    assert.deepEqual(await names(), ['sched_switch', 'sched_switch']);
    await report.panel.getByLabel('Event', { exact: true }).selectOption('');
    await report.panel.getByLabel('CPU', { exact: true }).selectOption('');
    await report.panel.getByRole('searchbox').fill('');
    await report.panel.getByLabel('User events only').check();
    assert.deepEqual(await names(), ['print']);

    await report.tab('Flame graph');
    const frame = report.panel.locator('.flame > div', { hasText: 'vfs_read' });
    const width = (await frame.boundingBox()).width;
    await frame.click();
    assert.ok((await frame.boundingBox()).width > width);
    assert.equal(await report.panel.locator('.flame').getByText('do_nanosleep').count(), 0);
  },

  async hostileText(report, page) {
    assert.ok((await report.threads()).includes(HOSTILE));
    assert.equal(await page.title(), '<i>{{data}}&.dat · tracerec');
    await page.mouse.move(...await report.point('CPU 1', 10));
    assert.match(await report.text('#tip'), new RegExp(`^${HOSTILE} \\(12\\)`));
    await page.mouse.click(...await report.point('User events', 19));
    assert.match(await report.text(), /<img src=x onerror=alert\(1\)>/);
    for (const tab of ['Hot spots', 'CPU usage', 'Flame graph', 'Events']) {
      await report.tab(tab);
      assert.ok((await report.text()).includes(HOSTILE), tab);
    }
    assert.equal(await page.locator('b, i, img').count(), 0);
  },

  async kernelLog(report, page) {
    await page.mouse.click(...await report.point('messages', 30));
    assert.match(await report.text(), /err: <b>link<\/b> is down/);
    assert.equal(await page.locator('b').count(), 0);
  },

  // CPU 0 loses 12 events from 45 to 80 ms.
  async ownThreads(report) {
    assert.match(await report.text('#banners'), /Own threads. 1 thread of tracerec \(control\) ran 7.00 ms/);
    assert.match(await report.text('.explanation'), /<b>: worst wakeup, 1.00 ms/);
    await report.row('(own: tracerec)').click();
    assert.match(await report.text('.explanation'), /control: worst wakeup, 20.0 ms.*a thread of tracerec itself/);
  },

  async lossInTheDark(report, page) {
    assert.equal(await report.text('#loss'), '12 events lost');
    assert.match(await report.text('#banners'), /^12 events lost. The timeline is hatched/);
    const [inside, outside] = [await report.pixel('CPU 0', 63), await report.pixel('CPU 1', 63)];
    assert.ok(inside[3] > 0 && inside[0] > inside[1] + 80 && !outside[3], `${inside} ${outside}`);
    await report.drag(await report.point('CPU 0', 30), await report.point('CPU 0', 70));
    assert.match(await report.text(), /Events were lost in this range/);

    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    assert.equal(await background(), 'rgb(20, 24, 31)');
    await page.keyboard.press('t');
    assert.equal(await background(), 'rgb(255, 255, 255)');
  },

  // A thread runs for half of the time, and once waits 5 ms, 3 s after the start.
  async large(report, page) {
    assert.match(await report.text('#banners'), /Large trace.*overview.*tracerec view \S+t.dat/);
    await report.drag(await report.point('CPU 0', 100), await report.point('CPU 0', 900));
    assert.match(await report.text(), /estimates from the overview.*\((49\.9|50\.0|50\.1)%\)/);
    assert.match(await report.tip('CPU 0', 500), /^\d+ changes in .* the CPU is busy for (49|50)\.\d%\nThe longest is task7/);
    await report.drag(await report.point('CPU 0', 500), await report.point('CPU 0', 520));
    assert.match(await report.text(), /too coarse for so short a range/);
    assert.equal(await report.panel.locator('table').count(), 0);
    await page.keyboard.press('f');
    await report.tab('Events');
    assert.match(await report.text(), /This page does not hold all the events in view/);
    await report.tab('Hot spots');
    await report.panel.getByRole('button', { name: 'Wakeups' }).click();
    await report.row('task7').click();
    await report.page.mouse.click(...await report.point(/^task7/, 3002));
    assert.match(await report.text(), /runnable Start 4.000000000 Duration 5.00 ms/);
  },

  // The next four are on the frames of test_html.py.
  async sections(report, page) {
    const nested = /^sections$/;
    assert.equal(await report.tip(nested, 65), 'frame · 15.0 ms');
    assert.equal(await report.tip(nested, 65, 1), '<b>layout · 13.0 ms');
    assert.equal(await report.tip('touch', 50), 'touch · 35.0 ms');
    assert.equal(await page.locator('.label', { hasText: 'User events' }).count(), 0);
    assert.match(await report.row('frame').innerText(), /frame\s+10\s+56.0 ms\s+20.0 ms/);

    await report.row('frame').click();
    const { from, to } = await report.view();
    assert.deepEqual([from, to], [52.5e6, 82.5e6]);
    await page.locator('.cases button', { hasText: '9.00 ms' }).click();
    assert.equal((await report.view()).from, 115.5e6);
    await page.mouse.click(...await report.point(nested, 125));
    assert.match(await report.text(), /frame Start 5.120000000 Duration 9.00 ms Self 2.00 ms/);

    await report.tab('Hot spots');
    await report.row('touch').click();
    await report.painted();
    assert.equal(await page.locator('.label.focus .name').first().innerText(), 'touch');
    assert.equal(await page.locator('b').count(), 0);
  },

  async graphs(report, page) {
    assert.equal(await report.tip('queue', 70), '3 at 5.060000000');
    assert.equal(await report.tip('frequency', 70), '600 MHz at 5.000000000');
    assert.equal(await report.tip('frequency', 170), '1.2 GHz at 5.100000000');
    near(await report.height('queue', 70) / await report.height('queue', 190), 1 / 3, 0.06);
    near(await report.height('frequency', 70) / await report.height('frequency', 190), 1 / 2, 0.06);

    const others = () => page.locator('.label.named', { hasText: 'other' }).count();
    assert.equal(await others(), 5);
    await page.locator('.label', { hasText: 'Counters: 6 of 9' }).click();
    assert.equal(await others(), 8);
    await page.fill('#find', 'other 7');
    assert.equal(await others(), 1);

    await report.tab('Counters');
    assert.match(await report.row('queue').innerText(), /queue\s+render \(10\)\s+10\s+0\s+4.5\s+4.5\s+9\s+9/);
    await page.click('#zoom-in');
    await page.click('#zoom-in');
    await report.row('queue').click();
    await page.mouse.click(...await report.point('queue', 185));
    assert.match(await report.text(), /^9 Start 5.180000000 Track queue Of render/);
  },

  // Events are lost from 144 to 160 ms.
  async graphsAtGap(report) {
    assert.equal(await report.tip('queue', 142), '7 at 5.140000000');
    assert.equal(await report.tip('queue', 152), '');
    assert.equal(await report.tip('queue', 170), '8 at 5.160000000');
    assert.equal(await report.tip('frequency', 170), '');
  },

  async heldValue(report) {
    assert.match(await report.tip('queue', 10), /^3 at /);
    assert.match(await report.tip('queue', 20), /^4 at 5.080000000/);
    assert.match(await report.tip('frequency', 20), /^600 MHz/);
  },

  // On the large trace, queue is 1 but once, at 479 ms. Two sections are slower than the others.
  async largeGraph(report, page) {
    assert.ok(await report.height('queue', 479.3, 2) > 20 && await report.height('queue', 300, 2) < 3);
    assert.match(await report.tip('queue', 300), /^1 at /);
    assert.match(await report.tip(/^sections$/, 300, 1), /inner/);
    assert.deepEqual((await page.locator('.cases button').allTextContents()).slice(0, 3), ['9.00 µs', '8.00 µs', '2.00 µs']);
  },

  // A cycle every 10 ms takes 4, but 14 at 200 ms and 12 at 300.
  async cycles(report, page) {
    assert.ok((await page.locator('#scroller').boundingBox()).height < 130, 'few rows leave their room to the tabs');
    const red = async (ms) => report.pixel(/^cycles$/, ms).then(([r, g]) => r > g + 80);
    assert.deepEqual([await red(102), await red(202), await red(302)], [false, true, true]);
    assert.equal(await report.tip(/^cycles$/, 205), 'cycle · 14.1 ms\nmissed its deadline');
    assert.match(await report.row('task7').innerText(), /task7 7\s+\d+\s+2\s/);
    assert.equal(await page.locator('.cases .missed').count(), 2);
    await page.locator('.cases .missed').nth(1).click();
    const { from, span } = await report.view();
    near(from + span / 2, 306e6, 0.1e6);
    await page.mouse.click(...await report.point(/^cycles$/, 305));
    assert.match(await report.text(), /Duration 12.1 ms Period 10.0 ms Execution 12.0 ms Missed yes/);
  },

  async givenDeadline(report) {
    assert.match(await report.tip(/^cycles$/, 205), /missed/);
    assert.match(await report.tip(/^cycles$/, 305), /^cycle · \S+ ms$/);
  },

  async range(report) {
    assert.equal((await report.view()).span, 30e6);
    assert.match(await report.text('#facts'), /30.0 ms · 10 of the trace's 18 events/);
    assert.match(await report.text('#banners'), /This page covers 5.015000000 to 5.045000000/);
    await report.row('control').click();
    await report.page.mouse.click(...await report.point('control', 15));
    assert.match(await report.text(), /runnable Start 5.020000000 Duration 20.0 ms/);
  },

  // On any trace: every tab has content, and its first row can be clicked.
  async tour(report, page) {
    for (const tab of await page.getByRole('tab').all()) {
      await tab.click();
      assert.ok(await report.text());
      const row = report.panel.locator('tr[tabindex], .scroll .event').first();
      if (await row.count()) await row.click();
    }
    const { y } = await page.locator('#tracks').boundingBox();
    await page.mouse.click(700, y + 10);
    await report.drag([500, y + 10], [900, y + 10]);
    await report.painted();
    assert.doesNotMatch(await report.text('body'), /undefined|NaN|Infinity/);
  },
};

async function run(browser, { scenario, url, theme, given }) {
  const isFile = url.startsWith('file:');
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, colorScheme: theme, offline: isFile });
  const own = isFile ? url.split('#')[0] : new URL('/', url).href;
  const trouble = [];
  let result;
  page.setDefaultTimeout(120000);
  page.on('console', (message) => trouble.push(message.text()));
  page.on('pageerror', (error) => trouble.push(error.stack));
  page.on('request', (request) => request.url().startsWith(own) || trouble.push(request.url()));
  try {
    const report = new Report(page);
    await page.goto(url);
    await report.ready();
    result = await scenarios[scenario](report, page, given);
  } catch (error) {
    trouble.push(error.stack);
  }
  await page.close();
  return { result, trouble: trouble.join('\n') };
}

async function serve() {
  const browser = await chromium.launch({ executablePath: process.argv[2], chromiumSandbox: process.getuid() !== 0 });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await run(browser, JSON.parse(line))));
  }
  await browser.close();
}

serve();
