// As much of an HTTP/2 client (RFC 9113) as calling a plugin takes. A plan is mostly small calls, and node:http2 spends
// more on the stream objects of each than the provider spends on answering it.
import type { Socket } from 'node:net';

const PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';
const FRAME_HEAD = 9;
const LONGEST_FRAME = 16_384;
const FIRST_WINDOW = 65_535;
const LARGEST = 2 ** 31 - 1;
/** What arrives is taken at once, so our windows are the largest, and are topped up after this many bytes. */
const TOP_UP = 16 * 1024 * 1024;
const OUTGOING_BYTES = 4 * LONGEST_FRAME;

const TYPE = { data: 0, headers: 1, reset: 3, settings: 4, ping: 6, goAway: 7, window: 8, continuation: 9 };
const FLAG = { endStream: 1, ack: 1, endHeaders: 4, padded: 8, priority: 32 };
const SETTING = { tableSize: 1, push: 2, streams: 3, window: 4 };

export interface Receiver {
  data(chunk: Buffer): void;
  /** `headers` is the last block, still compressed. There is none if the stream or the connection was cut off. */
  end(headers?: Buffer): void;
}

interface Stream {
  /** Zero until the server has room for it. */
  id: number;
  readonly head: Buffer;
  unsent: Buffer;
  window: number;
  received: number;
  headers: Buffer;
  /** Whether the block of headers that is arriving ends the stream. */
  ending: boolean;
  readonly receiver: Receiver;
}

const EMPTY: Buffer = Buffer.alloc(0);

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const setting = (id: number, value: number): Buffer => Buffer.concat([Buffer.of(0, id), uint32(value)]);

/** Each field is a plain literal, which holds ASCII text of up to 126 characters. */
export function headerBlock(fields: Readonly<Record<string, string>>): Buffer {
  const literal = (text: string): string => String.fromCharCode(text.length) + text;
  const encoded = Object.entries(fields).map(([name, value]) => `\0${literal(name)}${literal(value)}`);
  return Buffer.from(encoded.join(''), 'latin1');
}

export class Connection {
  readonly #socket: Socket;
  readonly #open = new Map<number, Stream>();
  /** The streams with something left to send, oldest first. */
  readonly #sending = new Set<Stream>();
  /** Its first `#written` bytes wait for the socket. */
  #outgoing = EMPTY;
  #written = 0;
  #incoming = EMPTY;
  #nextId = 1;
  #window = FIRST_WINDOW;
  #streamWindow = FIRST_WINDOW;
  /** Unknown until the server's first settings. It would refuse the streams that are too many. */
  #mostStreams: number | undefined;
  #received = 0;
  #closed = false;

