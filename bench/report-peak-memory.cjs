// Preloaded into the process being measured.
const { writeSync } = require('node:fs');

process.on('exit', () => writeSync(2, `\npeak-kib ${process.resourceUsage().maxRSS}\n`));
