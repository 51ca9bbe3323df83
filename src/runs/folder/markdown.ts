// The Markdown of a run's folder: a title, `- key: value` fields, and sections under headings.
import { fenced } from '../../model/text.js';
import { lineEndOf } from './files.js';

const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})[ \t]*(\S*)/;
const HEADING = /^ {0,3}(?:(#{1,6})(?:[ \t]|$)|(#{2,6})(?=\p{L}))(.*)/u;
const UNDERLINE = /^ {0,3}(={3,}|-{3,})[ \t]*$/;
const FIELD = /^([ \t]*(?:[-*+][ \t]+)?[*`]{0,2}(\w[\w -]{0,40})[*`]{0,2}[ \t]{0,4}:(?:\*\*)?)(.*)/;

interface Line {
  text: string;
  /** The line less its comments. Null in a fenced block. */
  prose: string | null;
}

interface Heading {
  level: number;
  title: string;
  at: number;
  /** The first line below it. */
  body: number;
}

interface CodeBlock {
  at: number;
  language: string;
  code: string;
}

/** Letter case, numbering and emphasis make no difference to a name. */
const keyOf = (name: string): string => name.toLowerCase().replace(/[^\p{L}]/gu, '');

/** Text that cannot open a heading, a fence or a comment. */
function asProse(text: string): string {
  return text
    .trim()
    .replace(/\r\n?/g, '\n')
    .replace(/^([ \t]*)(#|```|~~~|[=-]+[ \t]*$)/gm, '$1\\$2')
    .replaceAll('<!--', '&lt;!--');
}

export const asOneLine = (text: string): string =>
  text
    .replace(/[\s\u0085]+/g, ' ')
    .trim()
    .replaceAll('<!--', '&lt;!--');

export class Markdown {
  readonly lines: Line[] = [];
  private readonly blocks: CodeBlock[] = [];
  private readonly headings: Heading[] = [];

  constructor(readonly text: string) {
    this.scan(text.split(/\r\n?|\n/));
    for (const [at, { prose }] of this.lines.entries()) {
      const [, hashes, tightHashes, title = ''] = HEADING.exec(prose ?? '') ?? [];
      const level = (hashes ?? tightHashes)?.length;
      const underline = UNDERLINE.exec(this.lines[at + 1]?.prose ?? '')?.[1];
      if (level) this.headings.push({ level, title: title.replace(/ #+ *$/, '').trim(), at, body: at + 1 });
      else if (underline && prose && /^\p{L}/u.test(prose) && !this.lines[at - 1]?.prose?.trim())
        this.headings.push({ level: underline.startsWith('=') ? 1 : 2, title: prose.trim(), at, body: at + 2 });
    }
  }

  get title(): string | null {
    return this.headings.find(({ level }) => level === 1)?.title ?? null;
  }

  /** Its value, with any lines indented below it. */
  field(name: string): string | null {
    const at = this.lineOfField(name);
    if (at === -1) return null;
    const indentOf = (index: number): number => this.lines[index]?.prose?.search(/\S/) ?? -1;
    const parts = [FIELD.exec(this.lines[at]?.prose ?? '')?.[3]];
    for (let next = at + 1; indentOf(next) > indentOf(at); next++) parts.push(this.lines[next]?.prose ?? '');
    return parts
      .join('\n')
      .trim()
      .replace(/^`([^`]*)`$/, '$1');
  }

  /** What is under the heading, less comments. Empty if there is no such heading. */
  section(name: string): string {
    const [start, end] = this.rangeOf(name) ?? [0, 0];
    const texts = this.lines.slice(start, end).map(({ text, prose }) => prose?.trimEnd() ?? text);
    return texts.join('\n').trim();
  }

  codeIn(name: string): CodeBlock[] {
    const [start, end] = this.rangeOf(name) ?? [0, 0];
    return this.blocks.filter(({ at }) => at >= start && at < end);
  }

  withField(name: string, value: string): Markdown {
    const at = this.lineOfField(name, this.endOfTop());
    const label = FIELD.exec(this.lines[at]?.prose ?? '')?.[1];
    if (label) return this.spliced(at, at + 1, [`${label} ${asOneLine(value)}`]);
    const last = this.lines.slice(0, this.endOfTop()).findLastIndex(({ prose }) => /^[-*+] /.test(prose ?? ''));
    const place = last === -1 ? (this.headings.find(({ at }) => at < this.endOfTop())?.body ?? 0) : last + 1;
    return this.spliced(place, place, [...(last === -1 ? [''] : []), `- ${name}: ${asOneLine(value)}`]);
  }

  withSection(name: string, text: string): Markdown {
    return this.withBody(name, asProse(text));
  }

  withScript(name: string, script: string): Markdown {
    return this.withBody(name, fenced(script));
  }

  private withBody(name: string, text: string): Markdown {
    const body = ['', ...text.split('\n'), ''];
    const range = this.rangeOf(name);
    if (range) return this.spliced(...range, body);
    const end = this.lines.findLastIndex((line) => line.text.trim() !== '') + 1;
    return this.spliced(end, this.lines.length, ['', `## ${asOneLine(name)}`, ...body]);
  }

  private spliced(start: number, end: number, added: string[]): Markdown {
    const texts = this.lines.map(({ text }) => text);
    return new Markdown([...texts.slice(0, start), ...added, ...texts.slice(end)].join(lineEndOf(this.text)));
  }

  /** Where the title and the fields give way to the sections. */
  private endOfTop(): number {
    return this.headings.find(({ level }, index) => level > 1 || index > 0)?.at ?? this.lines.length;
  }

  private lineOfField(name: string, end = this.lines.length): number {
    return this.lines.slice(0, end).findIndex(({ prose }) => keyOf(FIELD.exec(prose ?? '')?.[2] ?? '') === keyOf(name));
  }

  private rangeOf(name: string): [start: number, end: number] | null {
    const [heading] = this.headings
      .filter(
        ({ title }) => keyOf(title.replace(/\([^()]*\)$/, '')).replace(/s$/, '') === keyOf(name).replace(/s$/, ''),
      )
      .sort((a, b) => a.level - b.level);
    if (!heading) return null;
    const next = this.headings.find(({ at, level }) => at > heading.at && level <= Math.max(heading.level, 2));
    return [heading.body, next?.at ?? this.lines.length];
  }

  /** A fence or a comment that never closes is taken as plain text, so that it hides no section. */
  private scan(texts: string[]): void {
    const unclosed = new Set<string>();
    const closing = (mark: string, at: number, closes: (text: string) => boolean): number => {
      for (let end = at + 1; end < texts.length && !unclosed.has(mark); end++) if (closes(texts[end] ?? '')) return end;
      unclosed.add(mark);
      return at;
    };
    while (this.lines.length < texts.length) {
      const at = this.lines.length;
      const text = texts[at] ?? '';
      const [, indent = '', mark, language = ''] = FENCE.exec(text) ?? [];
      const end = mark ? closing(mark, at, (one) => one.trim().startsWith(mark) && /^[`~]+$/.test(one.trim())) : at;
      if (end > at) {
        const margin = new RegExp(`^[ \\t]{0,${indent.length}}`);
        const code = texts.slice(at + 1, end).map((one) => one.replace(margin, ''));
        this.blocks.push({ at, language: language.toLowerCase(), code: code.join('\n') });
        for (const one of texts.slice(at, end + 1)) this.lines.push({ text: one, prose: null });
      } else if (/^\s*<!--/.test(text) && !text.includes('-->')) {
        const last = closing('<!--', at, (one) => one.includes('-->'));
        for (const one of texts.slice(at, last + 1)) this.lines.push({ text: one, prose: '' });
      } else this.lines.push({ text, prose: text.replace(/(?<!`)<!--.{0,1000}?-->/g, '') });
    }
  }
}
