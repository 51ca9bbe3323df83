// A run's key is its folder and a random token, so that a new run in the same folder starts with a clean record.
import { randomBytes } from 'node:crypto';

/** The key in state.json that ties a folder to its records, wherever it is loaded. */
export const TOKEN_KEY = 'quicksave_run';
export const TOKEN = /^[0-9a-f]{12}$/;

export const newToken = (): string => randomBytes(6).toString('hex');
export const keyOfRun = (folder: string, token: string): string => `${folder}@${token}`;
export const folderOfRun = (key: string): string => key.slice(0, key.lastIndexOf('@'));
export const tokenOfRun = (key: string): string => key.slice(key.lastIndexOf('@') + 1);
