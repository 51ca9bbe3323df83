// LangGraph's own conformance suite, which looks for Vitest's functions among the globals.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deltaChannelHistoryTests, validate } from '@langchain/langgraph-checkpoint-validation';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { open } from '../dist/index.js';
import { QuicksaveSaver } from '../dist/langgraph.js';

Object.assign(globalThis, { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it });

const home = mkdtempSync(join(tmpdir(), 'quicksave-test-'));
process.env.HOME = home;
afterAll(() => rmSync(home, { recursive: true }));

const projects = new Map();
const initializer = {
  checkpointerName: 'QuicksaveSaver',
  async createCheckpointer() {
    const project = await open(mkdtempSync(join(home, 'project-')));
    const saver = new QuicksaveSaver(project);
    projects.set(saver, project);
    return saver;
  },
  destroyCheckpointer(saver) {
    projects.get(saver).close();
  },
};

validate(initializer);
// `validate` leaves these out.
deltaChannelHistoryTests(initializer);
