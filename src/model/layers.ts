/** The layers that can travel, as `export --layers` names them. */
export const LAYERS = ['policy', 'plan', 'workspace', 'runtime', 'continuity', 'memory', 'effects'] as const;

export type Layer = (typeof LAYERS)[number];

export const OF_HOME = 'it is a dot-file of HOME, which git does not track and the plan does not include';

/** Sorts the project's paths into layers. */
export interface PathRules {
  /** `local` paths are never read, saved or written. */
  layerOf(path: string): 'policy' | 'plan' | 'workspace' | 'local';
  /** Where the project's top is HOME: whether a tool may keep this there for itself. It is saved only if tracked or included. */
  isOfHome(path: string): boolean;
  /** For the real path of something outside the project: whether an agent keeps its credentials there. */
  isAgentsOwn(absolute: string): boolean;
  /** Whether the file instructs an agent, or makes a tool run commands. */
  steersAgent(path: string): boolean;
  /** The settings files that both `init` and people write in. */
  sharedSettings: readonly string[];
}
