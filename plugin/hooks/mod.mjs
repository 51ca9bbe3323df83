// A mod for Claude Code, for what its own rewind tells no hook of. It has no Node: `$` reaches all that is outside.
const LAUNCHER = null;
const POLL_MS = 200;

let dialogs = 0;

async function send($, event, fields) {
  const env = await $.process.hookEnv();
  const launcher = LAUNCHER ?? `${env.CLAUDE_PLUGIN_ROOT}/bin/quicksave`;
  const stdin = JSON.stringify({ session_id: await $.session.id(), cwd: await $.session.cwd(), ...fields });
  await $.process.run(['sh', launcher, 'hook', 'claude-code', event], { env, stdin });
}

/** Changes whenever a file that Claude Code has edited does. Only those can it put back. */
async function stampOf($, paths) {
  const stats = await Promise.all(paths.map((path) => $.fs.stat(path).catch(() => null)));
  return JSON.stringify(stats.map((stat) => stat && [stat.size, stat.mtimeMs]));
}

/** "Restore code" raises nothing, so files are saved when any dialog opens, and as they change under it. */
async function saveDuring($, dialog) {
  const uses = (await $.session.messages()).flatMap(({ toolUses }) => toolUses);
  const edits = uses.filter(({ tool }) => /^(Write|Edit|NotebookEdit)$/.test(tool));
  const edited = new Set(edits.map(({ input }) => input.file_path ?? input.notebook_path));
  for (let saved; dialog === dialogs; await $.clock.sleep(POLL_MS)) {
    const stamp = await stampOf($, [...edited]);
    if (stamp !== saved && dialog === dialogs) await send($, 'BeforeRewind');
    saved = stamp;
  }
}

export function register(on) {
  on('session.state', ($, event, next) => {
    const dialog = ++dialogs;
    if (event.waitingFor === 'dialog open') $.clock.after(0, () => saveDuring($, dialog));
    return next(event);
  });

  on('session.load', async ($, event, next) => {
    const id = await $.session.id();
    if (event.id !== id || !event.messages) return next(event);
    const firstLeft = (await $.session.messages({ id }))[event.messages.length]?.handle;
    await send($, 'BeforeRewind');
    const result = await next(event);
    if (firstLeft && !result.skip) await send($, 'Rewound', { first_left: firstLeft });
    return result;
  });
}
