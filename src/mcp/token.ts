import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError, systemCode } from '../model/errors.js';
import { machineFolder } from '../store/machine-folder.js';

const LEAST_LENGTH = 16;

const tokenFile = (): string => join(machineFolder(), 'mcp-token');

function storedToken(): string {
  mkdirSync(machineFolder(), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(tokenFile(), `${randomBytes(24).toString('hex')}\n`, { flag: 'wx', mode: 0o600, flush: true });
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
  return readFileSync(tokenFile(), 'utf8').trim();
}

/** The same at each start, so that a client's settings stay good. */
export function serverToken(): string {
  const given = process.env.QUICKSAVE_MCP_TOKEN;
  const token = given || storedToken();
  if (token.length >= LEAST_LENGTH && /^[!-~]+$/.test(token)) return token;
  const message = `The token in ${given ? 'QUICKSAVE_MCP_TOKEN' : tokenFile()} must have at least ${LEAST_LENGTH} ASCII characters, and no space.`;
  throw new QuicksaveError('bad-argument', message, 'Correct it, or remove it to get a new one.');
}
