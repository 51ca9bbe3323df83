import type { TravelContext } from '../../model/bucket.js';
import { MAX_RUN_FILE_BYTES } from '../../model/limits.js';
import { withoutSecrets } from '../../model/secrets.js';
import { decode } from '../../store/decode.js';
import type { FileEntry } from '../manifest.js';

/** A trace cannot be mended as other files can, so it travels with its secrets taken out. Null if that cannot be done. */
export function redactedTrace(entry: FileEntry, { secrets, draft }: TravelContext): FileEntry | null {
  const { content } = entry;
  if (content?.type !== 'file' || content.size > MAX_RUN_FILE_BYTES) return null;
  const text = decode(draft.objects.readAll(content.object));
  const redacted = withoutSecrets(text, secrets);
  if (redacted === text) return entry;
  return { ...entry, content: { ...content, ...draft.objects.put([Buffer.from(redacted)], { transient: true }) } };
}
