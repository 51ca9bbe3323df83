import { applyEdits, findNodeAtLocation, type JSONPath, modify, parseTree } from 'jsonc-parser';
import { lineEndOf } from './files.js';

function timesGiven(text: string, path: JSONPath): number {
  const tree = parseTree(text);
  const parent = tree && findNodeAtLocation(tree, path.slice(0, -1));
  return (
    parent?.children?.filter(({ type, children }) => type === 'property' && children?.[0]?.value === path.at(-1))
      .length ?? 0
  );
}

/** Sets one value. Other keys keep their order and their exact text. */
export function withValue(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length, eol: lineEndOf(text) };
  const set = (before: string, to: unknown): string =>
    applyEdits(before, modify(before, path, to, { formattingOptions }));
  // Of a key that is given twice, readers take the last and the editor the first.
  let single = text;
  while (timesGiven(single, path) > 1) single = set(single, undefined);
  return set(single, value);
}
