import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function parseNumber(text: string): number {
  if (!/^\s*-?\d*\.?\d+\s*$/.test(text)) throw new InvalidArgumentError('Give a plain number, such as 3 or 0.5.');
  return Number(text);
}

/** In milliseconds. */
export function parseDuration(given: string): number {
  const text = given.toLowerCase().replaceAll(' ', '');
  if (!/^(\d+(\.\d+)?[smhd])+$/.test(text))
    throw new InvalidArgumentError('Give a time with its unit, such as 90s, 45m or 1h30m.');
  return [...text.matchAll(/([\d.]+)(\w)/g)].reduce(
    (ms, [, amount, unit = '']) => ms + Number(amount) * (UNIT_MS[unit] ?? 0),
    0,
  );
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number up to 65535, or 0 for any free port.');
}
