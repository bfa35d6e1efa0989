import { configurationFrom } from '../../config/load.ts';
import type { Configuration, ModuleNode } from '../../config/model.ts';
import { moduleNodes } from '../../config/tree.ts';
import { DiagnosticError, fail } from '../../diagnostics/diagnostic.ts';
import { DeploymentError } from '../../diagnostics/internal-error.ts';
import { endRound } from '../../run/round/end-round.ts';
import { openRound, type RoundContext } from '../../run/round/context.ts';
import { loadPlan } from '../../run/round/round.ts';
import { nextRoundOptions } from '../../run/lifecycle.ts';
import { abandonStep, runStep, type Delivery } from '../../run/steps/run-step.ts';
import { locationOf } from '../cloud.ts';
import type { StepJob } from '../control/position.ts';
import { dynamoCoordination } from '../machine/dynamo-coordination.ts';
import { executeTask } from '../machine/execute.ts';
import type { RoundCoordination } from '../machine/coordination.ts';
import { decodeLayout, type Layout } from '../machine/layout.ts';
import { LAMBDA_STEP_SECONDS } from '../machine/nodes.ts';
import type { TaskPayload } from '../machine/payload.ts';
import { EventLog } from '../runs/event-log.ts';
import { recordHaltedStep } from '../runs/stored/halted-steps.ts';
import { getInputs } from '../runs/stored/inputs.ts';
import { originOf } from '../runs/origin.ts';
import { getResult, putResult, type Job, type Results } from '../runs/stored/results.ts';
import { loadSnapshot } from '../runs/stored/state-snapshot.ts';
import { roundId, type RunName } from '../runs/run.ts';
import { findStop, getRun } from '../runs/run-records.ts';
import { viewOf } from '../runs/workspace-view.ts';
import { variablesFrom } from '../secrets/supply.ts';
import { S3ArtifactStore } from '../store/artifact-store.ts';
import { DynamoStateStore } from '../store/state-store.ts';
import { withBundledFiles } from './bundled-variables.ts';
import { sourceIdentityOf } from './credentials.ts';
import type { WorkerEnvironment } from './environment.ts';
import { watching, type HaltCause, type Lifetime } from './watch.ts';

const COORDINATION_MILLISECONDS = 60_000;

/** One process's share of one round. It is a cache: any call can go to a new one instead. */
export class RoundWorker {
  readonly id: string;
  private readonly worker: WorkerEnvironment;
  private readonly name: RunName;
  private readonly number: number;
  private readonly log: EventLog;
  private readonly state: DynamoStateStore;
  private readonly artifacts: S3ArtifactStore;
  private readonly halt = new AbortController();
  private outOfTime = false;
  private layout?: Layout;
  private configuration?: Configuration;
  private context?: RoundContext;

  constructor(worker: WorkerEnvironment, { workspace, run }: RunName, number: number) {
    const location = locationOf(worker.cloud, workspace);
    this.id = roundId(run, number);
    this.worker = worker;
    this.name = { workspace, run };
    this.number = number;
    this.log = new EventLog(worker.cloud, this.name);
    this.state = new DynamoStateStore(location, {
      holder: run,
      snapshot: async () => loadSnapshot(worker.cloud, await getRun(worker.cloud, this.name)),
    });
    this.artifacts = new S3ArtifactStore(location);
  }

  /**
   * Whether the next call needs a new worker. A halt can't be taken back, and a frozen Lambda can neither renew an
   * ephemeral resource nor close it.
   */
  get spent(): boolean {
    const opensLeases = ({ module }: ModuleNode): boolean =>
      [...module.resources.values()].some(({ mode }) => mode === 'ephemeral');
    return (
      this.halt.signal.aborted ||
      (this.configuration !== undefined && moduleNodes(this.configuration.root).some(opensLeases))
    );
  }

  async task(payload: TaskPayload<StepJob>, lifetime: Lifetime): Promise<void> {
    const { cloud } = this.worker;
    const bytes = this.layout ? undefined : await this.artifacts.get(payload.input.layout);
    const layout = (this.layout ??= decodeLayout(
      bytes ?? fail("The round's layout is lost", 'Run "stepform resume".'),
    ));
    const host = {
      coordination: this.coordination(),
      layout,
      deadline: lifetime.deadline - (payload.op === 'run' ? LAMBDA_STEP_SECONDS * 1000 : COORDINATION_MILLISECONDS),
      prepare: async () => void (await this.open()),
      runStep: (id: number) => this.runStep(id),
      abandonStep: (id: number, address: string, reason: string) =>
        abandonStep(this.state, this.id, id, address, reason),
      cancelled: async () => {
        const run = await findStop(cloud, this.name);
        return !run || run.stop !== undefined || run.closedAt !== undefined;
      },
    };
    await this.watched(lifetime, true, () => executeTask(payload, host)).finally(() => this.log.tryFlush());
  }

