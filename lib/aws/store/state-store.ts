import { randomUUID } from 'node:crypto';
import { fail } from '../../diagnostics/diagnostic.ts';
import { partitionKey } from '../../protocol/storage-keys.ts';
import {
  applyEdit,
  emptyState,
  objectKey,
  type ObjectKey,
  type State,
  type StateEdit,
  type StoredObject,
} from '../../state/model.ts';
import {
  StaleWriteError,
  type Attempt,
  type Claim,
  type PriorObjects,
  type StateStore,
  type StepRecord,
} from '../../state/store.ts';
import {
  Bodies,
  editedObject,
  hasBody,
  hasRevision,
  lastEdits,
  OBJECT_ITEMS,
  objectItems,
  revisionOf,
  sortKey,
  STATE_FIELDS,
  type Body,
  type StateItem,
} from './items.ts';
import type { Location } from './location.ts';
import { recordOfWrite, writtenSince, type Snapshot } from './snapshot.ts';
import { stepLeaseSeconds } from './step-lease.ts';
import {
  allPages,
  backOff,
  chunks,
  getItem,
  getItems,
  NO_ITEM,
  queryAll,
  queryAround,
  transact,
  TRANSACTION_ITEMS,
  updateItem,
  type Key,
  type Write,
} from './table.ts';

/**
 * Every `write` replaces this item, and no step touches it. A write too large for a transaction takes effect when its
 * edits are stored here as `pending`: readers lay them over the other items, and the next writer completes them.
 */
interface Head {
  readonly revision: string;
  readonly pending: readonly StateEdit[];
  /** For each pending edit, the revision of the object that it replaces, or null. Earlier versions stored none. */
  readonly replaces?: readonly (string | null)[];
}

/** A step's lease, and then its result. */
interface StepItem extends Body, Key {
  readonly attempt?: string;
  readonly leaseEnd?: number;
  readonly takenOver?: boolean;
  readonly outcome?: StepRecord['outcome'];
}

export interface StoreOptions {
  /** The run that writes. Unless it holds the workspace's lock at that moment, `write` and `closeRound` fail. */
  readonly holder?: string;
  readonly leaseSeconds?: number;
  /** Spares `read` the objects that haven't been written since. With no `holder`, only while nothing has been. */
  readonly snapshot?: () => Promise<Snapshot | undefined>;
}

const HEAD = 'head';
const CLOSED = 'closed';
const RENEWALS_PER_LEASE = 3;
/** The head and the lock take the other two places. */
const EDITS_PER_TRANSACTION = TRANSACTION_ITEMS - 2;

export const lockKey = (workspace: string): Key => ({ pk: partitionKey('lock', workspace), sk: 'lock' });

/** The revision of the doubt that a step records, whichever attempt at it does so. */
const stepRevision = ({ round, step }: Attempt): string => `${round}#${step}`;

export class DynamoStateStore implements StateStore {
  private readonly pk: string;
  private readonly bodies: Bodies;
  private readonly holder: string | undefined;
  private readonly leaseMilliseconds: number;
  private readonly heartbeats = new Map<string, NodeJS.Timeout>();
  private loadSnapshot: StoreOptions['snapshot'];
  private snapshot: Snapshot | undefined;

  constructor(
    private readonly location: Location,
    { holder, leaseSeconds = stepLeaseSeconds(), snapshot }: StoreOptions = {},
  ) {
    this.pk = partitionKey('state', location.workspace);
    this.bodies = new Bodies(location);
    this.holder = holder;
    this.leaseMilliseconds = leaseSeconds * 1000;
    this.loadSnapshot = snapshot;
  }

  async read(): Promise<State> {
    this.snapshot ??= await this.loadSnapshot?.();
    const { snapshot } = this;
    const state = snapshot && (await this.betweenWrites(() => this.readSince(snapshot)));
    if (state) return state;
    this.dropSnapshot();
    return this.fold(
      await this.betweenWrites(() => allPages<StateItem>(this.location, this.pk, { fields: STATE_FIELDS })),
    );
  }

  /** All of the state but its objects, at a cost that doesn't grow with them. */
  async readWithoutObjects(): Promise<Omit<State, 'objects'>> {
    return this.betweenWrites(() => this.readAroundObjects());
  }

