import { z } from 'zod';
import { FAILURE_KINDS, RUN_OUTCOMES } from '../../model/run.js';
import { requireShape } from '../../store/shapes.js';
import type { RunRecordsManifest } from './tables.js';

const text = z.string().max(100_000);
const run = z.string().regex(/^.{0,4096}@[0-9a-f]{12}$/s);
const id = z.string().regex(/^[0-9a-f]{24}$/);
const at = z.iso.datetime();
const amount = z.number().nonnegative();

export const settingsShape = z
  .object({
    agent: text,
    model: z.string().regex(/^\w\S{0,200}$/),
    fallback: z.array(text),
    evaluator: text,
    budgetUsd: amount.nullable(),
    budgetTokens: amount.nullable(),
    timeBoxMs: amount,
    watchdogMs: amount,
    retryWaitMs: amount,
    maxReworks: amount,
    price: z.object({ input: amount, output: amount }),
  })
  .partial();

function recordOf<Kind extends string, Data extends z.ZodRawShape>(kind: Kind, data: Data) {
  return z.object({ id, run, kind: z.literal(kind), revision: z.int(), data: z.object({ at, ...data }) });
}

const manifestShape: z.ZodType<RunRecordsManifest> = z.object({
  runs: z.array(run),
  records: z.array(
    z.discriminatedUnion('kind', [
      recordOf('sitting', {
        machine: text,
        agent: text,
        budgetUsd: amount.nullable(),
        budgetTokens: amount.nullable(),
        allowsWrites: z.boolean(),
        write: z.array(text).optional(),
        isConfined: z.boolean().optional(),
        settings: settingsShape.optional(),
        waiting: z.object({ cause: text, until: at.nullable() }).nullish(),
        terms: text,
        save: id,
        ending: z
          .object({ at, outcome: z.enum(RUN_OUTCOMES), reason: text, isInterrupted: z.boolean(), save: id.optional() })
          .nullable(),
      }),
      recordOf('spend', {
        agent: text,
        session: text.nullable(),
        tokens: amount,
        usd: amount,
        isEstimate: z.boolean(),
        before: z
          .object({ inputTokens: amount, outputTokens: amount, cacheReadTokens: amount, cacheWriteTokens: amount })
          .nullable(),
      }),
      recordOf('failure', {
        kind: z.enum(FAILURE_KINDS),
        agent: text.nullable(),
        item: text.nullable(),
        message: text,
        path: text.optional(),
      }),
      recordOf('verdict', {
        passed: z.boolean(),
        score: amount.nullable(),
        threshold: amount,
        scores: z.array(z.object({ axis: text, weight: amount, score: amount, evidence: text })),
        findings: z.array(text),
        reviewer: text,
        verify: z
          .object({
            passed: z.boolean(),
            exitCode: z.int().nullable(),
            log: text,
            command: text.optional(),
            output: text.optional(),
          })
          .nullable(),
        save: id,
        state: text,
      }),
    ]),
  ),
});

export function checkRunRecords(value: unknown): void {
  requireShape(manifestShape, value, 'record of runs');
}
