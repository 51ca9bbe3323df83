// What a head or slot on a remote is called on other machines.
import type { Ref } from '../../sync/state.js';

/** One word, which cannot pass for an option. */
export function machineWord(machine: string): string {
  return machine.replace(/[^\p{L}\p{N}\p{M}_.-]+/gu, '-').replace(/^[.-]+/, '') || 'machine';
}

export function nameOfRef({ kind, name }: Pick<Ref, 'kind' | 'name'>, machine: string): string {
  return (kind === 'head' ? `${machineWord(machine)}/${name}` : `${name}@${machineWord(machine)}`).normalize();
}
