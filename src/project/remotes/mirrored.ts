import type { Envelope } from '../../model/save.js';
import type { ObjectId } from '../../model/storage.js';
import { shortId } from '../../model/text.js';
import { requireWithin } from '../../savefile/layout.js';
import { objectsOfSave } from '../../store/envelope.js';
import type { StoreDraft } from '../../store/store-draft.js';
import type { Mirror } from '../../sync/mirror.js';

/** Puts a copy in the mirror, if a pull would accept its size. Gives its envelope's object. */
export function putInMirror(mirror: Mirror, draft: StoreDraft, envelope: Envelope): ObjectId {
  const ids = [...objectsOfSave(draft.objects, envelope)];
  const subject = `Save ${shortId(envelope.metadata.id)}`;
  requireWithin('objectCount', ids.length, subject);
  requireWithin(
    'totalBytes',
    ids.reduce((sum, id) => sum + draft.objects.size(id), 0),
    subject,
  );
  mirror.add((objects) => {
    for (const id of ids) if (!mirror.complete(id)) objects.copy(draft.objects, id);
    return ids;
  });
  return mirror.addJson(envelope);
}
