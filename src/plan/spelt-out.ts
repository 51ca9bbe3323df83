// The credentials in a file that lists MCP servers. It is read as plain text, since it may not parse.
import { fromShellForm, referencesIn } from '../model/references.js';
import type { Secret } from '../model/secrets.js';
import { isWordy } from '../secrets/values.js';
import { credentialsInField, settingsIn } from './credentials.js';

const MIN_DISTINCTIVE = 8;

/** Whether it could not also be a word or a file's name in the rest of the project. */
function isDistinctive(value: string): boolean {
  return value.length >= MIN_DISTINCTIVE && !isWordy(value) && !/\\|\.\w{2,4}$/.test(value);
}

export function credentialsSpeltIn(text: string): Secret[] {
  const defaults = referencesIn(fromShellForm(text)).flatMap(({ name, fallback }) =>
    fallback ? { name, value: fallback, phrase: `${name}:-${fallback}` } : [],
  );
  return [...settingsIn(text), ...defaults].flatMap(({ name, value, phrase }) => {
    // Hosted servers put the key in the address's path.
    const certainty = name === 'url' ? 'suspected' : 'certain';
    return credentialsInField({ path: [], name, value: fromShellForm(value) }, certainty).map((found) => ({
      value: isDistinctive(found.value) ? found.value : phrase,
      label: found.name || name,
    }));
  });
}