  /** Pages are read one after another, so they belong together only if no write came between them. */
  private async betweenWrites<T>(read: () => Promise<T>): Promise<T> {
    const content = (head: Body | undefined): string | undefined => head?.body ?? head?.blob;
    for (let attempt = 1; ; attempt++) {
      const before = await this.head();
      const result = await read();
      if (content(before) === content(await this.head())) return result;
      await backOff(attempt);
    }
  }

  private async readAroundObjects(): Promise<State> {
    return this.fold(await queryAround<StateItem>(this.location, this.pk, ...OBJECT_ITEMS));
  }

  /** Doubts are read before objects, as in a whole read, so a create that ends meanwhile shows as one or the other. */
  private async readSince(snapshot: Snapshot): Promise<State | undefined> {
    const state = await this.readAroundObjects();
    // A planner may not read what steps have recorded.
    if (!this.holder && state.revision !== snapshot.revision) return undefined;
    const written = await writtenSince(this.location, snapshot, state.revision);
    if (!written) return undefined;
    const keys = [...written].map((sk) => ({ pk: this.pk, sk }));
    const { objects } = await this.fold(await getItems(this.location, keys));
    for (const object of snapshot.objects) {
      const key = objectKey(object);
      if (!written.has(sortKey('object', key))) objects.set(key, object);
    }
    return { ...state, objects };
  }

  private dropSnapshot(): void {
    this.snapshot = this.loadSnapshot = undefined;
  }

  async readVersion(): Promise<Pick<State, 'lineage' | 'serial'>> {
    const { lineage, serial } = await this.readSome(['version']);
    return { lineage, serial };
  }

  async readObjects(keys: readonly ObjectKey[]): Promise<Map<ObjectKey, StoredObject>> {
    if (keys.length === 0) return new Map();
    const { objects } = await this.readSome(keys.map((key) => sortKey('object', key)));
    return new Map(keys.flatMap((key) => (objects.has(key) ? [[key, objects.get(key)!]] : [])));
  }

  /** With no edits, it only completes a large write whose writer died. */
  async write(edits: readonly StateEdit[], basis?: State): Promise<void> {
    const before = await this.completePending(await this.head());
    if (edits.length === 0) return;
    basis ??= await this.read();
    if (before?.head.revision !== basis.revision) throw new StaleWriteError();

    const revision = randomUUID();
    const last = lastEdits(edits);
    const replaces = last.map((edit) => basis.objects.get(editedObject(edit) ?? '')?.revision ?? null);
    const fits = last.length <= EDITS_PER_TRANSACTION;
    const head: Head = fits ? { revision, pending: [] } : { revision, pending: last, replaces };
    const body = await this.bodies.encode(head);
    const isRecorded = this.snapshot && before && last.length < EDITS_PER_TRANSACTION;
    const refused = await this.transactAsHolder([
      { kind: 'put', key: this.headKey(), fields: body, when: before ? hasBody(before.body) : NO_ITEM },
      ...(fits ? await this.writesOf({ revision, pending: last, replaces }) : []),
      ...(isRecorded ? [recordOfWrite(this.location.workspace, before.head.revision, revision, last)] : []),
    ]);
    if (refused.length > 0) {
      // A late result of an earlier round may be why, and only the table shows that.
      this.dropSnapshot();
      throw new StaleWriteError();
    }
    if (!fits) await this.completePending(body);
  }

  async closeRound(round: string): Promise<void> {
    await this.transactAsHolder([{ kind: 'put', key: this.closedKey(round), fields: {} }]);
  }

  /**
   * It writes and then looks for the round's closing, while the next round closes it and then reads, so one of the two
   * sees the other. A condition in the write would have all of a round's claims collide on one item.
   */
  async claim(attempt: Attempt, intent: readonly StateEdit[]): Promise<Claim> {
    const isClosed = async (): Promise<boolean> =>
      (await getItem(this.location, this.closedKey(attempt.round))) !== undefined;
    // Only to spare the user a doubt about a create that was never sent.
    if (intent.length > 0 && (await isClosed())) return { kind: 'closed' };
    const claim = await this.lease(attempt, intent);
    if (claim.kind !== 'claimed') return claim;
    if (await isClosed()) return { kind: 'closed' };
    this.keepRenewing(attempt);
    return claim;
  }

