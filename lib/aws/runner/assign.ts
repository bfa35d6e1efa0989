import { setTimeout } from 'node:timers/promises';
import type { Cloud } from '../cloud.ts';
import { Detour } from '../machine/payload.ts';
import { isAlive, RunnerPool, taskName, type Assignment } from './pool.ts';
import { sendSuccess } from '../task-tokens.ts';

export interface AssignJob extends Assignment {
  readonly op: 'assign';
  readonly token: string;
}

/** A runner wakes its task's dependents, and passes its slot on, a moment before it is free itself. */
const PATIENCE_MILLISECONDS = 3000;
const POLL_MILLISECONDS = 250;

/** Gives a task to a runner of its run, which will answer the token. Throws `NoRunner` if it has to start its own. */
export async function assign(cloud: Cloud, { input, index, seconds, token }: AssignJob): Promise<void> {
  const assignment = { input, index, seconds };
  const pool = new RunnerPool(cloud, { workspace: input.workspace, run: input.job.run });
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  const noRunner = async (why: string): Promise<never> => {
    await pool.noteWaiting(assignment);
    throw new Detour('NoRunner', why);
  };

  for (;;) {
    const { runners, free } = await pool.view();
    // The state is tried again when it hears no heartbeat, as while its runner is still starting.
    if (runners.some(({ finished }) => finished === taskName(assignment)))
      return void (await sendSuccess(cloud, token));
    const holders = runners.filter(({ task }) => task === taskName(assignment));
    const holder = holders.find(isAlive);
    if (holder) {
      if (await pool.addToken(holder.id, assignment, token)) return;
    } else if (holders.length > 0) {
      const late = holders.find(({ up }) => !up);
      if (!late || (await pool.withdraw(late.id, assignment)))
        return noRunner('Its runner has died, or never started.');
    } else if (free[0]) {
      if (await pool.assign(free[0].id, assignment, token)) return pool.countTask(assignment);
    } else if (Date.now() < deadline && runners.some((runner) => runner.up && isAlive(runner))) {
      await setTimeout(POLL_MILLISECONDS);
    } else {
      await pool.countTask(assignment);
      return noRunner('No runner is free.');
    }
  }
}
