import { scaleLinear } from 'd3-scale';
import { area, line } from 'd3-shape';
import type { VNode } from 'preact';
import type { UsagePoint, UsageSeries } from '../model/browse.js';
import { DEFAULT_PRICE, formatSpend, formatUsd } from '../model/spend.js';
import { count } from '../model/text.js';
import { Empty } from './parts.js';

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [200, 52, 14, 12, 24];
const MOST_DOTS = 60;
const ESTIMATED = `at each model's list price, or else $${DEFAULT_PRICE.input} and $${DEFAULT_PRICE.output} a million in and out`;

const compact = (value: number): string =>
  value.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 });

interface ChartProps {
  title: string;
  note: string;
  width: number;
  values: [turn: number, value: number][];
  compactions: number[];
  format(value: number): string;
}

function Chart({ title, note, width, values, compactions, format }: ChartProps): VNode {
  const lastTurn = Math.max(values.at(-1)?.[0] ?? 1, 2);
  const x = scaleLinear([1, lastTurn], [LEFT + 8, width - RIGHT]);
  const y = scaleLinear([0, Math.max(...values.map(([, value]) => value))], [HEIGHT - BOTTOM, TOP]).nice(4);
  const points = values.map(([turn, value]): [number, number] => [x(turn), y(value)]);
  return (
    <figure class="chart">
      <figcaption>
        <strong>{title}</strong> <span class="muted">{note}</span>
      </figcaption>
      <svg viewBox={`0 0 ${width} ${HEIGHT}`} role="img" aria-label={`${title}, by turn. ${note}`}>
        {y.ticks(4).map((tick) => (
          <g key={tick}>
            <line class="grid" x1={LEFT} x2={width} y1={y(tick)} y2={y(tick)} />
            <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
              {format(tick)}
            </text>
          </g>
        ))}
        {x
          .ticks(width / 80)
          .filter(Number.isInteger)
          .map((tick) => (
            <text key={tick} x={x(tick)} y={HEIGHT - 6} text-anchor="middle">
              {tick}
            </text>
          ))}
        <path
          class="fill"
          d={
            area()
              .y0(y(0))
              .y1(([, top]) => top)(points) ?? ''
          }
        />
        <path class="line" d={line()(points) ?? ''} />
        {compactions
          .map((turn) => x(Math.min(turn + 0.5, lastTurn)))
          .map((at) => (
            <line key={at} class="compaction" x1={at} x2={at} y1={TOP} y2={y(0)} />
          ))}
        {values.length <= MOST_DOTS &&
          values.map(([turn, value]) => (
            <circle key={turn} cx={x(turn)} cy={y(value)} r={3.5}>
              <title>{`Turn ${turn}: ${format(value)}`}</title>
            </circle>
          ))}
      </svg>
    </figure>
  );
}

export function Usage({
  series: { points, compactions, isEstimate },
  width,
}: {
  series: UsageSeries;
  width: number;
}): VNode {
  const last = points.at(-1);
  if (!last?.tokens)
    return <Empty title="No usage is on record">The agent reported no tokens for this conversation.</Empty>;
  const valuesOf = (key: keyof UsagePoint): ChartProps['values'] =>
    points.flatMap((point): ChartProps['values'] => (point[key] === null ? [] : [[point.turn, point[key]]]));
  const contexts = valuesOf('contextTokens');
  const marked = compactions.length > 0 ? ` Dashes mark ${count(compactions.length, 'compaction')}.` : '';
  const contextNote = `${compact(contexts.at(-1)?.[1] ?? 0)} tokens at the last turn.${marked}`;
  const spend = formatSpend({ ...last, isEstimate });
  const spendNote = `In all ${spend}, subagents included, ${isEstimate ? ESTIMATED : "by the agent's own count"}.`;
  const money = (usd: number): string =>
    usd >= 100 ? `$${compact(usd)}` : formatUsd(usd).replace(/(\.\d\d\d*?)0+$/, '$1');
  return (
    <>
      {contexts.length > 0 && (
        <Chart title="Context size" note={contextNote} values={contexts} format={compact} {...{ width, compactions }} />
      )}
      <Chart title="Spend" note={spendNote} values={valuesOf('usd')} format={money} width={width} compactions={[]} />
    </>
  );
}
