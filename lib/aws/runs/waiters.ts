import { partitionKey } from '../../protocol/storage-keys.ts';
import type { Cloud } from '../cloud.ts';
import { expiry, putItem, queryAll } from '../store/table.ts';
import { sendSuccess } from '../task-tokens.ts';
import { sha256 } from './stored/objects.ts';
import type { RunName } from './run.ts';

const PREFIX = 'waiter#';
const partition = ({ workspace, run }: RunName): string => partitionKey('approval', workspace, run);

/** Each token has an item of its own, so that a late delivery can't put an old one in the place of a new one. */
export const addWaiter = (cloud: Cloud, awaited: RunName, token: string): Promise<void> =>
  putItem(cloud, { pk: partition(awaited), sk: PREFIX + sha256(token) }, { token, expires: expiry(cloud) });

/** Call it after the run's record has changed. A run that is woken looks again, so waking one twice does no harm. */
export async function wakeWaiters(cloud: Cloud, awaited: RunName): Promise<void> {
  const waiters = await queryAll<{ token: string }>(cloud, partition(awaited), PREFIX);
  await Promise.all(waiters.map(({ token }) => sendSuccess(cloud, token)));
}
