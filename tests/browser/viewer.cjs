// More scenarios for report.cjs: the address, search, and what only a server can do.
const assert = require('node:assert/strict');

const cells = async (row) => (await row.innerText()).trim().split(/\s+/).join(' ');

module.exports = {
  // On the planted trace.
  async address(report, page) {
    await report.row('control').click();
    await page.mouse.move(...await report.point('CPU 0', 25));
    await page.keyboard.press('m');
    await page.mouse.click(...await report.point('control', 30));
    await report.text();
    await report.tab('Marks');
    await page.getByLabel('Name', { exact: true }).fill('<b>a,b&c#');
    await page.waitForURL(/mark=5\.02[45]\d+,%3Cb%3Ea,b%26c%23/);
    assert.match(page.url(), /#from=5\.010000000&to=5\.050000000&slice=state\/thread\/\d+\/0,5\.030000000&threads=10,11,12&tab=Marks/);

    await page.reload();
    await report.ready();
    assert.deepEqual(Object.values(await report.view()).slice(0, 2), [10e6, 50e6]);
    assert.deepEqual((await report.threads()).slice(0, 2), ['control', 'hog']);
    assert.equal(await page.getByLabel('Name', { exact: true }).inputValue(), '<b>a,b&c#');
    await report.tab('Selection');
    assert.match(await report.text(), /runnable Start 5.020000000 Duration 20.0 ms/);

    const go = async (hash) => {
      await page.evaluate(`new Promise((done) => { addEventListener('hashchange', done); location.hash = '${hash}'; })`);
      return Object.values(await report.view()).slice(0, 2);
    };
    assert.deepEqual(await go('from=9&to=x&select=1,2&slice=a,b&threads=,x&tab=none&mark=3&case=b&pid=-'), [0, 100e6]);
    assert.deepEqual(await go('case=irq:eth0'), [29.5e6, 31.5e6]);
    assert.match(await report.text('.explanation'), /^eth0: worst/);

    // A timer that comes due between a new address and its event leaves the address alone.
    await page.waitForURL(/#from=5\.0295/);
    await page.evaluate(`(async () => {
      await new Promise((done) => setTimeout(done, 200));
      const [later, due] = [setTimeout, []];
      window.setTimeout = (call) => due.push(call);
      document.querySelector('[role=tab][aria-selected=false]').click();
      window.setTimeout = later;
      if (!due.length) throw new Error('no timer was set');
      location.hash = 'from=5.02&to=5.04';
      due.forEach((call) => call());
      await new Promise((done) => addEventListener('hashchange', done));
    })()`);
    assert.deepEqual(Object.values(await report.view()).slice(0, 2), [20e6, 40e6]);
  },

  // On the planted trace, served. What the user did last stands, whenever an earlier answer comes.
  async lateAnswers(report, page) {
    const hold = (method) => new Promise((held) => {
      page.route('**/rpc?*', (route) => route.request().postDataJSON().method === method ? held(route) : route.fallback());
    });
    const why = hold('trace.why');
    await page.evaluate("history.replaceState(null, '', '#case=wakeup')");
    await page.reload();
    const late = await why;
    await page.evaluate("location.hash = 'from=5.02&to=5.04'");
    await page.waitForFunction("document.getElementById('tracks').dataset.from === '20000000'");
    await late.continue();
    await page.unrouteAll();
    await report.ready();
    assert.deepEqual(Object.values(await report.view()).slice(0, 2), [20e6, 40e6]);
    await page.click('#zoom-in');
    await page.waitForURL(/#from=5\.025/);

    await page.mouse.click(...await report.point('CPU 0', 30));
    assert.match(await report.text(), /Duration/);
    await page.evaluate("for (const key of ['.', 'Escape']) document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }))");
    assert.doesNotMatch(await report.text(), /Duration/);
  },

  // On a lab's report, whose budget on wakeups has failed.
  async labReport(report, page) {
    assert.match(await page.title(), /^job #1 on 127\.0\.0\.1:\d+ · tracerec$/);
    assert.match(await report.text('.explanation'), /app.*1\.00 ms/s);
    assert.ok((await report.view()).span < 5e6);
    return page.locator('#parent').evaluate((link) => link.href);
  },

  // On the frames.
  async search(report, page) {
    await page.keyboard.press('n');
    await report.panel.getByRole('searchbox').fill('LAYOUT');
    assert.match(await report.text(), /0 threads, 10 slices/);
    for (let i = 0; i < 4; i++) await page.keyboard.press('Enter');
    assert.equal(await cells(report.panel.locator('.chosen')), '5.061000000 <b>layout Sections render (10) 13.0 ms');
    assert.deepEqual(Object.values(await report.view()).slice(0, 2), [54.5e6, 80.5e6]);
    await report.panel.getByRole('searchbox').fill('rend');
    assert.match(await report.text(), /1 thread, 0 slices render \(10\)/);
  },

  // Two processes are called worker. Each is woken in 2 ms, and waits 3 more.
  async processes(report, page) {
    assert.match(await report.text('.explanation'), /worst wakeup, 3.00 ms.*The timeline shows 5.00 ms as runnable/);
    assert.match(await report.tip(/^worker21/, 44), /^runnable · 5.00 ms\n.*\nwakeup latency 3.00 ms/);
    await report.tab('System calls');
    assert.match(await cells(report.row('read')), /^read 3 1 6.00 ms/);
    await report.panel.getByLabel('Process').selectOption('worker (21)');
    assert.equal(await cells(report.row('read')), 'read 2 0 4.00 ms 1.00 ms 3.00 ms 3.00 ms');

    await report.tab('CPU usage');
    await report.row('worker 22').click();
    assert.deepEqual(await report.threads(), ['worker']);
    assert.match(await report.text('#labels'), /worker 22/);
    await page.keyboard.press('Escape');
    assert.deepEqual(await report.threads(), ['worker', 'worker']);
  },

  // The last event of CPU 0 is 1430 ms after the start.
  async unknownEnd(report) {
    assert.ok((await report.pixel('CPU 0', 1777))[3] > 0);
    assert.equal(await report.tip('CPU 0', 1777), 'The trace does not say what ran here.');
  },

  // On the large trace, far from its worst cases. A run of 18 µs starts 17 µs after 1.5 s.
  async largeServed(report, page) {
    assert.equal(await report.text('#banners'), '');
    assert.ok(await report.height('queue', 479.3, 2) > 20 && await report.height('queue', 300, 2) < 3);
    assert.match(await report.tip('CPU 0', 500), /the CPU is busy for (49|50)\.\d%/);
    await page.goto(`${page.url().split('#')[0]}#from=1.5&to=1.5001&select=1.500017,1.500053&tab=Selection`);
    await page.locator('#tracks[data-from="500000000"]').waitFor();
    assert.match(await report.text(), /36.0 µs selected.* Events 4 .* 18.0 µs \(50.0%\)/);
    await page.mouse.click(...await report.point('CPU 0', 500.025));
    assert.match(await report.text(), /^task7 \(7\) Start 1.500017000 Duration 18.0 µs/);
    await page.keyboard.press(',');
    assert.match(await report.text(), /Start 1.499981000/);
    await report.tab('Events');
    assert.match(await report.text(), /The first 500 events from 1.4999/);
    await report.panel.locator('.scroll').evaluate((list) => list.scrollTo(0, 1e6));
    await report.panel.getByText('The first 1,000 events').waitFor();
  },

  // For tests/bench/view.py. It gives the bodies of the requests that each view took.
  async wander(report, page) {
    const views = [];
    const step = async (act) => {
      views.push([]);
      await act();
      await report.painted();
    };
    await page.setViewportSize({ width: 1920, height: 1080 });
    await report.painted();
    page.on('request', (request) => request.postData()?.includes('trace.timeline') && views.at(-1).push(request.postData()));
    for (const x of [400, 1000, 1700]) {
      await page.mouse.move(x, 50);
      for (let level = 0; (await report.view()).span > 20e3; level++) {
        await step(() => page.locator('main').dispatchEvent('wheel', { ctrlKey: true, deltaY: level < 8 ? -174 : -600, clientX: x }));
        await step(() => page.locator('main').dispatchEvent('wheel', { shiftKey: true, deltaY: 80 }));
      }
      await step(() => page.click('#zoom-all'));
    }
    return views.filter((bodies) => bodies.length);
  },

  // A client on front waits for a server on back, which a hog keeps off its CPU.
  async boards(report, page, share) {
    assert.deepEqual(await page.locator('.label.board').allTextContents(), ['▾ front', '▾ back']);
    await report.tab('CPU usage');
    assert.doesNotMatch(await report.text(), /hog/);
    await page.locator('.boards').getByText('back').click();
    assert.ok((await cells(report.row('hog'))).endsWith(share));
    await report.row('hog').click();
    assert.ok((await report.threads()).includes('hog'));
  },

  async culpritElsewhere(report, page) {
    await report.tab('Findings');
    await report.panel.locator('.chip').first().click();
    const { from, span } = await report.view();
    assert.deepEqual(await report.threads(), ['client', 'server', 'hog']);
    await page.locator('.label', { hasText: /^hog/ }).scrollIntoViewIfNeeded();
    assert.match(await report.tip(/^hog/, (from + span / 2) / 1e6), /^running · /);
  },

  async servedFindings(report) {
    await report.tab('Findings');
    assert.match(await report.text(), /2 of 20 frames took over .* 1 was kept off the CPU/);
    assert.equal((await report.text()).match(/cannot tell page faults/g).length, 1);
    await report.panel.locator('.chip').first().click();
    assert.ok((await report.view()).span < 150e6);
  },

  // Of 100 stacks, one each millisecond, the first 60 end in vfs_read. In the baseline 20 do.
  async flames(report, page) {
    const frame = (name) => report.panel.locator('.flame > div', { hasText: name });
    const isRed = (name) => frame(name).evaluate(({ style }) => style.background.match(/\d+/g).map(Number))
      .then(([red, , blue]) => red > blue);
    await report.tab('Flame graph');
    assert.equal(await cells(report.row('vfs_read')), 'vfs_read 60.0% 20.0% +40.0');
    assert.deepEqual([await isRed('vfs_read'), await isRed('do_nanosleep')], [true, false]);
    await frame('vfs_read').click();
    assert.equal(await frame('do_nanosleep').count(), 0);
    await page.keyboard.press('Backspace');
    assert.equal(await frame('do_nanosleep').count(), 1);

    await page.getByLabel('Against the baseline').uncheck();
    await report.drag(await report.point('CPU 0', 49.5), await report.point('CPU 0', 89.5));
    assert.match(await report.text(), /40 times in the (39\.9|40\.0|40\.1) ms selected/);
    assert.equal(await cells(report.row('vfs_read')), 'vfs_read 25.0% 25.0%');
  },

  async sql(report, page) {
    const run = async (query) => {
      await page.getByLabel('Query').fill(query);
      await page.getByRole('button', { name: 'Run', exact: true }).click();
      return report.text();
    };
    await report.tab('SQL');
    await page.getByRole('button', { name: 'Run', exact: true }).click();
    assert.match(await report.text(), /1 row thread start_ns dur_ns \S+ 5000000000 100000000/);
    assert.match(await run("SELECT 9007199254740993 AS n, '<b>\"1234567890123456789' AS t, NULL AS z"),
      /n t z 9007199254740993 <b>"1234567890123456789 NULL/);
    assert.match(await run('SELECT nonsense'), /no such column: nonsense/);
    await run("SELECT ts_ns, 2000000 AS dur_ns FROM events WHERE event = 'sys_enter' LIMIT 1 OFFSET 30");
    await report.row('5030000000').click();
    assert.deepEqual(Object.values(await report.view()).slice(0, 2), [29e6, 33e6]);
  },
};
