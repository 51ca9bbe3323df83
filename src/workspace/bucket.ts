import type { Bucket } from '../model/bucket.js';
import { joinPath } from '../model/paths.js';
import { captureWorkspace } from './capture/capture.js';
import type { WorkspaceJournal } from './load/journal.js';
import { WORKSPACE_SCHEMA } from './local/shields.js';
import { listedPaths, objectOf, stillMissing, type WorkspaceManifest, type WorkspaceSettings } from './manifest.js';

/** The project's files and git state. All but capture is imported on demand, to keep a save quick to start. */
export function workspaceBucket(settings: WorkspaceSettings): Bucket<WorkspaceManifest, WorkspaceJournal> {
  return {
    name: 'workspace',
    version: 2,
    schema: WORKSPACE_SCHEMA,
    layers: ['workspace', 'policy', 'plan'],
    part: 'files',
    capture: (context) => captureWorkspace(settings, context),
    check: async (manifest, objects) => (await import('./check.js')).checkWorkspace(manifest, objects, settings.rules),
    travel: async (manifest, context) =>
      (await import('./travel/travel.js')).prepareForTravel(manifest, context, settings),
    planLoad: async (manifest, context) =>
      (await import('./load/plan.js')).planWorkspaceLoad(manifest, context, settings.rules),
    apply: async (journal, context) =>
      (await import('./load/apply.js')).applyWorkspaceLoad(journal, context, settings.runList()),
    diff: async (from, to, context) =>
      (await import('./diff.js')).diffWorkspaces(from, to, context, settings.limits.isForSandbox),
    isLastHold: async (manifest, { root }) => (await import('./bases/release.js')).holdsLooseCommit(manifest, root),
    sweep: async (context) => (await import('./bases/release.js')).releaseBases(context),

    async versionsOf(manifest, isWanted, context) {
      const committed = await (await import('./local-tree.js')).localTree({ ...manifest, files: [] }, context);
      const inBase = await committed.resolve(await committed.pathsWhere(isWanted));
      const changed = [...manifest.files, ...(manifest.local?.files ?? [])].filter(({ path }) => isWanted(path));
      return [...Array.from(inBase, ([path, content]) => ({ path, content })), ...changed].flatMap(
        ({ path, content }) => {
          const object = objectOf(content);
          return object ? [{ path, object }] : [];
        },
      );
    },

    describe(manifest) {
      const { files, repositories, local } = manifest;
      const held = new Set(files.flatMap(({ path, staysIgnored }) => (staysIgnored ? [] : path)));
      const staged = new Set(
        repositories.flatMap(({ path, staged }) =>
          staged.filter((one) => !one.intentToAdd).map((one) => joinPath(path, one.path)),
        ),
      );
      const shown = [
        ...files.filter(({ change }) => change !== 'unchanged'),
        ...(local ? listedPaths(local) : [])
          .filter((path) => !held.has(path))
          .map((path) => ({ path, change: 'ignored' })),
      ];
      return {
        files: shown.map(({ path, change }) => ({ path, change, staged: staged.has(path) && change !== 'ignored' })),
        missing: stillMissing(manifest),
      };
    },

    async verify({ root, kept }) {
      const { faultOf, lostBases } = await import('./bases/lost.js');
      return (await lostBases(root, kept())).map((need) => ({ saveId: need.saveId, fault: faultOf(need) }));
    },
  };
}
