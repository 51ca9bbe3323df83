// Each closing mark is optional, so that an unclosed one is not searched for again and again.
const QUOTED_OR_COMMENT = /'[^']*'?|"[^"]*"?|`[^`]*`?|--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)/g;
const WRITING_STATEMENT =
  /^(insert|update|delete|merge|upsert|replace|create|alter|drop|truncate|rename|grant|revoke|call|do|exec|execute|load|refresh|comment|source|\\i)\b/i;
const MAY_HOLD_A_WRITE = /^(with|explain\s+analyze)\b/i;
const INNER_WRITE = /\b(insert\s+into|delete\s+from|merge\s+into|update\s+\S+\s+set)\b/i;
const COPY_IN = /^\\?copy\s+[^\s(]+\s*(\([^)]*\)\s*)?from\b/i;

export function sqlWrites(sql: string): boolean {
  return sql
    .replace(QUOTED_OR_COMMENT, (text) => (/^[-/]/.test(text) ? ' ' : 'x'))
    .split(';')
    .map((statement) => statement.replace(/\s+/g, ' ').trim())
    .some(
      (one) =>
        WRITING_STATEMENT.test(one) || COPY_IN.test(one) || (MAY_HOLD_A_WRITE.test(one) && INNER_WRITE.test(one)),
    );
}

/** The same SQL without the spacing that does not matter. */
export function normalSql(sql: string): string {
  return sql
    .replace(/('[^']*'?)|\s+/g, (_all, quoted) => quoted ?? ' ')
    .trim()
    .replace(/ ?;$/, '');
}
