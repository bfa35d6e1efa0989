// Written here because a value's type steers the encoding, numbers stay exact, and unknowns are extensions. A library
// would need every value copied to plain JavaScript and back, in each call to a provider.
import { LIMITS } from '../../limits.ts';
import { assembleMapping, assembleSequence, fitShape, typeOfPart } from '../assemble.ts';
import {
  boolValue,
  checkElementCount,
  normalize,
  nullValue,
  numberValue,
  stringValue,
  tupleValue,
  unknownValue,
} from '../build.ts';
import { convert, withoutOptional } from '../convert.ts';
import { typeFromJson, typeToJson } from './json-codec.ts';
import { parseJson, stringifyJson } from './json.ts';
import { WireReader, WireWriter, type Token } from './msgpack-wire.ts';
import {
  FLOAT_PRECISION,
  INTEGER_PRECISION,
  compareNums,
  formatNum,
  numFrom,
  numToBigInt,
  numToJs,
  type Num,
} from '../number.ts';
import { typeName } from '../type-name.ts';
import { NUMBER, type Type } from '../type.ts';
import { ValueError, within } from '../value-error.ts';
import type { NumberValue, Refinement, Value } from '../value.ts';

// The plugin protocol's extension for a refined unknown, and the keys of the map in it.
const REFINED = 12;
const IS_NULL = 1;
const PREFIX = 2;
const MIN = 3;
const MAX = 4;
const MIN_LENGTH = 5;
const MAX_LENGTH = 6;
const UNREFINED = Uint8Array.of(0);

/** Providers refuse refinements of more than 1024 bytes. To say less is always true. */
const LONGEST_REFINEMENT = 1024;
const LONGEST_PREFIX = 255;
/** An unknown list of an exact length is built in full, so a few bytes could otherwise ask for any amount of memory. */
const LONGEST_IMPLIED_LIST = 10_000;

/** The plugin protocol's form of a value. Marks are ignored. */
export function encodeMsgpack(value: Value, type: Type): Uint8Array {
  const writer = new WireWriter();
  write(writer, value, type);
  return writer.bytes();
}

function write(writer: WireWriter, given: Value, type: Type): void {
  if (type.kind === 'dynamic' && given.type.kind !== 'dynamic') {
    writer.array(2);
    writer.binary(Buffer.from(stringifyJson(typeToJson(given.type))));
    return write(writer, given, given.type);
  }
  const value = given.kind === 'null' ? given : fitShape(given, type);
  switch (value.kind) {
    case 'null':
      return writer.nil();
    case 'unknown':
      return writeUnknown(writer, value.refinement);
    case 'bool':
      return writer.bool(value.value);
    case 'string':
      return writer.text(value.value);
    case 'number':
      return writeNumber(writer, value.value);
    case 'map':
    case 'object':
      writer.map(value.entries.size);
      return value.entries.forEach((item, key) => {
        writer.text(key);
        writePart(writer, item, type, key);
      });
    default:
      writer.array(value.items.length);
      return value.items.forEach((item, key) => writePart(writer, item, type, key));
  }
}

function writePart(writer: WireWriter, part: Value, container: Type, key: string | number): void {
  try {
    write(writer, part, typeOfPart(container, key));
  } catch (thrown) {
    throw within(container.kind === 'object' ? { attribute: String(key) } : { key }, thrown);
  }
}

/** As text when neither an integer nor a float holds it exactly. */
function writeNumber(writer: WireWriter, num: Num): void {
  if (typeof num === 'number') return Number.isFinite(num) ? writer.integer(num) : writer.float(num);
  const whole = numToBigInt(num);
  if (whole !== undefined && BigInt.asIntN(64, whole) === whole) return writer.integer(whole);
  if (whole === undefined && compareNums(numFrom(numToJs(num)), num) === 0) return writer.float(numToJs(num));
  writer.text(formatNum(num));
}

function writeUnknown(writer: WireWriter, refinement: Refinement | undefined): void {
  if (!refinement) return writer.extension(0, UNREFINED);
  const { notNull, prefix, min, max, minLength, maxLength } = refinement;
  const body = new WireWriter();
  const fields: [number, () => void][] = [];
  if (notNull) fields.push([IS_NULL, () => body.bool(false)]);
  if (prefix) fields.push([PREFIX, () => body.text(shortPrefix(prefix))]);
  if (min) fields.push([MIN, () => writeBound(body, min)]);
  if (max) fields.push([MAX, () => writeBound(body, max)]);
  if (minLength) fields.push([MIN_LENGTH, () => body.integer(minLength)]);
  if (maxLength !== undefined) fields.push([MAX_LENGTH, () => body.integer(maxLength)]);
  body.map(fields.length);
  for (const [key, writeField] of fields) {
    body.integer(key);
    writeField();
  }
  const bytes = body.bytes();
  if (fields.length === 0 || bytes.length > LONGEST_REFINEMENT) writer.extension(0, UNREFINED);
  else writer.extension(REFINED, bytes);
}

