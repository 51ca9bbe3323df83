import type { Carried } from '../../model/lasting.js';
import type { LeftOut } from '../../model/save.js';
import type { SecretFilter } from '../../model/secrets.js';
import { secretsInNote } from '../../model/secrets.js';
import { shortId } from '../../model/text.js';
import { textsHeld } from '../shelf.js';
import type { Shelves } from '../shelves.js';
import type { CarriedMemory, MemoryManifest } from './manifest.js';

/** One that holds a secret is withheld whole, since a redacted copy could come back and take the place of the real one. */
export async function packMemories(
  shelves: Shelves,
  withUser: boolean,
  secrets: SecretFilter,
): Promise<Carried<MemoryManifest> | null> {
  const memories: CarriedMemory[] = [];
  const withheld: LeftOut[] = [];
  for (const { shelf } of await shelves.all()) {
    for (const entry of shelf.where(`scope = 'project' OR (scope = 'user' AND ?) ORDER BY number`, Number(withUser))) {
      const { id, state, revision, related, name, files, source, createdAt, updatedAt } = entry;
      const live =
        state === 'active' ? { name, text: shelf.textOf(entry), files, source, createdAt, updatedAt } : undefined;
      const secret = live && secretsInNote(`${live.text}\n${name}`, secrets)[0];
      const past = shelf.revisionsOf(id).filter((one) => one.id !== revision);
      const [earlier, earlierTexts] = [past.map((one) => one.id), textsHeld(past)];
      if (secret) withheld.push({ path: `(memory ${shortId(id)})`, reason: `it holds a secret (${secret.label})` });
      else
        memories.push({
          id,
          scope: entry.scope === 'user' ? 'user' : 'project',
          state,
          revision,
          earlier,
          earlierTexts,
          related,
          live,
        });
    }
  }
  if (memories.length + withheld.length === 0) return null;
  return { manifest: { memories }, withheld, memories: memories.filter(({ live }) => live).length };
}
