import { formatProviderInstance, type ProviderInstance } from '../../config/address.ts';
import { fail } from '../../diagnostics/diagnostic.ts';
import { normalizeLegacy } from '../../providers/legacy.ts';
import type { ObjectReply, Provider } from '../../providers/provider.ts';
import type { ResourceSchema } from '../../providers/schema.ts';
import { objectKey, type StoredObject } from '../../state/model.ts';
import { nullValue } from '../../values/build.ts';
import { sameValue } from '../../values/equality.ts';
import type { Value } from '../../values/value.ts';
import { isWhollyKnown } from '../../values/walk.ts';
import { digestValue } from '../../evaluation/digest.ts';
import type { ResourceNode } from '../../evaluation/graph/node.ts';
import { accept, replyDiagnostics } from '../../evaluation/instance.ts';
import { type PlanningWith, retryingOf } from '../planning.ts';
import type { Refreshed } from '../planning/prior-objects.ts';
import { withRetries } from '../../evaluation/providers/retry.ts';
import { visibleId } from '../../evaluation/secrets.ts';
import { decodeObject, encodeObject, refuseNewerSchema, withMarks, writerOf } from '../../evaluation/stored-value.ts';

type Parts = PlanningWith<'input' | 'objects' | 'values' | 'warn'>;

/** The provider instance that manages an object, with what its calls need. */
export interface ProviderBinding {
  readonly provider: Provider;
  readonly address: ProviderInstance;
  readonly schema: ResourceSchema;
  readonly node: ResourceNode | undefined;
  readonly meta: Value | undefined;
}

/** The object under the provider's present schema. One that this very binary wrote needs no call. */
async function upgrade(planning: Parts, stored: StoredObject, binding: ProviderBinding): Promise<Refreshed> {
  const { provider, address, schema, node } = binding;
  const label = objectKey(stored);
  const writer = writerOf(planning.input.providers, address.source);
  const oldType = planning.objects.movedFrom(stored.address)?.type ?? stored.address.type;
  const retyped = oldType !== stored.address.type;
  const own = !retyped && stored.extras?.writer === writer ? decodeObject(stored, schema) : undefined;
  if (own) {
    const sameProvider =
      formatProviderInstance(stored.provider) === formatProviderInstance(address) &&
      stored.provider.arguments === address.arguments;
    return { value: own, object: sameProvider ? stored : { ...stored, provider: address } };
  }
  if (!retyped) refuseNewerSchema(stored, schema);
  const raw = { ...stored, type: oldType };
  const reply = await (retyped
    ? provider.move({ ...raw, source: stored.provider.source }, stored.address.type)
    : provider.upgrade(raw));
  accept(reply, { label, node }, [decodeObject(stored, schema)], planning.warn);
  if (reply.value.kind === 'null') {
    fail(
      'Provider lost an object',
      `${address.source} returned nothing when asked to read the stored ${label}.`,
      node?.range,
    );
  }
  const value = withMarks(schema, normalizeLegacy(schema.block, reply.value), stored);
  const object = {
    ...stored,
    ...encodeObject(value, schema),
    ...(retyped && { private: reply.private, foreign: undefined }),
    provider: address,
    extras: { ...stored.extras, writer },
  };
  return { value, object };
}

/** Stands for all that a read tells the provider, and for the provider's configuration. */
function readKey({ values }: Parts, { object, value }: Refreshed, binding: ProviderBinding, identity?: Value): string {
  const provider = formatProviderInstance(binding.address);
  const others = [values.configs.settings.get(provider), binding.meta, identity].map((one) => one && digestValue(one));
  const prior = [objectKey(object), digestValue(value, binding.schema.block.type), object.private];
  return JSON.stringify([provider, prior, others]);
}

/** Undefined when the object no longer exists. */
export async function readObject(
  planning: Parts,
  prior: Refreshed,
  binding: ProviderBinding,
  identity?: Value,
): Promise<Refreshed | undefined> {
  const { object, value } = prior;
  const { provider, schema, node, meta } = binding;
  const { reads, progress } = planning.input;
  const subject = { label: objectKey(object), node };
  const announce = (phase: 'start' | 'end'): void =>
    progress({ type: 'refresh', phase, address: subject.label, objectId: visibleId(value) });
  const read = (): Promise<ObjectReply> => {
    announce('start');
    return withRetries(
      retryingOf(planning.input),
      object.address,
      () => provider.read({ type: object.address.type, prior: value, private: object.private, meta, identity }),
      (result) => replyDiagnostics(result, subject, [value]),
    );
  };
  const key = reads ? readKey(planning, prior, binding, identity) : '';
  const earlier = reads?.get(key);
  const reply = earlier ?? (await read());
  accept(reply, subject, [value], planning.warn);
  reads?.set(key, reply);
  if (!earlier) announce('end');
  if (reply.value.kind === 'null') return undefined;
  if (!isWhollyKnown(reply.value)) {
    fail('Provider produced invalid object', `The refreshed ${subject.label} holds unknown values.`, node?.range);
  }
  const now = withMarks(schema, normalizeLegacy(schema.block, reply.value), object);
  if (sameValue(now, value))
    return { value, object: reply.private === object.private ? object : { ...object, private: reply.private } };
  return { value: now, object: { ...object, ...encodeObject(now, schema), private: reply.private } };
}

/** Brings an object up to date, once in a plan, and notes its drift. */
export function refresh(
  planning: Parts,
  stored: StoredObject,
  binding: ProviderBinding,
): Promise<Refreshed | undefined> {
  return planning.objects.refreshOnce(objectKey(stored), async () => {
    const before = await upgrade(planning, stored, binding);
    const after = planning.input.options.refresh ? await readObject(planning, before, binding) : before;
    if (after?.value !== before.value) {
      planning.objects.noteDrift({
        address: stored.address,
        deposed: stored.deposed,
        previousAddress: planning.objects.movedFrom(stored.address),
        provider: binding.address,
        before: before.value,
        after: after?.value ?? nullValue(binding.schema.block.type),
      });
    }
    return after;
  });
}
