// Whether an agent will run Quicksave's hooks here, as far as can be told without starting it. `status` and `doctor` both ask.
import { existsSync } from 'node:fs';
import type { AgentAdapter } from '../../model/agent.js';
import { isServedByPlugin } from '../location.js';
import { checkoutWiring } from './chosen-agents.js';
import { launcherPath } from './launcher.js';

export interface WiringState {
  /** The checkout whose settings have the hooks. */
  checkout: string | null;
  isByPlugin: boolean;
  problems: string[];
  /** Missing hooks, without which it still autosaves. */
  gaps: string[];
  /** What the user has yet to approve in the agent. */
  approvals: string[];
}

export async function wiringState(root: string, agent: AgentAdapter): Promise<WiringState> {
  const [wiring, checkout] = [await agent.wiring(), checkoutWiring(agent, root)];
  const isByPlugin = checkout === null && (wiring.hasPlugin?.(root) ?? false) && isServedByPlugin(root);
  const problems = checkout !== null || isByPlugin ? wiring.problems(checkout ?? root, root) : [];
  if (checkout !== null && !existsSync(launcherPath()))
    problems.push(`The hooks call ${launcherPath()}, which is gone. Run \`quicksave init\`.`);
  const isSound = checkout !== null && problems.length === 0;
  const gaps = isSound ? (wiring.gaps?.(checkout, root) ?? []) : [];
  const steps = isSound ? (wiring.approvals?.(checkout, root) ?? []) : [];
  const approvals = steps.map((step) => `It skips the hooks until you approve them. ${step}`);
  return { checkout, isByPlugin, problems, gaps, approvals };
}
