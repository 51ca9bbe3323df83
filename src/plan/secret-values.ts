import type { Plan } from '../model/plan.js';
import { referencesIn } from '../model/references.js';
import type { Secret } from '../model/secrets.js';
import { isNamedSecret } from '../secrets/setting-names.js';
import { isPlaceholder } from '../secrets/values.js';
import { fieldsIn } from './servers.js';

/** The values that this process has for the plan's secrets, for `others`, and for its servers' variables that are named like one. */
export function secretValuesOf({ secrets, mcpServers }: Plan, others: readonly string[] = []): Secret[] {
  const fields = Object.values(mcpServers).flatMap(fieldsIn);
  const used = fields.flatMap(({ value }) => referencesIn(value).map(({ name }) => name));
  const names = [...secrets, ...others, ...used.filter((name) => isNamedSecret(name, process.env[name] ?? ''))];
  return [...new Set(names)].flatMap((label) => {
    const value = process.env[label] ?? '';
    // Four digits would match ports and years.
    return isPlaceholder(value) || /^\d{4}$/.test(value) ? [] : [{ value, label }];
  });
}
