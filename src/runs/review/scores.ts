// A reviewer gives a score for each axis. The weights, and so the verdict, are Quicksave's to apply.
import { parse } from 'jsonc-parser';
import { type Fields, fieldsOf, listOf, textOf } from '../../agents/records.js';
import { QuicksaveError } from '../../model/errors.js';
import type { AxisScore } from '../../model/run.js';
import { wordsOf } from '../../model/text.js';
import type { Rubric } from '../folder/rubric.js';

const MAX_TEXT_LENGTH = 1000;
const MOST_FINDINGS = 20;
const MOST_OBJECTS_TRIED = 200;

export interface Review {
  /** From 0 to 1, by the axis's name. */
  scores: Record<string, number | { score: number; evidence?: string }>;
  findings?: readonly string[];
}

export interface Scored {
  scores: AxisScore[];
  findings: string[];
}

export function applyRubric({ axes }: Rubric, review: Review): Scored {
  const given = new Map(Object.entries(review.scores).map(([name, value]) => [name.trim().toLowerCase(), value]));
  const hint = `Give a score from 0 to 1 for each of: ${axes.map(({ name }) => name).join(', ')}.`;
  const stranger = [...given.keys()].find((name) => !axes.some((axis) => axis.name.toLowerCase() === name));
  if (stranger !== undefined)
    throw new QuicksaveError('bad-argument', `The rubric has no axis "${wordsOf(stranger, 100)}".`, hint);
  const scores = axes.map(({ name, weight }) => {
    const value = given.get(name.toLowerCase());
    const { score, evidence }: Fields = typeof value === 'number' ? { score: value } : fieldsOf(value);
    if (typeof score !== 'number' || !(score >= 0 && score <= 1))
      throw new QuicksaveError('bad-argument', `The score for "${name}" is missing, or is not from 0 to 1.`, hint);
    return { axis: name, weight, score, evidence: wordsOf(textOf(evidence) ?? '', MAX_TEXT_LENGTH) };
  });
  return {
    scores,
    findings: (review.findings ?? []).slice(0, MOST_FINDINGS).map((text) => wordsOf(text, MAX_TEXT_LENGTH)),
  };
}

/** Weights need only total about 1. It is rounded, so that a score that is shown as the threshold passes. */
export function weightedScore(scores: readonly AxisScore[]): number {
  const total = (part: (one: AxisScore) => number): number => scores.reduce((sum, one) => sum + part(one), 0);
  return Number((total(({ weight, score }) => weight * score) / total(({ weight }) => weight)).toFixed(3));
}

/** The last JSON object in an evaluator's reply that has scores, whatever is said around it. */
export function reviewIn(reply: string): Review {
  const starts = [...reply.matchAll(/\{\s*"/g)].slice(-MOST_OBJECTS_TRIED).reverse();
  for (const { index } of starts) {
    const { scores, findings } = fieldsOf(parse(reply.slice(index)));
    if (fieldsOf(scores) === scores)
      return { scores: scores as Review['scores'], findings: listOf(findings).flatMap((one) => textOf(one) ?? []) };
  }
  throw new QuicksaveError('bad-argument', 'Its reply lacks the JSON object that was asked for.', '');
}
