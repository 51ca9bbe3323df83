import type { VNode } from 'preact';
import { filesLine, type Save, type Trigger } from '../model/save.js';
import { checkLine, count } from '../model/text.js';
import { Facts, Tag, When } from './parts.js';

const MOMENTS: Record<Trigger, string> = {
  init: 'When Quicksave was set up',
  'session-start': 'At the start of a session',
  prompt: 'Before a prompt',
  'mid-turn': 'During a turn',
  'before-destructive': 'Before a destructive command',
  'turn-end': 'At the end of a turn',
  'turn-failed': 'After a turn failed',
  interrupt: 'After a turn was interrupted',
  'own-undo': 'Before the agent could put files back',
  'before-compaction': 'Before a compaction',
  'session-end': 'At the end of a session',
  run: 'During a run',
  checkpoint: 'At a step of a graph',
};

function momentOf({ kind, trigger }: Save): string {
  if (kind === 'auto') return (trigger && MOMENTS[trigger]) || 'Autosave';
  return kind === 'safety' ? 'Safety save' : 'Manual save';
}

export const titleOf = (save: Save): string => save.message || save.prompt || momentOf(save);

export function CheckTag({ check }: Pick<Save, 'check'>): VNode | null {
  return check && <Tag tone={check.passed ? 'good' : 'bad'}>{check.passed ? '✓ checks pass' : '✗ checks fail'}</Tag>;
}

export function SaveFacts({ save }: { save: Save }): VNode {
  const { createdAt, machine, workspace, session, check, marks } = save;
  const facts = {
    [[momentOf(save), ...marks].join(', ')]: <When at={createdAt} />,
    Machine: machine,
    Files: workspace && filesLine(workspace),
    Conversation: session && `${count(session.turns, 'turn')} of ${session.agent}`,
    'Last check': check && checkLine(check),
  };
  return <Facts facts={facts} />;
}
