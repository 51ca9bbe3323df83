import { OUR_TEXT } from '../../model/hook.js';
import { ownWords } from '../own-words.js';
import { type Fields, fieldsOf, textsOf } from '../records.js';
import { blocksOf } from './records.js';

/** Text that the program puts in the user's mouth. */
const INJECTED = /^\s*<(system-reminder|ide_\w+|local-command-\w+|bash-std\w+|user-prompt-submit-hook)>/;
const INTERRUPTION = /^\[Request interrupted by user/;

export type UserText = { kind: 'prompt' | 'command' | 'briefing'; text: string } | { kind: 'interruption' | 'other' };

function between(text: string, tag: string): string | null {
  const start = text.indexOf(`<${tag}>`);
  const end = text.indexOf(`</${tag}>`, start);
  return start === -1 || end === -1 ? null : text.slice(start + tag.length + 2, end).trim();
}

function withoutInjected(text: string): string {
  let rest = text;
  for (let match = INJECTED.exec(rest); match; match = INJECTED.exec(rest)) {
    const end = rest.indexOf(`</${match[1]}>`);
    rest = end === -1 ? '' : rest.slice(end + `</${match[1]}>`.length).trimStart();
  }
  return rest;
}

/** What the person said in a `user` record that holds no tool result. */
export function readUserText(blocks: Fields[]): UserText {
  const texts = textsOf(blocks)
    .map(withoutInjected)
    .filter((text) => text.trim() !== '');
  if (texts.length > 0 && texts.every((text) => INTERRUPTION.test(text))) return { kind: 'interruption' };
  const text = texts.filter((part) => !INTERRUPTION.test(part)).join('\n');
  if (/^\s*<command-(name|message)>/.test(text)) {
    return {
      kind: 'command',
      text: `${between(text, 'command-name')?.replace(/^\/?/, '/') ?? ''} ${between(text, 'command-args') ?? ''}`.trim(),
    };
  }
  if (text.startsWith('<bash-input>')) return { kind: 'command', text: `!${between(text, 'bash-input') ?? ''}` };
  if (text !== '') return { kind: text.startsWith(OUR_TEXT) ? 'briefing' : 'prompt', text };
  return blocks.some((block) => block.type === 'image') ? { kind: 'prompt', text: '[image]' } : { kind: 'other' };
}

export function isAutomatic(prompt: string): boolean {
  return ownWords(prompt).isAutomatic;
}

/** A message that the person sent while a turn was running. It is recorded as an attachment to that turn. */
export function queuedText(record: Fields): string | null {
  const { type, prompt, commandMode = 'prompt', isMeta } = fieldsOf(record.attachment);
  if (type !== 'queued_command' || commandMode !== 'prompt' || isMeta) return null;
  const said = readUserText(blocksOf({ message: { content: prompt } }));
  return said.kind === 'prompt' && !isAutomatic(said.text) ? said.text : null;
}

/** What Quicksave's hooks added to the context in this record. */
export function briefingsIn(record: Fields): string[] {
  const { type, content } = fieldsOf(record.attachment);
  if (type !== 'hook_additional_context') return [];
  return [content].flat().filter((text): text is string => typeof text === 'string' && text.startsWith(OUR_TEXT));
}
