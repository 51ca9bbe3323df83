import { parse } from 'yaml';
import { messageOf } from '../../model/errors.js';
import { wordsOf } from '../../model/text.js';
import { unusable } from './files.js';
import { isObject } from './json.js';

export interface Rubric {
  threshold: number;
  axes: { name: string; weight: number; description: string }[];
}

const MAX_LENGTH = 100_000;

function fieldsOf(value: unknown): Map<string, unknown> {
  return new Map(Object.entries(isObject(value) ? value : {}).map(([key, field]) => [key.trim().toLowerCase(), field]));
}

const textOf = (value: unknown): string => (typeof value === 'string' ? value.trim() : '');

/** Such as `0.82`, `.82` or `82%`. */
function shareOf(value: unknown): number | null {
  const [, digits, percent] = /^(\d+\.?\d*|\.\d+) ?(%?)$/.exec(textOf(value)) ?? [];
  return digits === undefined ? null : Number(digits) / (percent ? 100 : 1);
}

export function weightsProblem(weights: readonly number[]): string | null {
  if (weights.length === 0) return 'rubric.yaml has no axis weights';
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return Math.abs(total - 1) < 0.01 + 1e-9 ? null : `rubric.yaml axis weights must sum to 1.0; got ${total.toFixed(3)}`;
}

function parseYaml(typed: string): unknown {
  // The parser takes quadratic time over a mapping's keys.
  if (typed.length > MAX_LENGTH) throw unusable(`rubric.yaml is longer than ${MAX_LENGTH} characters`);
  const text = typed.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
  try {
    return parse(
      text.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length)),
      { schema: 'failsafe', logLevel: 'error' },
    );
  } catch (error) {
    throw unusable(`rubric.yaml is invalid YAML: ${wordsOf(messageOf(error).replace(/:\n[\s\S]*/, ''), 200)}`);
  }
}

/** A list of axes, or a mapping from their names. */
function axesIn(value: unknown): Rubric['axes'] {
  const named: [string, unknown][] = Array.isArray(value)
    ? value.map((axis) => ['', axis])
    : Object.entries(isObject(value) ? value : {});
  const names = new Set<string>();
  return named
    .filter(([, axis]) => axis)
    .map(([key, axis], index) => {
      const fields = fieldsOf(axis);
      const name = textOf(fields.get('name')) || key;
      const weight = shareOf(fields.get('weight') ?? axis);
      if (name === '') throw unusable(`rubric.yaml axis ${index + 1} has no name`);
      if (weight === null) throw unusable(`rubric.yaml axis \`${name}\` has no weight from 0 to 1`);
      if (names.has(name.toLowerCase())) throw unusable(`rubric.yaml has the axis \`${name}\` twice`);
      names.add(name.toLowerCase());
      return { name, weight, description: textOf(fields.get('description')) };
    });
}

export function rubricIn(text: string): Rubric {
  const fields = fieldsOf(parseYaml(text));
  const axes = axesIn(fields.get('axes'));
  const problem = weightsProblem(axes.map(({ weight }) => weight));
  if (problem) throw unusable(problem);
  if (!fields.has('pass_threshold')) throw unusable('rubric.yaml missing pass_threshold');
  const threshold = shareOf(fields.get('pass_threshold'));
  if (threshold === null || threshold > 1) throw unusable('rubric.yaml pass_threshold must be a number from 0 to 1');
  return { threshold, axes };
}
