import { testKills } from '../support/torture/kills.mjs';

// The eight commands are in two files, so that they run side by side.
testKills(['save', 'undo', 'export', 'push']);
