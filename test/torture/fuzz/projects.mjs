import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { open, QuicksaveError } from '../../../dist/index.js';

export async function inProject(folder, name, use) {
  mkdirSync(join(folder, name), { recursive: true });
  const project = await open(join(folder, name));
  try {
    return await use(project);
  } finally {
    project.close();
  }
}

/** Null for a refusal. Any other error is a fault. */
export function unlessRefused(promise) {
  return promise.catch((error) => {
    if (error instanceof QuicksaveError) return null;
    throw error;
  });
}
