// mcp.mjs VERSION PROGRAM ARGS...: the official MCP client, remote-controlled. Each line of stdin
// is {name, arguments, answer}; each line of stdout the result, and the questions that were asked.
import { createInterface } from 'node:readline';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

// The client uses this, which Debian 12's Node.js 18 lacks.
Array.prototype.toReversed ??= function () { return [...this].reverse(); };

const [version, command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'tracerec-tests', version: '1' }, {
  capabilities: { elicitation: { form: {} } },
  ...(version >= '2026' && { versionNegotiation: { mode: { pin: version } } }),
});
let answer;
let questions;

client.setRequestHandler('elicitation/create', ({ params }) => {
  questions.push(params.message);
  return { action: answer, ...(answer === 'accept' && { content: {} }) };
});
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

// Once it has the list, the client checks every result against the tool's output schema.
const { tools } = await client.listTools();
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools }));

for await (const line of createInterface({ input: process.stdin })) {
  const { answer: planned, ...call } = JSON.parse(line);
  const progress = [];

  [answer, questions] = [planned, []];
  const result = await client.callTool(call, {
    timeout: 240_000,
    onprogress: (notice) => progress.push(notice),
  });
  console.log(JSON.stringify({ ...result, questions, progress }));
}
await client.close();
