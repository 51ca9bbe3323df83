import type { BriefNote } from '../../model/note.js';
import type { SecretFilter } from '../../model/secrets.js';
import { secretsInNote } from '../../model/secrets.js';

export function redactNotes(notes: readonly BriefNote[], secrets: SecretFilter): BriefNote[] {
  return notes.map((note) => ({ ...note, text: secrets.redact(note.text, secretsInNote(note.text, secrets)) }));
}
