import { SessionCatalog, type SessionDetails, type SessionInfo } from '../../sessions/catalog.js';
import type { ProjectSite } from '../project-site.js';
import type { Session, SessionOpenOptions } from './api.js';
import { SESSION_FORMATS } from './formats.js';

export interface Sessions {
  /**
   * Opens a conversation of your own loop, or starts it. The name follows loads, so that it always gives
   * the conversation that goes with the files. A session's id gives that very session.
   */
  open(nameOrId: string, options?: SessionOpenOptions): Promise<Session>;
  /** Most recently active first. */
  list(): Promise<SessionInfo[]>;
  /** Without an id, the most recently active. */
  show(id?: string): Promise<SessionDetails>;
  /** The session that this process is working for, if its agent has begun to record it. */
  calling(): Promise<{ agent: string; id: string } | null>;
  rename(id: string, title: string): Promise<SessionInfo>;
  /** Takes a session off the list. The agent's own file and the saves that hold it stay. */
  rm(id: string): Promise<SessionInfo>;
}

export function sessionsOf(site: ProjectSite): Sessions {
  const ask = <Result>(
    access: 'read' | 'write',
    use: (catalog: SessionCatalog) => Result | Promise<Result>,
  ): Promise<Result> =>
    site.run(access, async (draft) => {
      const result = await use(new SessionCatalog(SESSION_FORMATS, [site.root], draft));
      if (access === 'write') draft.commit(site.store());
      return result;
    });
  return {
    open: async (name, options = {}) => (await import('./custom.js')).openSession(site, name, options),
    list: () => ask('read', (catalog) => catalog.list()),
    show: (id) =>
      ask('read', async (catalog) => {
        const details = await catalog.show(id);
        const ifKept = (save: string | null): string | null =>
          save !== null && site.timeline().has(save) ? save : null;
        return { ...details, turns: details.turns.map((turn) => ({ ...turn, save: ifKept(turn.save) })) };
      }),
    calling: async () => (await import('../calling.js')).callingSession(site),
    rename: (id, title) => ask('write', (catalog) => catalog.rename(id, title)),
    rm: (id) => ask('write', (catalog) => catalog.remove(id)),
  };
}
