// Tells a limit or an outage, which pass, from an error. Most agents give only the words of the service that they call.
import type { Trouble } from '../../model/headless.js';

const LIMIT_STATUSES = [429, 503, 529];
const LIMIT_WORDS =
  /\b(rate|usage)[ _-]?limit|hit your .{0,30}limit|(hour|daily|weekly|session) limit|too many requests|overloaded|at capacity|high demand|resource.{1,9}exhausted|exhausted your|quota (exceeded|increase|limit)|(^|status:? |code\W{1,4}|error:? )(429|503|529)\b/i;
/** These come with status 429 too, but no wait lifts them. */
const UNPAID = /insufficient[ _](quota|balance)|credit balance|quota exceeded\. check your plan|request too large/i;
const OUTAGE_WORDS =
  /\b(E(CONN(REFUSED|RESET|ABORTED)|NOTFOUND|TIMEDOUT|AI_AGAIN|NET(UNREACH|DOWN)|HOSTUNREACH)|UND_ERR_\w+)\b|connection ?(error|failed|refused|reset|closed|dropped|lost|was lost)|(unable to|cannot|can.t|could not|failed to) (connect|reach|resolve)|fetch failed|socket (hang up|connection|disconnected)|other side closed|premature close|service unavailable|network (error|is unreachable)|(request|connection|operation) timed out|stream (disconnected|idle timeout)|error sending request|^terminated$|internal server error|bad gateway|gateway time-?out|(^|status:? |code\W{1,4}|error:? )(408|50[024]|52[0-4])\b/i;
const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const SPAN = /([\d.]+) ?(ms|[dhms])[a-z]*/gi;

export function isLimit({ message, status }: Trouble): boolean {
  return !UNPAID.test(message) && (LIMIT_STATUSES.includes(status ?? 0) || LIMIT_WORDS.test(message));
}

export function isOutage({ message, status = 0 }: Trouble): boolean {
  return status >= 400 ? status === 408 || status >= 500 : OUTAGE_WORDS.test(message);
}

function afterSpan(message: string, nowMs: number): number | null {
  const words = /(?:again|retry|resets?) (?:in|after) ~?((?:[\d.]+ ?[dhms][a-z]*[ ,]*)+)/i.exec(message)?.[1];
  if (!words) return null;
  const parts = [...words.toLowerCase().matchAll(SPAN)].map(
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 1),
  );
  return Math.ceil(parts.reduce((sum, ms) => sum + ms, nowMs)) || null;
}

/** Agents give such a time in this machine's zone. */
function atClock(message: string, nowMs: number): number | null {
  const [, day, year, hour, minute = '0', half] =
    /(?:again at|resets?(?: at)?) (?:([a-z]{3} \d+)[a-z]*,? (?:(\d{4}) |at )?)?(\d+)(?::(\d+))? ?([ap])m/i.exec(
      message,
    ) ?? [];
  if (!half) return null;
  const at = day ? new Date(`${day} ${year ?? new Date(nowMs).getFullYear()}`) : new Date(nowMs);
  // To the end of the minute, since the seconds are not given.
  at.setHours((Number(hour) % 12) + (/p/i.test(half) ? 12 : 0), Number(minute) + 1, 0, 0);
  // A time that has only just passed is a clock that is off, and not tomorrow's.
  if (at.getTime() < nowMs - 3_600_000 && !year) {
    if (day) at.setFullYear(at.getFullYear() + 1);
    else at.setDate(at.getDate() + 1);
  }
  return at.getTime() || null;
}

/** When the message says that the limit lifts. */
export function liftsAt(message: string, nowMs: number): number | null {
  const seconds = /(?:limit reached\||"resets_at": ?)(\d{10})\b/.exec(message)?.[1];
  return seconds ? Number(seconds) * 1000 : (afterSpan(message, nowMs) ?? atClock(message, nowMs));
}
