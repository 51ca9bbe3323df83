import { type Call, wordSet } from './call.js';
import { canonicalBody } from './canonical-json.js';
import type { Arguments } from './options.js';

/** Options that change what is shown or asked, or who signs in, but not what is done. */
const NOISE = wordSet(`-q --quiet --silent --verbose --debug -y --yes -auto-approve --auto-approve -no-color --no-color
  -input --no-input --noinput --non-interactive --no-progress --progress --loglevel --log-level --no-cli-pager --otp
  --token --password --api-key --no-git-checks`);
const NOISE_VARIABLE = /TOKEN|SECRET|PASSWORD|_PWD$|_KEY$|PAGER$|COLOR$|^(CI|DEBUG|PATH|TERM|LANG|LC_ALL)$/;

/** The arguments and variables of a call, in a form that does not depend on their order or quoting. */
export function normalForm({ env }: Call, { options, operands }: Arguments): string {
  const quoted = (word: string) => (/\s|^$/.test(word) ? JSON.stringify(word) : word);
  const variables = Object.entries(env).filter(([name]) => !NOISE_VARIABLE.test(name));
  // The sort is stable, so a repeated option keeps its order, in which the last may win.
  const pairs = (all: Arguments['options']) =>
    all
      .toSorted(([a], [b]) => Number(a > b) - Number(a < b))
      .map(([name, value]) =>
        value === null ? name : `${name}=${quoted(/^[{[]/.test(value) ? canonicalBody(value) : value.trimEnd())}`,
      );
  return [...pairs(variables), ...operands.map(quoted), ...pairs(options.filter(([name]) => !NOISE.has(name)))].join(
    ' ',
  );
}

/** Adds what the call is given on its input. */
export const withInput = ({ input }: Call, payload: string) =>
  input?.text ? `${payload}\n${canonicalBody(input.text)}` : payload;

/** The files whose content goes out with a call: those named, and those that feed its input or its arguments. */
export const sentFiles = ({ input, quotedFiles }: Call, named: string[] = []) => [
  ...named.filter((path) => path !== '-' && !path.includes('://')),
  ...(input?.files ?? []),
  ...quotedFiles,
];

export const renamed = ({ options, operands }: Arguments, longNames: Record<string, string>): Arguments => ({
  options: options.map(([name, value]) => [longNames[name] ?? name, value]),
  operands,
});
