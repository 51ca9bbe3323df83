import { redact as redactRecords } from '../agents/rewrite.js';
import type { LoadReport, TravelContext } from '../model/bucket.js';
import type { LastingLoadContext, SaveContext } from '../model/lasting.js';
import type { SecretFilter } from '../model/secrets.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { editText } from '../store/edit-text.js';
import { fingerprintOfFunction } from './keys.js';
import type { EffectsManifest } from './manifest.js';
import { effectsSince } from './since.js';
import { type Entry, entriesWhere, HOLDERS, toEffect, upsert } from './tables.js';

const redactJson = (bytes: Iterable<Buffer>, secrets: SecretFilter): Iterable<Buffer> =>
  redactRecords({ toolData: ['result'], isOpaque: () => false }, 'result.json', bytes, secrets);

export function effectForTravel(
  entry: Entry,
  objects: Objects,
  secrets: SecretFilter,
): EffectsManifest['effects'][number] {
  const redactedOutput = (object: string): ObjectRef => {
    const redact = (text: string, before: string): string => secrets.redact(text, secrets.find(before + text));
    return objects.put(editText(objects.read(object), redact), { transient: true });
  };
  // As JSON, so that it stays valid, and its escapes hide nothing.
  const redactedResult = (object: string): ObjectRef =>
    objects.put(redactJson(objects.read(object), secrets), { transient: true });
  const { command, target, result, key, intent, ran, stdout, stderr } = entry;
  const isFunction = entry.fingerprint === fingerprintOfFunction(intent);
  const found = secrets.find([command, target, result, key].join('\n'));
  const redact = (text: string): string => secrets.redact(text, found);
  return {
    ...toEffect(entry),
    command: redact(command),
    target: redact(target),
    result:
      result &&
      (isFunction ? Buffer.concat([...redactJson([Buffer.from(result)], secrets)]).toString() : redact(result)),
    key: key && redact(key),
    intent,
    ran,
    ...(stdout &&
      stderr && {
        output: { stdout: (isFunction ? redactedResult : redactedOutput)(stdout), stderr: redactedOutput(stderr) },
      }),
  };
}

export function ledgerForTravel(context: SaveContext & Pick<TravelContext, 'secrets'>): EffectsManifest | null {
  const { draft, secrets } = context;
  const effects = entriesWhere(draft, 'true').map((entry) => effectForTravel(entry, draft.objects, secrets));
  return effects.length > 0 ? { effects, since: effectsSince(context).map(({ id }) => id) } : null;
}

/** What only the others know, and did not end before `savedAt`, is unknown to the save too. */
export function joinLedgers(own: EffectsManifest | null, others: EffectsManifest[], savedAt: string): EffectsManifest {
  const effects = new Map(own?.effects.map((effect) => [effect.id, effect]));
  const since = new Set(own?.since);
  for (const effect of others.flatMap((other) => other.effects)) {
    const known = effects.get(effect.id);
    if (!known && effect.ran && (effect.endedAt ?? savedAt) >= savedAt) since.add(effect.id);
    if (!known || (known.state === 'in-doubt' && effect.state !== 'in-doubt')) effects.set(effect.id, effect);
  }
  return { effects: [...effects.values()], since: [...since] };
}

/** Merges by id, and notes for each session that will work on the save what it must not repeat unasked. */
export function loadLedger(arriving: EffectsManifest | null, context: LastingLoadContext): Partial<LoadReport> {
  const { draft, save, sessions, worktree } = context;
  const abandon = (holder: string, id: string): void =>
    draft.queue('INSERT OR IGNORE INTO abandoned_effects VALUES (?, ?)', holder, id);
  const carried = new Map(arriving?.effects.map((effect) => [effect.id, effect]));
  const laterThere = new Set(arriving?.since);
  for (const { output, ...effect } of carried.values()) {
    // Nothing here will ever report how one that was still running came out.
    const endedAt = effect.endedAt ?? effect.startedAt;
    const [stdout = null, stderr = null] = [output?.stdout.object, output?.stderr.object];
    draft.queue(...upsert({ ...toEffect(effect), intent: effect.intent, ran: effect.ran, endedAt, stdout, stderr }));
    for (const object of [stdout, stderr]) if (object) draft.keep(object);
    if (laterThere.has(effect.id)) abandon(HOLDERS.save(save.metadata.id), effect.id);
    // So that going back to before this save counts what its maker did as left behind.
    else
      draft.queue(
        'UPDATE effects SET save_id = ? WHERE id = ? AND worktree IS NULL AND save_id IS NULL',
        save.metadata.id,
        effect.id,
      );
  }

  const here = effectsSince(context, context.presentLineage).filter(({ id }) => !carried.has(id) || laterThere.has(id));
  const since = new Map(
    [...[...laterThere].flatMap((id) => carried.get(id) ?? []), ...here].map((one) => [one.id, one]),
  );
  if (sessions.length > 0) draft.queue('DELETE FROM abandoned_effects WHERE holder = ?', HOLDERS.nextSession(worktree));
  for (const session of sessions) {
    const holder = session === null ? HOLDERS.nextSession(worktree) : HOLDERS.session(session);
    draft.queue('DELETE FROM abandoned_effects WHERE holder = ?', holder);
    for (const id of since.keys()) abandon(holder, id);
  }
  return { effectsSince: [...since.values()].map(toEffect).sort((a, b) => a.startedAt.localeCompare(b.startedAt)) };
}