  async end(job: Job<'end'>, lifetime: Lifetime): Promise<void> {
    const { cloud } = this.worker;
    let result = await getResult(cloud, job);
    if (!result) {
      result = await this.watched(lifetime, false, () => this.summarize()).catch((thrown: unknown): Results['end'] => {
        if (thrown instanceof DiagnosticError) return { outcome: 'failed', diagnostics: thrown.diagnostics };
        throw thrown;
      });
      await putResult(cloud, job, result);
    } else if (result.outcome === 'ended') {
      // The first delivery failed after its result, so its event may be lost. Readers take one for each round.
      this.log.emit({ type: 'round-end', summary: result.summary });
    }
    await this.log.flush();
  }

  async close(): Promise<void> {
    this.state.close();
    await this.context?.close();
  }

  private async runStep(id: number): Promise<Delivery> {
    const delivery = await runStep(this.context!, id).catch((thrown: unknown) => this.reportUnstoredResult(thrown));
    const step = this.context!.plan.steps[id]!;
    if (delivery === 'failed' && this.outOfTime && step.kind !== 'join')
      await recordHaltedStep(this.worker.cloud, this.name.workspace, step);
    return delivery;
  }

  private async summarize(): Promise<Results['end']> {
    const context = await this.open();
    const { plan } = context;
    const summary = await endRound(context);
    return {
      outcome: 'ended',
      summary,
      options: plan.options,
      next: nextRoundOptions(plan, context.round.plan),
      drift: this.configuration!.settings.drift,
      needsEphemeral: plan.ephemeralVariables.length > 0,
    };
  }

  /** What escapes a handler goes into the execution's history and the log, where an object's attributes don't belong. */
  private reportUnstoredResult(thrown: unknown): never {
    if (!(thrown instanceof DiagnosticError)) throw thrown;
    for (const diagnostic of thrown.diagnostics) this.log.emit({ type: 'diagnostic', diagnostic });
    throw new DeploymentError("A step's result could not be stored. The run's events say more.");
  }

  /** A task's events are written before it signals or frees a slot, so that they come before those of the next tasks. */
  private coordination(): RoundCoordination {
    const coordination = dynamoCoordination(this.worker.cloud, this.name.workspace, this.id);
    return {
      ...coordination,
      arrive: (...call) => this.log.tryFlush().then(() => coordination.arrive(...call)),
      release: (...call) => this.log.tryFlush().then(() => coordination.release(...call)),
    };
  }

  private watched<T>(lifetime: Lifetime, interruptible: boolean, work: () => Promise<T>): Promise<T> {
    const halt = (cause: HaltCause): void => {
      if (cause === 'deadline') {
        this.outOfTime = true;
        const message = 'A worker is out of time and is stopping its steps. Next time they go to the runner.';
        this.log.emit({ type: 'notice', message });
      }
      this.halt.abort();
    };
    return watching(
      this.worker,
      { ...lifetime, name: this.name, interrupts: (stop) => interruptible && stop.halt, halt },
      work,
    );
  }

  private async open(): Promise<RoundContext> {
    this.context ??= await this.load();
    await this.worker.disk.catchUp();
    return this.context;
  }

  private async load(): Promise<RoundContext> {
    const { worker, state, artifacts, name } = this;
    const { cloud, disk } = worker;
    const running = getRun(cloud, name);
    const [begun, run, variables, record, secrets] = await Promise.all([
      getResult(cloud, { ...name, op: 'begin', round: this.number }),
      running,
      running.then((run) => getInputs(cloud, run)),
      running.then((run) => viewOf(cloud, run, false)),
      worker.loadSecrets('applies'),
    ]);
    if (begun?.outcome !== 'begun') fail("The round hasn't begun", 'Plan again.');
    const plan = await loadPlan(artifacts, begun.round);
    const { bundle } = originOf(plan);
    await worker.enter({ workspace: name.workspace, bundle, files: [begun.files], round: this.id });
    const started = await worker.startProviders(name.workspace, bundle, record.region, sourceIdentityOf(cloud, run));
    this.configuration = configurationFrom(plan.sources);
    const supplied = variablesFrom(secrets, this.configuration.root.module);
    const { emit, backlog } = this.log;
    const runtime = { ...started, state, artifacts, disk, supplied, halt: this.halt.signal, emit, backlog };
    return openRound(runtime, begun.round, withBundledFiles(disk.directory, variables), plan, this.configuration);
  }
}
