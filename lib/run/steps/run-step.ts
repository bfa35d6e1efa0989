import { type Diagnostic, DiagnosticError, diagnosticsOf, error, isError } from '../../diagnostics/diagnostic.ts';
import { locate } from '../../diagnostics/source.ts';
import { retryTransient, throwIfTransient } from '../../diagnostics/transient.ts';
import { dataObject, readData } from '../../plan/changes/data.ts';
import { about, accept, checkPostconditions, checkPreconditions, evaluateMeta } from '../../evaluation/instance.ts';
import { creates } from '../../plan/model/plan.ts';
import { redactDiagnostics, visibleId, withoutSecrets } from '../../evaluation/secrets.ts';
import type { StateEdit } from '../../state/model.ts';
import { StaleWriteError, type StateStore, type StepRecord } from '../../state/store.ts';
import { NotClaimed, type Slot, StepAttempt, stepName } from './attempt.ts';
import { deleteObject } from './delete-object.ts';
import { invokeAction } from './invoke-action.ts';
import { provisionOnCreate, provisionOnDestroy } from './provision.ts';
import type { RoundContext } from '../round/context.ts';
import { create, knownConfig, refuseInDoubt, update } from './write-object.ts';

/** `busy`: another worker is doing the step. */
export type Delivery = StepRecord['outcome'] | 'busy';

const SLOW_MILLISECONDS = 5 * 60_000;

function deliveryOf(claim: NonNullable<NotClaimed['claim']>): Delivery {
  if (claim.kind === 'finished') return claim.record.outcome;
  return claim.kind === 'busy' ? 'busy' : 'failed';
}

async function read(attempt: StepAttempt): Promise<void> {
  const { context, change, warn } = attempt;
  const instance = context.instanceOf(change);
  const config = await knownConfig(instance);
  const provider = await attempt.provider();
  accept(await provider.validate('data', change.address.type, config), instance, [config], warn);
  const meta = await evaluateMeta(instance, context.runtime.providers);
  await attempt.find();
  await attempt.claim();
  const value = await readData(instance, { provider, config, meta, retrying: context.retrying, warn });
  attempt.result = { value, object: dataObject(instance, value) };
}

async function verify(attempt: StepAttempt): Promise<void> {
  const { context, change } = attempt;
  const instance = context.instanceOf(change);
  if (change.action === 'no-op') await checkPreconditions(instance);
  await checkPostconditions(instance, change.action === 'no-op' ? change.after : (await attempt.load()).value);
}

async function perform(attempt: StepAttempt): Promise<void> {
  const { context, change, step } = attempt;
  const { kind, provisioner } = step;
  // Nor is the old object taken down for a replacement that won't be made.
  if (creates(change.action) && kind !== 'verify' && context.round.doubts.includes(step.address))
    refuseInDoubt(step.address);
  switch (kind) {
    case 'create':
      return create(attempt);
    case 'update':
      return update(attempt);
    case 'delete':
      return deleteObject(attempt);
    case 'read':
      return read(attempt);
    case 'verify':
      return verify(attempt);
    case 'provision':
      return (provisioner.when === 'create' ? provisionOnCreate : provisionOnDestroy)(attempt, provisioner.index);
    case 'invoke':
      return invokeAction(attempt);
    case 'forget':
      await attempt.find();
      return void attempt.edits.push({ kind: 'remove', key: attempt.key });
  }
}

/** The step's object, with the files that the step wrote. Failing to keep those must not lose the object. */
async function resultEdits(attempt: StepAttempt, slow: boolean): Promise<StateEdit[]> {
  if (!attempt.result) return [];
  const { object } = attempt.result;
  const earlier = object.extras?.files;
  const files = await retryTransient(() => attempt.context.runtime.disk.capture(earlier, attempt.step.address)).catch(
    (thrown: unknown) => {
      attempt.diagnostics.push(...diagnosticsOf(thrown));
      return earlier;
    },
  );
  const added = { ...(files !== earlier && { files }), ...(slow && { slow }) };
  return [
    {
      kind: 'put',
      object: Object.keys(added).length > 0 ? { ...object, extras: { ...object.extras, ...added } } : object,
    },
  ];
}

