#!/usr/bin/env node
// perfetto-screenshot: open a trace in the Perfetto UI and save a picture.
//
//   perfetto-screenshot TRACE OUT.png [--size WxH] [--expand]
//                       [--range START_NS:END_NS] [--click X,Y]
//
// --expand opens every track group, --range zooms to trace timestamps, and
// --click selects whatever lies at that pixel (to show arrows and details).
// Exit status: 0 done, 1 the UI failed (its dialog is still saved), 2 bad usage.
//
// Needs Node 20, chromium (or $CHROMIUM) and perfetto-sql in the same folder,
// which supplies the UI. The browser is driven over a DevTools pipe, and the
// page may reach only this script's own loopback server.
// This UI version (v47) has a bug: it does not draw the IRQ and softirq tracks.
'use strict';
const fs = require('fs');
const http = require('http');
const os = require('os');
const path = require('path');
const { execFileSync, spawn } = require('child_process');
const { once } = require('events');
const { setTimeout: sleep } = require('timers/promises');
const { parseArgs } = require('util');

const TIMEOUT_MS = 180_000;
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' };
// Left alone, the UI also tries Google's servers and a local trace processor.
const POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'";

// Evaluated in the page: a dialog's text, or whether the UI has finished its work.
const UI_STATE = `(() => {
  const dialog = document.querySelector('.modal-dialog');
  if (dialog) return dialog.innerText;
  return !!window.globals?.getCurrentEngine()?.ready && !document.querySelector('.progress-anim');
})()`;

function die(status, message) {
  console.error(`perfetto-screenshot: ${message}`);
  process.exit(status);
}

function options() {
  const text = { type: 'string' };
  const numbers = (value, separator) => {
    if (value && !new RegExp(`^\\d+${separator}\\d+$`).test(value)) throw new Error(`bad value: ${value}`);
    return value?.split(separator);
  };
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true, options: { size: text, range: text, click: text, expand: { type: 'boolean' } },
    });
    if (positionals.length !== 2) throw new Error('expected a trace and an output file');
    fs.accessSync(positionals[0], fs.constants.R_OK);
    return {
      trace: positionals[0], out: positionals[1], expand: values.expand, range: numbers(values.range, ':'),
      size: numbers(values.size ?? '1600x1000', 'x').map(Number), click: numbers(values.click, ',')?.map(Number),
    };
  } catch (e) {
    die(2, `${e.message}\nusage: perfetto-screenshot TRACE OUT.png [--size WxH] [--expand] [--range NS:NS] [--click X,Y]`);
  }
}

// Serves the UI and the trace; resolves to the trace's URL.
async function serve(ui, trace) {
  const files = new Map(fs.readdirSync(ui, { recursive: true }).map((f) => [`/${f}`, path.join(ui, f)]));
  const tracePath = `/trace/${path.basename(trace).replace(/[^\w.-]/g, '_')}`;
  files.set('/', path.join(ui, 'index.html')).set(tracePath, trace);
  const server = http.createServer((request, response) => {
    const file = files.get(request.url.split('?')[0]);
    const stat = file && fs.statSync(file);
    if (!stat?.isFile()) return response.writeHead(404).end();
    response.writeHead(200, {
      'Content-Type': TYPES[path.extname(file)] ?? 'application/octet-stream',
      'Content-Length': stat.size,
      'Content-Security-Policy': POLICY,
    });
    fs.createReadStream(file).pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return new URL(tracePath, `http://127.0.0.1:${server.address().port}`);
}

// Starts chromium; resolves to send(method, params) for one blank page.
async function openPage() {
  const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'perfetto-screenshot-'));
  const browser = spawn(process.env.CHROMIUM || 'chromium', [
    '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
    '--disable-component-update', '--disable-sync', '--disable-dev-shm-usage', '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    '--remote-debugging-pipe', `--user-data-dir=${profile}`,
    ...(process.getuid() === 0 ? ['--no-sandbox'] : []), // chromium has no sandbox for root
    'about:blank',
  ], { detached: true, stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], env: { ...process.env, TMPDIR: profile } });
  browser.on('error', (e) => die(2, `cannot start chromium: ${e.message}`));
  browser.on('exit', (status) => die(1, `chromium ended early (status ${status})`));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => die(1, signal));
  process.on('exit', () => {
    try { process.kill(-browser.pid, 'SIGKILL'); } catch { /* already gone */ }
    fs.rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  });

  // The pipe carries JSON messages, each ended by a NUL.
  const waiting = [];
  let partial = '';
  browser.stdio[3].on('error', () => {}); // reported by the handlers above
  browser.stdio[4].on('error', () => {}).setEncoding('utf8').on('data', (data) => {
    const messages = (partial + data).split('\0');
    partial = messages.pop();
    for (const message of messages.map((m) => JSON.parse(m))) waiting[message.id]?.(message);
  });
  const attached = {}; // names the page in each message, once there is one
  const send = (method, params) => new Promise((resolve, reject) => {
    const id = waiting.push((m) => (m.error ? reject(new Error(m.error.message)) : resolve(m.result))) - 1;
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, ...attached })}\0`);
  });
  const { targetId } = await send('Target.createTarget', { url: 'about:blank' });
  Object.assign(attached, await send('Target.attachToTarget', { targetId, flatten: true }));
  return send;
}

async function main() {
  const opt = options();
  const ui = execFileSync(process.execPath, [path.join(__dirname, 'perfetto-sql.cjs'), '--ui-dir'], { encoding: 'utf8' });
  setTimeout(() => die(1, 'timed out'), TIMEOUT_MS);
  const trace = await serve(ui.trim(), opt.trace);
  const send = await openPage();
  const evaluate = async (expression) => (await send('Runtime.evaluate', { expression })).result.value;
  const save = async () => fs.writeFileSync(opt.out, (await send('Page.captureScreenshot')).data, 'base64');
  const settle = async () => { // until the UI has been idle for a second
    for (let idle = 0; idle < 5; await sleep(200)) {
      const state = await evaluate(UI_STATE);
      if (typeof state === 'string') {
        await sleep(500);
        await save();
        die(1, `the UI says: ${state.slice(0, 600)}`);
      }
      idle = state ? idle + 1 : 0;
    }
  };

  const [width, height] = opt.size;
  await send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
  const zoom = opt.range ? `&visStart=${opt.range[0]}&visEnd=${opt.range[1]}` : '';
  await send('Page.navigate', { url: `${trace.origin}/?testing=1#!/?mode=embedded&hideSidebar=true&url=${trace}${zoom}` });
  await settle();
  if (opt.expand) {
    await evaluate("globals.commandManager.runCommand('perfetto.CoreCommands#ExpandAllGroups')");
    await settle();
  }
  if (opt.click) {
    const [x, y] = opt.click;
    for (const type of ['mouseMoved', 'mousePressed', 'mouseReleased']) {
      await send('Input.dispatchMouseEvent', { type, x, y, button: type === 'mouseMoved' ? 'none' : 'left', clickCount: 1 });
    }
    await settle();
  }
  await save();
}

main().then(() => process.exit(0), (e) => die(1, e.message));
