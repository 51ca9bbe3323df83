// A session's requests to models, from its own transcript and its subagents'.
import { readTranscript } from '../../agents/read-transcript.js';
import { addUsage, noUsage } from '../../agents/turn-log.js';
import { type SavedSession, type SessionFormat, TRANSCRIPT } from '../../model/agent.js';
import { tokensIn } from '../../model/spend.js';
import type { ModelRequest, Usage } from '../../model/turn.js';

export function usageIn(requests: readonly ModelRequest[]): Usage {
  const total = noUsage();
  for (const { usage } of requests) addUsage(total, usage);
  return total;
}

/** A reply is recorded again as it grows, and in the transcript of a subagent that starts from the conversation. */
export function distinct<Request extends ModelRequest>(requests: readonly Request[]): Request[] {
  const fullest = new Map<unknown, Request>();
  for (const request of requests) {
    const earlier = fullest.get(request.id);
    if (!earlier || tokensIn(request.usage) > tokensIn(earlier.usage)) fullest.set(request.id ?? request, request);
  }
  return [...fullest.values()];
}

export function subagentRequests(agent: SessionFormat, files: SavedSession['files']): ModelRequest[] {
  const requests: ModelRequest[] = [];
  for (const { name, read } of files)
    if (name !== TRANSCRIPT && agent.isTranscript(name))
      readTranscript(agent, read(), { request: (request) => requests.push(request) });
  return requests;
}
