import { SendTaskFailureCommand, SendTaskHeartbeatCommand, SendTaskSuccessCommand } from '@aws-sdk/client-sfn';
import { ignoring, type Cloud } from './cloud.ts';
import type { DetourName } from './machine/payload.ts';

/** It is no error that the token's state waits no longer. */
const ifOver = ignoring('TaskTimedOut', 'TaskDoesNotExist');

/** Resolves to whether the state was still waiting. */
export async function sendSuccess({ sfn }: Pick<Cloud, 'sfn'>, taskToken: string): Promise<boolean> {
  return (await sfn.send(new SendTaskSuccessCommand({ taskToken, output: '{}' })).catch(ifOver)) !== undefined;
}

/** Only the error's name goes into the execution's history, in the form that Lambda's errors have. */
export async function sendFailure({ sfn }: Cloud, taskToken: string, { name }: Error): Promise<void> {
  const error: DetourName = name === 'Queued' ? name : 'RunnerFailed';
  const cause = JSON.stringify({ errorMessage: `The runner ended with ${name}` });
  await sfn.send(new SendTaskFailureCommand({ taskToken, error, cause })).catch(ifOver);
}

export async function sendHeartbeat({ sfn }: Cloud, taskToken: string): Promise<void> {
  await sfn.send(new SendTaskHeartbeatCommand({ taskToken })).catch(ifOver);
}
