import {
  BUILTIN_PROVIDER,
  formatKey,
  formatProvider,
  type InstanceKey,
  formatProviderInstance,
  type InstanceAddress,
  type ProviderInstance,
} from '../../config/address.ts';
import type { ProviderBlock } from '../../config/model.ts';
import { emptyBody } from '../../hcl/body.ts';
import { type Diagnostic, DiagnosticError, fail, failOnErrors } from '../../diagnostics/diagnostic.ts';
import type { Range } from '../../diagnostics/source.ts';
import { evaluateAsync } from '../../language/pending.ts';
import { didYouMean } from '../../diagnostics/suggest.ts';
import { decodeBlock } from '../../providers/decode-block.ts';
import { placeDiagnostics } from '../../providers/diagnostics.ts';
import type { Provider, ProviderPool, ProviderSchema } from '../../providers/provider.ts';
import type { ResourceSchema } from '../../providers/schema.ts';
import { markSensitive } from '../../providers/schema-marks.ts';
import { withoutEphemeral } from '../../values/marks.ts';
import type { Value } from '../../values/value.ts';
import { isWhollyKnown } from '../../values/walk.ts';
import { digestValue } from '../digest.ts';
import { providerFingerprint } from './fingerprint.ts';
import { redactingProvider } from './redacting-provider.ts';
import type { Evaluation } from '../evaluation.ts';
import { findProviderNode } from '../graph/dependency-graph.ts';
import type { NodeOf } from '../graph/node.ts';
import { redactDiagnostics } from '../secrets.ts';
import type { Instance } from '../instance.ts';
import type { ModuleInstance } from '../module-tree.ts';
import { instanceKeys } from '../scope/repetition.ts';
import { ownArguments, withOwnArguments } from './instance-arguments.ts';
import { evaluateProviderKey } from './provider-key.ts';

export function providerSchema(pool: ProviderPool, source: string, range: Range | undefined): Promise<ProviderSchema> {
  if (source === BUILTIN_PROVIDER || pool.packages.has(source)) return pool.schema(source);
  return fail('Missing provider', `The provider ${source} is not installed. Run "stepform init" to install it.`, range);
}

export async function resourceSchema(
  pool: ProviderPool,
  source: string,
  { mode, type }: Pick<InstanceAddress, 'mode' | 'type'>,
  range: Range | undefined,
): Promise<ResourceSchema> {
  const schema = await providerSchema(pool, source, range);
  const what = {
    managed: 'resource type',
    data: 'data source',
    ephemeral: 'ephemeral resource type',
    action: 'action type',
  }[mode];
  return (
    schema.resource(mode, type) ??
    fail(
      `Invalid ${what}`,
      `The provider ${source} has no ${what} "${type}".${didYouMean(type, schema.typeNames(mode))}`,
      range,
    )
  );
}

const nameOf = (user: Range | string): string => (typeof user === 'string' ? user : 'This resource');

/** A module with a provider block has one instance. */
const moduleOf = (evaluation: Evaluation, node: NodeOf<'provider'>): ModuleInstance =>
  evaluation.context.tree.at(node.module.path.map((name) => ({ name })));

/** Evaluates the block of a provider; one that has none is given an empty one, placed at `user`. With no `key`, `each` is unknown. */
export async function providerConfig(
  evaluation: Evaluation,
  pool: ProviderPool,
  node: NodeOf<'provider'>,
  user: Range | undefined,
  key?: string,
): Promise<Value> {
  const schema = await providerSchema(pool, node.address.source, node.range ?? user);
  const module = moduleOf(evaluation, node);
  const owner = { node, module, address: node.id + formatKey(key), shared: true };
  const body = node.block?.body ?? emptyBody(user ?? { file: { name: node.id, text: '' }, start: 0, end: 0 });
  try {
    const config = await evaluateAsync(() =>
      decodeBlock(body, schema.provider, evaluation.scope({ module, instance: { node, key } }, owner)),
    );
    return markSensitive(schema.provider, config);
  } catch (thrown) {
    if (node.block || !(thrown instanceof DiagnosticError)) throw thrown;
    return fail('Invalid provider configuration', `${node.id} needs a provider block. ${thrown.message}`, user);
  }
}

/**
 * Configures providers when they are first needed. Its evaluation sees planned values, in the plan and in the apply
 * alike, so that a delete that runs before its provider's inputs are updated gets the configuration that was planned.
 */
export class ProviderConfigs {
  readonly pool: ProviderPool;
  /** For `Plan.providerDigests`. */
  readonly digests: Record<string, string> = {};
  /** The configuration of each provider instance that has been configured, by its address. */
  readonly settings = new Map<string, Value>();
  readonly evaluation: Evaluation;
  private readonly warn: (warning: Diagnostic) => void;
  private readonly started = new Map<string, Promise<Value>>();
  private readonly keys = new Map<string, Promise<ReadonlySet<InstanceKey> | undefined>>();
  private readonly fingerprints = new Map<string, Promise<string | undefined>>();
  private readonly warned = new Set<string>();

  constructor(pool: ProviderPool, evaluation: Evaluation, warn: (warning: Diagnostic) => void) {
    this.pool = pool;
    this.evaluation = evaluation;
    this.warn = warn;
  }

