// Reads which files Mercurial tracks, from either format of its dirstate.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeNames, nativePath } from '../model/byte-names.js';
import { parentsOf } from '../model/paths.js';

const V2_MARKER = 'dirstate-v2\n';
const V2_ROOT_AT = 76;
const V2_NAME_AT = 124;
const V2_NODE_BYTES = 44;

/** Two commit ids, then for each file: its state, mode, size, time, and the length of its name. */
function* fromList(list: Buffer): Generator<Buffer> {
  for (let at = 40; at < list.length; ) {
    const name = list.subarray(at + 17, at + 17 + list.readUInt32BE(at + 13));
    // A copy's source follows a zero byte.
    if (list.toString('latin1', at, at + 1) !== 'r') yield name.includes(0) ? name.subarray(0, name.indexOf(0)) : name;
    at += 17 + name.length;
  }
}

/** A small file names the one that holds a tree. Each node has its whole path, its children and its flags. */
function* fromTree(docket: Buffer, read: (name: string) => Buffer): Generator<Buffer> {
  const name = docket.subarray(V2_NAME_AT + 1).toString('latin1', 0, docket.readUInt8(V2_NAME_AT));
  const tree = read(`dirstate.${name}`);
  const lists = new Map([[docket.readUInt32BE(V2_ROOT_AT), docket.readUInt32BE(V2_ROOT_AT + 4)]]);
  for (const [start, count] of lists)
    for (let at = start; at < start + count * V2_NODE_BYTES; at += V2_NODE_BYTES) {
      const [path, children] = [tree.readUInt32BE(at), tree.readUInt32BE(at + 18)];
      if (tree.readUInt16BE(at + 30) & 1) yield tree.subarray(path, path + tree.readUInt16BE(at + 4));
      if (children > 0) lists.set(tree.readUInt32BE(at + 14), children);
    }
}

/** The tracked files of the repository at `folder`, and the folders that hold them. */
export function trackedByMercurial(folder: string): Set<string> {
  const read = (name: string): Buffer => readFileSync(nativePath(join(folder, '.hg', name)));
  const paths = new Set<string>();
  try {
    const state = read('dirstate');
    const isTree = state.toString('latin1', 0, V2_MARKER.length) === V2_MARKER;
    for (const name of isTree ? fromTree(state, read) : fromList(state)) {
      const path = decodeNames(name);
      for (const one of [...parentsOf(path), path]) paths.add(one);
    }
  } catch {
    // A new repository has no dirstate. With a damaged one, the rules alone decide, and so more stays at home.
  }
  return paths;
}
