import { ValueError } from '../value-error.ts';

/** One msgpack item. The contents of an array or a map are the items that follow it. */
export type Token =
  | { readonly kind: 'nil' }
  | { readonly kind: 'bool'; readonly value: boolean }
  | { readonly kind: 'integer'; readonly value: number | bigint }
  | { readonly kind: 'float'; readonly value: number }
  | { readonly kind: 'text'; readonly value: string }
  | { readonly kind: 'array' | 'map'; readonly length: number }
  | { readonly kind: 'extension'; readonly code: number; readonly body: Uint8Array };

const NIL: Token = { kind: 'nil' };

export class WireReader {
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  get finished(): boolean {
    return this.at === this.bytes.length;
  }

  next(): Token {
    const code = this.bytes[this.skip(1)]!;
    if (code < 0x80) return { kind: 'integer', value: code };
    if (code < 0x90) return { kind: 'map', length: code - 0x80 };
    if (code < 0xa0) return { kind: 'array', length: code - 0x90 };
    if (code < 0xc0) return this.text(code - 0xa0);
    if (code === 0xc0) return NIL;
    if (code === 0xc1) throw new ValueError('the data is not msgpack');
    if (code < 0xc4) return { kind: 'bool', value: code === 0xc3 };
    if (code < 0xc7) return this.text(this.unsigned(1 << (code - 0xc4)));
    if (code < 0xca) return this.extension(this.unsigned(1 << (code - 0xc7)));
    if (code === 0xca) return { kind: 'float', value: this.bytes.readFloatBE(this.skip(4)) };
    if (code === 0xcb) return { kind: 'float', value: this.bytes.readDoubleBE(this.skip(8)) };
    if (code < 0xcf) return { kind: 'integer', value: this.unsigned(1 << (code - 0xcc)) };
    if (code === 0xcf) return { kind: 'integer', value: this.bytes.readBigUInt64BE(this.skip(8)) };
    if (code < 0xd3) return { kind: 'integer', value: this.signed(1 << (code - 0xd0)) };
    if (code === 0xd3) return { kind: 'integer', value: this.bytes.readBigInt64BE(this.skip(8)) };
    if (code < 0xd9) return this.extension(1 << (code - 0xd4));
    if (code < 0xdc) return this.text(this.unsigned(1 << (code - 0xd9)));
    if (code < 0xde) return { kind: 'array', length: this.unsigned(2 << (code - 0xdc)) };
    if (code < 0xe0) return { kind: 'map', length: this.unsigned(2 << (code - 0xde)) };
    return { kind: 'integer', value: code - 0x100 };
  }

  /** Returns where the skipped bytes start. */
  private skip(count: number): number {
    if (this.at + count > this.bytes.length) throw new ValueError('the msgpack data ends too early');
    this.at += count;
    return this.at - count;
  }

  private unsigned(width: number): number {
    return this.bytes.readUIntBE(this.skip(width), width);
  }

  private signed(width: number): number {
    return this.bytes.readIntBE(this.skip(width), width);
  }

  private text(length: number): Token {
    return { kind: 'text', value: this.bytes.toString('utf8', this.skip(length), this.at) };
  }

  private extension(length: number): Token {
    const code = this.unsigned(1);
    return { kind: 'extension', code, body: this.bytes.subarray(this.skip(length), this.at) };
  }
}

/** Writes each item in its shortest form. */
export class WireWriter {
  private buffer = Buffer.allocUnsafe(256);
  private at = 0;

  bytes(): Uint8Array {
    return new Uint8Array(this.buffer.buffer, this.buffer.byteOffset, this.at);
  }

  nil(): void {
    this.head(0xc0);
  }

  bool(value: boolean): void {
    this.head(value ? 0xc3 : 0xc2);
  }

  /** For one that fits in 64 bits with a sign. */
  integer(value: number | bigint): void {
    if (value >= 2 ** 32 || value < -(2 ** 31)) {
      this.head(value < 0 ? 0xd3 : 0xcf);
      this.at = this.room(8).writeBigInt64BE(BigInt(value), this.at);
      return;
    }
    const small = Number(value);
    if (small >= -32 && small < 128) return this.head(small & 0xff);
    if (small > 0) return this.sized(0xcc, small);
    const scale = small >= -0x80 ? 0 : small >= -0x8000 ? 1 : 2;
    this.head(0xd0 + scale);
    this.at = this.room(4).writeIntBE(small, this.at, 1 << scale);
  }

  float(value: number): void {
    this.head(0xcb);
    this.at = this.room(8).writeDoubleBE(value, this.at);
  }

  text(value: string): void {
    if (value.length < 32 && this.shortAscii(value)) return;
    const length = Buffer.byteLength(value);
    if (length < 32) this.head(0xa0 + length);
    else this.sized(0xd9, length);
    this.at += this.room(length).write(value, this.at);
  }

  binary(body: Uint8Array): void {
    this.sized(0xc4, body.length);
    this.raw(body);
  }

  array(length: number): void {
    if (length < 16) this.head(0x90 + length);
    else this.sized(0xdb, length, 1);
  }

  map(length: number): void {
    if (length < 16) this.head(0x80 + length);
    else this.sized(0xdd, length, 1);
  }

  extension(code: number, body: Uint8Array): void {
    const fixed = [1, 2, 4, 8, 16].indexOf(body.length);
    if (fixed >= 0) this.head(0xd4 + fixed);
    else this.sized(0xc7, body.length);
    this.head(code);
    this.raw(body);
  }

  /** Most texts are such, and are copied sooner than a call into Node returns. False for any other. */
  private shortAscii(value: string): boolean {
    const buffer = this.room(1 + value.length);
    let at = this.at;
    buffer[at++] = 0xa0 + value.length;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code > 0x7f) return false;
      buffer[at++] = code;
    }
    this.at = at;
    return true;
  }

  private room(count: number): Buffer {
    if (this.at + count > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * (this.at + count));
    return this.buffer;
  }

  private head(code: number): void {
    this.room(1)[this.at++] = code;
  }

  /** Codes come in runs of three, for a size of one, two and four bytes. Arrays and maps lack the first. */
  private sized(firstCode: number, size: number, leastScale = 0): void {
    const scale = Math.max(leastScale, size < 0x100 ? 0 : size < 0x10000 ? 1 : 2);
    this.head(firstCode + scale);
    this.at = this.room(4).writeUIntBE(size, this.at, 1 << scale);
  }

  private raw(body: Uint8Array): void {
    this.room(body.length).set(body, this.at);
    this.at += body.length;
  }
}
