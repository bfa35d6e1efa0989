import {
  applyEdit,
  copyState,
  objectKey,
  type ObjectKey,
  type State,
  type StateEdit,
  type StoredObject,
} from '../../state/model.ts';
import { checkStateSize } from '../../state/file.ts';
import type { StateFile } from '../../state/run-codec.ts';
import type { Attempt, Claim, StateStore, StepRecord } from '../../state/store.ts';
import { GroupCommit } from './group-commit.ts';
import { formatEntry, type JournalEntry } from './journal.ts';

interface Step {
  /** `dead`: claimed by an earlier process. */
  claim?: 'live' | 'dead';
  result?: { readonly attempt: string; readonly record: StepRecord };
  /** The result that is on its way to the journal. */
  finishing?: Promise<unknown>;
}

export interface JournalWriter {
  /** Resolves when the text is durable. */
  append(text: string): Promise<void>;
  /** Rejects when this process may start no more work, because it has lost the lock. */
  mayStart(): Promise<void>;
  /** Keeps the whole state somewhere else, with results that the journal wouldn't take. */
  saveElsewhere?(file: StateFile): Promise<void>;
}

/** A little less than what the object takes in a state file. */
const sizeOf = (object: StoredObject | undefined): number =>
  object ? object.dependencies.reduce((sum, { length }) => sum + length, object.attributes.length) : 0;

/** A state in memory that changes only by what has been made durable. */
export class JournalStore implements StateStore {
  readonly #state: State;
  readonly #rounds = new Map<string, Map<number, Step>>();
  readonly #writer: JournalWriter;
  readonly #commits: GroupCommit<JournalEntry, ReadonlySet<JournalEntry>>;
  #failure: unknown;
  #savedElsewhere = false;
  #size = 0;

  constructor({ state, steps }: StateFile, entries: readonly JournalEntry[], writer: JournalWriter) {
    this.#state = state;
    this.#writer = writer;
    this.#commits = new GroupCommit((batch) => this.#store(batch));
    for (const object of state.objects.values()) this.#size += sizeOf(object);
    const round = state.unfinished?.round.id ?? '';
    for (const [step, record] of steps) this.#step({ round, step }).result = { attempt: '', record };
    for (const entry of entries) {
      this.#apply(entry);
      if (entry.attempt) this.#step(entry.attempt).claim = 'dead';
    }
  }

  /** Whether the state holds results that the journal lacks. */
  get savedElsewhere(): boolean {
    return this.#savedElsewhere;
  }

  async read(): Promise<State> {
    return copyState(this.#state);
  }

  async readObjects(keys: readonly ObjectKey[]): Promise<Map<ObjectKey, StoredObject>> {
    const { objects } = this.#state;
    return new Map(keys.filter((key) => objects.has(key)).map((key) => [key, objects.get(key)!]));
  }

  async write(edits: readonly StateEdit[]): Promise<void> {
    if (edits.length > 0) await this.#commit({ edits });
  }

  async claim(attempt: Attempt, intent: readonly StateEdit[]): Promise<Claim> {
    await this.#writer.mayStart();
    if (this.#failure) throw this.#failure;
    const step = this.#step(attempt);
    if (step.result) return { kind: 'finished', record: step.result.record };
    if (step.claim === 'live' || step.finishing) return { kind: 'busy' };
    if (intent.some(({ kind }) => kind === 'doubt')) checkStateSize(this.#size, 'of this workspace');
    const takenOver = step.claim === 'dead';
    step.claim = 'live';
    // A claim with no edits guards a step that is safe to repeat, so its claim is not worth a sync.
    if (intent.length > 0) await this.#commit({ attempt, edits: intent });
    return { kind: 'claimed', takenOver };
  }

  /** Tried even after a failed write, since the edits may hold a real object. */
  async finish(attempt: Attempt, record: StepRecord, edits: readonly StateEdit[]): Promise<StepRecord> {
    const step = this.#step(attempt);
    while (step.finishing) await step.finishing;
    if (step.result?.record.outcome === 'done' || step.result?.attempt === attempt.id) return step.result.record;
    const committed = this.#commit({ attempt, record, edits });
    step.finishing = committed.catch(() => {}).then(() => (step.finishing = undefined));
    await step.finishing;
    await committed;
    return record;
  }

  async readSteps(round: string): Promise<Map<number, StepRecord>> {
    const records = new Map<number, StepRecord>();
    for (const [id, { result }] of this.#rounds.get(round) ?? []) if (result) records.set(id, result.record);
    return records;
  }

  /** What the state file should hold, once the writes under way have ended. */
  async settled(): Promise<StateFile> {
    await this.#commits.idle();
    return { state: this.#state, steps: await this.readSteps(this.#state.unfinished?.round.id ?? '') };
  }

  async #commit(entry: JournalEntry): Promise<void> {
    const stored = await this.#commits.add(entry);
    if (!stored.has(entry)) throw this.#failure;
  }

  /**
   * Resolves to which of the entries are durable. After one result is saved elsewhere all are, so that copy is whole.
   */
  async #store(given: readonly JournalEntry[]): Promise<ReadonlySet<JournalEntry>> {
    let failure = this.#failure;
    // A claim may have been waiting behind the write that failed.
    const batch = failure ? given.filter(({ attempt, record }) => record || !attempt) : given;
    if (batch.length === 0) throw failure;
    if (!this.#savedElsewhere) {
      try {
        await this.#writer.append(batch.map(formatEntry).join(''));
        for (const entry of batch) this.#apply(entry);
        return new Set(batch);
      } catch (thrown) {
        failure = thrown;
        this.#failure ??= thrown;
      }
    }
    const results = batch.filter(({ record }) => record);
    if (results.length === 0 || !this.#writer.saveElsewhere) throw failure;
    const state = copyState(this.#state);
    const steps = await this.readSteps(state.unfinished?.round.id ?? '');
    for (const { attempt, record, edits } of results) {
      for (const edit of edits) applyEdit(state, edit);
      steps.set(attempt!.step, record!);
    }
    await this.#writer.saveElsewhere({ state, steps }).catch(() => Promise.reject(failure));
    this.#savedElsewhere = true;
    for (const entry of results) this.#apply(entry);
    return new Set(results);
  }

  #apply({ attempt, record, edits }: JournalEntry): void {
    for (const edit of edits) {
      if (edit.kind === 'put')
        this.#size += sizeOf(edit.object) - sizeOf(this.#state.objects.get(objectKey(edit.object)));
      if (edit.kind === 'remove') this.#size -= sizeOf(this.#state.objects.get(edit.key));
      applyEdit(this.#state, edit);
    }
    if (attempt && record) this.#step(attempt).result = { attempt: attempt.id, record };
  }

  #step({ round, step }: Pick<Attempt, 'round' | 'step'>): Step {
    const steps = this.#rounds.get(round) ?? new Map<number, Step>();
    this.#rounds.set(round, steps);
    if (!steps.has(step)) steps.set(step, {});
    return steps.get(step)!;
  }
}
