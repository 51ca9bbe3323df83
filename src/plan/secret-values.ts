import type { Plan } from '../model/plan.js';
import { referencesIn } from '../model/references.js';
import type { Secret } from '../model/secrets.js';
import { credentialsIn, isNamedSecret, kindOfName } from '../secrets/setting-names.js';
import { isPlaceholder, isRandom } from '../secrets/values.js';
import { fieldsIn } from './servers.js';

/**
 * The values that this process has for the plan's secrets, for `others`, for its servers' variables that are named like one,
 * and for any other that is so named and looks random.
 */
export function secretValuesOf({ secrets, mcpServers }: Plan, others: readonly string[] = []): Secret[] {
  const fields = Object.values(mcpServers).flatMap(fieldsIn);
  const used = fields.flatMap(({ value }) => referencesIn(value).map(({ name }) => name));
  const names = [...secrets, ...others, ...used.filter((name) => isNamedSecret(name, process.env[name] ?? ''))];
  const declared = [...new Set(names)].flatMap((label) => {
    const value = process.env[label] ?? '';
    // Four digits would match ports and years.
    return isPlaceholder(value) || /^\d{4}$/.test(value) ? [] : [{ value, label }];
  });
  const unasked = Object.entries(process.env).flatMap(([label, setting = '']) =>
    credentialsIn(label, setting).flatMap((value) =>
      isRandom(value) && (value !== setting || /password|token|key/.test(kindOfName(label) ?? ''))
        ? { value, label }
        : [],
    ),
  );
  return [...declared, ...unasked];
}
