import { setImmediate as turn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { runSchedule } from '../../lib/local/scheduler.ts';
import type { Step } from '../../lib/plan/model/step.ts';
import type { Slot } from '../../lib/run/steps/attempt.ts';

const stepsOf = (...afters: number[][]): Step[] =>
  afters.map((after, id) => ({ id, after, kind: 'create', address: `s${id}`, change: id, block: '', type: '' }));

async function schedule(steps: Step[], outcome: (id: number) => boolean, more = {}) {
  const started: number[] = [];
  let inFlight = 0;
  let most = 0;
  const errors = await runSchedule({
    steps,
    done: [],
    parallelism: 10,
    cancel: new AbortController().signal,
    async run({ id }) {
      started.push(id);
      most = Math.max(most, ++inFlight);
      await turn();
      inFlight--;
      return outcome(id);
    },
    ...more,
  });
  return { started, most, errors };
}

it("skips a failed step's dependents and no others", async () => {
  const { started } = await schedule(stepsOf([], [], [0], [1], [2, 3]), (id) => id !== 0);
  expect(started).toEqual([0, 1, 3]);
});

it('keeps to the parallelism', async () => {
  const { started, most } = await schedule(stepsOf([], [], [], [], []), () => true, { parallelism: 2 });
  expect([started.length, most]).toEqual([5, 2]);
});

it("doesn't repeat what an earlier try finished", async () => {
  expect((await schedule(stepsOf([], [0], [1]), () => true, { done: [0, 1] })).started).toEqual([2]);
});

it('starts nothing after the store has failed', async () => {
  const failure = new Error('full');
  const outcome = (id: number) => {
    if (id === 0) throw failure;
    return true;
  };
  expect(await schedule(stepsOf([], [], [1]), outcome)).toMatchObject({ started: [0, 1], errors: [failure] });
});

it('lets an object that an earlier try left in mid-change go on before any other under its rule', async () => {
  const limits = [{ rule: 0, max: 1 }];
  const steps = stepsOf([], [], [0], [1]).map((step) => ({ ...step, permit: { holder: step.id % 2, limits } }));
  expect((await schedule(steps, () => true, { done: [1] })).started).toEqual([3, 0, 2]);
});

describe('a slot whose step is storing its result', () => {
  /** What happens with one slot, in order. */
  async function withOneSlot(steps: Step[], store: (id: number) => unknown = () => turn(), more = {}) {
    const log: string[] = [];
    const { errors } = await schedule(steps, () => true, {
      parallelism: 1,
      async run({ id }: Step, slot: Slot) {
        log.push(`claim ${id}`);
        if ((await slot.whenFree?.()) === false) return false;
        log.push(`work ${id}`);
        slot.onStoring();
        await store(id);
        log.push(`end ${id}`);
        return true;
      },
      ...more,
    });
    return { log: log.join(', '), errors };
  }

  it('goes to a create, whose work waits for that result', async () => {
    expect((await withOneSlot(stepsOf([], [], []))).log).toBe(
      'claim 0, work 0, claim 1, end 0, work 1, claim 2, end 1, work 2, end 2',
    );
  });

  it('goes to no dependent, and to no other kind of step', async () => {
    const inTurn = 'claim 0, work 0, end 0, claim 1, work 1, end 1';
    expect((await withOneSlot(stepsOf([], [0]))).log).toBe(inTurn);
    expect((await withOneSlot(stepsOf([], []).map((step) => ({ ...step, kind: 'delete' })))).log).toBe(inTurn);
  });

  it('goes to nothing after a cancel', async () => {
    const cancel = new AbortController();
    const running = withOneSlot(stepsOf([], []), undefined, { cancel: cancel.signal });
    cancel.abort();
    expect((await running).log).toBe('claim 0, work 0, end 0');
  });

  it('lets that create do no work after a cancel or a failure of the store', async () => {
    const cancel = new AbortController();
    const cancelled = await withOneSlot(stepsOf([], []), () => cancel.abort(), { cancel: cancel.signal });
    expect(cancelled.log).toBe('claim 0, work 0, claim 1, end 0');
    const failed = await withOneSlot(stepsOf([], []), () => Promise.reject(new Error('full')));
    expect(failed.log).toBe('claim 0, work 0, claim 1');
  });

  it('is still awaited when the create fails first', async () => {
    const failures = [new Error('result'), new Error('claim')];
    const { errors } = await schedule(stepsOf([], [], []), () => true, {
      parallelism: 1,
      async run({ id }: Step, slot: Slot) {
        if (id === 0) await turn().then(slot.onStoring).then(turn);
        throw failures[id];
      },
    });
    expect(errors).toEqual(failures.toReversed());
  });
});
