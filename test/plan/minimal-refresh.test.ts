import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { cameAsPlanned } from '../../lib/evaluation/providers/fingerprint.ts';
import { encodePlan } from '../../lib/plan/model/file.ts';
import type { PoolOptions } from '../../lib/providers/pool.ts';
import type { PlanReply, Provider, ProviderPool } from '../../lib/providers/provider.ts';
import { planMarkdown } from '../../lib/render/markdown/plan.ts';
import { showPlanFile } from '../../lib/render/plan-file.ts';
import { nullValue, objectValue, stringValue, unknownValue } from '../../lib/values/build.ts';
import { STRING } from '../../lib/values/type.ts';
import { actions, engine } from '../engine.ts';
import { fakeProviderBlocks, installFakeProvider } from '../fake-provider/install.ts';
import { fakeWorld } from '../fake-provider/world.ts';

/** Every call to a configured provider, and a way to have it plan a change that nothing asked for. */
const seen = vi.hoisted(() => ({ calls: [] as string[], plansChange: false }));
vi.mock('../../lib/providers/pool.ts', async (original) => {
  const real = await original<typeof import('../../lib/providers/pool.ts')>();
  function changed(reply: PlanReply): PlanReply {
    if (!seen.plansChange || reply.value.kind !== 'object') return reply;
    return { ...reply, value: objectValue([...new Map(reply.value.entries).set('id', unknownValue(STRING))]) };
  }
  const watched = (provider: Provider) =>
    new Proxy(provider, {
      get(target, name: string) {
        const member = Reflect.get(target, name);
        if (typeof member !== 'function') return member;
        return (...given: unknown[]) => {
          seen.calls.push(name);
          const reply = member.apply(target, given);
          return name === 'plan' ? reply.then(changed) : reply;
        };
      },
    });
  return {
    createProviderPool(options: PoolOptions): ProviderPool {
      const pool = real.createProviderPool(options);
      return {
        ...pool,
        async configured(source, config) {
          const reply = await pool.configured(source, config);
          return { ...reply, provider: reply.provider && watched(reply.provider) };
        },
      };
    },
  };
});

const mirror = mkdtempSync(join(tmpdir(), 'stepform-mirror-'));
let binary: string;
beforeAll(async () => void (binary = await (await installFakeProvider(mirror)).executable()));
afterAll(() => rmSync(mirror, { recursive: true }));

const MINIMAL = { minimalRefresh: true } as const;
const object = (name: string, more = '') => `resource "fake_object" "${name}" {\n name = "${name}"\n ${more}\n}\n`;

async function applied(main: string) {
  const run = engine({ 'main.tf': main });
  const world = fakeWorld(run.path('world'));
  run.write({ 'provider.tf': fakeProviderBlocks(world.folder) });
  await run.init(mirror);
  await run.apply();
  /** The plan, with the names of the objects that it read. */
  async function plan() {
    const before = world.calls().length;
    const made = await run.plan(MINIMAL);
    const read = world
      .calls()
      .slice(before)
      .flatMap((call) => /^read (.*)/.exec(call)?.[1] ?? []);
    return { ...made, read: read.sort() };
  }
  const drift = (name: string, value: string) =>
    world.put({ ...world.objects().find((one) => one.name === name)!, value });
  return { run, world, plan, drift };
}

