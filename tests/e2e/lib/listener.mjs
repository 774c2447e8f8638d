// A stand-in for the daemon, which counts the records that a client sends.
import { once } from 'node:events';
import { createServer } from 'node:net';

const STACK = 8;
const QUALITY = 13;

/** Accepts one client and reads nothing until `drain()`, which gives the counts at its end. */
export async function stalledListener(box) {
  const path = box.path('stalled');
  const server = createServer({ pauseOnConnect: true });
  const accepted = once(server, 'connection');
  await once(server.listen(path), 'listening');
  box.defer(() => server.close());

  async function drain() {
    const [socket] = await accepted;
    const chunks = [];
    for await (const chunk of socket) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    const counts = { sent: 0, taken: 0, lost: 0 };
    for (let at = 0; at < bytes.length; at += bytes.readUInt32LE(at)) {
      const type = bytes.readUInt16LE(at + 4);
      if (type === STACK) counts.sent++;
      if (type !== QUALITY) continue;
      counts.taken = Number(bytes.readBigUInt64LE(at + 16));
      counts.lost = Number(bytes.readBigUInt64LE(at + 24));
    }
    return counts;
  }
  return { path, drain };
}
