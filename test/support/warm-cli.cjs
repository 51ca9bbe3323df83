// Runs commands of the built command line one after another, for `warm.mjs`. Each gets its own folder, environment and
// copy of every module of ours, as a new process would. Only Node, the packages and the compiled code are kept.
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join } = require('node:path');
const { compileFunction } = require('node:vm');
const { receive, send } = require('./messages.cjs');

const [REQUESTS, REPLIES] = [3, 4];
const PACKAGES = ['./commander.cjs', './yaml.cjs', './zod.cjs'];
const [, , CLI] = process.argv;
const requirePackage = createRequire(CLI);
const compiled = new Map();
let input;
let output = null;
let collections = [];

/** A hook goes straight to its file descriptors. */
const fsWithStreams = {
  ...fs,
  writeSync: (fd, text, ...rest) => (fd === 1 ? process.stdout.write(text) : fs.writeSync(fd, text, ...rest)),
  read(fd, block, ...rest) {
    if (fd !== 0) return fs.read(fd, block, ...rest);
    const length = input.copy(block);
    input = input.subarray(length);
    setImmediate(rest.at(-1), null, length);
  },
};

/** As `src/bin.ts` does. */
function load(request, bundles) {
  if (request === 'node:fs') return fsWithStreams;
  if (!request.startsWith('./') || PACKAGES.includes(request)) return requirePackage(request);
  if (bundles.has(request)) return bundles.get(request).exports;
  const [bundle, filename] = [{ exports: {} }, join(dirname(CLI), request)];
  const parameters = ['module', 'exports', 'require', '__filename'];
  if (!compiled.has(request))
    compiled.set(request, compileFunction(fs.readFileSync(filename, 'utf8'), parameters, { filename }));
  bundles.set(request, bundle);
  compiled.get(request)(bundle, bundle.exports, (next) => load(next, bundles), filename);
  return bundle.exports;
}

function begin({ args, cwd, env, umask, stdin }) {
  const began = performance.now();
  process.uptime = () => (performance.now() - began) / 1000;
  input = Buffer.from(stdin);
  output = { stdout: '', stderr: '' };
  // The cheap kind is usually enough.
  collections = [[{ type: 'minor' }], [], []];
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.umask(umask);
  process.argv = [process.execPath, CLI, ...args];
  load(['hook', 'save'].includes(args[0]) ? `./${args[0]}.cjs` : './commands.cjs', new Map());
}

function reply(code, isLast) {
  if (output) send(REPLIES, { code, ...output, isLast });
  output = null;
}

/** A file that is left open may hold a lock, which only the end of the process would release. */
function hasOpenFiles() {
  return fs.readdirSync('/proc/self/fd').some((fd) => {
    try {
      return fd > REPLIES && /^\/(?!dev\/null)/.test(fs.readlinkSync(`/proc/self/fd/${fd}`));
    } catch {
      return false;
    }
  });
}

for (const name of ['stdout', 'stderr'])
  process[name].write = (text) => {
    output[name] += text;
    return true;
  };

process.on('uncaughtExceptionMonitor', (error) => process.stderr.write(`${error.stack}\n`));
// A command is over when a process of its own would have ended.
process.on('beforeExit', (code) => {
  if (output && hasOpenFiles()) {
    // The SQLite driver closes its files a turn after its statements have been collected.
    if (collections.length > 0) setImmediate(globalThis.gc, ...collections.shift());
    return;
  }
  process.chdir('/');
  process.exitCode = undefined;
  process.stdout.removeAllListeners('error');
  for (const event of ['exit', 'SIGTERM', 'uncaughtException']) process.removeAllListeners(event);
  process.on('exit', (lastCode) => reply(lastCode, true));
  reply(code, false);
  const request = receive(REQUESTS);
  if (request) setImmediate(begin, request);
});
