// Parsed, `{}` takes thirty times the memory of its text, so text that may hold millions is counted first.

/** How often any of `marks` occurs, inside strings too. It stops counting once that is past `most`. */
export function countMarks(bytes: Buffer, marks: string, most: number): number {
  let count = 0;
  for (const mark of Buffer.from(marks))
    for (let at = bytes.indexOf(mark); at !== -1 && count <= most; at = bytes.indexOf(mark, at + 1)) count++;
  return count;
}

/** Whether it has far more objects and lists than any real record of its size. */
export function isMostlyBrackets(bytes: Buffer): boolean {
  const most = Math.max(1_000_000, bytes.length / 12);
  return bytes.length > most && countMarks(bytes, '{[', most) > most;
}
