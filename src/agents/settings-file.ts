import { type JSONPath, type Node, type ParseError, parse, parseTree, printParseErrorCode } from 'jsonc-parser';
import { badSettings, EditedText } from './edited-text.js';

const endOf = ({ offset, length }: Node): number => offset + length;

/** Of two equal keys, the last counts. */
function entryIn(parent: Node, step: string | number): Node | undefined {
  const entries = parent.children ?? [];
  return typeof step === 'number' ? entries[step] : entries.findLast(({ children }) => children?.[0]?.value === step);
}

/**
 * A JSON file that people edit. A change touches nothing around it, so taking an entry out gives back the text as it was.
 * (jsonc-parser's own `modify` reformats the neighbours, and breaks a one-line list when it removes the last item.)
 */
export class SettingsFile extends EditedText {
  get value(): Record<string, unknown> {
    const errors: ParseError[] = [];
    const value: unknown = parse(this.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [error] = errors;
    if (error) {
      const line = this.lineAt(error.offset);
      throw badSettings(this.path, `is not valid JSON at line ${line} (${printParseErrorCode(error.error)})`);
    }
    if (value === undefined) return {};
    if (typeof value !== 'object' || value === null || Array.isArray(value))
      throw badSettings(this.path, 'does not hold a JSON object');
    return value as Record<string, unknown>;
  }

  /** The first comment or trailing comma, which plain JSON does not allow. */
  get looseness(): string | null {
    const errors: ParseError[] = [];
    parse(this.text, errors, { disallowComments: true, allowEmptyContent: true });
    const [error] = errors;
    if (!error) return null;
    if (this.text[error.offset] === '/') return `a comment at line ${this.lineAt(error.offset)}`;
    return `a trailing comma at line ${this.lineAt(this.text.lastIndexOf(',', error.offset))}`;
  }

  get isBare(): boolean {
    return /^\s*(\{\s*\})?\s*$/.test(this.text);
  }

  /** Adds a key at the end of its object or, for an index of -1, an item at the end of its list. Makes missing parents. */
  add(path: JSONPath, value: unknown): void {
    if (this.text.trim() === '') this.text = '{}\n';
    const [above, step] = [path.slice(0, -1), path.at(-1) ?? -1];
    const parent = this.nodeAt(above);
    if (!parent) {
      this.add(above, step === -1 ? [value] : { [step]: value });
      return;
    }
    const unit = /^[ \t]+(?=")/m.exec(this.text)?.[0] ?? '  ';
    const lineAtDepth = (depth: number): string => (this.text.includes('\r\n') ? '\r\n' : '\n') + unit.repeat(depth);
    const entry = `\n${step === -1 ? '' : `${JSON.stringify(step)}: `}${JSON.stringify(value, null, unit)}`;
    const laidOut = entry.replaceAll('\n', lineAtDepth(path.length));
    const last = parent.children?.at(-1);
    if (last) this.splice(endOf(last), endOf(last), `,${laidOut}`);
    else
      this.splice(
        this.text.slice(0, endOf(parent) - 1).trimEnd().length,
        endOf(parent) - 1,
        laidOut + lineAtDepth(above.length),
      );
  }

  /** Puts another value, on one line, in the place of one that is there. */
  replace(path: JSONPath, value: unknown): void {
    const node = this.nodeAt(path);
    if (node)
      this.splice(
        node.offset,
        endOf(node),
        JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_all, comma) => comma && ', '),
      );
  }

  /** Takes an entry out, with one of its commas. Comments beside it stay. */
  remove(path: JSONPath): void {
    const parent = this.nodeAt(path.slice(0, -1));
    const entry = parent && entryIn(parent, path.at(-1) ?? -1);
    if (!parent?.children || !entry) return;
    const at = parent.children.indexOf(entry);
    const [before, after] = [parent.children[at - 1], parent.children[at + 1]];
    const [start, end] = [before ? endOf(before) : parent.offset + 1, after ? after.offset : endOf(parent) - 1];
    const [lead, tail] = [this.text.slice(start, entry.offset), this.text.slice(endOf(entry), end)];
    const bare = (gap: string): string =>
      gap.replace(/\/\/.*|\/\*[\s\S]*?\*\/|(,)/g, (all, comma) => (comma ? '' : all));
    const left = before ? bare(lead) : lead;
    const right = before ? tail : bare(tail);
    if (left.trim() !== '') this.splice(start, end, left + right);
    else this.splice(start, end, before || after || right.trim() !== '' ? right : '');
  }

  private lineAt(offset: number): number {
    return this.text.slice(0, offset).split('\n').length;
  }

  private nodeAt(path: JSONPath): Node | undefined {
    let node = parseTree(this.text, [], { allowTrailingComma: true });
    for (const step of path) {
      const entry = node && entryIn(node, step);
      node = typeof step === 'number' ? entry : entry?.children?.[1];
    }
    return node;
  }
}
