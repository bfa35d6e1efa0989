import type { Step } from '../plan/model/step.ts';
import type { Slot } from '../run/steps/attempt.ts';
import { Permits } from './permits.ts';

export interface Schedule {
  readonly steps: readonly Step[];
  /** Steps that an earlier try finished. */
  readonly done: readonly number[];
  readonly parallelism: number;
  /** Once it is aborted, no more steps start. */
  readonly cancel: AbortSignal;
  /** Resolves to whether the step's dependents may run. */
  run(step: Step, slot: Slot): Promise<boolean>;
}

/**
 * Starts each step as soon as its own dependencies are done. Resolves once none is in flight, to the errors of any
 * calls that rejected; after the first of those, no more steps start.
 *
 * A create is given a slot while the step that has it is still storing its result, so that the create's claim can share
 * that write.
 */
export function runSchedule({ steps, done, parallelism, cancel, run }: Schedule): Promise<unknown[]> {
  const skip = new Set(done);
  const waitingFor = steps.map(({ after }) => after.length);
  const dependents = steps.map((): Step[] => []);
  for (const step of steps) for (const id of step.after) dependents[id]!.push(step);
  const ready: Step[] = [];
  const permits = new Permits(steps, done);
  const errors: unknown[] = [];
  let started = 0;
  let slotsInUse = 0;

  const release = (first: readonly Step[]): void => {
    const freed = [...first];
    for (const step of freed) {
      if (step.kind !== 'join' && !skip.has(step.id)) permits.take(step, () => ready.push(step));
      else for (const next of dependents[step.id]!) if (--waitingFor[next.id]! === 0) freed.push(next);
    }
  };
  const mayStart = (): boolean => !cancel.aborted && errors.length === 0;
  const nextToStart = (): Step | undefined => (mayStart() ? ready[started] : undefined);
  return new Promise((resolve) => {
    const start = (free?: Promise<void>): void => {
      const step = ready[started++]!;
      let passedOn = false;
      const onStoring = (): void => {
        passedOn = nextToStart()?.kind === 'create';
        if (passedOn) start(ended);
      };
      const ended: Promise<void> = run(step, { whenFree: free && (() => free.then(mayStart)), onStoring })
        .then(
          (ok) => {
            permits.end(step, ok);
            if (ok) release(dependents[step.id]!.filter((next) => --waitingFor[next.id]! === 0));
          },
          (thrown: unknown) => errors.push(thrown),
        )
        .then(async () => {
          await free;
          if (!passedOn) slotsInUse--;
          advance();
        });
    };
    const advance = (): void => {
      for (; slotsInUse < parallelism && nextToStart(); slotsInUse++) start();
      if (slotsInUse === 0) resolve(errors);
    };
    release(steps.filter(({ after }) => after.length === 0));
    advance();
  });
}