function unrecorded(attempt: StepAttempt): Diagnostic {
  const { step, result } = attempt;
  const object = result ? `\n\nIts object is this, and may have to be imported:\n${withoutSecrets(result.value)}` : '';
  const detail = `The ${step.kind} step of ${attempt.key} has ended, and the state doesn't know of it.${object}`;
  return error('A result could not be stored', detail);
}

/** What is left of a step's edits when another run has changed its object. An object that it made stays in doubt. */
function lateEdits(attempt: StepAttempt, edits: readonly StateEdit[]): StateEdit[] {
  const { kind, address } = attempt.step;
  attempt.diagnostics.push(
    error('The step ended too late', `Another run has changed ${attempt.key} since this step began.`),
    unrecorded(attempt),
  );
  const madeOne = kind === 'create' && attempt.result !== undefined;
  attempt.result = undefined;
  if (madeOne) return [{ kind: 'doubt', doubt: { address, since: new Date().toISOString() } }];
  return edits.filter((edit) => edit.kind === 'clearDoubt');
}

/** Masked, and with the resource's place where they have none, as when its provider has crashed. */
function shown({ context, change, key, diagnostics }: StepAttempt): Diagnostic[] {
  const range = diagnostics.length > 0 ? context.nodeOf(change.address)?.range : undefined;
  const placed = diagnostics.map((said) => (said.place || !range ? said : { ...said, place: locate(range) }));
  return about(key, redactDiagnostics(placed, [change.before, change.after, ...context.secrets]));
}

async function recordResult(attempt: StepAttempt, edits: readonly StateEdit[]): Promise<StepRecord> {
  const diagnostics = shown(attempt);
  const record: StepRecord = { outcome: diagnostics.some(isError) ? 'failed' : 'done', diagnostics };
  try {
    return await retryTransient(() => attempt.context.runtime.state.finish(attempt.id, record, edits, attempt.priors));
  } catch (thrown) {
    if (thrown instanceof StaleWriteError) return recordResult(attempt, lateEdits(attempt, edits));
    throw new DiagnosticError([...diagnosticsOf(thrown), ...diagnostics, unrecorded(attempt)]);
  }
}

/**
 * Does one step and records its result. Any worker may be given any step whose dependencies are done, any number of
 * times. Rejects only when the store fails.
 */
export async function runStep(context: RoundContext, stepId: number, slot?: Slot): Promise<Delivery> {
  const step = context.plan.steps[stepId]!;
  if (step.kind === 'join') return 'done';
  const attempt = new StepAttempt(context, step, slot);
  try {
    await perform(attempt).catch((thrown: unknown) => {
      if (thrown instanceof NotClaimed) throw thrown;
      attempt.diagnostics.push(...diagnosticsOf(thrown));
    });
    // Once a provider has been called, its result is recorded whatever else has failed.
    if (attempt.startedAt === undefined || step.kind === 'provision') throwIfTransient(attempt.diagnostics);
    if (attempt.startedAt === undefined) await attempt.claim();
  } catch (thrown) {
    if (!(thrown instanceof NotClaimed)) throw thrown;
    const { claim, cause } = thrown;
    if (!claim) throw cause;
    return deliveryOf(claim);
  }

  const milliseconds = Date.now() - attempt.startedAt!;
  const stored = await resultEdits(attempt, milliseconds > SLOW_MILLISECONDS);
  const recorded = recordResult(attempt, [...attempt.edits, ...stored]);
  slot?.onStoring();
  const { outcome } = await recorded;
  const value = step.provisioner ? undefined : attempt.result?.value;
  if (value) context.values.set(step.address, value);
  context.runtime.emit({
    type: 'step-end',
    step: stepName(step),
    outcome,
    milliseconds,
    ...(step.provisioner && outcome === 'done' && attempt.diagnostics.length > 0 && { tolerated: true }),
    objectId: value && visibleId(value),
  });
  return outcome;
}

/** Records the failure of a step whose worker died. A create that it had begun stays in doubt. */
export async function abandonStep(
  state: StateStore,
  round: string,
  step: number,
  address: string,
  reason: string,
): Promise<Delivery> {
  const attempt = { round, step, id: crypto.randomUUID() };
  const claim = await state.claim(attempt, []);
  if (claim.kind !== 'claimed') return deliveryOf(claim);
  const diagnostics = about(address, [error('The step was lost', reason)]);
  return (await state.finish(attempt, { outcome: 'failed', diagnostics }, [])).outcome;
}
