import { QuicksaveError } from '../../model/errors.js';
import type { Git } from './git.js';

export interface ObjectSink {
  write(bytes: Buffer): void;
  end?(): void;
}

/** Streams git objects through one process. `open` gives the sink for each, or null to pass it over. */
export async function readGitObjects(
  git: Git,
  oids: readonly string[],
  open: (oid: string, type: string, size: number) => ObjectSink | null,
): Promise<void> {
  if (oids.length === 0) return;
  let header = '';
  let sink: ObjectSink | null = null;
  /** Of the current object, with the newline that follows it. */
  let bytesLeft = 0;
  for await (const block of git.stream(['cat-file', '--batch', '--buffer'], { input: `${oids.join('\n')}\n` })) {
    for (let at = 0; at < block.length; ) {
      if (bytesLeft > 0) {
        const taken = Math.min(bytesLeft, block.length - at);
        bytesLeft -= taken;
        sink?.write(block.subarray(at, at + taken - Number(bytesLeft === 0)));
        if (bytesLeft === 0) sink?.end?.();
        at += taken;
        continue;
      }
      const newline = block.indexOf('\n', at);
      header += block.toString('latin1', at, newline === -1 ? block.length : newline);
      if (newline === -1) break;
      const [oid = '', type = '', size] = header.split(' ');
      if (size === undefined) {
        throw new QuicksaveError(
          'git-failed',
          `The repository in ${git.folder} lacks object ${oid}.`,
          'Run `git fsck` there.',
        );
      }
      sink = open(oid, type, Number(size));
      bytesLeft = Number(size) + 1;
      header = '';
      at = newline + 1;
    }
  }
}

/** The path of each object that `git rev-list --stdin` finds from these lines. A commit's is its id. */
export async function objectsIn(git: Git, revisions: string, ...more: string[]): Promise<Map<string, string>> {
  const listing = await git.lines(['rev-list', '--objects', '--stdin', ...more], { input: revisions });
  return new Map(listing.map((line) => [line.split(' ', 1)[0] ?? '', line.slice(line.indexOf(' ') + 1)]));
}
