// The scenarios of report.cjs for `tracerec view --board`.
const assert = require('node:assert/strict');
const { promisify } = require('node:util');
const { execFile, spawn } = require('node:child_process');

const run = promisify(execFile);

const countEvents = async (page) =>
  Number((await page.locator('#facts').innerText()).match(/([\d,]+) events?$/)[1].replaceAll(',', ''));
const shows = (page, text) => page.locator('#live-marker', { hasText: text }).waitFor();
const until = async (page, condition) => { while (!await condition()) await page.waitForTimeout(100); };

module.exports = {
  // It is given a command that writes a marker, and returns the number of events in the end.
  async live(report, page, [program, ...words]) {
    const first = await countEvents(page);
    await run(program, [...words, '<b>one']);
    await shows(page, /^Last marker, at \d+\.\d{6}: <b>one$/);
    await until(page, async () => await countEvents(page) > first);
    await page.getByRole('tab', { name: 'CPU usage' }).click();

    await page.getByRole('button', { name: 'Pause' }).click();
    await page.locator('#live[data-state=paused]').waitFor();
    await report.painted();
    const held = [await countEvents(page), await report.text()];
    await run(program, [...words, 'two']);
    await page.waitForTimeout(1000);
    assert.deepEqual([await countEvents(page), await report.text()], held);
    await page.getByRole('button', { name: 'Resume' }).click();
    await shows(page, 'two');
    await until(page, async () => await page.locator('#panel').innerText() !== held[1] && await countEvents(page) > held[0]);

    await page.getByRole('button', { name: 'Stop and keep' }).click();
    await page.locator('#live[data-state=ended]', { hasText: 'Kept in' }).waitFor();
    assert.equal(await report.text('#trouble'), '');
    return countEvents(page);
  },

  // It is given a command that makes over 200,000 events, and then writes the marker "done".
  // It returns the number of events in the end.
  async liveTrimming(report, page, [program, ...words]) {
    const origin = async () => Number((await page.locator('#origin').innerText()).split(' ').at(-1));
    const mark = () => report.panel.locator('tbody .link').innerText();
    await until(page, async () => (await report.view()).span > 1e9);
    await page.keyboard.press('m');
    await report.tab('Marks');
    const [start, marked] = [await origin(), await mark()];
    // Far enough that the part which is kept is longer, however long the page took to start.
    while ((await report.view()).span > 1e8) await page.click('#zoom-in');
    const { span } = await report.view();

    await run(program, words);
    await shows(page, 'done');
    await page.locator('#live', { hasText: 'shows only the end' }).waitFor();
    await until(page, async () => await countEvents(page) <= 200000);
    assert.ok(await origin() > Number(marked));
    assert.equal(await mark(), marked);
    assert.ok(Math.abs((await report.view()).span - span) < 2, 'it keeps its zoom');

    await page.getByRole('button', { name: 'Stop and keep' }).click();
    await page.locator('#live[data-state=ended]', { hasText: 'Kept in' }).waitFor();
    assert.deepEqual([await origin(), await mark(), await report.text('#trouble')], [start, marked, '']);
    return countEvents(page);
  },

  // For the benchmark. The command writes each line that it reads as a marker. It begins once the page
  // has `events`, and gives the seconds until each marker is in the bar, and until it is on the timeline.
  async liveLatency(report, page, { command: [program, ...words], count, events }) {
    const writer = spawn(program, words);
    const markers = [];
    await page.evaluate(`globalThis.painted = [];
      new MutationObserver(([{ target }]) => painted.push({ to: Number(target.dataset.shown), when: Date.now() }))
        .observe(document.getElementById('live'), { attributeFilter: ['data-shown'] });`);
    try {
      await new Promise((done) => { writer.stdout.once('data', done); });
      await until(page, async () => await countEvents(page) >= events);
      for (let i = 0; i < count; i++) {
        await page.waitForTimeout(250 * Math.random());
        const start = Date.now();
        writer.stdin.write(`poke${i}.\n`);
        await page.waitForFunction((text) => globalThis.document.getElementById('live-marker').textContent.includes(text), `poke${i}.`);
        const seconds = (Date.now() - start) / 1000;
        markers.push({ start, seconds, at: Number((await page.locator('#live-marker').innerText()).match(/at ([\d.]+)/)[1]) });
      }
    } finally {
      writer.kill();
    }
    await page.waitForFunction((at) => globalThis.painted.at(-1)?.to >= at, markers.at(-1).at);
    const painted = await page.evaluate('painted');
    return { bar: markers.map(({ seconds }) => seconds),
      timeline: markers.map(({ start, at }) => (painted.find(({ to }) => to >= at).when - start) / 1000) };
  },
};
