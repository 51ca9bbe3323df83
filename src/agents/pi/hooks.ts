import { moduleDialect } from '../module-hooks.js';

export const EXTENSION = '.pi/extensions/quicksave.js';

export const piHooks = moduleDialect('pi', EXTENSION);
