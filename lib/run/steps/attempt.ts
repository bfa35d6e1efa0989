import { type Diagnostic, fail } from '../../diagnostics/diagnostic.ts';
import { retryTransient } from '../../diagnostics/transient.ts';
import { type Change, changeOfStep } from '../../plan/model/plan.ts';
import { visibleId } from '../../evaluation/secrets.ts';
import type { ChangeStep } from '../../plan/model/step.ts';
import { decodeObject } from '../../evaluation/stored-value.ts';
import type { Provider } from '../../providers/provider.ts';
import { objectKey, type StateEdit, type StoredObject } from '../../state/model.ts';
import type { Attempt, Claim } from '../../state/store.ts';
import type { Value } from '../../values/value.ts';
import type { StepName } from '../events.ts';
import type { RoundContext } from '../round/context.ts';

export const stepName = ({ id, kind, address, deposed, provisioner, trigger }: ChangeStep): StepName => ({
  id,
  kind,
  address,
  ...(deposed && { deposed }),
  ...(provisioner && { provisioner }),
  ...(trigger && { trigger }),
});

/** A step's share of `-parallelism`, from an executor that may begin the step before the slot is free. */
export interface Slot {
  /** Until this resolves, the step may be prepared and claimed, but its work must wait. False if the run has stopped. */
  readonly whenFree?: (() => Promise<boolean>) | undefined;
  /** Called when the step's work is over, and the store has been given its result. */
  onStoring(): void;
}

/** Ends an attempt that may not do the step, or whose claim the store couldn't record. */
export class NotClaimed extends Error {
  readonly claim: Exclude<Claim, { kind: 'claimed' }> | undefined;

  constructor(claim: NotClaimed['claim'], cause?: unknown) {
    super('The step was not claimed', { cause });
    this.claim = claim;
  }
}

/** One delivery of one step: its claim, and what it will record whether it ends well or not. */
export class StepAttempt {
  readonly context: RoundContext;
  readonly step: ChangeStep;
  readonly change: Change;
  readonly id: Attempt;
  readonly diagnostics: Diagnostic[] = [];
  readonly edits: StateEdit[] = [];
  /** The instance's object as the step leaves it, with its value. */
  result: { readonly object: StoredObject; readonly value: Value } | undefined;
  /** What the step's edits replace, as it was first read. */
  readonly priors = new Map<string, StoredObject | undefined>();
  startedAt: number | undefined;
  private readonly slot: Slot | undefined;

  constructor(context: RoundContext, step: ChangeStep, slot?: Slot) {
    this.slot = slot;
    this.context = context;
    this.step = step;
    this.change = changeOfStep(context.plan, step);
    this.id = { round: context.round.id, step: step.id, id: crypto.randomUUID() };
  }

  readonly warn = (warning: Diagnostic): void => void this.diagnostics.push({ ...warning, severity: 'warning' });

  /** The object that the step is about. */
  get key(): string {
    return objectKey({ address: this.change.address, deposed: this.step.deposed });
  }

  /** Call it right before the provider or provisioner is called. Returns whether an earlier attempt was lost. */
  async claim(intent: readonly StateEdit[] = []): Promise<boolean> {
    const { state, emit } = this.context.runtime;
    const claim = await retryTransient(() => state.claim(this.id, intent)).catch((thrown: unknown) => {
      throw new NotClaimed(undefined, thrown);
    });
    if (claim.kind !== 'claimed') throw new NotClaimed(claim);
    if ((await this.slot?.whenFree?.()) === false) await this.withdraw(claim.takenOver ? [] : intent);
    this.startedAt = Date.now();
    const objectId =
      this.step.kind === 'update' || this.step.kind === 'delete' ? visibleId(this.change.before) : undefined;
    emit({ type: 'step-start', step: stepName(this.step), objectId });
    return claim.takenOver;
  }

  /** No provider has been called, so nothing is in doubt. */
  private async withdraw(intent: readonly StateEdit[]): Promise<never> {
    const edits = intent.flatMap((edit): StateEdit[] =>
      edit.kind === 'doubt' ? [{ kind: 'clearDoubt', address: edit.doubt.address }] : [],
    );
    await this.context.runtime.state.write(edits).catch((thrown: unknown) => {
      throw new NotClaimed(undefined, thrown);
    });
    throw new NotClaimed({ kind: 'closed' });
  }

  async find(key = this.key): Promise<StoredObject | undefined> {
    const object = (await this.context.runtime.state.readObjects([key])).get(key);
    if (!this.priors.has(key)) this.priors.set(key, object);
    return object;
  }

  async load(): Promise<{ object: StoredObject; value: Value }> {
    const object = await this.find();
    const value = object && decodeObject(object, this.context.schemaOf(this.change));
    return object && value
      ? { object, value }
      : fail('The object is not in the state', `${this.key} was there when the plan was made. Plan again.`);
  }

  async provider(): Promise<Provider> {
    const provider = await this.context.configs.forObject(this.change.provider, this.change.address, this.key);
    return (
      provider ??
      fail('Invalid provider configuration', `The provider of ${this.key} has an unknown configuration. Plan again.`)
    );
  }
}
