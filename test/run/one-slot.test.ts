import { expect, it, vi } from 'vitest';
import { engine } from '../engine.ts';
import { describeWithToolbox } from '../toolbox.ts';

async function threeObjects() {
  const app = engine({ 'main.tf': 'resource "null_resource" "r" { count = 3 }' });
  await app.init();
  const steps = () => app.events.flatMap((event) => ('step' in event ? `${event.type} ${event.step.id}` : []));
  return { app, steps };
}

describeWithToolbox('creates with -parallelism=1', () => {
  it('each start after the one before has ended', async () => {
    const { app, steps } = await threeObjects();
    await app.apply({ parallelism: 1 });
    expect(steps()).toEqual([0, 1, 2].flatMap((id) => [`step-start ${id}`, `step-end ${id}`]));
  });

  it('stop at a cancel that comes after the next was claimed, and leave it in no doubt', async () => {
    const { app, steps } = await threeObjects();
    const cancel = new AbortController();
    const push = app.events.push.bind(app.events);
    vi.spyOn(app.events, 'push').mockImplementation((event) => {
      if (event.type === 'step-end') cancel.abort();
      return push(event);
    });
    const { status, rounds } = await app.tryApply({ parallelism: 1, cancel: cancel.signal });
    expect([status, rounds[0].skipped.length, rounds[0].doubts]).toEqual(['cancelled', 2, []]);
    expect(steps()).toEqual(['step-start 0', 'step-end 0']);
    expect((await app.resume()).status).toBe('succeeded');
    expect(await app.addresses()).toHaveLength(3);
  });
});
