// Hooks run around every tool call, so they start without the command line's code.
if (process.argv[2] === 'hook') void import('./hooks/main.js').then(({ runHook }) => runHook(process.argv.slice(3)));
else void import('./cli/main.js');
