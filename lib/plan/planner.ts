import pLimit from 'p-limit';
import {
  compareInstances,
  formatBlock,
  formatInstance,
  formatResource,
  formatTarget,
  targetContains,
} from '../config/address.ts';
import { withStubs } from '../config/generated-blocks.ts';
import { parseInstanceAddress } from '../config/parse-address.ts';
import {
  type Diagnostic,
  DiagnosticError,
  diagnosticsOf,
  error,
  fail,
  isError,
  warning,
} from '../diagnostics/diagnostic.ts';
import { LIMITS } from '../limits.ts';
import type { StateEdit, StoredObject } from '../state/model.ts';
import { basisOf } from './model/basis.ts';
import { planImportCommand, strayImports } from './changes/imports.ts';
import { planInvoke, planTriggeredActions } from './changes/invocations.ts';
import { planOrphans } from './changes/orphans.ts';
import { planOutputs } from './changes/outputs.ts';
import { postponeDeletes } from './changes/postpone.ts';
import { isTriggered } from './changes/triggers.ts';
import { keyFits } from '../evaluation/scope/repetition.ts';
import { buildDependencyGraph, resourceNode } from '../evaluation/graph/dependency-graph.ts';
import { distinct } from '../evaluation/instance.ts';
import { applyMoves, checkMovedSources, checkRefactoring } from './moves.ts';
import { DEFAULT_OPTIONS, type Plan } from './model/plan.ts';
import { isProvisional, type PlanInput, type Planning, startPlanning, trustsObjects } from './planning.ts';
import { PriorObjects } from './planning/prior-objects.ts';
import { isSupplied, redactDiagnostics, secretVariables } from '../evaluation/secrets.ts';
import { withCurrentDependencies } from './reversed-dependencies.ts';
import { BatchScope, interruptedInstances } from './rollout/batch-plan.ts';
import { planRollout } from './rollout/batches.ts';
import { withPermits } from './rules/concurrency.ts';
import { unmatchedRules } from './rules/matching.ts';
import { buildSteps } from './steps/build.ts';
import { installedSource } from '../evaluation/stored-value.ts';
import { recordFingerprints, withoutDoubtfulFingerprints } from './trust/fingerprints.ts';
import { readSources } from './trust/sources.ts';
import { validateForPlan } from './validate.ts';
import { walk } from './walk.ts';

/** Works out what an apply would do. It changes nothing, and throws every error that it finds at once. */
export async function makePlan(asked: PlanInput): Promise<Plan> {
  if (trustsObjects(asked.options) && !asked.reads) return makePlan({ ...asked, reads: new Map() });
  const input = asked.options.generateConfig ? { ...asked, configuration: withStubs(asked.configuration) } : asked;
  const { configuration, options } = input;
  if (input.round - (options.batchRounds ?? 0) > LIMITS.rounds) {
    fail(
      'Too many rounds',
      `Some objects are still deferred at the limit of ${LIMITS.rounds} rounds. Apply again to go on.`,
    );
  }
  const graph = buildDependencyGraph(configuration.root);
  checkRefactoring(graph);
  const declared = new Set(graph.order.flatMap((node) => (node.kind === 'provider' ? [node.address.source] : [])));
  const known = await withoutDoubtfulFingerprints(input);
  const stored = [...known.values()].map((object) => withKnownSource(input, declared, object));
  const { objects, moves, warnings } =
    options.import || options.batch ? { objects: known, moves: new Map(), warnings: [] } : applyMoves(graph, stored);
  const diagnostics = [...configuration.warnings, ...warnings, ...developmentWarnings(input, declared)];
  const normally = { ...DEFAULT_OPTIONS, refresh: false, parallelism: options.parallelism };
  const prior =
    options.mode === 'destroy'
      ? await withCurrentDependencies(graph, objects, () => makePlan({ ...input, options: normally, progress() {} }))
      : objects;
  const batch = options.batch && (await BatchScope.open(input.artifacts, options.batch, graph));
  const planning = startPlanning(
    batch ? batch.input(input) : input,
    graph,
    new PriorObjects(prior, moves),
    (found) => diagnostics.push(found),
    batch && ((selection) => batch.narrow(selection)),
  );
  diagnostics.push(...optionDiagnostics(planning));
  const shown = (diagnostics: readonly Diagnostic[]): Diagnostic[] =>
    distinct(redactDiagnostics(diagnostics, secretVariables(configuration.root.module, input.variables)));
  try {
    const plan = await planWith(planning, diagnostics, batch).finally(() => planning.values.close());
    const made = { ...plan, warnings: shown(diagnostics) };
    return batch ? batch.finish(made, options) : made;
  } catch (thrown) {
    if (input.halt.aborted) fail('The plan was interrupted', 'Nothing has been changed.');
    throw thrown instanceof DiagnosticError
      ? new DiagnosticError(shown([...diagnostics, ...diagnosticsOf(thrown)]))
      : thrown;
  }
}

