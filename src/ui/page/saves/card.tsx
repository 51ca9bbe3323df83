import type { VNode } from 'preact';
import type { Card } from '../../../model/browse.js';
import { ago, count } from '../../../model/text.js';
import { Tag } from '../../../views/parts.js';
import { CheckTag, titleOf } from '../../../views/save.js';
import type { Row } from './lanes.js';

export const ROW_HEIGHT = 92;
export const MOST_LANES = 5;
const [LANE_WIDTH, MIDDLE] = [14, 28];

const xOf = (lane: number): number => 14 + Math.min(lane, MOST_LANES - 1) * LANE_WIDTH;

function bend(from: number, top: number, to: number, bottom: number): string {
  const half = (top + bottom) / 2;
  return `M${xOf(from)} ${top}C${xOf(from)} ${half} ${xOf(to)} ${half} ${xOf(to)} ${bottom}`;
}

export function Graph({
  row,
  lanes,
  isHead,
  isKept,
}: {
  row: Row;
  lanes: number;
  isHead: boolean;
  isKept: boolean;
}): VNode {
  const paths = [
    ...row.passing.map((lane) => [lane, bend(lane, 0, lane, ROW_HEIGHT)] as const),
    ...row.arriving.map((lane) => [lane, bend(lane, 0, row.lane, MIDDLE)] as const),
    ...row.leaving.map((lane) => [lane, bend(row.lane, MIDDLE, lane, ROW_HEIGHT)] as const),
  ];
  const colour = (lane: number): string => `lane-${lane % 4}`;
  return (
    <svg class="graph" width={xOf(lanes - 1) + 14} height={ROW_HEIGHT} aria-hidden="true">
      {paths.map(([lane, path]) => (
        <path key={path} class={colour(lane)} d={path} />
      ))}
      {isHead && <circle class={`halo ${colour(row.lane)}`} cx={xOf(row.lane)} cy={MIDDLE} r={10} />}
      <circle class={`${colour(row.lane)} ${isKept || isHead ? 'kept' : ''}`} cx={xOf(row.lane)} cy={MIDDLE} r={4.5} />
    </svg>
  );
}

export function CardView(props: { card: Card; slot: string | undefined; isHead: boolean; isCompared: boolean }): VNode {
  const {
    card: { save, compactions, effects },
    slot,
    isHead,
    isCompared,
  } = props;
  const { session, workspace, machine, createdAt, check, kind, trigger } = save;
  const facts = [
    session && `${session.agent}, turn ${session.turns}`,
    workspace && count(workspace.changedFiles, 'file'),
    machine,
  ];
  return (
    <div class="card">
      <p class="title">
        <span>{titleOf(save)}</span> <span class="muted">{ago(createdAt)}</span>
      </p>
      <p class="muted">{facts.filter(Boolean).join(' · ')}</p>
      <p class="tags">
        {isHead && <Tag tone="accent">you are here</Tag>}
        {isCompared && <Tag tone="accent">compared</Tag>}
        {slot && <span class="tag slot">⚑ {slot}</span>}
        {!slot && <Tag>{trigger?.replace('-', ' ') ?? kind}</Tag>}
        <CheckTag check={check} />
        {compactions > 0 && <span class="tag compacted">compacted</span>}
        {effects.length > 0 && <Tag tone="warn">↗ {count(effects.length, 'effect')}</Tag>}
      </p>
    </div>
  );
}
