import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { fileStorage, localStateFiles } from '../../lib/backend/file/storage.ts';
import { storageOn } from '../../lib/backend/journal/session.ts';
import type { StateFiles } from '../../lib/backend/journal/state-files.ts';
import { connect } from '../../lib/backend/s3/connection.ts';
import { isTransient } from '../../lib/backend/s3/failures.ts';
import { withoutSecrets } from '../../lib/evaluation/secrets.ts';
import { LIMITS } from '../../lib/limits.ts';
import type { StateEdit } from '../../lib/state/model.ts';
import type { StepRecord } from '../../lib/state/store.ts';
import { objectValue, stringValue } from '../../lib/values/build.ts';
import { mark } from '../../lib/values/marks.ts';
import { SENSITIVE } from '../../lib/values/value.ts';
import { folderWith } from '../files/folders.ts';
import { put, sampleObject, sampleRound } from '../state/samples.ts';
import { block, rootModule } from './folders.ts';
import { keysIn, LOCKED, UNLOCKED, version, writeAndClose } from './sessions.ts';

const DONE: StepRecord = { outcome: 'done', diagnostics: [] };
const attempt = (step: number) => ({ round: 'first', step, id: `attempt-${step}` });
const doubt = (name: string): StateEdit => ({
  kind: 'doubt',
  doubt: { address: `terraform_data.${name}`, since: 'then' },
});
const made = (name: string): StateEdit[] => [
  put(sampleObject(name)),
  { kind: 'clearDoubt', address: `terraform_data.${name}` },
];
const BEGIN: StateEdit[] = [version(1), { kind: 'unfinished', unfinished: sampleRound('first', 1) }];
const RESET = Object.assign(new Error('connection reset'), { code: 'ECONNRESET' });
const EXPIRED = Object.assign(new Error('the token has expired'), { name: 'ExpiredToken' });

/** A store whose writes fail with what `failure` returns, in a run that has begun to create `a` and `b`. */
async function running(halt?: AbortSignal) {
  const path = join(folderWith(), 'state');
  const files = localStateFiles(path, 'state');
  const outage = { failure: (): Error | undefined => undefined };
  const failing = async (write: () => Promise<void>) => {
    const failure = outage.failure();
    await (failure ? Promise.reject(failure) : write());
  };
  const stateFiles: StateFiles = {
    ...files,
    isTransient,
    writeState: (text, previous) => failing(() => files.writeState(text, previous)),
    async openJournal(length) {
      const sink = await files.openJournal(length);
      return { ...sink, append: (text) => failing(() => sink.append(text)) };
    },
  };
  const directory = folderWith();
  const errored = join(directory, 'errored.tfstate');
  const storage = storageOn(stateFiles, errored);
  const said: string[] = [];
  const options = { ...LOCKED, halt, onWait: (message: string) => void said.push(message) };
  const session = await storage.open(options);
  await session.state.write(BEGIN);
  await Promise.all([session.state.claim(attempt(0), [doubt('a')]), session.state.claim(attempt(1), [doubt('b')])]);
  return { outage, session, storage, said, options, directory, errored, path, elsewhere: fileStorage(path) };
}

/** The store stayed down to the end of the run, in which `a` was made and `b` never reported. */
async function stranded() {
  const run = await running();
  run.outage.failure = () => EXPIRED;
  await run.session.state.finish(attempt(0), DONE, made('a'));
  await expect(run.session.close()).rejects.toThrow(/token has expired[^]*safe in errored.tfstate/);
  run.outage.failure = () => undefined;
  return run;
}

