// evaluator.md is for people. The verdict that counts is in the store.
import type { Verdict } from '../../model/run.js';
import { fenced, shortId, wordsOf } from '../../model/text.js';

/** A reviewer's words stay in their cell or bullet, and make no link or markup. */
const inert = (text: string): string => wordsOf(text, 2000).replace(/[\\|<[]/g, '\\$&');
const stamp = (at: string): string => at.replace(/\.\d+Z$/, 'Z');

export const wordFor = ({ passed }: Verdict): string => (passed ? 'pass' : 'fail');

export function describeVerdict(verdict: Verdict): string {
  const { score, threshold, verify } = verdict;
  const reasons = [
    verify && (verify.passed ? 'the verify commands passed' : `the verify commands failed (${verify.log})`),
    score !== null && `the score is ${score}, against a threshold of ${threshold}`,
  ];
  return `${wordFor(verdict)}: ${reasons.filter(Boolean).join(', and ')}`;
}

function failureSection({ verify }: Verdict): string {
  if (verify?.command === undefined) return '';
  const output = verify.output ? `The output ends:\n\n${fenced(verify.output)}` : 'Nothing was printed.';
  return `## Failed Verification\n\nThis ended with exit code ${verify.exitCode ?? 'none'}:\n\n${fenced(verify.command)}\n\n${output}\n\n`;
}

export function verdictPage(title: string, runId: string, latest: Verdict, all: readonly Verdict[]): string {
  const rows = latest.scores.map(
    ({ axis, weight, score, evidence }) => `| ${inert(axis)} | ${weight} | ${score} | ${inert(evidence)} |`,
  );
  const findings = latest.findings.map((finding) => `- ${inert(finding)}`);
  return `# Reviewer Verdict: ${wordsOf(title, 200)}

- run_id: \`${inert(runId)}\`
- reviewer: ${inert(latest.reviewer)}
- verdict: ${wordFor(latest)}
- score: ${latest.score ?? 'none'}
- save: \`${shortId(latest.save)}\`

> Written by \`quicksave run evaluate\`. Editing this file changes no verdict.

${failureSection(latest)}## Rubric Scores

${['| Axis | Weight | Score | Evidence |', '|---|---|---|---|', ...rows].join('\n')}

## Findings

${findings.join('\n') || '- None.'}

## Harness Retirement Candidates

- None identified yet.

## Verdict History

${all.map((verdict) => `- ${stamp(verdict.at)}: ${inert(describeVerdict(verdict))}.`).join('\n')}
`;
}
