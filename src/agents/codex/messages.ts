// What the user said, among the messages that Codex sends in the user's name.
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';

/** Older versions do not mark their own text, which starts with one of these. */
const INJECTED =
  /^\s*(# AGENTS\.md instructions|<\/?(environment_context|user_instructions|turn_aborted|user_shell_command|user_action|subagent_notification|skill|hook_prompt|goal_context|codex_internal_context|image)[ >])/;
const SET_GOAL = /^User set the goal: "(.*)"$/m;
/** Codex puts a paragraph of its own before each summary. */
const SUMMARY_PREFACE = /^Another language model started to solve this problem.*\n/;

export function partsOf({ content }: Fields): Fields[] {
  return listOf(content).map(fieldsOf);
}

export function textIn(parts: Fields[]): string {
  return parts.flatMap(({ text }) => textOf(text) ?? []).join('\n');
}

export function isSummary(text: string): boolean {
  return SUMMARY_PREFACE.test(text);
}

export function withoutPreface(summary: string): string {
  return summary.replace(SUMMARY_PREFACE, '');
}

/** The parts of a user message that the user wrote or attached. */
export function usersParts(message: Fields): Fields[] {
  const kinds = listOf(fieldsOf(message.internal_chat_message_metadata_passthrough).content_item_kinds);
  return partsOf(message).flatMap<Fields>((part, at) => {
    const [kind, text] = [textOf(kinds[at]) ?? 'unknown', textOf(part.text) ?? ''];
    if (kind === 'user.goal') return SET_GOAL.test(text) ? { ...part, text: `/goal ${SET_GOAL.exec(text)?.[1]}` } : [];
    return (kind === 'unknown' ? !INJECTED.test(text) : kind.startsWith('user.')) ? part : [];
  });
}
