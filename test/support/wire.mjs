import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

export async function listening(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(cut);
  const { port } = server.address();
  return { port, cut, mend: () => once(server.listen(port, '127.0.0.1'), 'listening') };
}

/** A way to the server that can be cut, and mended. */
export function wireTo({ port }) {
  return listening(
    createServer((socket) => {
      const onward = connect(port, '127.0.0.1').on('error', () => socket.destroy());
      socket
        .on('close', () => onward.destroy())
        .pipe(onward)
        .pipe(socket);
    }),
  );
}
