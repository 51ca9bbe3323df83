// JSON over a blocking pipe, a line at a time. The two ends take turns, so a read never holds part of the next line.
const { readSync, writeFileSync } = require('node:fs');

exports.send = (fd, message) => writeFileSync(fd, `${JSON.stringify(message)}\n`);

/** Null once the other end has gone. */
exports.receive = (fd) => {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== 0x0a) {
    const chunk = Buffer.allocUnsafe(2 ** 16);
    const length = readSync(fd, chunk);
    if (length === 0) return null;
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
};
