// The same work, in a bundle without the code for briefs and wiring. Every turn waits for this to load.
export { handleEvent } from './events.js';
