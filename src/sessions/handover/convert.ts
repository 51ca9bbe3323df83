// The messages of a new session, from a save's conversation and a brief.
import { pathsFor, transcriptIn } from '../../agents/placing.js';
import { mapPaths, type RecordRules } from '../../agents/rewrite.js';
import type { SessionFormat } from '../../model/agent.js';
import type { BucketContext, Conversion } from '../../model/bucket.js';
import { QuicksaveError, UPGRADE_HINT } from '../../model/errors.js';
import { ACKNOWLEDGEMENT, type Message } from '../../model/step.js';
import { count } from '../../model/text.js';
import { asSavedSession, type SessionManifest } from '../manifest.js';
import { fit, tokensIn } from './fit.js';
import { legalMessages } from './legal.js';
import { type Neutral, toNeutral } from './neutral.js';
import { neutralLines, readNeutral } from './stored.js';

const NEUTRAL_RULES: RecordRules = { toolData: ['input'], isOpaque: () => false };
/** For the note on what was left out, and the answer to the brief. */
const CLOSING_TOKENS = 300;

async function neutralOf(agent: SessionFormat, transcript: () => Iterable<Buffer>): Promise<Neutral> {
  return toNeutral((await agent.transfer()).context(transcript));
}

/** The form that came in a save file is preferred, since the build that wrote it knew the agent's format of that day. */
async function neutralHere(
  source: SessionFormat | undefined,
  manifest: SessionManifest,
  { root, draft: { objects } }: BucketContext,
): Promise<Neutral> {
  const session = asSavedSession(manifest, objects);
  const lines = manifest.neutral
    ? objects.read(manifest.neutral.object)
    : source && neutralLines(await neutralOf(source, () => transcriptIn(session)));
  if (!lines)
    throw new QuicksaveError('too-new', `This Quicksave cannot read a session of ${manifest.agent}.`, UPGRADE_HINT);
  return readNeutral(mapPaths(NEUTRAL_RULES, 'neutral.jsonl', lines, pathsFor(session, { root })));
}

export function briefMessages(brief: string): Message[] {
  const at = new Date().toISOString();
  return [
    { role: 'user', text: brief, at },
    { role: 'assistant', text: ACKNOWLEDGEMENT, calls: [], at },
  ];
}

/** In words, for the user and for the model. Null where the whole conversation came across. */
export function whatWasLeftOut({ isCompacted, dropped, shortened, budgetTokens }: Conversion): string | null {
  const listed = (parts: [number, string][]): string =>
    parts.flatMap(([amount, noun]) => (amount > 0 ? count(amount, noun) : [])).join(', ');
  const own = listed([
    [dropped.reasoning, 'reasoning block'],
    [dropped.attachments, 'attachment'],
  ]);
  const cut = listed([
    [shortened.outputs, 'tool output'],
    [shortened.inputs, 'tool input'],
    [shortened.texts, 'long message'],
  ]);
  const gone = listed([
    [dropped.turns, 'old turn'],
    [dropped.messages, 'old message'],
  ]);
  const forBudget = [cut && `shortened ${cut}`, gone && `dropped ${gone}`].filter(Boolean).join(', and ');
  const sentences = [
    isCompacted && 'The conversation starts from its last compaction.',
    forBudget && `To fit ${budgetTokens} tokens, Quicksave ${forBudget}.`,
    (isCompacted || forBudget) && '`quicksave search` finds the rest.',
    own && `Dropped, since they do not carry across: ${own}.`,
  ];
  return sentences.filter(Boolean).join(' ') || null;
}

export async function convert(
  source: SessionFormat | undefined,
  manifest: SessionManifest,
  { brief, budgetTokens }: { brief: string; budgetTokens: number },
  context: BucketContext,
): Promise<{ messages: Message[]; conversion: Conversion }> {
  const { isCompacted, omitted, messages: whole } = await neutralHere(source, manifest, context);
  const briefTokens = tokensIn(brief) + CLOSING_TOKENS;
  if (budgetTokens < 2 * briefTokens)
    throw new QuicksaveError(
      'bad-argument',
      `A budget of ${budgetTokens} tokens is too small, since the brief alone takes ${briefTokens}.`,
      `Give at least ${2 * briefTokens}, or use --fresh for a session that holds only the brief.`,
    );
  const now = Date.now();
  const { messages, tokens, shortened, dropped } = fit(legalMessages(whole, now), budgetTokens - briefTokens);
  const conversion: Conversion = {
    from: manifest.agent,
    budgetTokens,
    estimatedTokens: tokens + briefTokens,
    isCompacted,
    shortened,
    dropped: { ...dropped, reasoning: omitted.reasoning, attachments: omitted.attachment },
  };
  const [opening = '', ...rest] = brief.split('\n');
  const closing = briefMessages([[opening, whatWasLeftOut(conversion)].filter(Boolean).join(' '), ...rest].join('\n'));
  return { messages: legalMessages([...messages, ...closing], now), conversion };
}
