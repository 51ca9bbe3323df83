// What each command's help ends with. A usage error shows the first line too. The tests parse them all.

const OVERVIEW = `Autosave every turn, and go back to one:
  quicksave init
  quicksave load                            # or, in your browser: quicksave ui

Move a task to another machine:
  quicksave remote add origin git+origin    # once, on each machine
  quicksave push
  quicksave pull                            # there; it prints the load command

Or carry it as a file:
  quicksave export -o task.qsave
  quicksave load task.qsave                 # there, in a clone of the project

\`quicksave help COMMAND\` gives a command's flags and examples.
Exit codes: 0 done, 1 failed, 2 usage, 3 conflict or refused,
4 damaged or untrusted, 5 a run is unfinished.`;

const RUN = '.planning/loops/parser';

/** Each is a command line without `quicksave`, and belongs to the command that it starts with. */
const EXAMPLES = [
  'init --agent codex  # only this agent',
  'init  # every agent on this machine',
  "save before-refactor -m 'Tests pass'  # with a name to load it by",
  'save',
  'load before-refactor  # a slot or an id',
  'load  # pick from a list',
  'load before-refactor --path src/app.ts  # only this file',
  'load --agent codex  # go on in another agent',
  'load task.qsave --dry-run  # what it would change',
  'undo --dry-run',
  'show before-refactor',
  'show task.qsave',
  'diff before-refactor  # from that save to now',
  'diff 60a9b1a5 b72fcbdc --stat',
  'ui --port 8080 --no-open',
  'report -o report.html  # the save that this folder is at',
  `report ${RUN} -o report.html`,
  'search why did we drop the retry',
  'sessions show 3b1f9c2e',
  'sessions rename 3b1f9c2e Order import',
  'remote add origin git+origin  # beside the code',
  'remote add usb /mnt/usb/saves',
  'remote add cloud s3://my-bucket/saves',
  'remote set origin --auto-push',
  'remote rm usb',
  'push before-refactor --remote usb  # one slot, to one remote',
  'push  # everything, to the first remote',
  'pull usb',
  'export -o task.qsave  # the present',
  'export --dry-run  # what would go',
  'export --full --passphrase -o task.qsave  # needs no clone',
  'export --layers policy,plan,memory -o agent.qsave',
  'trust ed25519:KEY --name laptop  # as `quicksave key` prints it there',
  "memory add 'Deploy with make ship' --file Makefile",
  "memory add 'I prefer tabs' --scope user",
  'memory search how do we deploy',
  'memory forget 5f0c1d9e',
  'plan import',
  'plan check',
  'plan apply --dry-run',
  'effects resolve 9d2e41c7 failed',
  'once invoice-42 -- ./send-invoice 42',
  'mcp --http 8765',
  `run init ${RUN} --title 'Rewrite the parser'`,
  `run start ${RUN}`,
  `run start ${RUN} --allow-writes --time-box 8h`,
  'run status',
  `run trace ${RUN} --kind step --summary 'Lists parse'`,
  "queue add 'Update the changelog' --priority 1",
  'verify task.qsave',
  'rm before-refactor',
  'gc --max-size 500MB --dry-run',
  'completion bash  # in ~/.bashrc: source <(quicksave completion bash)',
  'completion zsh  # in ~/.zshrc: source <(quicksave completion zsh)',
  'completion fish  # in config.fish: quicksave completion fish | source',
  'help remote add',
];

/** `path` is such as `['remote', 'add']`. Each example is its line and, perhaps, a comment. */
export function examplesOf(path: readonly string[]): string[][] {
  return EXAMPLES.filter((line) => `${line} `.startsWith(`${path.join(' ')} `)).map((line) =>
    `quicksave ${line}`.split('  '),
  );
}

export function examplesText(path: readonly string[]): string {
  if (path.length === 0) return OVERVIEW;
  const examples = examplesOf(path);
  // A long line without a comment must not push the others' comments off the screen.
  const width = Math.max(0, ...examples.map(([line = '', comment]) => (comment ? line.length : 0)));
  const lines = examples.map(([line = '', comment = '']) => `  ${line.padEnd(width)}  ${comment}`.trimEnd());
  return lines.length > 0 ? ['Examples:', ...lines].join('\n') : '';
}