function developmentWarnings({ providers, round }: PlanInput, declared: ReadonlySet<string>): Diagnostic[] {
  const sources = [...declared].filter((source) => providers.packages.get(source)?.development);
  if (sources.length === 0 || round > 1) return [];
  const detail = `dev_overrides replaces ${sources.join(', ')}. A released version may not read the state that this build writes.`;
  return [warning('Provider development overrides are in effect', detail)];
}

/** A state may name a provider by the other public registry. */
function withKnownSource({ providers }: PlanInput, declared: ReadonlySet<string>, object: StoredObject): StoredObject {
  const stored = object.provider.source;
  if (declared.has(stored)) return object;
  const twin = stored.replace(/^registry\.opentofu\.org\//, 'registry.terraform.io/');
  const source = declared.has(twin) ? twin : installedSource(providers, stored);
  return source === stored ? object : { ...object, provider: { ...object.provider, source } };
}

function optionDiagnostics({ input: { options, round }, objects: { moves } }: Planning): Diagnostic[] {
  const listed = [...options.targets, ...options.excludes];
  if (listed.length === 0 || round > 1) return [];
  const targeting = options.targets.length > 0;
  const leftOut = [...moves]
    .flatMap(([to, from]) => [from, parseInstanceAddress(to)])
    .filter((address) => listed.some((target) => targetContains(target, address)) !== targeting);
  if (leftOut.length > 0) {
    const list = [...new Set(leftOut.map(formatResource))].map((name) => `\n  ${targeting ? '-target=' : ''}${name}`);
    const remedy = targeting ? 'Add these options' : 'Stop excluding these';
    const detail = `Objects have moved, and a plan must cover their old and new addresses. ${remedy}:${list.join('')}`;
    return [error('Moved resource instances excluded by targeting', detail)];
  }
  const detail = `The plan is narrowed by ${listed.map(formatTarget).join(', ')}, so it may not hold every change that the configuration asks for.`;
  return [warning('Resource targeting is in effect', detail)];
}

/** A `replace_triggered_by` that fires for an object which the plan leaves out is remembered for the next plan. */
function rememberTriggers(planning: Planning): void {
  for (const [key, object] of planning.objects.all) {
    if (planning.changes.has(key) || object.deposed !== undefined) continue;
    const { address } = object;
    const node = resourceNode(planning.graph, formatBlock(address));
    if (!node?.resource.replaceTriggeredBy.length || !keyFits(node.resource.repetition, address.key)) continue;
    if (!isTriggered(planning, node, planning.tree.at(address.module), address.key)) continue;
    planning.objects.put({ ...object, extras: { ...object.extras, triggered: true } });
  }
}

function stateEdits({ input: { state }, objects, changes }: Planning): StateEdit[] {
  const edits = objects.editsOf(state);
  for (const address of state.doubts.keys()) {
    if (changes.get(address)?.importId !== undefined) edits.push({ kind: 'clearDoubt', address });
  }
  return edits;
}

async function planWith(
  planning: Planning,
  diagnostics: Diagnostic[],
  batch?: BatchScope,
): Promise<Omit<Plan, 'warnings'>> {
  const { input, graph } = planning;
  const { options, state, configuration } = input;
  const stopOnErrors = (): void => {
    if (diagnostics.some(isError)) throw new DiagnosticError([]);
  };
  stopOnErrors();
  const limit = pLimit(options.parallelism);
  const { empty, failed } = await walk(planning, limit, batch?.mayFail);
  stopOnErrors();
  const mustRead = await readSources(planning, limit);
  if (mustRead) return makePlan({ ...input, mustRead });
  if (options.import) await planImportCommand(planning, options.import.address, options.import.id);
  else await planOrphans(planning, limit);
  if (batch) {
    batch.postpone(planning.changes);
    rememberTriggers(planning);
  } else if (options.mode === 'normal') {
    diagnostics.push(
      ...checkMovedSources(graph, planning.tree),
      ...strayImports(planning),
      ...unmatchedReplacements(planning),
      ...unmatchedRules(planning),
      ...(await planning.lifecycleRules.problems(graph, input.providers)),
    );
    diagnostics.push(...(await validateForPlan(planning.values.evaluation.context, input.providers, empty)));
    postponeDeletes(planning);
    rememberTriggers(planning);
  }
  stopOnErrors();

  const byAddress = (a: Pick<StoredObject, 'address' | 'deposed'>, b: typeof a): number =>
    compareInstances(a.address, b.address) || (a.deposed ?? '').localeCompare(b.deposed ?? '');
  const changes = [...planning.changes.values()].sort(byAddress);
  const { invocations, waiting } = options.invoke
    ? { invocations: await planInvoke(planning, options.invoke, limit), waiting: [] }
    : await planTriggeredActions(planning, changes, limit);
  stopOnErrors();
  // A change is never applied without its actions. What it holds back is known only by planning again.
  if ([...waiting].length > 0)
    return makePlan({ ...input, waiting: new Map([...(input.waiting ?? []), ...waiting]), progress() {} });
  const rollout = batch ? undefined : planRollout(planning, changes, await interruptedInstances(input));
  const ordered = buildSteps(planning, changes, invocations);
  const steps = rollout ? ordered : withPermits(planning, changes, ordered);
  const deferred = [...planning.deferred.all.values()];
  const provisional = isProvisional(input);
  if (!provisional && !batch && deferred.length > 0 && steps.length === 0) {
    const list = deferred.slice(0, 10).map(({ address, on }) => `\n  ${address} waits for ${on}`);
    fail('No progress is possible', `Nothing is left to do that could give these what they wait for:${list.join('')}`);
  }
  const { variables } = configuration.root.module;
  const given = [...input.variables].filter(([, value]) => !isSupplied(value));
  const supplied = [...input.variables].flatMap(([name, value]) => (isSupplied(value) ? name : []));
  const used = new Set([...planning.schemas.all.keys()].map((key) => key.split(' ')[0]));
  await recordFingerprints(planning, steps.length > 0);
  const edits = stateEdits(planning);
  return {
    timestamp: planning.values.time.toISOString().replace('.000Z', 'Z'),
    round: input.round,
    workspace: input.workspace,
    options,
    basis: basisOf(state),
    ...(provisional && { provisional }),
    sources: configuration.sources,
    variables: new Map(given.filter(([name]) => !variables.get(name)?.ephemeral)),
    ephemeralVariables: given.map(([name]) => name).filter((name) => variables.get(name)?.ephemeral),
    ...(supplied.length > 0 && { suppliedVariables: supplied }),
    providers: [...input.providers.packages]
      .filter(([source]) => used.has(source))
      .map(([source, { version, hash }]) => ({ source, version, hash })),
    providerDigests: planning.values.configs.digests,
    schemas: planning.schemas.all,
    changes,
    invocations: invocations.length > 0 ? invocations : undefined,
    drift: planning.objects.drift.toSorted(byAddress),
    ...(trustsObjects(options) && { trusted: planning.trusted.summary() }),
    outputs: await planOutputs(planning, failed),
    priorOutputs: state.outputs,
    deferred,
    doubts: [...state.doubts.keys()].filter((address) => planning.changes.get(address)?.importId === undefined),
    checks: planning.values.checks.results(),
    steps,
    ...(rollout && { rollout }),
    edits,
    expansions: planning.keys.all,
    files: planning.files.digests,
    fileReaders: planning.files.readers,
    decidedOutputs: planning.values.decidedOutputs,
    seed: planning.values.seed,
  };
}

function unmatchedReplacements({ input, objects }: Planning): Diagnostic[] {
  return input.options.replace
    .map(formatInstance)
    .filter((address) => !objects.isClaimed(address))
    .map((address) =>
      warning(
        'Incompletely-matched force-replace resource instance',
        `-replace=${address} names no instance. For a resource with count or for_each, give a key.`,
      ),
    );
}
