import type { Configuration } from '../config/model.ts';
import type { Diagnostic } from '../diagnostics/diagnostic.ts';
import { createBeforeDestroyNodes } from '../evaluation/graph/ancestry.ts';
import type { DependencyGraph } from '../evaluation/graph/dependency-graph.ts';
import type { GraphNode } from '../evaluation/graph/node.ts';
import type { LeftBehind } from '../evaluation/left-behind.ts';
import { ModuleTree } from '../evaluation/module-tree.ts';
import type { PlanProgress } from '../evaluation/progress.ts';
import type { Retrying } from '../evaluation/providers/retry.ts';
import { ProviderFunctions } from '../evaluation/scope/provider-functions.ts';
import type { ObjectReply, ProviderPool } from '../providers/provider.ts';
import type { ObjectKey, State } from '../state/model.ts';
import type { ArtifactStore } from '../state/store.ts';
import type { Value } from '../values/value.ts';
import { isSupplied } from '../evaluation/secrets.ts';
import { isWhollyKnown } from '../values/walk.ts';
import type { Change, Plan, PlanOptions } from './model/plan.ts';
import { Deferrals } from './planning/deferrals.ts';
import { FileReads } from './planning/file-reads.ts';
import { InstanceKeys } from './planning/instance-keys.ts';
import { PlannedValues } from './planning/planned-values.ts';
import type { PriorObjects } from './planning/prior-objects.ts';
import { TrustedObjects } from './planning/trusted-objects.ts';
import { UsedSchemas } from './planning/used-schemas.ts';
import { LifecycleRules } from './rules/lifecycle-rules.ts';
import { select, type Selection } from './selection.ts';
import { EffectTracker } from './upstream-effects.ts';
import type { Range } from '../diagnostics/source.ts';

export interface PlanInput {
  readonly configuration: Configuration;
  readonly variables: ReadonlyMap<string, Value>;
  /** The outputs that other workspaces are planned to have, by `stateLocation`. */
  readonly remoteStates?: ReadonlyMap<string, Value>;
  readonly state: State;
  readonly options: PlanOptions;
  readonly workspace: string;
  readonly round: number;
  /** Resource instances to defer, each with the action that it triggers and that this round can't plan. */
  readonly waiting?: ReadonlyMap<string, string>;
  /** Objects that `-minimal-refresh` may not trust, since an earlier try at this plan found drift among them. */
  readonly mustRead?: ReadonlySet<string>;
  /** With `-minimal-refresh`, what every try at this plan has read, so that no later one repeats a call. */
  readonly reads?: Map<string, ObjectReply>;
  /** For a batch, the plan of the whole rollout. The batch keeps its time, its seed and what it deferred. */
  readonly whole?: Pick<Plan, 'timestamp' | 'seed' | 'deferred'>;
  readonly directory: string;
  /** `path.cwd`, where it isn't `directory`. */
  readonly cwd?: string | undefined;
  readonly leftBehind?: LeftBehind | undefined;
  readonly providers: ProviderPool;
  readonly artifacts: ArtifactStore;
  readonly halt: AbortSignal;
  readonly progress: (event: PlanProgress) => void;
}

/** Whether it plans from what other workspaces are only planned to give, which their applies will make known. */
export const isProvisional = ({ remoteStates, variables }: PlanInput): boolean =>
  Boolean(remoteStates?.size) || ![...variables.values()].every((value) => isWhollyKnown(value) || isSupplied(value));

/** A batch refreshes nothing, whatever its run's options. */
export const trustsObjects = ({ minimalRefresh, refresh, mode }: PlanOptions): boolean =>
  minimalRefresh === true && refresh && mode === 'normal';

/** What an import block asks for, for one instance. */
export interface WantedImport {
  /** For an identity, its JSON text. */
  readonly id: string;
  readonly identity?: Value;
  readonly range?: Range;
}

/** The parts of one plan in the making. Only the walk has them all; every other function names those that it uses. */
export interface Planning {
  readonly input: PlanInput;
  readonly graph: DependencyGraph;
  readonly tree: ModuleTree;
  readonly selection: Selection;
  readonly lifecycleRules: LifecycleRules;
  readonly createBeforeDestroy: ReadonlySet<GraphNode>;

  readonly objects: PriorObjects;
  readonly trusted: TrustedObjects;
  readonly keys: InstanceKeys;
  readonly values: PlannedValues;
  readonly effects: EffectTracker;
  readonly files: FileReads;
  readonly schemas: UsedSchemas;
  readonly deferred: Deferrals;
  readonly imports: Map<string, WantedImport>;
  readonly changes: Map<ObjectKey, Change>;
  readonly report: (diagnostic: Diagnostic) => void;
  /** Reports it as a warning, whatever its severity. */
  readonly warn: (warning: Diagnostic) => void;
}

export type PlanningWith<Part extends keyof Planning> = Pick<Planning, Part>;

export const retryingOf = ({ configuration, halt, progress }: PlanInput): Retrying => ({
  rules: configuration.settings.retries,
  halt,
  progress,
});

export function startPlanning(
  input: PlanInput,
  graph: DependencyGraph,
  objects: PriorObjects,
  report: Planning['report'],
  narrow: (selection: Selection) => Selection = (selection) => selection,
): Planning {
  const { directory, cwd, leftBehind, workspace, variables, providers } = input;
  const warn = (warning: Diagnostic): void => report({ ...warning, severity: 'warning' });
  const selection = narrow(select(graph, objects.byBlock, input.options));
  const lifecycleRules = new LifecycleRules(input, objects);
  const keys = new InstanceKeys();
  const tree = new ModuleTree(graph.root, keys.all);
  const effects = new EffectTracker(graph, tree);
  const files = new FileReads(effects, input.state);
  const context = {
    graph,
    tree,
    directory,
    cwd,
    leftBehind,
    workspace,
    variables,
    functions: new ProviderFunctions(providers),
    tolerate: input.options.mode === 'normal' ? undefined : warn,
  };
  return {
    input,
    graph,
    tree,
    selection,
    lifecycleRules,
    createBeforeDestroy: createBeforeDestroyNodes(
      graph,
      selection.includes,
      (node) => lifecycleRules.createBeforeDestroy(node) !== undefined,
    ),
    objects,
    trusted: new TrustedObjects(),
    keys,
    values: new PlannedValues(context, { providers, effects, files, warn }, input.whole),
    effects,
    files,
    schemas: new UsedSchemas(providers),
    deferred: new Deferrals(effects),
    imports: new Map(),
    changes: new Map(),
    report,
    warn,
  };
}
