import { join } from 'node:path';
import { DiagnosticError, fail } from '../../diagnostics/diagnostic.ts';
import { encodeMsgpack } from '../../values/codecs/msgpack.ts';
import type { Value } from '../../values/value.ts';
import type { PoolOptions } from '../pool.ts';
import type { Provider, ProviderPackage, Reply } from '../provider.ts';
import { configure, hasErrors, pluginClient, replyOf, type Call } from './client.ts';
import { PluginProcess } from './process.ts';
import { cacheSchema, readCachedSchema, type PluginSchema } from './schema-cache.ts';

/** A plugin keeps about 23 KB for each call that it has answered. */
const CALLS_BEFORE_RECYCLING = 10_000;
const IDLE_MS = 10 * 60_000;

type Configured = Reply & { readonly provider: Provider | undefined };

interface Running {
  readonly process: PluginProcess;
  /** The diagnostics from configuring the provider. */
  readonly reply: Reply;
}

/** Holds one process, which is started when a call needs it, and again after a crash. */
interface Seat {
  readonly config?: Value;
  starting?: Promise<Running>;
  running?: Running;
  client?: Provider;
  /** Open ephemeral resources, which may live in the process. */
  leases: number;
  usedAt: number;
}

/** All the processes of one provider binary: one for each configuration. */
export class PluginHost {
  readonly #package: ProviderPackage;
  readonly #options: PoolOptions;
  readonly #processes = new Set<PluginProcess>();
  readonly #interrupted = new WeakSet<PluginProcess>();
  readonly #toldSchema = new WeakSet<PluginProcess>();
  readonly #seats = new Map<string, Seat>();
  /** Serves validation and functions. The first configuration takes its process over, and then serves them too. */
  readonly #spare: Seat = { leases: 0, usedAt: 0 };
  #schema: Promise<PluginSchema> | undefined;
  #closed = false;

  constructor(providerPackage: ProviderPackage, options: PoolOptions) {
    this.#package = providerPackage;
    this.#options = options;
  }

  schema(): Promise<PluginSchema> {
    return (this.#schema ??= this.#loadSchema().catch((thrown: unknown) => {
      this.#schema = undefined;
      throw thrown;
    }));
  }

  async #loadSchema(): Promise<PluginSchema> {
    const path = join(this.#options.schemaCache, `${this.#package.hash}.schema`);
    const cached = readCachedSchema(path);
    if (cached) return cached;
    const process = await this.#spawn();
    const reply = await process.call('schema', {});
    if (hasErrors(replyOf(reply))) {
      await process.close();
      const detail = reply.diagnostics.map(({ summary, detail }) => `${summary}: ${detail}`).join('\n');
      fail(`The provider ${this.#package.source} gave no schema`, detail);
    }
    this.#toldSchema.add(process);
    this.#spare.running = { process, reply: { diagnostics: [] } };
    return cacheSchema(path, process.protocol, reply);
  }

  async start(): Promise<void> {
    const schema = await this.schema();
    await this.#fill(this.#anySeat(), schema);
  }

  async unconfigured(): Promise<Provider> {
    return (this.#spare.client ??= this.#client(await this.schema(), () => this.#anySeat()));
  }

  #anySeat(): Seat {
    if (this.#spare.running?.process.alive || this.#spare.starting) return this.#spare;
    for (const seat of this.#seats.values()) if (seat.starting || seat.running?.process.alive) return seat;
    return this.#spare;
  }

  async configured(config: Value): Promise<Configured> {
    const schema = await this.schema();
    const key = Buffer.from(encodeMsgpack(config, schema.provider.type)).toString('latin1');
    const seat = this.#seats.get(key) ?? { config, leases: 0, usedAt: 0 };
    seat.usedAt = Date.now();
    this.#seats.set(key, seat);
    this.#recycle();
    const { reply } = await this.#fill(seat, schema);
    if (hasErrors(reply)) return { ...reply, provider: undefined };
    return { provider: (seat.client ??= this.#client(schema, () => seat)), ...reply };
  }

  /** Ends the idle processes that have grown, been interrupted, or not been wanted for long. */
  #recycle(): void {
    for (const { running, leases, usedAt } of this.#seats.values()) {
      const process = running?.process;
      if (!process?.alive || process.callsInFlight > 0 || leases > 0) continue;
      const spent = process.calls > CALLS_BEFORE_RECYCLING || this.#interrupted.has(process);
      if (spent || Date.now() - usedAt > IDLE_MS) void process.close();
    }
  }

  #client(schema: PluginSchema, choose: () => Seat): Provider {
    const call: Call = async (method, request, isLast) => {
      let seat = choose();
      while (!seat.running?.process.alive) {
        const { process, reply } = await this.#fill(seat, schema);
        const next = choose();
        if (next === seat && hasErrors(reply)) throw new DiagnosticError(reply.diagnostics);
        if (next === seat) return process.call(method, request, isLast);
        seat = next;
      }
      seat.usedAt = Date.now();
      return seat.running.process.call(method, request, isLast);
    };
    const client = pluginClient(this.#package.source, schema, call);
    return {
      ...client,
      async openEphemeral(type, config) {
        const reply = await client.openEphemeral(type, config);
        if (!hasErrors(reply)) choose().leases++;
        return reply;
      },
      closeEphemeral: (type, privateData) => client.closeEphemeral(type, privateData).finally(() => choose().leases--),
    };
  }

  #fill(seat: Seat, schema: PluginSchema): Promise<Running> {
    if (seat.running?.process.alive) return Promise.resolve(seat.running);
    return (seat.starting ??= this.#start(seat, schema).finally(() => (seat.starting = undefined)));
  }

  async #start(seat: Seat, schema: PluginSchema): Promise<Running> {
    const process = (seat.config && (await this.#takeSpare())) ?? (await this.#spawn());
    if (!schema.schemaOptional && !this.#toldSchema.has(process)) await process.call('schema', {});
    this.#toldSchema.add(process);
    const call: Call = (method, request) => process.call(method, request);
    const reply = seat.config ? await configure(call, schema, seat.config) : { diagnostics: [] };
    // A refusal isn't remembered, since the host that the provider needs may be up by the next try.
    if (!hasErrors(reply)) seat.running = { process, reply };
    else if (process.callsInFlight === 0) void process.close();
    return { process, reply };
  }

  async #takeSpare(): Promise<PluginProcess | undefined> {
    await this.#spare.starting;
    const process = this.#spare.running?.process;
    this.#spare.running = undefined;
    return process?.alive ? process : undefined;
  }

  async #spawn(): Promise<PluginProcess> {
    const { source } = this.#package;
    const { directory, environment, onStart } = this.#options;
    const executable = await this.#package.executable();
    if (this.#closed) fail(`The provider ${source} was stopped`, 'The run is ending.');
    const process = new PluginProcess({ source, executable, directory, environment });
    this.#processes.add(process);
    void process.ended.then(() => this.#processes.delete(process));
    await process.ready;
    onStart?.(source);
    return process;
  }

  async stop(): Promise<void> {
    for (const process of this.#processes) this.#interrupted.add(process);
    await Promise.all(Array.from(this.#processes, (process) => process.interrupt()));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Array.from(this.#processes, (process) => process.close()));
  }
}