  private async lease(attempt: Attempt, intent: readonly StateEdit[]): Promise<Claim> {
    if (objectItems(intent).length > 0) throw new Error("A claim can't write an object");
    const key = this.stepKey(attempt);
    const writes = await Promise.all(intent.map((edit) => this.bodies.write(this.pk, edit, stepRevision(attempt))));
    let lapsed: StepItem | undefined;
    for (;;) {
      const takenOver = lapsed !== undefined;
      const fields = { attempt: attempt.id, leaseEnd: this.leaseEnd(), takenOver };
      const values = { ':attempt': lapsed?.attempt, ':leaseEnd': lapsed?.leaseEnd };
      const when = lapsed ? { text: 'attempt = :attempt AND leaseEnd = :leaseEnd', values } : NO_ITEM;
      const refused = await transact(this.location, [{ kind: 'put', key, fields, when }, ...writes]);
      if (refused.length === 0) return { kind: 'claimed', takenOver };

      lapsed = (await getItem<StepItem>(this.location, key))!;
      if (lapsed.outcome) return { kind: 'finished', record: await this.bodies.decode<StepRecord>(lapsed) };
      // The write went through, its answer was lost, and it was sent again.
      if (lapsed.attempt === attempt.id) return { kind: 'claimed', takenOver: lapsed.takenOver! };
      if (lapsed.leaseEnd! > Date.now()) return { kind: 'busy' };
    }
  }

  async finish(
    attempt: Attempt,
    record: StepRecord,
    edits: readonly StateEdit[],
    priors: PriorObjects = new Map(),
  ): Promise<StepRecord> {
    try {
      const fields = { ...(await this.bodies.encode(record)), outcome: record.outcome, finishedBy: attempt.id };
      const replacing: Write = {
        kind: 'put',
        key: this.stepKey(attempt),
        fields,
        when: {
          text: 'attribute_not_exists(outcome) OR (outcome <> :done AND (attribute_not_exists(finishedBy) OR finishedBy <> :id))',
          values: { ':done': 'done', ':id': attempt.id },
        },
      };
      // Only a step's first result names the objects that it wrote: a later one doesn't know all that the step did.
      let result: Write = {
        ...replacing,
        fields: { ...fields, objects: objectItems(edits) },
        when: { text: 'attribute_not_exists(outcome)' },
      };
      let writes = await Promise.all(lastEdits(edits).map((edit) => this.stepWrite(attempt, edit, priors)));
      for (;;) {
        const refused = await transact(this.location, [result, ...writes]);
        if (refused.length === 0) return record;
        if (refused.includes(replacing))
          return await this.bodies.decode((await getItem<Body>(this.location, result.key))!);
        if (refused.includes(result)) {
          result = replacing;
          continue;
        }
        if (refused.some(({ key }) => key.sk.startsWith('object'))) throw new StaleWriteError();
        // The doubt at this address is about a later create, or is gone.
        writes = writes.filter((write) => !refused.includes(write));
      }
    } finally {
      clearInterval(this.heartbeats.get(attempt.id));
      this.heartbeats.delete(attempt.id);
    }
  }

  private async stepWrite(attempt: Attempt, edit: StateEdit, priors: PriorObjects): Promise<Write> {
    const write = await this.bodies.write(this.pk, edit, attempt.id);
    if (edit.kind === 'clearDoubt') return { ...write, when: hasRevision(stepRevision(attempt)) };
    const key = editedObject(edit);
    return key === undefined ? write : { ...write, when: hasRevision(priors.get(key)?.revision ?? null) };
  }

  async readSteps(round: string): Promise<Map<number, StepRecord>> {
    const finished = (await queryAll<StepItem>(this.location, this.stepsKey(round))).filter((item) => item.outcome);
    return new Map(
      await Promise.all(
        finished.map(async (item) => [Number(item.sk), await this.bodies.decode<StepRecord>(item)] as const),
      ),
    );
  }

  /** Lets the leases of unfinished steps run out. */
  close(): void {
    for (const timer of this.heartbeats.values()) clearInterval(timer);
    this.heartbeats.clear();
  }

