// LangChain's deserialiser builds whichever class a value names, and may read secrets from the environment for it.
import { fieldsOf } from '../agents/records.js';
import { oneLine } from '../model/text.js';

/** Classes that only hold data. */
const HARMLESS =
  /^langchain_core\/(messages\/(AI|Chat|Function|Human|Remove|System|Tool)Message(Chunk)?|documents\/Document|prompt_values\/(String|Chat|Image)PromptValue)$/;

/** What reading this parsed JSON would build or fetch besides plain data, if anything. */
export function unsafeToRevive(value: unknown): string | null {
  for (const pending = [value]; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next !== 'object' || next === null) continue;
    for (const inner of Object.values(next)) pending.push(inner);
    const { lc, type, id } = fieldsOf(next);
    if (lc === 1 && type === 'secret') return 'a reference to a secret in the environment';
    if (type !== 'constructor' || lc === undefined) continue;
    const path =
      Array.isArray(id) && id.every((name) => typeof name === 'string' && /^\w+$/.test(name)) ? id.join('/') : '';
    if (!(lc === 2 ? /^(Set|Map|RegExp|\w*Error|Uint8Array)$/ : HARMLESS).test(path))
      return `an object of the class ${oneLine(path, 100) || 'with no name'}`;
  }
  return null;
}
