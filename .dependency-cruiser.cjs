/** The parts of src/, top row first. A part imports only from itself and from the rows below its own. */
const ROWS = [
  ['bin.ts'],
  ['cli/', 'hooks/', 'mcp/', 'ui/', 'langgraph/', 'index.ts'],
  ['project/'],
  ['views/'],
  ['runs/', 'sync/'],
  ['saves/', 'savefile/', 'continuity/'],
  ['app-state/', 'workspace/', 'sessions/', 'memory/', 'effects/', 'plan/', 'threads/'],
  ['agents/', 'secrets/', 'shell/', 'keys/'],
  ['store/'],
  ['model/'],
];
const ALLOWED_SIBLINGS = { 'cli/': ['index.ts', 'mcp/', 'ui/'] };

const inParts = (parts) => `^src/(${parts.join('|').replaceAll('.', '\\.')})`;
const inPackages = (...names) => `(^|/)node_modules/(${names.join('|')})/`;

const upwardRules = ROWS.slice(1).map((row, index) => ({
  name: 'no-upward-import',
  comment: 'A lower part reaches a higher one only through an interface in model/.',
  from: { path: inParts(row) },
  to: { path: inParts(ROWS.slice(0, index + 1).flat()) },
}));

const siblingRules = ROWS.filter((row) => row.length > 1).flatMap((row) =>
  row.map((part) => ({
    name: 'no-sibling-import',
    comment: 'Parts in one row do not know each other; a row above joins them.',
    from: { path: inParts([part]) },
    to: { path: inParts(row), pathNot: inParts([part, ...(ALLOWED_SIBLINGS[part] ?? [])]) },
  })),
);

const rules = [
  ...upwardRules,
  ...siblingRules,
  { name: 'no-cycle', from: {}, to: { circular: true } },
  { name: 'no-unresolved-import', from: {}, to: { couldNotResolve: true } },
  {
    name: 'no-part-outside-the-rows',
    comment: 'No rule above would cover it. Add the part to ROWS.',
    from: {},
    to: { path: '^src/', pathNot: inParts(ROWS.flat()) },
  },
  {
    name: 'no-part-outside-the-rows',
    from: { path: '^src/', pathNot: inParts(ROWS.flat()) },
    to: {},
  },
  {
    name: 'agent-only-through-registry',
    comment: "Only an agent's own folder knows its formats.",
    from: { pathNot: ['^src/agents/(hook-)?registry\\.ts$', '^src/agents/[^/]+/'] },
    to: { path: '^src/agents/[^/]+/' },
  },
  {
    name: 'no-import-between-agents',
    comment: 'Agents meet only through the neutral turn model.',
    from: { path: '^src/agents/([^/]+)/' },
    to: { path: '^src/agents/[^/]+/', pathNot: '^src/agents/$1/' },
  },
  {
    name: 'sqlite-only-in-database',
    comment: 'The driver can then be swapped in one file.',
    from: { pathNot: '^src/store/database\\.ts$' },
    to: { path: inPackages('@photostructure/sqlite') },
  },
  {
    name: 'terminal-packages-only-in-cli',
    comment: 'The library never prints or prompts.',
    from: { pathNot: '^src/cli/' },
    to: { path: inPackages('commander', '@clack') },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    // Counts type-only imports too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