  private async transactAsHolder(writes: readonly Write[]): Promise<Write[]> {
    if (this.holder === undefined) return transact(this.location, writes);
    const when = { text: 'holder.#run = :run', values: { ':run': this.holder } };
    const lock: Write = { kind: 'check', key: lockKey(this.location.workspace), when };
    const refused = await transact(this.location, [...writes, lock]);
    if (refused.includes(lock))
      fail('The state lock was lost', `The run ${this.holder} no longer holds it, so it has written nothing more.`);
    return refused;
  }

  private writesOf({ revision, pending, replaces }: Head): Promise<Write[]> {
    return Promise.all(
      pending.map(async (edit, place) => ({
        ...(await this.bodies.write(this.pk, edit, revision)),
        ...(replaces && editedObject(edit) !== undefined && { when: hasRevision(replaces[place]!) }),
      })),
    );
  }

  /** Each transaction checks the head, so a writer that has been overtaken changes nothing. Gives the head that it leaves. */
  private async completePending(body: Body | undefined): Promise<{ head: Head; body: Body } | undefined> {
    if (!body) return undefined;
    const head = await this.bodies.decode<Head>(body);
    if (head.pending.length === 0) return { head, body };
    const unchanged: Write = { kind: 'check', key: this.headKey(), when: hasBody(body) };
    const completed: Head = { revision: head.revision, pending: [] };
    const fields = await this.bodies.encode(completed);
    for (let writes of chunks(await this.writesOf(head), EDITS_PER_TRANSACTION)) {
      while (writes.length > 0) {
        const refused = await transact(this.location, [unchanged, ...writes]);
        if (refused.includes(unchanged)) return { head: completed, body: fields };
        // Those objects have been written already, or hold the result of a step that ended late.
        writes = refused.length > 0 ? writes.filter((write) => !refused.includes(write)) : [];
      }
    }
    await transact(this.location, [{ ...unchanged, kind: 'put', fields }]);
    return { head: completed, body: fields };
  }

  private headKey(): Key {
    return { pk: this.pk, sk: HEAD };
  }

  private head(): Promise<Body | undefined> {
    return getItem(this.location, this.headKey());
  }

  private async readSome(sortKeys: readonly string[]): Promise<State> {
    const keys = [...new Set([HEAD, ...sortKeys])].map((sk) => ({ pk: this.pk, sk }));
    return this.fold(await getItems(this.location, keys));
  }

  private async fold(items: readonly StateItem[]): Promise<State> {
    const headItem = items.find(({ sk }) => sk === HEAD);
    const others = items.filter((item) => item !== headItem);
    const [edits, head] = await Promise.all([
      Promise.all(others.map((item) => this.bodies.decode<StateEdit>(item))),
      headItem && this.bodies.decode<Head>(headItem),
    ]);
    const state: State = { ...emptyState(), ...(head && { revision: head.revision }) };
    const apply = (edit: StateEdit, revision: string): void =>
      applyEdit(state, edit.kind === 'put' ? { kind: 'put', object: { ...edit.object, revision } } : edit);
    edits.forEach((edit, place) => apply(edit, revisionOf(others[place]!)));
    head?.pending.forEach((edit, place) => {
      const key = head.replaces && editedObject(edit);
      if (key === undefined || (state.objects.get(key)?.revision ?? null) === head.replaces![place])
        apply(edit, head.revision);
    });
    return state;
  }

  /** These items never expire: without them, `resume` would repeat finished steps. */
  private stepsKey(round: string): string {
    return partitionKey('steps', this.location.workspace, round);
  }

  private stepKey({ round, step }: Attempt): Key {
    return { pk: this.stepsKey(round), sk: String(step) };
  }

  private closedKey(round: string): Key {
    return { pk: this.stepsKey(round), sk: CLOSED };
  }

  private leaseEnd(): number {
    return Date.now() + this.leaseMilliseconds;
  }

  private keepRenewing(attempt: Attempt): void {
    const when = { text: 'attempt = :attempt', values: { ':attempt': attempt.id } };
    // A missed renewal is made up by the next, and a lost lease doesn't keep the result from being stored.
    const renew = (): void =>
      void updateItem(this.location, this.stepKey(attempt), { set: { leaseEnd: this.leaseEnd() }, when }).catch(
        () => undefined,
      );
    clearInterval(this.heartbeats.get(attempt.id));
    this.heartbeats.set(attempt.id, setInterval(renew, this.leaseMilliseconds / RENEWALS_PER_LEASE).unref());
  }
}
