import type { Encrypter } from 'age-encryption';
import { passphraseFor } from '../keys/passphrase.js';
import { messageOf, QuicksaveError, systemCode } from '../model/errors.js';
import type { LeftOut, Save } from '../model/save.js';
import { requireWritable, writeSaveFile } from '../savefile/write.js';
import { toSave } from '../saves/timeline.js';
import { absolutePath, ifInProject, isSaveFileName } from './arguments.js';
import { presentAsSave } from './present.js';
import type { ProjectSite } from './project-site.js';
import { sessionsLeftBehind } from './sessions/left-behind.js';
import { packingFor, signed, type TravelOptions, travellingCopy } from './travel.js';

export interface ExportOptions extends TravelOptions {
  /** Without one, the present is saved first. */
  save?: string;
  /** May be left out of a dry run. */
  output?: string;
  /** Encrypts the file to these age recipients. */
  recipients?: readonly string[];
  /** Encrypts the file with this passphrase or, with true, with one that is asked for. */
  passphrase?: string | boolean;
  dryRun?: boolean;
}

export interface ExportResult {
  file: string | null;
  /** 0 in a dry run. */
  bytes: number;
  withheld: LeftOut[];
  redactions: number;
  /** Paths that were never part of the save, because the project ignores them. */
  ignored: LeftOut[];
  commits: number;
  /** Counts the files of the agent's own memory too. */
  memories: number;
  /** The save as the file has it. */
  save: Save;
  warnings: string[];
  dryRun: boolean;
}

async function encrypterOf(
  site: ProjectSite,
  file: string,
  { recipients = [], passphrase = false }: ExportOptions,
): Promise<Encrypter | null> {
  if (recipients.length === 0 && passphrase === false) return null;
  if (recipients.length > 0 && passphrase !== false)
    throw new QuicksaveError('bad-argument', 'An age file has a passphrase or recipients.', 'Give only one of them.');
  const { encrypterFor } = await import('../keys/age.js');
  if (passphrase === false) return encrypterFor({ recipients });
  const isGiven = passphrase !== true && passphrase !== '';
  return encrypterFor({
    passphrase: isGiven ? passphrase : await passphraseFor(file, true, site.options.askPassphrase),
  });
}

export async function exportSave(site: ProjectSite, options: ExportOptions): Promise<ExportResult> {
  const { dryRun = false } = options;
  const packing = await packingFor(site, options);
  const file = options.output === undefined ? null : absolutePath(site, options.output);
  if (file === null && !dryRun)
    throw new QuicksaveError(
      'bad-argument',
      'Export needs a file to write.',
      isSaveFileName(options.save ?? '') ? `Put -o before ${options.save}.` : 'Add -o task.qsave.',
    );
  if (file !== null) requireWritable(file);
  const encrypter = file === null || dryRun ? null : await encrypterOf(site, file, options);

  // A save that exists needs no lock, so an agent's hooks do not wait while it is redacted.
  return site.run(options.save !== undefined ? 'read' : dryRun ? 'inspect' : 'write', async (draft) => {
    const source =
      options.save === undefined
        ? await presentAsSave(site, draft, file ? ifInProject(site, file) : [])
        : { ...site.timeline().get(options.save), keep: null };
    if (!dryRun) await source.keep?.();
    let { envelope, known: _known, ...copy } = await travellingCopy(site, draft, source.envelope, packing, dryRun);
    if (site.sessions.layers.some((layer) => packing.layers.has(layer)))
      copy.warnings.push(...sessionsLeftBehind(site.root, [envelope]));
    const save = toSave({ envelope, imported: false }, envelope.metadata.slot);
    if (file === null || dryRun) return { file, bytes: 0, ...copy, save, dryRun };
    try {
      envelope = signed(envelope);
    } catch (error) {
      // A home that cannot be written, as in some containers, must not keep the work from leaving.
      if (!systemCode(error)) throw error;
      copy.warnings.push(`The file is not signed: ${messageOf(error)}`);
    }
    const bytes = await writeSaveFile(file, envelope, draft.objects, site.onProgress, encrypter);
    return { file, bytes, ...copy, save, dryRun };
  });
}
