// The secrets to keep out of an effect that a remote is told of while its caller waits.
import type { Redactor, Secret } from '../../model/secrets.js';
import { harmlessValues } from '../../secrets/learnt.js';
import { findSecrets } from '../../secrets/rules.js';
import { isRandom } from '../../secrets/values.js';
import { coalesced } from '../../store/crowds.js';
import { withDraft } from '../../store/store-draft.js';
import { knownSecrets } from '../known-secrets.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** Past this many words, one search of everything is the quicker. */
const MOST_LOOKUPS = 20;
const HOLDING = `SELECT json AS text FROM app_records WHERE instr(json, ?1)
  UNION SELECT CAST(data AS TEXT) FROM thread_pieces WHERE instr(CAST(data AS TEXT), ?1)`;

/** An application's threads and items can be large, so only those that hold a random word of the text are searched. */
function withApplicationSecrets(site: ProjectSite, known: Redactor): Redactor {
  const [asked, found] = [new Set<string>(), [] as Secret[]];
  const harmless = harmlessValues(storeFolder(site.root));
  return {
    redact: (text, secrets) => known.redact(text, secrets),
    find(text) {
      for (const word of text.match(/[A-Za-z\d]{6,}/g) ?? []) {
        if (asked.has('') || asked.has(word) || !isRandom(word)) continue;
        const wanted = asked.size < MOST_LOOKUPS ? word : '';
        asked.add(wanted);
        for (const row of site.store().all<{ text: string }>(HOLDING, wanted)) found.push(...findSecrets(row.text));
      }
      return [...known.find(text), ...found.filter(({ value }) => text.includes(value) && !harmless.has(value))];
    },
  };
}

export const secretsForEffects = coalesced(async (site: ProjectSite) => {
  const { secrets } = await withDraft(site.store(), (draft) =>
    knownSecrets(site, draft, undefined, { reader: 'authority' }),
  );
  return { ofProject: secrets, ofEffects: withApplicationSecrets(site, secrets) };
});
