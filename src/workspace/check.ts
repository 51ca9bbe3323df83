import { z } from 'zod';
import { untrusted } from '../model/errors.js';
import type { PathRules } from '../model/layers.js';
import { joinPath, NOT_ON_WINDOWS, parentsOf, unsafePathReason } from '../model/paths.js';
import type { Objects } from '../model/storage.js';
import { TRACE } from '../model/trace.js';
import { leftOutShape, objectIdShape, requireShape } from '../store/shapes.js';
import { forbiddenNames, isForbiddenName } from './file-names.js';
import type { WorkspaceManifest } from './manifest.js';

const MAX_LINK_BYTES = 4096;

const oid = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
// Git has the last word on ref names. This keeps out what could pass for an option or a revision.
const refName = z
  .string()
  .regex(/^[^-\s~^:?*[\\][^\s~^:?*[\\]*$/)
  .max(1024)
  .refine((name) => !/\.\.|@\{|\p{Cc}/u.test(name));
const patterns = z.array(z.string().max(1000));
const stored = { object: objectIdShape, size: z.int().nonnegative() };
const outlinedContent = z.object({
  type: z.enum(['file', 'link']),
  mode: z.int().min(0).max(0o777),
  id: objectIdShape,
  size: z.int().nonnegative(),
  lines: z.object(stored).optional(),
});

const manifestShape: z.ZodType<WorkspaceManifest> = z.object({
  scope: z.enum(['project', 'overlay']),
  repositories: z.array(
    z.object({
      path: z.string(),
      kind: z.enum(['root', 'submodule', 'nested']),
      commit: oid.nullable(),
      branch: refName.nullable(),
      upstream: refName.nullable(),
      operation: z.string().nullable(),
      excludes: z.string(),
      staged: z.array(
        z.object({
          path: z.string(),
          entries: z.array(
            z.object({
              stage: z.int().min(0).max(3),
              mode: z.enum(['100644', '100755', '120000', '160000']),
              oid,
              object: objectIdShape.optional(),
            }),
          ),
          intentToAdd: z.boolean(),
        }),
      ),
      skipWorktree: z.array(z.string()),
      assumeUnchanged: z.array(z.string()),
      carried: z
        .object({
          object: objectIdShape.nullable(),
          needs: z.array(oid),
          shallow: z.array(oid),
          firstCommit: oid,
          remote: z.string().nullable(),
        })
        .optional(),
    }),
  ),
  files: z.array(
    z.object({
      path: z.string(),
      change: z.enum(['added', 'modified', 'deleted', 'converted', 'unchanged', 'ignored']),
      staysIgnored: z.literal(true).optional(),
      content: z
        .discriminatedUnion('type', [
          z.object({ type: z.literal('file'), mode: z.int().min(0).max(0o777), ...stored }),
          z.object({ type: z.literal('link'), ...stored }),
          z.object({ type: z.literal('folder') }),
        ])
        .nullable(),
    }),
  ),
  leftOut: z.array(leftOutShape),
  missing: z.array(leftOutShape.extend({ from: z.string() })),
  planned: z.object({ include: patterns, exclude: patterns, staged: z.array(z.string()) }).optional(),
  runs: z.array(z.string()).max(10_000).optional(),
  base: z.object({ commits: z.array(oid), blobs: z.array(z.object({ path: z.string(), oid })) }).optional(),
  local: z.undefined().optional(),
  shields: z.undefined().optional(),
  earlier: z
    .array(
      z.object({
        id: z.string(),
        machine: z.string(),
        at: z.string(),
        commits: z.array(z.object({ path: z.string(), commit: oid.nullable() })),
        files: z.array(z.object({ path: z.string(), was: outlinedContent.nullable() })),
        lacks: z.array(z.string()),
      }),
    )
    .optional(),
});

/** Checks all that can be known without the folder it will be loaded into. */
export function checkWorkspace(value: unknown, objects: Objects, rules: PathRules): void {
  const { repositories, files, runs = [], earlier = [] } = requireShape(manifestShape, value, 'list of files');
  const checkPath = (path: string): void => {
    const reason =
      unsafePathReason(path) ?? (rules.layerOf(path) === 'local' ? 'holds settings that never travel' : null);
    if (reason === NOT_ON_WINDOWS)
      throw forbiddenNames([...new Set([path, ...files.map((file) => file.path).filter(isForbiddenName)])]);
    if (reason) throw untrusted(`the path "${path}" ${reason}`);
  };
  const leaves = new Set(files.filter(({ content }) => content && content.type !== 'folder').map(({ path }) => path));
  const checkParents = (path: string): void => {
    const leaf = parentsOf(path).find((parent) => leaves.has(parent));
    if (leaf !== undefined) throw untrusted(`the path "${path}" passes through "${leaf}", which is a link or a file`);
  };

  for (const { path } of earlier.flatMap((outline) => outline.files)) checkPath(path);
  for (const run of runs) checkPath(joinPath(run, TRACE));
  for (const list of [files, repositories]) {
    if (new Set(list.map(({ path }) => path)).size < list.length) throw untrusted('it lists a path twice');
  }
  for (const { path, content } of files) {
    checkPath(path);
    if (content) checkParents(path);
    if (!content || content.type === 'folder') continue;
    if (objects.size(content.object) !== content.size) throw untrusted(`it misstates the size of "${path}"`);
    if (content.type === 'link' && content.size > MAX_LINK_BYTES)
      throw untrusted(`the link "${path}" has an impossible target`);
  }
  for (const { path, kind, commit, branch, staged, skipWorktree, assumeUnchanged } of repositories) {
    if ((kind === 'root') !== (path === '') || (commit === null && branch === null))
      throw untrusted(`it misdescribes the repository "${path}"`);
    if (path !== '') {
      checkPath(path);
      checkParents(`${path}/.git`);
    }
    for (const name of [...staged.map((change) => change.path), ...skipWorktree, ...assumeUnchanged])
      checkPath(joinPath(path, name));
  }
}