describe('-minimal-refresh', () => {
  it('calls providers only for the change and its source, and says what it trusted', async () => {
    const main = (edited: number) => `
      resource "null_resource" "first" { count = 50 }
      resource "null_resource" "second" {
        count    = 50
        triggers = { first = null_resource.first[count.index].id, edited = count.index == ${edited} }
      }`;
    const run = engine({ 'main.tf': main(-1) });
    await run.init();
    await run.apply();
    seen.calls = [];
    expect((await run.plan(MINIMAL)).trusted!.objects).toBe(100);
    expect(seen.calls).toEqual([]);

    run.write({ 'main.tf': main(7) });
    const plan = await run.plan(MINIMAL);
    expect(actions(plan)).toEqual(['null_resource.second[7]=delete-then-create']);
    expect(seen.calls).toEqual(['read', 'validate', 'plan', 'plan', 'read']);
    const at = plan.trusted!.checked!.earliest;
    expect(Date.now() - Date.parse(at)).toBeLessThan(600_000);
    const sentence = `Minimal refresh: trusted 98 objects without reading them, last checked at ${at}.`;
    expect(showPlanFile(encodePlan(plan), 'text')).toContain(sentence);
    expect(planMarkdown(plan)).toContain(sentence);
    expect(JSON.parse(showPlanFile(encodePlan(plan), 'json')).minimal_refresh).toEqual({
      trusted_objects: 98,
      earliest_check: at,
      latest_check: at,
    });
  });

  it('reads what a change takes values from, through locals and data sources, and plans with its drift', async () => {
    const others = `${object('a', 'value = "old"\n lifecycle { ignore_changes = [value] }')}${object('b')}${object('c')}
      locals { a = fake_object.a.value }
      data "fake_object" "b" { name = fake_object.b.name }\n`;
    const { run, plan, drift } = await applied(others);
    drift('a', 'new');
    drift('c', 'unseen');
    run.write({ 'main.tf': others + object('d', 'value = "${local.a} ${data.fake_object.b.name}"') });
    const made = await plan();
    expect(made.read).toEqual(['a', 'b']);
    expect(actions(made)).toEqual(['fake_object.d=create']);
    expect(showPlanFile(encodePlan(made), 'text')).toContain('"new b"');
    expect(made.trusted!.objects).toBe(1);
  });

  it("reads an object again if drift has changed its provider's configuration", async () => {
    const main = (value: string) => `${object('a', 'value = "/"\n lifecycle { ignore_changes = [value] }')}
      provider "fake" {
        alias  = "other"
        folder = "\${abspath("world")}\${fake_object.a.value}"
      }
      ${object('b', `provider = fake.other\n value = "${value}"`)}`;
    const { run, plan, drift } = await applied(main('old'));
    run.write({ 'main.tf': main('new') });
    drift('a', '/.');
    expect((await plan()).read).toEqual(['a', 'b', 'b']);
  });

  it('undoes drift that a refresh recorded, and reads an object whose state was edited', async () => {
    const { run, plan, drift } = await applied(object('a', 'value = "x"') + object('b') + object('c'));
    drift('a', 'y');
    await run.apply({ mode: 'refresh-only' });
    run.write({
      'terraform.tfstate': run.read('terraform.tfstate').replace(/("name":"b",[^\n]*?"revision":)1/, '$12'),
    });
    const made = await plan();
    expect([made.read, actions(made)]).toEqual([['a', 'b'], ['fake_object.a=update']]);
  });

  it("trusts nothing once the provider's configuration or binary differs", async () => {
    const { run, world, plan } = await applied(object('a'));
    run.write({ 'provider.tf': fakeProviderBlocks(run.path('another world')) });
    expect(actions(await plan())).toEqual(['fake_object.a=create']);
    run.write({ 'provider.tf': fakeProviderBlocks(world.folder), '.terraform': null, '.terraform.lock.hcl': null });
    appendFileSync(binary, '\n');
    await run.init(mirror);
    expect((await plan()).read).toEqual(['a']);
  });

  it('reads an object whose update was cut off, even after another apply', async () => {
    const main = (value: string) => object('a', `value = "${value}"`) + object('b');
    const { run, world, plan } = await applied(main('x'));
    run.write({ 'main.tf': main('y') });
    world.setFault('update', 'a', 'crash-after');
    expect((await run.tryApply()).status).toBe('failed');
    run.write({ 'main.tf': main('x') });
    expect((await plan()).read).toEqual(['a']);
    await run.apply({ targets: ['fake_object.b'] });
    expect(actions(await plan())).toEqual(['fake_object.a=update']);
  });

  it('keeps no fingerprint of a write-only value, and validates an ignored one', async () => {
    const main = (name: string) => `${object('a', 'token_wo = "hunter2"')}
      resource "fake_object" "b" {
        name = "${name}"
        lifecycle { ignore_changes = [name] }
      }`;
    const { run, plan } = await applied(main('b'));
    expect((await run.state()).objects.get('fake_object.a')!.extras!.checked).toBeUndefined();
    expect((await plan()).read).toEqual(['a']);
    run.write({ 'main.tf': main('') });
    await expect(plan()).rejects.toThrow('Invalid name');
  });

  it('follows a secret in the configuration of a provider, and keeps nothing of an ephemeral one', async () => {
    const { run, world, plan } = await applied(object('a'));
    const configure = (kind: string, folder: string) =>
      run.write({
        'provider.tf': `${fakeProviderBlocks('').replace('""', 'var.folder')}
          variable "folder" {\n ${kind} = true\n default = ${JSON.stringify(folder)}\n}`,
      });
    configure('sensitive', world.folder);
    await run.apply(MINIMAL);
    expect((await plan()).read).toEqual([]);
    configure('sensitive', `${world.folder}/`);
    expect((await plan()).read).toEqual(['a']);
    configure('ephemeral', world.folder);
    expect(await plan()).toMatchObject({ read: ['a'], edits: [] });
  });

  it('never trusts an object that follows the clock or a file', async () => {
    const run = engine({
      'main.tf': `
        resource "time_rotating" "a" { rotation_days = 1 }
        resource "time_static" "b" {}
        resource "local_file" "c" {
          filename = "c.txt"
          content  = "c"
        }`,
    });
    await run.init();
    await run.apply();
    run.write({ 'c.txt': null });
    const plan = await run.plan(MINIMAL);
    expect([plan.trusted!.objects, actions(plan)]).toEqual([1, ['local_file.c=create']]);
  });

  it('stops trusting an object whose provider has planned a change by itself', async () => {
    const run = engine({ 'main.tf': 'resource "terraform_data" "a" {}' });
    await run.apply();
    seen.plansChange = true;
    const plan = await run.plan().finally(() => (seen.plansChange = false));
    expect(actions(plan)).toEqual(['terraform_data.a=update']);
    await run.applySaved(plan);
    await run.apply(MINIMAL);
    expect((await run.state()).objects.get('terraform_data.a')!.extras).toMatchObject({ changesByItself: true });
    expect((await run.plan(MINIMAL)).trusted).toEqual({ objects: 0 });
  });

  it('trusts the first format of fingerprints', async () => {
    const state = readFileSync(join(import.meta.dirname, '..', 'fixtures', 'fingerprints-1.tfstate'), 'utf8');
    const run = engine({ 'main.tf': 'resource "terraform_data" "a" { input = "x" }', 'terraform.tfstate': state });
    expect((await run.plan(MINIMAL)).trusted!.objects).toBe(1);
    run.write({ 'terraform.tfstate': state.replace(/"at":"[^"]*"/, '"at":"[a link](there)"') });
    expect(planMarkdown(await run.plan(MINIMAL))).toContain('last checked at an unknown time.');
  });

  it('reads a state with no fingerprints in full, and a plain apply with no change leaves it as it is', async () => {
    const run = engine({ 'main.tf': 'resource "terraform_data" "a" { count = 2 }' });
    await run.apply();
    const older = run.read('terraform.tfstate').replaceAll(/,"checked":\{.*?\}|"checked":\{.*?\},/g, '');
    run.write({ 'terraform.tfstate': older });
    await run.apply();
    expect(run.read('terraform.tfstate')).toBe(older);
    expect((await run.plan(MINIMAL)).trusted).toEqual({ objects: 0 });
    await run.apply(MINIMAL);
    expect(await run.plan(MINIMAL)).toMatchObject({ trusted: { objects: 2 }, edits: [] });
  });
});

it.each([
  [stringValue('a'), stringValue('a'), true],
  [unknownValue(), stringValue('a'), true],
  [nullValue(), stringValue(''), true],
  [nullValue(), stringValue('a'), false],
  [stringValue('A'), stringValue('a'), false],
  [stringValue('a'), nullValue(), false],
])('tells whether the older SDK applied what it planned, case %#', (planned, result, expected) => {
  expect(cameAsPlanned(objectValue([['x', planned]]), objectValue([['x', result]]))).toBe(expected);
});
