const COMMENT_OR_STRING = /--.*|\/\*[^*]{0,500}\*\/|'[^']*'/g;
const CONSTRAINT = /^\s*(CONSTRAINT\b|(PRIMARY|FOREIGN) KEY|(UNIQUE|CHECK)\s*$)/i;

/** From a list of columns, which may have their types and the table's constraints after them. */
export function columnNames(list: string): string[] {
  const parts = list
    .replace(COMMENT_OR_STRING, '')
    .replace(/\([^()]*\)/g, '')
    .split(',');
  return parts.filter((part) => !CONSTRAINT.test(part)).map((part) => /[A-Za-z_]\w*/.exec(part)?.[0] ?? '');
}
