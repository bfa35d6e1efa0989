import { stepLeaseSeconds } from '../store/step-lease.ts';

/** In milliseconds. */
interface Timing {
  /** A runner that hasn't renewed its item for this long is dead. */
  readonly lease: number;
  /** Between two renewals, and two heartbeats. */
  readonly beat: number;
  /** What a state waits for a heartbeat. It outlasts the lease, so the state's retry finds a dead runner dead. */
  readonly silence: number;
  /** What a runner that was started early has for Fargate's start and its image's pull. */
  readonly start: number;
}

/** All follow from the length of a step's lease. */
export function runnerTiming(): Timing {
  const lease = stepLeaseSeconds() * 1000;
  return { lease, beat: lease / 6, silence: lease * 1.5, start: lease * 6 };
}
