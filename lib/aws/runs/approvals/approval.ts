import { partitionKey } from '../../../protocol/storage-keys.ts';
import type { Verdict } from '../../../run/lifecycle.ts';
import type { Cloud } from '../../cloud.ts';
import { approversNeeded, countedApprovals, type PlanApproval, whyNotApprover } from './approval-rule.ts';
import { OPEN_RUN_DAYS } from '../event-log.ts';
import { expiry, getItem, updateItem, type Key } from '../../store/table.ts';
import { sendSuccess } from '../../task-tokens.ts';
import { sha256 } from '../stored/objects.ts';
import { identityOf, type Person } from './people.ts';
import { roundOf, type Run } from '../run.ts';
import { updateRun } from '../run-records.ts';

export interface Decision {
  readonly verdict: Verdict;
  readonly by: string;
  readonly at: string;
  /** The digest of the plan that was waiting. */
  readonly plan?: string;
  /** Under an approval rule, all that led to it. */
  readonly approvals?: readonly PlanApproval[];
}

/** The token only wakes the run, which then reads the decision. Whoever writes the second of the two sends it. */
interface Approval {
  readonly token?: string;
  readonly decision?: Decision;
}

/** A round that is planned again is decided on again. */
type Waiting = Pick<Run, 'workspace' | 'run' | 'planAttempt'>;

const keyOf = ({ workspace, run, planAttempt }: Waiting, round: number): Key => ({
  pk: partitionKey('approval', workspace, run),
  sk: planAttempt === undefined ? String(round) : `${round}#${planAttempt}`,
});

async function wake(cloud: Cloud, approval: Approval | undefined): Promise<void> {
  if (approval?.token && approval.decision) await sendSuccess(cloud, approval.token);
}

export async function storeToken(cloud: Cloud, name: Waiting, round: number, token: string): Promise<void> {
  const set = { token, expires: expiry(cloud, OPEN_RUN_DAYS) };
  await wake(cloud, await updateItem<Approval>(cloud, keyOf(name, round), { set }));
}

/** Gives the decision that stands, which is the first. */
export async function decide(
  cloud: Cloud,
  run: Run,
  round: number,
  verdict: Verdict,
  by: Person,
  approvals?: readonly PlanApproval[],
): Promise<Decision> {
  const key = keyOf(run, round);
  const decision: Decision = { verdict, by, at: new Date().toISOString(), plan: roundOf(run, round)?.plan, approvals };
  const set = { decision, expires: expiry(cloud, OPEN_RUN_DAYS) };
  const approval =
    (await updateItem<Approval>(cloud, key, { set, when: { text: 'attribute_not_exists(decision)' } })) ??
    (await getItem<Approval>(cloud, key));
  await wake(cloud, approval);
  return approval!.decision!;
}

/** Each person has an attribute of the item, so that approvals which come at once can't overwrite each other. */
const PERSON = 'person';

export type Approved =
  | { readonly kind: 'refused'; readonly why: string }
  /** `lacking` is how many more people must approve. `run` shows who has. */
  | { readonly kind: 'counted'; readonly lacking: number; readonly run: Run };

/** Approves the plan that a run waits with, and lets the run go on once enough people have. A repeat adds nothing. */
export async function approvePlan(cloud: Cloud, run: Run, by: Person): Promise<Approved> {
  const record = run.rounds.at(-1)!;
  const { round, plan } = record;
  const why = whyNotApprover(run, record, by);
  if (why) return { kind: 'refused', why };
  let given: PlanApproval[] | undefined;
  let decision: Decision | undefined;
  if (record.approvalsRequired !== undefined) {
    const own: PlanApproval = { by, at: new Date().toISOString(), plan };
    const set = { [PERSON + sha256(identityOf(by)).slice(0, 32)]: own, expires: expiry(cloud, OPEN_RUN_DAYS) };
    const item = (await updateItem<Approval & Record<string, PlanApproval>>(cloud, keyOf(run, round), { set }))!;
    const all = Object.keys(item).flatMap((name) => (name.startsWith(PERSON) ? item[name]! : []));
    given = countedApprovals(run, record, plan, all);
    ({ decision } = item);
  }
  const lacking = given ? Math.max(0, approversNeeded(record) - given.length) : 0;
  if (lacking === 0) decision = await decide(cloud, run, round, 'approved', by, given);
  if (decision && decision.verdict !== 'approved')
    return { kind: 'refused', why: `The plan was already ${decision.verdict} by ${decision.by}.` };
  if (!given) return { kind: 'counted', lacking, run };
  const approvals = { round, given };
  await updateRun(cloud, { workspace: run.workspace, run: run.run }, { approvals });
  return { kind: 'counted', lacking, run: { ...run, approvals } };
}

export async function readDecision(cloud: Cloud, name: Waiting, round: number): Promise<Decision | undefined> {
  return (await getItem<Approval>(cloud, keyOf(name, round)))?.decision;
}
