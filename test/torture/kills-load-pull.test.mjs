import { testKills } from '../support/torture/kills.mjs';

// The eight commands are in two files, so that they run side by side.
testKills(['load', 'gc', 'pull', 'migration']);
