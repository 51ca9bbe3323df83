// A thread that left redacted and comes back with more steps repeats its redacted messages in them. Here are the exact ones.
import { REDACTION_MARKER } from '../model/secrets.js';
import { holesIn } from './json-spans.js';
import { valuesIn } from './logs.js';
import { kindOf, type Piece, partIds, pieceOver, textPiece } from './pieces.js';
import type { ThreadReader } from './reader.js';

export const isRedacted = (data: Buffer): boolean => REDACTION_MARKER.test(data.toString('latin1'));

/** Learns from values that both sides have, whose trees have one shape, which exact text each redacted one stands for. */
export class Originals {
  /** Null where two texts that differed only in their secrets have become one. */
  private readonly exact = new Map<string, Piece | null>();
  private readonly compared = new Set<string>();
  private readonly restored = new Map<string, Piece>();

  constructor(private readonly here: ThreadReader) {}

  compare(arrived: Piece, ours: string): void {
    const pair = arrived.id + ours;
    if (arrived.id === ours || kindOf(arrived.id) !== kindOf(ours) || this.compared.has(pair)) return;
    this.compared.add(pair);
    const data = this.here.dataOf([ours])[0] as Buffer;
    const parts = partIds(ours, data);
    if (parts.length !== arrived.parts.length) return;
    for (const [index, part] of arrived.parts.entries()) this.compare(part, parts[index] as string);
    if (kindOf(ours) !== 't' || !isRedacted(arrived.data)) return;
    const fits = valuesIn(data) !== undefined && holesIn(data).length === holesIn(arrived.data).length;
    this.exact.set(arrived.id, fits && !this.exact.has(arrived.id) ? textPiece(data) : null);
  }

  restore(piece: Piece): Piece {
    if (this.exact.size === 0) return piece;
    const kind = kindOf(piece.id);
    if (kind === 't') return this.exact.get(piece.id) ?? piece;
    const restored =
      this.restored.get(piece.id) ??
      pieceOver(
        kind,
        piece.parts.map((part) => this.restore(part)),
      );
    this.restored.set(piece.id, restored);
    return restored;
  }
}
