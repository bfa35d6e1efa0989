import { setTimeout } from 'node:timers/promises';
import type { Cloud } from '../cloud.ts';
import type { RunName } from '../runs/run.ts';
import { findRun } from '../runs/run-records.ts';
import { RunnerPool, taskName, type Assignment, type Release, type Runner } from './pool.ts';
import { runnerTiming } from './timing.ts';
import { sendFailure, sendHeartbeat, sendSuccess } from '../task-tokens.ts';

/** What a runner that is started early is told. */
export interface ServeJob extends RunName {
  readonly op: 'serve';
  readonly id: string;
}

export interface RunnerHost {
  readonly cloud: Cloud;
  /** Aborted when the container is told to stop. */
  readonly terminated: AbortSignal;
  perform(assignment: Assignment): Promise<void>;
  /** Undoes what a task has left behind. False if the next one might still notice it. */
  reset(): boolean;
}

/** A task that comes later than this waits for a start that is a fraction of the time that has passed. */
const IDLE_MILLISECONDS = 180_000;
/** A task that has waited this long for a runner of its own may be waiting for the quota that the others fill. */
const STARVED_MILLISECONDS = 90_000;
const LOOK_MILLISECONDS = 2000;
/** The next task of a chain comes soon, so a runner asks more often just after its last. */
const POLL = { shortest: 200, longest: 1000, ofIdleTime: 0.1 };

/** One container's work for one run: a task at a time, until no more are coming. */
export class SharedRunner {
  private readonly host: RunnerHost;
  private readonly name: RunName;
  private readonly id: string;
  private readonly pool: RunnerPool;
  private inHand: { readonly task: string; readonly tokens: Set<string> } | undefined;
  private idleSince = Date.now();
  private round: number | undefined;

  constructor(host: RunnerHost, { workspace, run }: RunName, id: string = crypto.randomUUID()) {
    this.host = host;
    this.name = { workspace, run };
    this.id = id;
    this.pool = new RunnerPool(host.cloud, this.name);
  }

  /** `first` is the task that started the container, if one did. Rejects when a task has to be tried again. */
  async serve(first?: { readonly assignment: Assignment; readonly token: string }): Promise<void> {
    await (first ? this.pool.join(this.id, first.assignment, first.token) : this.pool.renew(this.id));
    const beating = setInterval(() => void this.beat().catch(() => undefined), runnerTiming().beat);
    try {
      for (let runner = await this.awaitTask(); runner; runner = await this.awaitTask())
        if (!(await this.work(runner))) break;
    } finally {
      clearInterval(beating);
    }
  }

  /** Undefined once the runner has ended. */
  private async awaitTask(): Promise<Runner | undefined> {
    this.idleSince = Date.now();
    for (let looked = -Infinity; ;) {
      const runner = await this.pool.read(this.id);
      if (runner?.assignment) return runner;
      if (!runner || runner.ended) return undefined;
      if (this.host.terminated.aborted || Date.now() - looked >= LOOK_MILLISECONDS) {
        looked = Date.now();
        if (!(await this.isNeeded()) && (await this.pool.end(this.id))) return undefined;
      }
      const idle = Date.now() - this.idleSince;
      await setTimeout(Math.min(Math.max(idle * POLL.ofIdleTime, POLL.shortest), POLL.longest));
    }
  }

  private async isNeeded(): Promise<boolean> {
    if (this.host.terminated.aborted) return false;
    const [run, { demand, free, waiting }] = await Promise.all([findRun(this.host.cloud, this.name), this.pool.view()]);
    const goesOn = (run?.status === 'applying' || run?.status === 'planning') && !run.stop && !run.closing;
    if (!goesOn || !demand) return false;
    // The control function has counted on this runner for the new round.
    if (demand.round > (this.round ?? 0)) [this.round, this.idleSince] = [demand.round, Date.now()];
    if (Date.now() - this.idleSince >= IDLE_MILLISECONDS) return false;
    if (waiting.some(({ since }) => Date.now() - since >= STARVED_MILLISECONDS)) return false;
    return (
      demand.anotherRound ||
      Math.max(
        free.findIndex(({ id }) => id === this.id),
        0,
      ) < demand.left
    );
  }

  /** Says whether the runner can take another task. It is free before the state that waits for it goes on. */
  private async work({ assignment: stored, tokens: first }: Runner): Promise<boolean> {
    const { host, name } = this;
    const { cloud } = host;
    // Any worker of the environment can write the item, so it isn't believed about whose task this is.
    const { input } = stored!;
    const assignment = {
      ...stored!,
      input: { ...input, workspace: name.workspace, job: { ...input.job, run: name.run } },
    };
    const tokens = new Set(first);
    this.inHand = { task: taskName(assignment), tokens };
    const answer = async (how: Release, send: (taskToken: string) => Promise<unknown>): Promise<void> => {
      const released = await this.pool.release(this.id, assignment, how);
      this.inHand = undefined;
      const all = new Set([...tokens, ...(released?.tokens ?? [])]);
      await Promise.all([...all].map(send));
    };

    try {
      if (host.terminated.aborted) throw new Error('The container is stopping.');
      await Promise.all([this.sendHeartbeats(), host.perform(assignment)]);
    } catch (thrown) {
      // The state finds out without this too, only later.
      await answer('failed', (token) => sendFailure(cloud, token, thrown as Error)).catch(() => undefined);
      throw thrown;
    }
    const reusable = !host.terminated.aborted && host.reset();
    await answer(reusable ? 'free' : 'spent', (token) => sendSuccess(cloud, token));
    return reusable;
  }

  private async beat(): Promise<void> {
    const { inHand } = this;
    const [runner] = await Promise.all([this.pool.renew(this.id), this.sendHeartbeats()]);
    // The item may hold the next task already, whose state would go on if it were answered with this one's.
    if (inHand && runner?.task === inHand.task) for (const token of runner.tokens ?? []) inHand.tokens.add(token);
  }

  /** Never rejects. A state that misses too many is tried again, and finds its task still here. */
  private async sendHeartbeats(): Promise<void> {
    const tokens = [...(this.inHand?.tokens ?? [])];
    await Promise.allSettled(tokens.map((token) => sendHeartbeat(this.host.cloud, token)));
  }
}
