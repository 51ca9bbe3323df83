import { openAsBlob } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { Project } from '../project/project.js';
import { saveId } from './operations.js';

const requestShape = z.discriminatedUnion('what', [
  z.strictObject({ what: z.literal('export'), save: saveId, full: z.boolean() }),
  z.strictObject({ what: z.literal('report'), of: z.string() }),
]);

export type Download = z.infer<typeof requestShape>;

/** The page never names a path to write to: it gets the bytes, and the browser saves them. */
export async function download(project: Project, input: unknown, signal: AbortSignal): Promise<Response> {
  const request = requestShape.parse(input);
  const folder = await mkdtemp(join(tmpdir(), 'quicksave-download-'));
  const output = join(folder, 'file');
  try {
    if (request.what === 'export') await project.export({ save: request.save, full: request.full, output, signal });
    else await project.report({ of: request.of, output, signal });
    return new Response(await (await openAsBlob(output)).arrayBuffer(), {
      headers: { 'Content-Type': 'application/octet-stream' },
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
