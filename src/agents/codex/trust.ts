// Reads Codex's two trust gates. It skips the hooks of a folder that is not trusted, and each hook that has not been reviewed.
import { join } from 'node:path';
import { sha256 } from '../../store/blocks.js';
import type { HookSettings } from '../hook-settings.js';
import { type Fields, fieldsOf, listOf } from '../records.js';
import { configAt, PROJECT_CONFIG, userConfigPath } from './config.js';
import { EVENTS } from './hooks.js';

const withSortedKeys = (_key: string, value: unknown): unknown =>
  fieldsOf(value) === value
    ? Object.fromEntries(Object.entries(fieldsOf(value)).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Codex files a review under the hook's place in the file, with a hash of what it said then. */
function reviewsOf(hooks: HookSettings, event: string, reviews: Fields): { isTrusted: boolean; isOff: boolean }[] {
  const event_name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  return hooks.groupsOf(event).flatMap((group, at) =>
    listOf(fieldsOf(group).hooks).flatMap((hook, index) => {
      if (!hooks.isOurs(hook)) return [];
      const identity = { event_name, matcher: fieldsOf(group).matcher, hooks: [{ async: false, ...fieldsOf(hook) }] };
      const review = fieldsOf(reviews[`${hooks.file.path}:${event_name}:${at}:${index}`]);
      const isTrusted = review.trusted_hash === `sha256:${sha256([JSON.stringify(identity, withSortedKeys)])}`;
      return [{ isTrusted, isOff: review.enabled === false }];
    }),
  );
}

function eventsWhere(
  hooks: HookSettings,
  holds: (review: { isTrusted: boolean; isOff: boolean }) => boolean,
): string[] {
  const reviews = fieldsOf(fieldsOf(configAt(userConfigPath()).hooks).state);
  return Object.keys(EVENTS).filter((event) => reviewsOf(hooks, event, reviews).some(holds));
}

export function approvalsFor(root: string, hooks: HookSettings): string[] {
  const isTrusted = fieldsOf(fieldsOf(configAt(userConfigPath()).projects)[root]).trust_level === 'trusted';
  const unreviewed = eventsWhere(hooks, (review) => !review.isTrusted);
  const which = unreviewed.length === Object.keys(EVENTS).length ? '' : ` for ${unreviewed.join(', ')}`;
  return [
    ...(isTrusted ? [] : ['Start `codex` in this folder, and say that you trust it.']),
    ...(unreviewed.length > 0
      ? [`In Codex, trust Quicksave's hooks${which}. It asks as it starts, and /hooks lists them.`]
      : []),
  ];
}

export function switchedOff(root: string, hooks: HookSettings): string[] {
  const deciding = [join(root, PROJECT_CONFIG), userConfigPath()]
    .map((path) => ({ path, features: fieldsOf(configAt(path).features) }))
    .map(({ path, features }) => ({ path, isOn: features.hooks ?? features.codex_hooks }))
    .find(({ isOn }) => isOn !== undefined);
  const off = eventsWhere(hooks, ({ isOff }) => isOff);
  return [
    ...(deciding?.isOn === false ? [`${deciding.path} switches hooks off under [features]. Take that out.`] : []),
    ...(off.length > 0
      ? [`Quicksave's hooks for ${off.join(', ')} are switched off. Type /hooks in Codex to switch them on.`]
      : []),
  ];
}
