// One script for any agent's model, for tests in which Quicksave starts the agent. See each driver's `serve`.
import { onTestFinished } from 'vitest';

/** Agents put context of their own among the user's messages: in tags, under a heading, or as a brief. */
const INJECTED = /^\s*(<[a-z][\w -]*[ >]|# AGENTS\.md|Tool loaded|\[(Quicksave|Request interrupted))/i;

/**
 * `script({ prompt, calls, sent })` is told the latest prompt, the number of tool results since, and the request as JSON.
 * It gives text, `{ text }`, `{ shell }`, `{ write: [path, text] }`, `{ call: [tool, input] }` or `{ status, message }`, or a promise of one.
 * An object may claim `inputTokens`. `history` and `forms` translate from and to one API.
 */
export const asking = (script, history, forms) => async (body) => {
  let [prompt, calls] = ['', 0];
  for (const { texts, results } of history(body)) {
    const said = texts.findLast((text) => text && !INJECTED.test(text));
    if (said) [prompt, calls] = [said, 0];
    calls += results;
  }
  const given = await script({ prompt, calls, sent: JSON.stringify(body) });
  const reply = typeof given === 'string' ? { text: given } : given;
  const form = Object.keys(forms).find((name) => name in reply);
  return form ? { ...forms[form](reply[form], body), inputTokens: reply.inputTokens } : reply;
};

export function served({ requests, rejections, stop }, env) {
  onTestFinished(stop);
  return { env, requests, rejections, stop };
}
