import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { codexHome } from './layout.js';
import { TomlFile } from './toml-file.js';

export const PROJECT_CONFIG = '.codex/config.toml';

export function userConfigPath(): string {
  return join(codexHome(), 'config.toml');
}

/** Empty for a broken file, which Codex itself complains of when it starts. */
export function configAt(path: string): Fields {
  try {
    return new TomlFile(path).value;
  } catch (error) {
    if (error instanceof QuicksaveError) return {};
    throw error;
  }
}

/** What a new session on this machine would use, and the providers that the user has defined. */
export function modelSettings(): { provider: string; model: string | null; defined: string[] } {
  const config = configAt(userConfigPath());
  const settings = { ...config, ...fieldsOf(fieldsOf(config.profiles)[textOf(config.profile) ?? '']) };
  return {
    provider: textOf(settings.model_provider) ?? 'openai',
    model: textOf(settings.model),
    defined: Object.keys(fieldsOf(config.model_providers)),
  };
}