function shortPrefix(prefix: string): string {
  return prefix.slice(0, new TextEncoder().encodeInto(prefix, new Uint8Array(LONGEST_PREFIX)).read);
}

function writeBound(writer: WireWriter, { value, inclusive }: NonNullable<Refinement['min']>): void {
  writer.array(2);
  writeNumber(writer, value);
  writer.bool(inclusive);
}

/** Whatever the bytes, this gives a value of the type or throws a ValueError. */
export function decodeMsgpack(bytes: Uint8Array, type: Type): Value {
  const reader = new WireReader(bytes);
  const value = read(reader, type, 0);
  if (!reader.finished) throw new ValueError('the msgpack data goes on after its value');
  return value;
}

function read(reader: WireReader, type: Type, depth: number): Value {
  // Twice the limit: a resource's own blocks lie around the values that users write.
  if (depth > 2 * LIMITS.nesting)
    throw new ValueError(`the value is nested deeper than the limit of ${LIMITS.nesting} levels`);
  const token = reader.next();
  if (token.kind === 'nil') return nullValue(withoutOptional(type));
  if (token.kind === 'extension') {
    return token.code === REFINED
      ? readRefined(token.body, withoutOptional(type))
      : unknownValue(withoutOptional(type));
  }
  if (token.kind === 'text' && type.kind === 'string') return stringValue(token.value);
  if (token.kind === 'bool' && type.kind === 'bool') return boolValue(token.value);
  if (type.kind === 'number') return readNumber(token);
  if (token.kind === 'map' && (type.kind === 'map' || type.kind === 'object')) {
    checkElementCount(token.length);
    const entries = new Map<string, Value>();
    for (let left = token.length; left > 0; left--) {
      const key = normalize(expect(reader, 'text').value);
      entries.set(key, readPart(reader, type, key, depth));
    }
    return assembleMapping(type, entries);
  }
  if (token.kind === 'array') {
    if (type.kind === 'dynamic' && token.length === 2) {
      return read(reader, typeFromJson(parseJson(expect(reader, 'text').value)), depth + 1);
    }
    if (
      type.kind === 'list' ||
      type.kind === 'set' ||
      (type.kind === 'tuple' && type.elements.length === token.length)
    ) {
      checkElementCount(token.length);
      const items: Value[] = [];
      while (items.length < token.length) items.push(readPart(reader, type, items.length, depth));
      return type.kind === 'tuple' ? tupleValue(items) : assembleSequence(type, items);
    }
  }
  throw new ValueError(`${typeName(type)} required`);
}

function readPart(reader: WireReader, container: Type, key: string | number, depth: number): Value {
  try {
    return read(reader, typeOfPart(container, key), depth + 1);
  } catch (thrown) {
    throw within(container.kind === 'object' ? { attribute: String(key) } : { key }, thrown);
  }
}

function expect<Kind extends Token['kind']>(reader: WireReader, kind: Kind): Token & { kind: Kind } {
  const token = reader.next();
  if (token.kind !== kind) throw new ValueError(`the msgpack data has ${token.kind} where ${kind} should be`);
  return token as Token & { kind: Kind };
}

function readNumber(token: Token): NumberValue {
  if (token.kind === 'integer') return numberValue(numFrom(token.value), INTEGER_PRECISION);
  if (token.kind === 'float') return numberValue(numFrom(token.value), FLOAT_PRECISION);
  if (token.kind === 'text') return convert(stringValue(token.value), NUMBER) as NumberValue;
  throw new ValueError('number required');
}

function readRefined(body: Uint8Array, type: Type): Value {
  const reader = new WireReader(body);
  const refinement: { -readonly [Field in keyof Refinement]: Refinement[Field] } = {};
  for (let left = expect(reader, 'map').length; left > 0; left--) {
    const key = Number(expect(reader, 'integer').value);
    if (key === IS_NULL) {
      if (expect(reader, 'bool').value) return nullValue(type);
      refinement.notNull = true;
    } else if (key === PREFIX) {
      refinement.prefix = expect(reader, 'text').value;
    } else if (key === MIN || key === MAX) {
      expect(reader, 'array');
      const { value } = readNumber(reader.next());
      refinement[key === MIN ? 'min' : 'max'] = { value, inclusive: expect(reader, 'bool').value };
    } else if (key === MIN_LENGTH || key === MAX_LENGTH) {
      const length = Number(expect(reader, 'integer').value);
      if (length < 0) throw new ValueError("a length can't be negative");
      if (key === MAX_LENGTH) refinement.maxLength = length;
      else refinement.minLength = Math.min(length, LONGEST_IMPLIED_LIST);
    } else {
      // From a later protocol. The protocol lets a reader ignore refinements.
      break;
    }
  }
  return unknownValue(type, refinement);
}
