// A seeded Claude Code session, written where Claude Code would keep it.
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { sentence, sourceLine, sourcePath } from './made-up-text.mjs';
import { Random } from './random.mjs';

const START_MS = Date.UTC(2026, 0, 1);

const source = (random, low, high) => random.many(low, high, () => sourceLine(random));

const TOOLS = {
  read(random, filePath) {
    const lines = source(random, 20, 300);
    return {
      name: 'Read',
      input: { file_path: filePath },
      output: lines.map((line, index) => `${index + 1}\t${line}`).join('\n'),
      details: { type: 'text', file: { filePath, content: lines.join('\n'), numLines: lines.length } },
    };
  },
  edit(random, filePath) {
    const [oldString, newString] = [source(random, 2, 15).join('\n'), source(random, 2, 30).join('\n')];
    return {
      name: 'Edit',
      input: { file_path: filePath, old_string: oldString, new_string: newString },
      output: `The file ${filePath} has been updated.`,
      details: { filePath, oldString, newString },
    };
  },
  search(random, _filePath, project) {
    const match = () => `${project}/${sourcePath(random)}:${random.integer(1, 900)}:${sourceLine(random)}`;
    const stdout = random.many(3, 60, match).join('\n');
    return {
      name: 'Bash',
      input: { command: `grep -rn -f patterns.txt ${project}/src`, description: sentence(random) },
      output: stdout,
      details: { stdout, stderr: '', interrupted: false },
    };
  },
};

const prose = (random) => random.many(1, 6, () => sentence(random)).join(' ');

/** A turn in no agent's format, as large as one of a `Transcript`. Every agent has a shell, so its calls are commands. */
export function madeUpTurn(random, project) {
  const call = () => {
    // An ordinary command: it has no word that would make a hook parse it, nor our name, for which Codex needs a relay.
    const path = `src/module-${random.integer(0, 9999)}.ts`;
    const { output } = random.pick(Object.values(TOOLS))(random, path, project);
    return { id: `call_${random.hex(12)}`, command: `cat ${path}`, output };
  };
  return { prompt: prose(random), calls: random.many(1, 5, call), reply: prose(random) };
}

export class Transcript {
  bytes = 0;
  turns = 0;
  #lastUuid = null;
  #clockMs = START_MS;

  constructor(machine, seed) {
    this.random = new Random(seed);
    this.id = this.random.uuid();
    this.project = machine.project;
    this.path = machine.transcriptPath(this.id);
    mkdirSync(dirname(this.path), { recursive: true });
  }

  #record(fields) {
    const [parentUuid, uuid] = [this.#lastUuid, this.random.uuid()];
    this.#lastUuid = uuid;
    this.#clockMs += this.random.integer(200, 9000);
    const timestamp = new Date(this.#clockMs).toISOString();
    const record = {
      parentUuid,
      isSidechain: false,
      ...fields,
      uuid,
      timestamp,
      cwd: this.project,
      sessionId: this.id,
    };
    return `${JSON.stringify(record)}\n`;
  }

  #user(content, toolUseResult) {
    return this.#record({ type: 'user', message: { role: 'user', content }, toolUseResult });
  }

  #assistant(block, stopReason) {
    const { random } = this;
    const usage = { input_tokens: random.integer(2000, 150_000), output_tokens: random.integer(20, 2000) };
    const message = {
      id: `msg_${random.hex(12)}`,
      role: 'assistant',
      content: [block],
      stop_reason: stopReason,
      usage,
    };
    return this.#record({ type: 'assistant', message });
  }

  #toolCall(tool) {
    const { random, project } = this;
    const id = `toolu_${random.hex(12)}`;
    const { name, input, output, details } = TOOLS[tool](random, `${project}/${sourcePath(random)}`, project);
    const call = this.#assistant({ type: 'tool_use', id, name, input }, 'tool_use');
    return call + this.#user([{ type: 'tool_result', tool_use_id: id, content: output }], details);
  }

  /** Gives the turn's last reply. */
  addTurn(tools = this.random.many(1, 5, () => this.random.pick(Object.keys(TOOLS)))) {
    const work = [this.#user(prose(this.random)), ...tools.map((tool) => this.#toolCall(tool))];
    const reply = prose(this.random);
    const text = [...work, this.#assistant({ type: 'text', text: reply }, 'end_turn')].join('');
    appendFileSync(this.path, text);
    this.bytes += Buffer.byteLength(text);
    this.turns++;
    return reply;
  }

  growTo(bytes) {
    while (this.bytes < bytes) this.addTurn();
    return this;
  }
}
