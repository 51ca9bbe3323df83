/** JSON with sorted keys and no spacing, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  const sorted = (_key: string, one: unknown) =>
    one !== null && typeof one === 'object' && !Array.isArray(one)
      ? Object.fromEntries(Object.entries(one).sort(([a], [b]) => (a < b ? -1 : 1)))
      : one;
  return JSON.stringify(value, sorted) ?? 'null';
}

const STRING_OR_LONG_NUMBER = /"(?:[^"\\]|\\.)*"|(-?\d[\d.]{15,}(?:[eE][+-]?\d+)?)/g;

/** A body in canonical form if it is JSON, and otherwise as it is. */
export function canonicalBody(text: string): string {
  try {
    JSON.parse(text);
    // Parsing would round two long ids to the same number.
    const exact = text.replace(STRING_OR_LONG_NUMBER, (all, digits) => (digits ? `{"#":"${digits}"}` : all));
    return canonicalJson(JSON.parse(exact));
  } catch {
    return text.trimEnd();
  }
}
