import { isUtf8 } from 'node:buffer';
import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, Scalar, visit } from 'yaml';
import { MAX_PLAN_BYTES } from '../model/limits.js';
import type { PlanProblem } from '../model/plan.js';
import { clip, formatBytes } from '../model/text.js';

/** What is wrong at one key. `cause` follows the key's name in a sentence. */
export interface Fault {
  path: readonly PropertyKey[];
  cause: string;
  hint: string;
}

const MAX_ALIASES = 100;
const QUOTE_IT = 'Put quotes around a value that starts with * ! @ ` { or [, or that holds ": ".';
const SYNTAX_HINTS: Record<string, [cause: string, hint: string]> = {
  DUPLICATE_KEY: ['a key is given twice', 'Join the two.'],
  TAB_AS_INDENT: ['a tab is used to indent', 'Indent with spaces.'],
  MULTIPLE_DOCS: ['a second document starts', 'Take out the --- line.'],
  TAG_RESOLVE_FAILED: ['a value starts with !, which YAML takes for a tag', QUOTE_IT],
};
/** What no editor shows, and the parser takes for part of a word. */
const UNSEEN: [pattern: RegExp, cause: string, hint: string][] = [
  [/\r(?!\n)/, 'a line ends in CR alone', 'Save it with LF or CRLF line ends.'],
  [/^[ \t]*(-|[\w-]+:?)?\u00a0/m, 'it has a no-break space, as text from a web page may', 'Type a plain space there.'],
];
/** Where a bare `8080`, `2.10` or `true` is meant as the text that was typed. */
const TEXT_KEYS = /^(agent|command|args|env|environment|headers|tools|setup|secrets|paths|effects|checks)$/;

export function keyName(path: readonly PropertyKey[]): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${clip(String(step), 60)}`));
  return steps.join('').replace(/^\./, '');
}

/** A YAML file that people edit, which can say on which line a key is. */
export class YamlFile {
  readonly text: string;
  readonly document: Document;
  /** Why it cannot be read. While there is any, `value` is null. */
  readonly problems: PlanProblem[] = [];
  readonly value: unknown = null;
  private readonly lines = new LineCounter();

  constructor(
    private readonly file: string,
    bytes: Buffer,
  ) {
    if (bytes.length > MAX_PLAN_BYTES)
      this.note(null, `it is over the limit of ${formatBytes(MAX_PLAN_BYTES)}`, 'Shorten it.');
    else if (!isUtf8(bytes) || bytes.includes(0)) this.note(null, 'it is not UTF-8 text', 'Save it as UTF-8.');
    this.text = this.problems.length > 0 ? '' : new TextDecoder().decode(bytes);
    const options = { lineCounter: this.lines, prettyErrors: false, merge: true, logLevel: 'error' } as const;
    this.document = parseDocument(this.text, options);
    // The parser's own messages may quote the file.
    for (const { code, pos } of [...this.document.errors, ...this.document.warnings].slice(0, 1)) {
      const unseen = UNSEEN.find(([pattern]) => pattern.test(this.text));
      if (unseen) {
        this.note(this.text.search(unseen[0]), unseen[1], unseen[2]);
        continue;
      }
      const [cause, hint] = SYNTAX_HINTS[code] ?? [
        `this is not valid YAML (${code.toLowerCase().replaceAll('_', ' ')})`,
        `Check the indentation, brackets and quotes up to there. ${QUOTE_IT}`,
      ];
      this.note(pos[0], cause, hint);
    }
    if (this.problems.length === 0) this.readAsTyped();
    if (this.problems.length > 0) return;
    try {
      this.value = this.document.toJS({ maxAliasCount: MAX_ALIASES });
    } catch {
      this.note(
        null,
        `its aliases repeat more than ${MAX_ALIASES} times, or merge what is no mapping`,
        'Write the values out.',
      );
    }
  }

  problemAt({ path, cause, hint }: Fault): PlanProblem {
    const key = keyName(path) || null;
    return this.problem(this.offsetOf(path), key, `${key ?? 'the plan'} ${cause}`, hint);
  }

  problem(offset: number | null, key: string | null, cause: string, hint: string): PlanProblem {
    const line = offset === null ? null : Math.max(this.lines.linePos(offset).line, 1);
    return { file: this.file, line, key, message: `${this.file}${line ? `, line ${line}` : ''}: ${cause}.`, hint };
  }

  private note(offset: number | null, cause: string, hint: string): void {
    this.problems.push(this.problem(offset, null, cause, hint));
  }

  /** Of the key itself, or else of the nearest one above it that is there. */
  private offsetOf(path: readonly PropertyKey[]): number {
    let node: unknown = this.document.contents;
    let offset = isNode(node) ? node.range?.[0] : 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const place = pair?.key ?? node;
      if (isNode(place)) offset = place.range?.[0] ?? offset;
    }
    return offset ?? 0;
  }

  private readAsTyped(): void {
    const anchors = new Set<string | undefined>();
    visit(this.document, {
      Alias: (_key, { source, range }, above) => {
        const isInItself = above.some((node) => 'anchor' in node && node.anchor === source);
        if (anchors.has(source) && !isInItself) return undefined;
        this.note(range?.[0] ?? null, 'a value starts with *, and is not an alias of anything before it', QUOTE_IT);
        return visit.BREAK;
      },
      Seq: (_key, { anchor }) => void anchors.add(anchor),
      Scalar: (_key, node, above) => {
        anchors.add(node.anchor);
        const keys = above.flatMap((step) => (isPair(step) ? String(step.key) : []));
        const isSwitch = keys.at(-1) === 'enabled' && /^(mcpServers|servers)$/.test(keys.at(-3) ?? '');
        const isText = !isSwitch && keys.some((key) => TEXT_KEYS.test(key));
        if (isText && ['number', 'boolean'].includes(typeof node.value)) node.value = node.source;
      },
      // Without quotes, `{env:NAME}` is a mapping with one key and no value.
      Map: (_key, node) => {
        anchors.add(node.anchor);
        const [only] = node.flow && node.items.length === 1 ? node.items : [];
        if (!only || only.value !== null || !isScalar(only.key) || !String(only.key).startsWith('env:'))
          return undefined;
        const { range, comment, commentBefore, anchor } = node;
        return Object.assign(new Scalar(`{${only.key}}`), { range, comment, commentBefore, anchor });
      },
    });
  }
}
