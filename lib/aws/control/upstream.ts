import { error, fail } from '../../diagnostics/diagnostic.ts';
import { LIMITS } from '../../limits.ts';
import { isClosed } from '../../protocol/runs.ts';
import type { Cloud } from '../cloud.ts';
import { environmentOf } from '../environments.ts';
import { sendSuccess } from '../task-tokens.ts';
import { closeIfAbandoned } from '../runs/close.ts';
import { getPlanFile, putPlanFile } from '../runs/stored/plans.ts';
import { getResult } from '../runs/stored/results.ts';
import { type Run, type RunName, withRound } from '../runs/run.ts';
import { findRun, findRuns, getRun, updateRun } from '../runs/run-records.ts';
import { keepUpstreamOutputs } from '../runs/stored/upstream-outputs.ts';
import { addWaiter } from '../runs/waiters.ts';
import { finish, refuse } from './finish.ts';
import { judge } from './checks/judge.ts';
import { proceed, toRound } from './next-stage.ts';
import { factsOf } from './plan-stages.ts';
import type { Position, Stage } from './position.ts';

/** A caller starts a parent's children, and then the parent, well within this. */
const STARTING_MILLISECONDS = 3600_000;

/** Starts a child of a parent run with the plan that was reviewed. One that has none makes its first plan in its turn. */
export async function proposeReviewed(cloud: Cloud, run: Run, position: Position): Promise<Stage> {
  const { plan: made } = run.request.parent!;
  if (made === undefined) return toRound(cloud, run, position, false);
  const maker = await getRun(cloud, { workspace: run.workspace, run: made });
  const [file, result] = await Promise.all([
    getPlanFile(cloud, maker, 1),
    getResult(cloud, { workspace: run.workspace, run: made, op: 'plan', round: 1, attempt: maker.planAttempt }),
  ]);
  if (!file || result?.outcome !== 'planned') fail('The plan has expired', 'Plan again.');
  const plan = await putPlanFile(cloud, run, file);
  const judged = await judge(cloud, run, 1, plan);
  const rounds = [{ round: 1, plan, planned: result.counts, ...judged.record }];
  const facts = { ...(await factsOf(cloud, run, 1, result)), ...judged.facts };
  return proceed(cloud, run, position, { kind: 'planned', ...facts }, { rounds });
}

type Turn =
  | { readonly kind: 'waits'; readonly awaited: RunName; readonly run?: Run }
  | { readonly kind: 'held-back'; readonly why: string }
  | { readonly kind: 'come' };

/** A run names only runs that were there before it, so no two can wait for each other. */
async function turnOf(cloud: Cloud, run: Run): Promise<Turn> {
  const { workspace, run: id, after } = run.request.parent!;
  const [parent, upstream] = await Promise.all([findRun(cloud, { workspace, run: id }), findRuns(cloud, after)]);
  if (!parent) return { kind: 'waits', awaited: { workspace, run: id } };
  if (!parent.children?.some((child) => child.workspace === run.workspace && child.run === run.run))
    return { kind: 'held-back', why: `The run ${id} was started without it.` };
  if (upstream.length < after.length) return { kind: 'held-back', why: 'A run upstream of it has expired.' };
  const ended = upstream.find(({ status }) => isClosed(status) && status !== 'succeeded');
  if (ended) return { kind: 'held-back', why: `The run ${ended.run} of ${ended.workspace} ended as ${ended.status}.` };
  const open = upstream.find(({ status }) => !isClosed(status));
  return open ? { kind: 'waits', awaited: open, run: open } : { kind: 'come' };
}

/** Looks again once the token is stored, since what it waits for may have come just before. A cancel wakes it too. */
export async function awaitUpstream(cloud: Cloud, name: RunName, token: string): Promise<void> {
  await addWaiter(cloud, name, token);
  const run = await getRun(cloud, name);
  const turn = await turnOf(cloud, run);
  if (turn.kind === 'waits' && !run.stop && !isClosed(run.status)) {
    await addWaiter(cloud, turn.awaited, token);
    const now = await findRun(cloud, turn.awaited);
    if (turn.run ? now && !isClosed(now.status) : !now) return;
  }
  await sendSuccess(cloud, token);
}

/** Holds no lock while it waits, so parents that overlap can't deadlock. */
export async function afterUpstream(cloud: Cloud, run: Run, position: Position): Promise<Stage> {
  if (run.stop) return finish(cloud, run, 'cancelled');
  const turn = await turnOf(cloud, run);
  if (turn.kind === 'waits') {
    const waited = Date.now() - Date.parse(run.createdAt);
    if (!turn.run && waited > STARTING_MILLISECONDS)
      return refuse(cloud, run, 'Its parent run was never started', 'Nothing has been changed. Apply again.');
    if (waited > LIMITS.upstreamWaitDays * 86_400_000)
      return refuse(cloud, run, "The runs upstream didn't end in time", 'Nothing has been changed. Apply again.');
    if (turn.run && position.error) await closeIfAbandoned(cloud, turn.run);
    return { stage: 'upstream' };
  }
  if (turn.kind === 'held-back')
    return finish(cloud, run, 'skipped', { diagnostics: [error('The workspace was not applied', turn.why)] });

  const { source, parent } = run.request;
  // In an isolated environment the reviewed plan is a speculative one, which is never applied itself.
  const isApplicable =
    parent!.plan !== undefined && !parent!.planAgain && !environmentOf(cloud, run.workspace).isolated;
  const planAgain = source.kind !== 'unfinished' && !isApplicable;
  const endedAt = new Date().toISOString();
  const upstream = { endedAt, outputs: await keepUpstreamOutputs(cloud, run) };
  const rounds = planAgain && run.rounds.length > 0 ? withRound(run, { round: 1, stale: true }) : run.rounds;
  // The reviewed plan counts as the first attempt.
  const planAttempt = 1;
  await updateRun(cloud, run, { upstream, planAttempt, rounds });
  const milestone = { kind: 'upstream-applied', planAgain } as const;
  return {
    planAttempt,
    ...(await proceed(cloud, { ...run, upstream }, { ...position, planAttempt }, milestone, { rounds })),
  };
}
