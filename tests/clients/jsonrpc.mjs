// jsonrpc.mjs PROGRAM BOARD: records and analyses as an IDE would. Prints a transcript.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import rpc from 'vscode-jsonrpc/node';

const [program, board] = process.argv.slice(2);
const child = spawn(program, ['serve', '--stdio'], { stdio: ['pipe', 'pipe', 'inherit'] });
const connection = rpc.createMessageConnection(child.stdout, child.stdin);
const print = (entry) => console.log(JSON.stringify(entry));

const recording = new Promise((resolve) => {
  connection.onNotification((notification, params) => {
    print({ notification, params });
    if (params.job && params.kind === 'progress') resolve();
  });
});
connection.listen();

async function call(method, params = {}) {
  const result = await connection.sendRequest(method, params);
  print({ method, params, result });
  return result;
}

assert((await call('board.list')).boards.some(({ name }) => name === board));
assert((await call('recipe.list')).recipes.some(({ name }) => name === 'sched-irq'));
await call('board.probe', { board });
assert.match(JSON.stringify(await call('board.events', { board, pattern: 'sched' })), /sched_switch/);

const { plan, commands } = await call('record.plan', { board, recipe: 'sched-irq', duration: 0 });
const { job } = await call('record.start', { plan });
await assert.rejects(connection.sendRequest('record.start', { plan }), { code: 201 });
await recording;

const impatience = new rpc.CancellationTokenSource();
const waiting = connection.sendRequest('record.wait', { job }, impatience.token);
impatience.cancel();
await assert.rejects(waiting, { code: -32800 });
assert.equal((await call('record.status', { job })).state, 'running');

await call('record.stop', { job });
const { state, recording: manifest } = await call('record.wait', { job });
assert.equal(state, 'done');
assert.deepEqual(manifest.commands, commands);

const trace = manifest.folder;
assert.equal((await call('recording.list')).recordings.length, 1);
await call('recording.verify', { dir: trace });
const hash = createHash('sha256');
for (let offset = 0, last = false; !last;) {
  const chunk = await call('recording.read', { dir: trace, file: 'trace.dat', offset });

  hash.update(chunk.base64, 'base64');
  [offset, last] = [offset + chunk.bytes, chunk.last];
}
assert.equal(hash.digest('hex'), manifest.files.find(({ path }) => path === 'trace.dat').sha256);

const { event_counts: counts } = await call('trace.info', { trace });
const page = await call('trace.events', { trace, events: ['sched_switch'], limit: 500 });
assert(page.events.length > 0);
assert.equal(page.events.length, Math.min(counts.sched_switch, 500));
for (const method of ['trace.hotspots', 'trace.cpu_usage', 'trace.syscalls', 'trace.timing_record'])
  await call(method, { trace });
await call('trace.why', { trace });
await call('trace.timeline', { trace, width: 200 });

child.stdin.end();
assert.deepEqual(await once(child, 'exit'), [0, null]);
connection.dispose();
