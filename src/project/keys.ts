import { keyPath } from '../keys/files.js';
import { ownPublicKey } from '../keys/signing.js';
import { addTrusted, readTrust, removeTrusted, setTrustRequired, type Trust } from '../keys/trust.js';
import { machineName } from '../store/machine-folder.js';

/** This machine's public keys. */
export interface MachineKeys {
  machine: string;
  /** What others give to `trust`. */
  signingKey: string;
  /** What others encrypt to. */
  recipient: string;
  /** The private half of `recipient`, for `age --identity`. */
  identityFile: string;
}

/** These are the machine's, and the same for every project. */
export interface Keys {
  /** They are made when first asked for. */
  own(): Promise<MachineKeys>;
  trusted(): Promise<Trust>;
  trust(key: string, name?: string): Promise<Trust>;
  distrust(key: string): Promise<Trust>;
  /** While this is on, a save from elsewhere is refused unless a trusted key signed it. */
  requireTrust(isRequired: boolean): Promise<Trust>;
}

const thenRead =
  <Args extends unknown[]>(change: (...args: Args) => void) =>
  async (...args: Args): Promise<Trust> => {
    change(...args);
    return readTrust();
  };

export const machineKeys: Keys = {
  async own() {
    const { IDENTITY_FILE, ownRecipient } = await import('../keys/age.js');
    return {
      machine: machineName(),
      signingKey: ownPublicKey(),
      recipient: await ownRecipient(),
      identityFile: keyPath(IDENTITY_FILE),
    };
  },
  trusted: async () => readTrust(),
  trust: thenRead(addTrusted),
  distrust: thenRead(removeTrusted),
  requireTrust: thenRead(setTrustRequired),
};
