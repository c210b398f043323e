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
    await shows(page, 'Last marker: <b>one');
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

  // For the benchmark. The command writes each line that it reads as a marker.
  async liveLatency(report, page, { command: [program, ...words], count }) {
    const writer = spawn(program, words);
    const seconds = [];
    try {
      await new Promise((done) => { writer.stdout.once('data', done); });
      for (let i = 0; i < count; i++) {
        await page.waitForTimeout(250 * Math.random());
        const start = Date.now();
        writer.stdin.write(`poke${i}.\n`);
        await page.waitForFunction((text) => globalThis.document.getElementById('live-marker').textContent.includes(text), `poke${i}.`);
        seconds.push((Date.now() - start) / 1000);
      }
    } finally {
      writer.kill();
    }
    return seconds;
  },
};