  constructor(socket: Socket, onClose: () => void) {
    this.#socket = socket;
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('error', () => undefined);
    socket.on('close', () => {
      this.#closed = true;
      onClose();
      for (const stream of new Set([...this.#open.values(), ...this.#sending])) this.#finish(stream);
    });
    socket.write(PREFACE);
    // With no table, a block of headers stands alone, and needn't be decoded unless somebody wants it.
    const settings = [setting(SETTING.tableSize, 0), setting(SETTING.push, 0), setting(SETTING.window, LARGEST)];
    this.#write(TYPE.settings, 0, 0, Buffer.concat(settings));
    this.#write(TYPE.window, 0, 0, uint32(LARGEST - FIRST_WINDOW));
  }

  /** `body` mustn't be empty. */
  request(head: Buffer, body: Buffer, receiver: Receiver): void {
    if (this.#closed) return receiver.end();
    this.#sending.add({ id: 0, head, unsent: body, window: 0, received: 0, headers: EMPTY, ending: false, receiver });
    this.#send();
  }

  destroy(): void {
    this.#socket.destroy();
  }

  /** Sends all that the server's limits allow. */
  #send(): void {
    for (const stream of this.#sending) {
      if (stream.id === 0) {
        if (this.#closed || this.#open.size >= (this.#mostStreams ?? 0)) return;
        stream.id = this.#nextId;
        stream.window = this.#streamWindow;
        this.#nextId += 2;
        this.#open.set(stream.id, stream);
        this.#write(TYPE.headers, FLAG.endHeaders, stream.id, stream.head);
      }
      while (stream.window > 0 && this.#window > 0 && stream.unsent.length > 0) {
        const { unsent } = stream;
        const size = Math.min(unsent.length, stream.window, this.#window, LONGEST_FRAME);
        const last = size === unsent.length;
        this.#write(TYPE.data, last ? FLAG.endStream : 0, stream.id, last ? unsent : unsent.subarray(0, size));
        stream.unsent = last ? EMPTY : unsent.subarray(size);
        stream.window -= size;
        this.#window -= size;
      }
      if (stream.unsent.length === 0) this.#sending.delete(stream);
    }
  }

  /** The frames of one turn of the event loop go in one write. */
  #write(type: number, flags: number, id: number, payload: Buffer): void {
    if (this.#written === 0) setImmediate(this.#flush);
    if (this.#written + FRAME_HEAD + payload.length > this.#outgoing.length) {
      this.#flush();
      this.#outgoing = Buffer.allocUnsafe(OUTGOING_BYTES);
    }
    const bytes = this.#outgoing;
    const at = this.#written;
    bytes.writeUInt32BE(payload.length * 256 + type, at);
    bytes[at + 4] = flags;
    bytes.writeUInt32BE(id, at + 5);
    bytes.set(payload, at + FRAME_HEAD);
    this.#written += FRAME_HEAD + payload.length;
  }

  readonly #flush = (): void => {
    if (this.#written > 0 && this.#socket.writable) this.#socket.write(this.#outgoing.subarray(0, this.#written));
    // The socket may still hold those bytes, so they are never written over.
    this.#outgoing = this.#outgoing.subarray(this.#written);
    this.#written = 0;
  };

  #read(chunk: Buffer): void {
    const bytes = this.#incoming.length > 0 ? Buffer.concat([this.#incoming, chunk]) : chunk;
    let at = 0;
    try {
      while (at + FRAME_HEAD <= bytes.length) {
        const length = bytes.readUInt32BE(at) >>> 8;
        if (length > LONGEST_FRAME) return this.destroy();
        const end = at + FRAME_HEAD + length;
        if (end > bytes.length) break;
        const id = bytes.readUInt32BE(at + 5) & LARGEST;
        if (id === 0) this.#onControl(bytes[at + 3]!, bytes[at + 4]!, bytes.subarray(at + FRAME_HEAD, end));
        else this.#onStream(bytes[at + 3]!, bytes[at + 4]!, id, bytes.subarray(at + FRAME_HEAD, end));
        at = end;
      }
    } catch {
      // A frame was too short for its type.
      return this.destroy();
    }
    this.#incoming = at < bytes.length ? bytes.subarray(at) : EMPTY;
    if (this.#sending.size > 0) this.#send();
  }

  #onControl(type: number, flags: number, payload: Buffer): void {
    if (type === TYPE.window) {
      this.#window += payload.readUInt32BE(0) & LARGEST;
    } else if (type === TYPE.ping && !(flags & FLAG.ack)) {
      this.#write(TYPE.ping, FLAG.ack, 0, payload);
    } else if (type === TYPE.settings && !(flags & FLAG.ack)) {
      this.#mostStreams ??= LARGEST;
      for (let at = 0; at < payload.length; at += 6) this.#set(payload.readUInt16BE(at), payload.readUInt32BE(at + 2));
      this.#write(TYPE.settings, FLAG.ack, 0, EMPTY);
    } else if (type === TYPE.goAway) {
      // The server still answers the streams up to this one.
      const last = payload.readUInt32BE(0) & LARGEST;
      this.#closed = true;
      for (const stream of new Set([...this.#open.values(), ...this.#sending])) {
        if (stream.id === 0 || stream.id > last) this.#finish(stream);
      }
    }
  }

  #set(id: number, value: number): void {
    if (id === SETTING.streams) this.#mostStreams = value;
    if (id !== SETTING.window) return;
    for (const stream of this.#open.values()) stream.window += value - this.#streamWindow;
    this.#streamWindow = value;
  }

  #onStream(type: number, flags: number, id: number, payload: Buffer): void {
    if (type === TYPE.data) this.#received = this.#topUp(0, this.#received + payload.length);
    const stream = this.#open.get(id);
    if (!stream) return;
    switch (type) {
      case TYPE.data:
        stream.receiver.data(unpadded(flags, payload));
        if (flags & FLAG.endStream) return this.#finish(stream, stream.headers);
        stream.received = this.#topUp(id, stream.received + payload.length);
        return;
      case TYPE.headers:
        stream.headers = flags & FLAG.priority ? unpadded(flags, payload).subarray(5) : unpadded(flags, payload);
        stream.ending = (flags & FLAG.endStream) !== 0;
        break;
      case TYPE.continuation:
        stream.headers = Buffer.concat([stream.headers, payload]);
        break;
      case TYPE.window:
        stream.window += payload.readUInt32BE(0) & LARGEST;
        return;
      case TYPE.reset:
        stream.unsent = EMPTY;
        return this.#finish(stream);
      default:
        return;
    }
    if (stream.ending && flags & FLAG.endHeaders) this.#finish(stream, stream.headers);
  }

  /** Returns how many bytes the server hasn't been given back. */
  #topUp(id: number, received: number): number {
    if (received < TOP_UP) return received;
    this.#write(TYPE.window, 0, id, uint32(received));
    return 0;
  }

  #finish(stream: Stream, headers?: Buffer): void {
    // An answer may come before the whole request has gone, and the server keeps the stream until it is told.
    if (stream.unsent.length > 0 && !this.#closed) this.#write(TYPE.reset, 0, stream.id, uint32(0));
    this.#open.delete(stream.id);
    this.#sending.delete(stream);
    stream.receiver.end(headers);
  }
}

const unpadded = (flags: number, payload: Buffer): Buffer =>
  flags & FLAG.padded ? payload.subarray(1, payload.length - payload.readUInt8(0)) : payload;
