import { known } from '../known-options.js';
import type { ProjectSite } from '../project-site.js';
import type { PlanApplyOptions, PlanApplyResult } from './apply.js';
import type { PlanCheckOptions, PlanCheckResult } from './check.js';
import type { PlanImportOptions, PlanImportResult } from './import.js';

/** `.quicksave/workspace.yaml`: what the agent runs with. */
export interface PlanOperations {
  /** Whether the plan is valid, and what this machine lacks for it. */
  check(options?: PlanCheckOptions): Promise<PlanCheckResult>;
  /** Writes the plan's MCP servers into the agent's configuration. */
  apply(options?: PlanApplyOptions): Promise<PlanApplyResult>;
  /** Adds the MCP servers that the project already has to the plan. */
  import(options?: PlanImportOptions): Promise<PlanImportResult>;
  /** The JSON Schema of the file. */
  schema(): Promise<Record<string, unknown>>;
}

export function planOperations(site: ProjectSite): PlanOperations {
  return {
    check: async (options = {}) => (await import('./check.js')).checkPlan(site, options),
    apply: async (options = {}) => (await import('./apply.js')).applyPlan(site, known('plan.apply', options)),
    import: async (options = {}) => (await import('./import.js')).importPlan(site, known('plan.import', options)),
    schema: async () => (await import('../../plan/shape.js')).planJsonSchema(),
  };
}
