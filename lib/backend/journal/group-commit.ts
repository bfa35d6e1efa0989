import { setImmediate } from 'node:timers/promises';

/** Items that arrive in one turn of the event loop, or while a write is on its way, share the next write. */
export class GroupCommit<Item, Result> {
  readonly #write: (items: readonly Item[]) => Promise<Result>;
  #gathering: { readonly items: Item[]; readonly written: Promise<Result> } | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(write: (items: readonly Item[]) => Promise<Result>) {
    this.#write = write;
  }

  /** Settles with the write that holds the item, and in the order of the calls. */
  add(item: Item): Promise<Result> {
    if (!this.#gathering) {
      const items: Item[] = [];
      const written = this.#last.then(async () => {
        await setImmediate();
        this.#gathering = undefined;
        return this.#write(items);
      });
      this.#gathering = { items, written };
      this.#last = written.catch(() => {});
    }
    this.#gathering.items.push(item);
    return this.#gathering.written;
  }

  async idle(): Promise<void> {
    await this.#last;
  }
}