  /** The instance, with the instance of its provider that it asks for. Undefined while that isn't known. */
  async select(instance: Instance): Promise<Instance | undefined> {
    const { providerConfig: address, providerKey, resource } = instance.node;
    if (!providerKey) return instance;
    const node = findProviderNode(this.evaluation.context.graph, address)!;
    const keys = await this.keysOf(node);
    const key = await evaluateProviderKey(instance, providerKey);
    if (!keys || key === undefined) return undefined;
    if (!keys.has(key)) {
      const known = [...keys].map(String);
      const detail = `${instance.label} asks for the key "${key}", which the for_each of ${node.id} doesn't have.`;
      fail('Provider instance not present', detail + didYouMean(key, known), providerKey.expression.range);
    }
    const own =
      resource.mode === 'managed' && ownArguments(await this.configOf(node, key), await this.configOf(node), key);
    return { ...instance, provider: { ...address, key, ...(own && { arguments: own }) } };
  }

  /** As `get`, for the calls about one object. */
  async forObject(
    address: ProviderInstance,
    object: InstanceAddress,
    user: Range | string,
  ): Promise<Provider | undefined> {
    return (await this.pool.standIn?.(address, object)) ?? this.get(address, user);
  }

  /** Undefined while some of its configuration is unknown. `user` is the block, or the object, that needs it. */
  async get(address: ProviderInstance, user: Range | string): Promise<Provider | undefined> {
    const id = formatProviderInstance(address);
    const range = typeof user === 'string' ? undefined : user;
    const node = findProviderNode(this.evaluation.context.graph, address);
    if (!node) {
      fail(
        'Provider configuration not present',
        `${nameOf(user)} needs ${id}, which is no longer in the configuration. ` +
          'Put that provider block back until its objects have been destroyed.',
        range,
      );
    }
    const config = await this.instanceConfig(node, address, user);
    return config && this.configured(address, config, node.block);
  }

  /** As `get`, for a provider whose block has left the configuration. `evaluate` is called once for each `version`. */
  async kept(
    address: ProviderInstance,
    block: ProviderBlock,
    version: string,
    evaluate: () => Promise<Value>,
  ): Promise<Provider | undefined> {
    const id = `${formatProviderInstance(address)} ${version}`;
    if (!this.started.has(id)) this.started.set(id, evaluate());
    return this.configured(address, await this.started.get(id)!, block);
  }

  /** Undefined for a provider that a test stands in for. */
  fingerprint(address: ProviderInstance): Promise<string | undefined> | undefined {
    const id = formatProviderInstance(address);
    const config = this.settings.get(id);
    if (config && !this.fingerprints.has(id))
      this.fingerprints.set(id, providerFingerprint(this.pool, address, config));
    return this.fingerprints.get(id);
  }

  private async configured(
    address: ProviderInstance,
    config: Value,
    block: ProviderBlock | undefined,
  ): Promise<Provider | undefined> {
    if (!isWhollyKnown(config)) return undefined;
    const id = formatProviderInstance(address);
    this.settings.set(id, config);
    this.digests[id] ??= digestValue(withoutEphemeral(config));
    // The pool is asked each time, since it replaces a process that has crashed.
    const { provider: started, diagnostics } = await this.pool.configured(address.source, config);
    const provider = started && redactingProvider(started, config);
    if (provider && this.warned.has(id)) return provider;
    this.warned.add(id);
    const placed = redactDiagnostics(placeDiagnostics(diagnostics, block?.body, block?.range, id), [config]);
    failOnErrors(placed);
    placed.forEach(this.warn);
    return provider;
  }

  private configOf(node: NodeOf<'provider'>, key?: string, user?: Range): Promise<Value> {
    const id = node.id + formatKey(key);
    if (!this.started.has(id)) this.started.set(id, providerConfig(this.evaluation, this.pool, node, user, key));
    return this.started.get(id)!;
  }

  /** Undefined while they aren't known. */
  private keysOf(node: NodeOf<'provider'>): Promise<ReadonlySet<InstanceKey> | undefined> {
    const evaluate = async (): Promise<ReadonlySet<InstanceKey> | undefined> => {
      const { evaluation } = this;
      const repetition = node.block?.repetition;
      if (!repetition) return new Set([undefined]);
      const value = await evaluateAsync(() => evaluation.repetition(node, moduleOf(evaluation, node), repetition));
      const keys = instanceKeys(repetition, value);
      return keys ? new Set(keys) : undefined;
    };
    if (!this.keys.has(node.id)) this.keys.set(node.id, evaluate());
    return this.keys.get(node.id)!;
  }

  /** An instance that has left the `for_each` is configured from the block and from what its object has kept. */
  private async instanceConfig(
    node: NodeOf<'provider'>,
    address: ProviderInstance,
    user: Range | string,
  ): Promise<Value | undefined> {
    const keys = await this.keysOf(node);
    if (!keys) return undefined;
    if (keys.has(address.key)) return this.configOf(node, address.key, typeof user === 'string' ? undefined : user);
    const hasLeft = node.block?.repetition && address.key !== undefined;
    return (
      (hasLeft && withOwnArguments(await this.configOf(node), address.arguments)) ||
      fail(
        'Provider instance not present',
        `${nameOf(user)} belongs to an instance that ${formatProvider(address)} doesn't have` +
          `${address.key === undefined ? ', one with no key' : `, ${formatKey(address.key)}`}, and the state doesn't ` +
          'hold all its arguments. Put that instance back until its objects have been destroyed.',
        node.range,
      )
    );
  }
}
