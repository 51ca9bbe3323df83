import { redact as redactRecords } from '../agents/rewrite.js';
import type { LoadReport, TravelContext } from '../model/bucket.js';
import type { LastingLoadContext, SaveContext } from '../model/lasting.js';
import type { Redactor, Secret } from '../model/secrets.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { editText } from '../store/edit-text.js';
import { gistOfResult } from './gist.js';
import { fingerprintOfFunction, hiddenFingerprint, intentOfKey } from './keys.js';
import type { EffectsManifest } from './manifest.js';
import { effectsSince, OF_CONVERSATION } from './since.js';
import { type Entry, entriesWhere, HOLDERS, toEffect, upsert } from './tables.js';

const UNGUESSABLE_LENGTH = 24;

const redactJson = (bytes: Iterable<Buffer>, secrets: Redactor): Iterable<Buffer> =>
  redactRecords({ toolData: ['result'], isOpaque: () => false }, 'result.json', bytes, secrets);

/** A function's result is JSON that may have been cut inside a list of bytes, so it is cut again from the redacted whole. */
function redactedGist(
  result: string,
  { stdout }: Entry,
  output: { stdout: ObjectRef } | null,
  objects: Objects,
  secrets: Redactor,
): string {
  if (output && output.stdout.object !== stdout) return gistOfResult(objects.readAll(output.stdout.object).toString());
  return Buffer.concat([...redactJson([Buffer.from(result)], secrets)]).toString();
}

export function effectForTravel(entry: Entry, objects: Objects, secrets: Redactor): EffectsManifest['effects'][number] {
  // The result is only the end of the output, and may have lost the words that show a secret to be one.
  const inOutput: Secret[] = [];
  const noting: Redactor = {
    find: (text) => secrets.find(text),
    redact: (text, found) => {
      for (const secret of found) inOutput.push(secret);
      return secrets.redact(text, found);
    },
  };
  const redactedOutput = (object: string): ObjectRef => {
    const redact = (text: string, before: string): string => noting.redact(text, noting.find(before + text));
    return objects.put(editText(objects.read(object), redact), { transient: true });
  };
  // As JSON, so that it stays valid, and its escapes hide nothing.
  const redactedResult = (object: string): ObjectRef =>
    objects.put(redactJson(objects.read(object), secrets), { transient: true });
  const { id, command, target, result, key, intent, ran, stdout, stderr } = entry;
  const isFunction = entry.fingerprint === fingerprintOfFunction(intent);
  const output = stdout &&
    stderr && { stdout: (isFunction ? redactedResult : redactedOutput)(stdout), stderr: redactedOutput(stderr) };
  const found = [...secrets.find([command, target, result, key].join('\n')), ...inOutput];
  const redact = (text: string): string => secrets.redact(text, found);
  // Whoever has the rest of the command could test guesses at a short secret against its hash.
  const isGuessable =
    !isFunction &&
    entry.fingerprint !== intentOfKey(key ?? '') &&
    found.some(
      ({ value, isOnlyPrivate }) => !isOnlyPrivate && value.length < UNGUESSABLE_LENGTH && command.includes(value),
    );
  return {
    ...toEffect(entry),
    command: redact(command),
    target: redact(target),
    result: result && (isFunction ? redactedGist(result, entry, output || null, objects, secrets) : redact(result)),
    key: key && redact(key),
    ...(isGuessable && { fingerprint: hiddenFingerprint(id) }),
    intent: isGuessable && key === null ? hiddenFingerprint(id) : intent,
    ran,
    ...(output && { output }),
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

const PASS_ON = `INSERT OR IGNORE INTO abandoned_effects SELECT ?3, id FROM effects WHERE ${OF_CONVERSATION}
  AND id NOT IN (SELECT effect_id FROM abandoned_effects WHERE holder = ?4)`;

/** Merges by id, and notes for each session that will work on the save what it must not repeat unasked. */
export function loadLedger(arriving: EffectsManifest | null, context: LastingLoadContext): Partial<LoadReport> {
  const { draft, save, sessions, heir, worktree } = context;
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
  const since = new Map([...laterThere].flatMap((id) => carried.get(id) ?? []).map((one) => [one.id, toEffect(one)]));
  // The outcome of one that is in doubt here may be arriving now.
  for (const one of here)
    if (one.state !== 'in-doubt' || (since.get(one.id) ?? one).state === 'in-doubt') since.set(one.id, toEffect(one));
  const saved = save.metadata.summary.session?.id;
  if (sessions.length > 0) draft.queue('DELETE FROM abandoned_effects WHERE holder = ?', HOLDERS.nextSession(worktree));
  for (const session of sessions) {
    const holder = session === null ? HOLDERS.nextSession(worktree) : HOLDERS.session(session);
    draft.queue('DELETE FROM abandoned_effects WHERE holder = ?', holder);
    for (const id of since.keys()) abandon(holder, id);
  }
  // The conversation may go on under a new id, whose own rewind can leave its past behind.
  if (saved && heir !== null && heir !== saved)
    draft.queue(PASS_ON, saved, HOLDERS.past(saved), HOLDERS.past(heir), HOLDERS.session(heir));
  return { effectsSince: [...since.values()].sort((a, b) => a.startedAt.localeCompare(b.startedAt)) };
}
