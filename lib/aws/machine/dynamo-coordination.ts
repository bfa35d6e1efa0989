import { createHash, randomBytes } from 'node:crypto';
import type { SFNClient } from '@aws-sdk/client-sfn';
import {
  deleteItem,
  getItem,
  putItem,
  queryAll,
  queryItems,
  roundExpiry,
  updateItem,
  type Key,
  type Table,
  type Update,
} from '../store/table.ts';
import { sendSuccess } from '../task-tokens.ts';
import type { RoundCoordination, PoolState } from './coordination.ts';
import { coordinationKey, gateKey } from './payload.ts';

interface PoolItem {
  readonly holders?: ReadonlySet<string>;
  readonly waking?: ReadonlySet<string>;
  readonly contested?: boolean;
  /** How many times a task has left it for good. */
  readonly endings?: number;
}

const POOL_FIELDS: readonly (keyof PoolItem)[] = ['holders', 'waking', 'contested', 'endings'];
const STOPPED = 'stopped#';
/** Release 0.1 named a waiter by its time and then its task. */
const WAITER_BY_TIME = /#\d{13}#\d+$/;
const HAS_ROOM = '(attribute_not_exists(holders) OR size(holders) < :capacity)';

const poolState = ({ holders = new Set(), waking = new Set(), contested = false }: PoolItem): PoolState => ({
  holders,
  // A worker of an earlier version leaves a holder that it releases in this set.
  waking: new Set([...waking].filter((holder) => holders.has(holder))),
  contested,
});
/** The queue is in the order of the layout. */
const waiterPrefix = (pool: string, task?: number): string =>
  `waiter#${pool}#${task === undefined ? '' : `${String(task).padStart(7, '0')}#`}`;

export function dynamoCoordination(
  cloud: Table & { readonly sfn: SFNClient },
  workspace: string,
  round: string,
): RoundCoordination {
  const pk = coordinationKey(workspace, round);
  const put = (sk: string, fields: object = {}): Promise<void> =>
    putItem(cloud, { pk, sk }, { ...fields, expires: roundExpiry() });
  const update = <T>(sk: string, change: Update): Promise<T | undefined> =>
    updateItem<T>(cloud, { pk, sk }, { ...change, set: { ...change.set, expires: roundExpiry() } });
  const readPool = async (name: string): Promise<PoolItem> =>
    (await getItem<PoolItem>(cloud, { pk, sk: `pool#${name}` }, POOL_FIELDS)) ?? {};
  const hasEnded: RoundCoordination['hasEnded'] = async ({ name }, task) =>
    (await getItem(cloud, { pk, sk: `ended#${name}#${task}` })) !== undefined;
  const resume: RoundCoordination['resume'] = (taskToken) => sendSuccess(cloud, taskToken);

  return {
    stop: (task) => put(`${STOPPED}${task}`),
    async stopped() {
      const items = await queryAll<Key>(cloud, pk, STOPPED);
      return new Set(items.map(({ sk }) => Number(sk.slice(STOPPED.length))));
    },
    async arrive(gate, task) {
      const add = { arrived: new Set([task]) };
      const { arrived, taskToken } = (await update<{ arrived: Set<number>; taskToken?: string }>(gateKey(gate), {
        add,
      }))!;
      return { arrived: arrived.size, token: taskToken };
    },
    open: async (gate) => (await update<{ taskToken?: string }>(gateKey(gate), { set: { opened: true } }))!.taskToken,
    read: async ({ name }) => poolState(await readPool(name)),
    // A task that ends writes an item of its own and then counts its ending, so if the count is as it was before that
    // item was found missing, the task's release is still to come.
    async acquire({ name, capacity }, holder, task, wakes) {
      for (;;) {
        const pool = await readPool(name);
        if (pool.holders?.has(holder)) return poolState(pool);
        if (await hasEnded({ name, capacity }, task)) return poolState(pool);
        if ((pool.holders?.size ?? 0) >= capacity) return undefined;
        const when = {
          text: `${HAS_ROOM} AND (attribute_not_exists(endings) OR endings = :endings)`,
          values: { ':capacity': capacity, ':endings': pool.endings ?? 0 },
        };
        const add = { holders: new Set([holder]), ...(wakes && pool.contested && { waking: new Set([holder]) }) };
        const taken = await update<PoolItem>(`pool#${name}`, { add, when });
        if (taken) return poolState(taken);
      }
    },
    async give({ name, capacity }, holder, instead) {
      // By it, the SDK's retry of a call whose answer was lost succeeds again.
      const call = randomBytes(6).toString('base64url');
      const [hasPlace, values] =
        instead === undefined
          ? [HAS_ROOM, { ':capacity': capacity }]
          : ['contains(holders, :instead) AND NOT contains(promised, :instead)', { ':instead': instead }];
      const given = await update<PoolItem>(`pool#${name}`, {
        set: { lastCall: call },
        add: {
          holders: new Set([holder]),
          waking: new Set([holder]),
          ...(instead && { promised: new Set([instead]) }),
        },
        when: {
          text: `(contains(holders, :holder) AND lastCall = :call) OR (NOT contains(holders, :holder) AND ${hasPlace})`,
          values: { ...values, ':holder': holder, ':call': call },
        },
      });
      return given && poolState(given);
    },
    hasEnded,
    async markAwake({ name }, holder) {
      await update(`pool#${name}`, { delete: { waking: new Set([holder]) } });
    },
    markEnded: ({ name }, task) => put(`ended#${name}#${task}`),
    async release({ name }, holders, ended) {
      const leaving = new Set(holders);
      const change = {
        delete: { holders: leaving, waking: leaving, promised: leaving },
        ...(ended && { add: { endings: 1 } }),
      };
      return poolState((await update<PoolItem>(`pool#${name}`, change))!);
    },
    async enqueue({ name }, task, token) {
      // Named after the token too, so that a late delivery of an earlier wait doesn't replace this one.
      const wait = createHash('sha256').update(token).digest('hex').slice(0, 16);
      await put(waiterPrefix(name, task) + wait, { taskToken: token });
      return poolState((await update<PoolItem>(`pool#${name}`, { set: { contested: true } }))!);
    },
    enqueueGate: ({ name }, task) => put(`${waiterPrefix(name, task)}gate`),
    async waiters({ name }, limit, task) {
      const query = { prefix: waiterPrefix(name, task), limit, fields: ['sk', 'taskToken'] };
      for (;;) {
        const { items } = await queryItems<Key & { taskToken?: string }>(cloud, pk, query);
        const old = items.filter(({ sk }) => WAITER_BY_TIME.test(sk));
        if (old.length === 0)
          return items.map(({ sk, taskToken }) => ({ key: sk, task: Number(sk.split('#').at(-2)), token: taskToken }));
        // Once woken, each takes a place or queues again.
        await Promise.all(old.map(({ sk, taskToken }) => resume(taskToken!).then(() => deleteItem(cloud, { pk, sk }))));
      }
    },
    dequeue: ({ key }) => deleteItem(cloud, { pk, sk: key }),
    resume,
  };
}
