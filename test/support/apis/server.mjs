// The loopback server behind each scripted model API.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * `answer({ url, headers, body })` gives `{ status, json }` or `{ events }`, or nothing for a route that it lacks.
 * An event is an object, sent under its `type` if it has one, or text.
 */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || 'null');
    const { url, headers } = request;
    const {
      status = 200,
      json,
      events,
      headers: more,
    } = (await answer({ url, headers, body })) ?? { status: 404, json: {} };
    response.writeHead(status, { 'content-type': events ? 'text/event-stream' : 'application/json', ...more });
    for (const event of events ?? []) {
      const data = typeof event === 'string' ? event : JSON.stringify(event);
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`);
    }
    response.end(events ? undefined : JSON.stringify(json));
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}

/** Takes the next reply of a script. A function is given the request, and one that has run out says "Done." */
export function nextReply(replies, body) {
  const next = replies.shift() ?? 'Done.';
  return typeof next === 'function' ? next(body) : next;
}

export function hasHalfSurrogate(body) {
  return /(?<!\\)\\ud[89a-f]/.test(JSON.stringify(body));
}

export function sentTo({ requests, rejections }) {
  /** All that the model was sent in its first request, and in its last. */
  const [firstSent, lastSent] = [requests[0], requests.at(-1)].map((request) => JSON.stringify(request ?? null));
  return { requests, rejections, firstSent, lastSent };
}

const ERROR_TYPES = { 401: 'authentication_error', 429: 'rate_limit_error', 529: 'overloaded_error' };

/** An HTTP error, in a shape that the clients of all these APIs read. `error` adds fields to it. */
export function refusal({ status, message, error, headers }) {
  const type = ERROR_TYPES[status] ?? 'api_error';
  return { status, headers, json: { type: 'error', error: { type, message, ...error } } };
}
