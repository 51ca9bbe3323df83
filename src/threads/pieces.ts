// A stored value is a tree of pieces, each named by its kind and its hash, so that a thread holds each piece once.
import { hash } from 'node:crypto';
import { QuicksaveError } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import { holesIn } from './json-spans.js';

/**
 * `t`, text: bytes as they are. In a list, that is one or more whole items.
 * `l`, list: its parts between brackets, with commas.
 * `r`, run: a stretch of a long list, without the brackets.
 * `f`, frame: a text whose outermost lists have been emptied, and then each of those lists.
 */
export type Kind = 't' | 'l' | 'r' | 'f';

export interface Piece {
  id: string;
  /** The text, or else the ids of the parts. */
  data: Buffer;
  parts: readonly Piece[];
}

export const MAX_VALUE_BYTES = 128 * MIB;

const ID_LENGTH = 23;
const [OPEN, COMMA, CLOSE] = [Buffer.from('['), Buffer.from(','), Buffer.from(']')];

export const kindOf = (id: string): Kind => id[0] as Kind;

export function idFor(kind: Kind, data: Uint8Array): string {
  return kind + hash('sha256', data, 'base64url').slice(0, ID_LENGTH - 1);
}

export function textPiece(data: Buffer): Piece {
  return { id: idFor('t', data), data, parts: [] };
}

export function pieceOver(kind: Kind, parts: readonly Piece[]): Piece {
  const data = Buffer.from(parts.map(({ id }) => id).join(' '), 'latin1');
  return { id: idFor(kind, data), data, parts };
}

export function partIds(id: string, data: Buffer): string[] {
  return kindOf(id) === 't' || data.length === 0 ? [] : data.toString('latin1').split(' ');
}

export function damagedThread(name: string): QuicksaveError {
  const hint = 'Run `quicksave verify`. Its other checkpoints may be whole.';
  return new QuicksaveError('damaged', `Part of the thread "${name}" is missing from the store or damaged.`, hint);
}

/** What a list is made of, however long it is. */
export function itemsOf({ parts }: Piece): Piece[] {
  return parts.flatMap((part) => (kindOf(part.id) === 'r' ? itemsOf(part) : part));
}

function gatherItems({ parts }: Piece, into: Buffer[]): void {
  for (const [index, part] of parts.entries()) {
    if (index > 0) into.push(COMMA);
    gather(part, into);
  }
}

function gather(piece: Piece, into: Buffer[]): void {
  const kind = kindOf(piece.id);
  if (kind === 't') into.push(piece.data);
  else if (kind === 'r') gatherItems(piece, into);
  else if (kind === 'l') {
    into.push(OPEN);
    gatherItems(piece, into);
    into.push(CLOSE);
  } else {
    const [{ data: frame }, ...lists] = piece.parts as [Piece, ...Piece[]];
    let from = 0;
    for (const [index, hole] of holesIn(frame).entries()) {
      into.push(frame.subarray(from, hole));
      gatherItems(lists[index] as Piece, into);
      from = hole;
    }
    into.push(frame.subarray(from));
  }
}

/** The bytes that were split. */
export function join(piece: Piece): Buffer {
  const buffers: Buffer[] = [];
  gather(piece, buffers);
  return Buffer.concat(buffers);
}
