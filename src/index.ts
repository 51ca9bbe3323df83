export type { BucketDefinition, Migration } from './app-state/codec.js';
export type { Claim } from './effects/claims.js';
export type { OnceOptions, OnceResult } from './effects/once.js';
export type { OnceFunction, OnceFunctionOptions } from './effects/once-function.js';
export type { AskPassphrase } from './keys/passphrase.js';
export type { Trust } from './keys/trust.js';
export type { Evidence, Proposal } from './memory/mining/proposal.js';
export type { ServerChange } from './model/agent-setup.js';
export type { ActiveRun, Brief, BriefSection, RequestSnapshot } from './model/brief.js';
export type { Card, CardPage, CardQuery, TurnPage, UsagePoint, UsageSeries } from './model/browse.js';
export type { Conversion, FileDiff } from './model/bucket.js';
export type { SessionCall, SessionMessage } from './model/custom-session.js';
export type { Effect, EffectState } from './model/effect.js';
export { type ErrorCode, type ErrorKind, InDoubtError, QuicksaveError } from './model/errors.js';
export type { AsJson } from './model/json.js';
export type { CaptureLimits } from './model/limits.js';
export type {
  Memory,
  MemoryChanges,
  MemoryDetails,
  MemoryExpiry,
  MemoryScope,
  MemorySource,
  MemoryState,
  MemoryType,
} from './model/memory.js';
export type { BriefNote } from './model/note.js';
export type { Lack, Missing, PlanProblem } from './model/plan.js';
export type { QueueItem, QueueState } from './model/queue.js';
export type { AxisScore, RunFailure, RunOutcome, Verdict } from './model/run.js';
export type { Check, FileChange, LeftOut, Progress, Save, SaveKind, Signer, Trigger } from './model/save.js';
export type { Price, Spend } from './model/spend.js';
export type { TraceEntry } from './model/trace.js';
export type { CompactionBoundary, ModelRequest, Task, ToolCall, Turn, Usage } from './model/turn.js';
export type { Browse } from './project/browse/api.js';
export type { CustomBucket } from './project/custom-bucket.js';
export type { Effects } from './project/effects.js';
export type { ExportOptions, ExportResult } from './project/export.js';
export type { HookFailure } from './project/faults.js';
export type { GcOptions } from './project/gc.js';
export type { TimelineEntry } from './project/history.js';
export type { Keys, MachineKeys } from './project/keys.js';
export type { LoadOptions } from './project/load.js';
export type {
  AddedMemory,
  AddOptions,
  EditOptions,
  ImportOptions,
  ImportResult,
  ListOptions,
  Memories,
  RecallOptions,
} from './project/memory/api.js';
export type { PlanApplyOptions, PlanApplyResult } from './project/plan/apply.js';
export type { PlanCheckOptions, PlanCheckResult } from './project/plan/check.js';
export type { PlanImportOptions, PlanImportResult } from './project/plan/import.js';
export type { PlanOperations } from './project/plan/operations.js';
export { open, type Project } from './project/project.js';
export type { OpenOptions } from './project/project-site.js';
export type {
  PruneResult,
  PulledSave,
  PullResult,
  PushOptions,
  PushResult,
  RemoteAddOptions,
  RemoteInfo,
  RemoteProblem,
  RemoteSettings,
  Remotes,
  SlotConflict,
} from './project/remotes/api.js';
export type { RepairResult } from './project/repair/repair.js';
export type { ReportOptions, ReportResult } from './project/report/api.js';
export type {
  QueueAddOptions,
  QueueClaim,
  RunCheck,
  RunEvaluateOptions,
  RunInitOptions,
  RunListing,
  RunStartOptions,
  Runs,
  WorkQueue,
} from './project/runs/api.js';
export type { Session, SessionOpenOptions, SnapshotOptions } from './project/sessions/api.js';
export type { Sessions } from './project/sessions/operations.js';
export type { DoctorCheck, DoctorResult } from './project/setup/doctor.js';
export type { InitResult } from './project/setup/init.js';
export type { UninstallResult } from './project/setup/uninstall.js';
export type { Recap, Status } from './project/status.js';
export type { RunEvent } from './runs/run.js';
export type { RunDetails, RunStatus } from './runs/status.js';
export type { SaveOptions, SaveResult } from './saves/capture.js';
export type { GcResult } from './saves/gc.js';
export type { DiffResult, ShowResult } from './saves/inspect.js';
export type { LoadResult } from './saves/load.js';
export type { Problem, VerifyResult } from './saves/verify.js';
export type { SessionDetails, SessionInfo } from './sessions/catalog.js';
export type { SearchHit } from './sessions/search/query.js';
export type { CallOptions } from './store/call.js';