describe('a store that fails for a while', () => {
  it('is tried again, with a message, and the run goes on', async () => {
    const { outage, session, said, errored, elsewhere } = await running();
    let failures = 2;
    outage.failure = () => (failures-- > 0 ? RESET : undefined);
    await session.state.finish(attempt(0), DONE, made('a'));
    expect(said).toEqual([expect.stringMatching(/connection reset. Retrying/), expect.stringMatching(/answers again/)]);
    expect((await session.state.claim(attempt(2), [])).kind).toBe('claimed');
    failures = 1;
    await session.close();
    expect([await keysIn(elsewhere), existsSync(errored)]).toEqual([['terraform_data.a'], false]);
  });

  it('is given up on at a halt, starts no more steps, and still gets the results if it is back by the end', async () => {
    const halt = new AbortController();
    const { outage, session, errored, elsewhere } = await running(halt.signal);
    outage.failure = () => (halt.abort(), RESET);
    await session.state.finish(attempt(0), DONE, made('a'));
    outage.failure = () => undefined;
    await expect(session.state.claim(attempt(2), [])).rejects.toThrow(/connection reset/);
    await session.state.finish(attempt(1), DONE, made('b'));
    expect(await keysIn(fileStorage(errored))).toEqual(['terraform_data.a', 'terraform_data.b']);
    await session.close();
    expect([await keysIn(elsewhere), existsSync(errored)]).toEqual([['terraform_data.a', 'terraform_data.b'], false]);
  });

  it('is given up on after two minutes', async () => {
    const { outage, session, errored } = await running();
    const now = vi.spyOn(Date, 'now');
    onTestFinished(() => now.mockRestore());
    outage.failure = () => (now.mockReturnValue(Date.now() + 121_000), RESET);
    await session.state.finish(attempt(0), DONE, made('a'));
    await expect(session.close()).rejects.toThrow(/safe in errored.tfstate/);
    expect(existsSync(errored)).toBe(true);
  });

  it('is asked only twice when it never answers', async () => {
    let requests = 0;
    const server = createServer((socket) => void (requests++, socket.resume()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const { s3 } = await connect({ region: 'us-east-1', endpoint, access_key: 'a', secret_key: 'b' }, {});
    (s3.config.requestHandler as unknown as Record<string, (...args: unknown[]) => void>).updateHttpClientConfig!(
      'socketTimeout',
      200,
    );
    const thrown = await s3.send(new GetObjectCommand({ Bucket: 'states', Key: 'key' })).catch((one: Error) => one);
    expect([String(thrown), isTransient(thrown), requests]).toEqual([expect.stringMatching(/didn't answer/), true, 2]);
  });
});

describe('errored.tfstate', () => {
  it('is read with the state, and folded in by the next holder of the lock', async () => {
    const { storage, errored, elsewhere, options, said } = await stranded();
    expect([await keysIn(storage), await keysIn(elsewhere)]).toEqual([['terraform_data.a'], []]);
    await (await storage.open(UNLOCKED)).close();
    expect(existsSync(errored)).toBe(true);

    await (await storage.open(options)).close();
    expect([said, existsSync(errored)]).toEqual([[expect.stringMatching(/Folding in errored.tfstate/)], false]);
    const after = await elsewhere.open(LOCKED);
    const { objects, doubts } = await after.state.read();
    expect([...objects.keys(), ...doubts.keys()]).toEqual(['terraform_data.a', 'terraform_data.b']);
    expect(await after.state.readSteps('first')).toEqual(new Map([[0, DONE]]));
    await after.close();
  });

  it("goes into the journal with the next run's first write, even after a plan from another folder", async () => {
    const { storage, errored, elsewhere } = await stranded();
    await (await elsewhere.open(LOCKED)).close();
    const next = await storage.open(LOCKED);
    await next.state.write([version(2)]);
    expect([await keysIn(elsewhere), existsSync(errored)]).toEqual([['terraform_data.a'], false]);
    await next.close();
  });

  it('is kept and named, and not folded in, once the state has moved on', async () => {
    const { storage, errored, elsewhere, options, said } = await stranded();
    await writeAndClose(elsewhere, [version(2), put(sampleObject('c'))]);
    const next = await storage.open(options);
    await next.state.write([version(3)]);
    await next.close();
    expect(said).toEqual([expect.stringMatching(/not folded in. The state lacks its terraform_data.a\./)]);
    expect([await keysIn(storage), existsSync(errored)]).toEqual([['terraform_data.c'], true]);
  });

  it('goes along when the state is migrated to another backend', async () => {
    const { path, errored } = await stranded();
    const { directory, init, declare, open } = rootModule(block('local', `path = "${path}"`));
    await init();
    renameSync(errored, join(directory, 'errored.tfstate'));
    declare(block('local', 'path = "new.tfstate"'));
    await init({ forceCopy: true });
    expect(existsSync(join(directory, 'errored.tfstate'))).toBe(false);
    expect(await keysIn((await open()).storage('default'))).toEqual(['terraform_data.a']);
  });

  it('of another engine is set aside, not overwritten', async () => {
    const { outage, session, errored, directory } = await running();
    writeFileSync(errored, 'theirs');
    outage.failure = () => EXPIRED;
    await session.state.finish(attempt(0), DONE, made('a'));
    outage.failure = () => undefined;
    await session.close();
    expect(readdirSync(directory).map((name) => readFileSync(join(directory, name), 'utf8'))).toEqual(['theirs']);
  });
});

it('a state past its limit starts no more creates, stays readable, and is written once it is smaller', async () => {
  const limit = LIMITS.stateBytes;
  onTestFinished(() => void Object.assign(LIMITS, { stateBytes: limit }));
  Object.assign(LIMITS, { stateBytes: 2000 });
  const { session, storage } = await running();
  await session.state.finish(attempt(0), DONE, [put(sampleObject('a', { attributes: `{"a":"${'x'.repeat(2000)}"}` }))]);
  await expect(session.state.claim(attempt(2), [doubt('c')])).rejects.toThrow(/limit of 2000 bytes/);
  await expect(session.close()).rejects.toThrow(/limit of 2000 bytes[^]*safe in state.journal/);
  expect(await keysIn(storage)).toEqual(['terraform_data.a']);
  await writeAndClose(storage, [version(2), { kind: 'remove', key: 'terraform_data.a' }]);
  expect(await keysIn(storage)).toEqual([]);
});

it("a result that is printed leaves out a provider's unmarked copies of its secrets", () => {
  const [secret, copy] = [mark(stringValue('abc'), SENSITIVE), objectValue([['nested', stringValue('abc')]])];
  const object = objectValue(Object.entries({ id: stringValue('abcd'), input: secret, output: copy }));
  expect(withoutSecrets(object)).toBe('{"id":"abcd"}');
});

describe('a state that is a link', () => {
  function linked() {
    const folder = folderWith();
    for (const name of ['one', 'two']) symlinkSync('target', join(folder, name));
    return { folder, storageAt: (name: string) => fileStorage(join(folder, name)) };
  }

  it("shares its target's lock and journal, even before the target exists", async () => {
    const { storageAt } = linked();
    const session = await storageAt('one').open(LOCKED);
    await session.state.write([version(1), ...made('a')]);
    await expect(storageAt('two').open(LOCKED)).rejects.toThrow(/is locked by/);
    expect(await keysIn(storageAt('two'))).toEqual(['terraform_data.a']);
    await session.close();
    expect(await keysIn(storageAt('target'))).toEqual(['terraform_data.a']);
  });

  it('still reads a journal and artifacts that lie beside the link', async () => {
    const { folder, storageAt } = linked();
    const killed = await storageAt('one').open(UNLOCKED);
    const files = await killed.artifacts.put(Buffer.from('files'));
    await killed.state.write([version(1), put(sampleObject('a', { extras: { files } }))]);
    for (const end of ['.journal', '.artifacts']) renameSync(join(folder, `target${end}`), join(folder, `one${end}`));
    const next = await storageAt('one').open(LOCKED);
    expect(String(await next.artifacts.get(files))).toBe('files');
    await next.close();
    expect([await keysIn(storageAt('two')), existsSync(join(folder, 'one.journal'))]).toEqual([
      ['terraform_data.a'],
      false,
    ]);
  });
});

it('refuses a claim that waited behind a write that failed, though the store works again', async () => {
  const path = join(folderWith(), 'state');
  const files = localStateFiles(path, 'state');
  let claimed: Promise<unknown> | undefined;
  const session = await storageOn({
    ...files,
    async openJournal(length) {
      const sink = await files.openJournal(length);
      async function append(text: string) {
        if (!text.includes('"outcome"')) return sink.append(text);
        claimed = session.state.claim(attempt(1), [doubt('b')]).catch((thrown) => thrown.message);
        await new Promise(setImmediate);
        throw new Error('no space left');
      }
      return { ...sink, append };
    },
  }).open(LOCKED);
  await session.state.write(BEGIN);
  await expect(session.state.finish(attempt(0), DONE, made('a'))).rejects.toThrow('no space left');
  expect(await claimed).toContain('no space left');
  await session.close();
  expect((await fileStorage(path).read()).doubts.size).toBe(0);
});
