import { styleText } from 'node:util';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Text that is ours, or has been made safe. Anything else is escaped on its way to the terminal. */
export class Styled {
  constructor(readonly text: string) {}
}

/** File names, prompts and patches come from elsewhere, and must not move the cursor or pose as our own lines. */
export function inert(text: string): string {
  return text.replace(/(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, '0')}` : `\\u${code}`;
  });
}

export type Piece = string | Styled;

export function styled(style: Style, text: string): Styled {
  const isColourful = process.stdout.isTTY && process.stderr.isTTY && process.stdout.hasColors();
  return new Styled(isColourful ? styleText(style, inert(text)) : inert(text));
}

export function aligned(rows: readonly string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Whether a person is there to answer a question. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** What stands for the end of a list that was cut short. */
export function andMore(howMany: number, what = 'more'): Styled {
  return styled('dim', `and ${howMany} ${what} (--json lists them all)`);
}

/** Writes lines for people. */
export class Terminal {
  constructor(private readonly stream: NodeJS.WriteStream) {}

  line(...pieces: Piece[]): void {
    this.stream.write(`${pieces.map((piece) => (piece instanceof Styled ? piece.text : inert(piece))).join('')}\n`);
  }

  /** A heading and its items, or nothing if there are none. Past `most`, the rest are counted. */
  list(heading: string, items: readonly Piece[], most = Number.POSITIVE_INFINITY): void {
    if (items.length === 0) return;
    this.line(heading);
    for (const item of items.slice(0, most)) this.line('  ', item);
    if (items.length > most) this.line('  ', andMore(items.length - most));
  }

  table(rows: readonly string[][]): void {
    for (const [index, text] of aligned(rows).entries()) this.line(index === 0 ? styled('dim', text) : text);
  }

  warnings(warnings: readonly string[]): void {
    for (const warning of warnings) this.line(styled('yellow', 'Note: '), warning);
  }
}
