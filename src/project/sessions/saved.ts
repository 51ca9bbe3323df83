import type { SessionFormat } from '../../model/agent.js';
import type { Envelope } from '../../model/save.js';
import type { Objects } from '../../model/storage.js';
import { manifestIn } from '../../saves/site.js';
import { agentNamed, type SessionManifest } from '../../sessions/manifest.js';
import type { ProjectSite } from '../project-site.js';
import { SESSION_FORMATS } from './formats.js';

/** Null where the save holds no session, or one that this build cannot read. */
export function sessionIn(
  site: ProjectSite,
  objects: Objects,
  save: Envelope,
): { agent: SessionFormat; manifest: SessionManifest } | null {
  const manifest = manifestIn(save, site.sessions, objects) as SessionManifest | null;
  const agent = manifest && agentNamed(SESSION_FORMATS, manifest.agent);
  return manifest && agent ? { agent, manifest } : null;
}
