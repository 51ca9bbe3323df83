import { type Call, type Effect, wordSet } from './call.js';
import { normalForm, renamed, sentFiles, withInput } from './normal-form.js';
import { guessArguments, has, lastValue, readArguments, valuesOf } from './options.js';

const LOCAL_GROUPS = wordSet('auth config alias extension ext completion help search browse status');
const WRITING_VERBS = wordSet(`create new edit update delete close reopen merge comment note review approve revoke ready
  lock unlock pin unpin transfer develop upload delete-asset fork rename archive unarchive sync set remove add rerun
  cancel retry enable disable update-branch revert rebase item-add item-create item-edit item-delete item-archive`);
const WRITING_PHRASES = /^(workflow run|ci run|ci trigger|label clone|repo deploy-key (add|delete))\b/;
const LONG_NAMES = {
  '-R': '--repo',
  '-t': '--title',
  '-b': '--body',
  '-B': '--base',
  '-H': '--head',
  '-l': '--label',
  '-F': '--body-file',
};

const FIELDS = ['-f', '--raw-field', '-F', '--field'];
const API_OPTIONS = wordSet(
  `${FIELDS.join(' ')} -X --method -H --header --input -q --jq -t --template --hostname --cache -p --preview`,
);

function apiEffect(call: Call): Effect | null {
  const read = readArguments(call.args, API_OPTIONS);
  const path = (read.operands[1] ?? '').replace(/^(https:\/\/api\.github\.com)?\//, '');
  const fields = valuesOf(read, ...FIELDS).sort();
  const method = lastValue(read, '-X', '--method')?.toUpperCase() ?? (has(read, ...FIELDS, '--input') ? 'POST' : 'GET');
  const named = [
    ...valuesOf(read, '--input'),
    ...valuesOf(read, '-F', '--field').flatMap((one) => /^[^=]*=@(.+)/.exec(one)?.[1] ?? []),
  ];
  const payload = withInput(call, fields.join('\n'));
  if (method === 'GET' || method === 'HEAD') return null;
  if (path === 'graphql' && !/(^|=|["}\n])\s{0,80}mutation\b/.test(payload)) return null;
  const target = [call.program, ...valuesOf(read, '--hostname'), method, path].join(' ');
  return { kind: 'forge', target, payload, files: sentFiles(call, named) };
}

/** A write to GitHub or GitLab through its own command-line client. */
export function forgeEffect(call: Call): Effect | null {
  if (call.program !== 'gh' && call.program !== 'glab') return null;
  const read = renamed(guessArguments(call.args), LONG_NAMES);
  const [group = '', verb = '', ...operands] = read.operands;
  if (group === 'api') return apiEffect(call);
  const writes = WRITING_VERBS.has(verb) || WRITING_PHRASES.test(read.operands.join(' '));
  // With `--web`, the user finishes the job in a browser.
  if (!writes || LOCAL_GROUPS.has(group) || has(read, '--web')) return null;
  return {
    kind: 'forge',
    target: [call.program, group, verb, ...valuesOf(read, '--repo')].join(' '),
    payload: withInput(
      call,
      normalForm(call, { operands, options: read.options.filter(([name]) => name !== '--repo') }),
    ),
    files: sentFiles(call, valuesOf(read, '--body-file', '--notes-file')),
  };
}
