import { expect, it } from 'vitest';
import { listValue, mapValue, numberValue, objectValue, stringValue, unknownValue } from '../../lib/values/build.ts';
import { parseNum } from '../../lib/values/number.ts';
import { decodeMsgpack, encodeMsgpack } from '../../lib/values/codecs/msgpack.ts';
import { DYNAMIC, NUMBER, STRING, listOf, objectOf, type Type } from '../../lib/values/type.ts';
import type { Value } from '../../lib/values/value.ts';
import { spell } from '../language/spell.ts';

const hex = (bytes: Uint8Array | string) => Buffer.from(bytes).toString('hex');
const number = (text: string) => numberValue(parseNum(text)!);
const decode = (bytes: string, type: Type) => decodeMsgpack(Buffer.from(bytes, 'hex'), type);

it.each<[Value, string]>([
  [number('-33'), 'd0df'],
  [number('65536'), 'ce00010000'],
  [number('9223372036854775807'), 'cf7fffffffffffffff'],
  [number('-9223372036854775808'), 'd38000000000000000'],
  [number('9223372036854775808'), `b3${hex('9223372036854775808')}`],
  [number('0.5'), 'cb3fe0000000000000'],
  [number('0.1'), `a3${hex('0.1')}`],
  [number('Inf'), 'cb7ff0000000000000'],
  [stringValue('a'.repeat(31)), `bf${'61'.repeat(31)}`],
  [stringValue('a'.repeat(32)), `d920${'61'.repeat(32)}`],
  [stringValue('café'), `a5${hex('café')}`],
  [unknownValue(STRING), 'd40000'],
  [unknownValue(STRING, { notNull: true, prefix: 'a-' }), 'c7070c8201c202a2612d'],
  [unknownValue(NUMBER, { min: { value: 1, inclusive: true } }), 'c7050c81039201c3'],
  [unknownValue(listOf(STRING), { minLength: 1, maxLength: 2 }), 'c7050c8205010602'],
  [mapValue(NUMBER, [['__proto__', number('1')]]), `81a9${hex('__proto__')}01`],
])('writes and reads the form that providers use (%#)', (value, bytes) => {
  expect(hex(encodeMsgpack(value, value.type))).toBe(bytes);
  expect(spell(decode(bytes, value.type))).toBe(spell(value));
});

it('writes the type beside a dynamic value', () => {
  expect(hex(encodeMsgpack(stringValue('a'), DYNAMIC))).toBe(`92c408${hex('"string"')}a161`);
});

it("prints a provider's float with a float's digits", () => {
  expect(spell(decode('cb3fb999999999999a', NUMBER))).toBe('0.1');
});

it('reads an unsigned 64-bit integer', () => {
  expect(spell(decode('cfffffffffffffffff', NUMBER))).toBe('18446744073709551615');
});

it.each([16, 256, 65_536])('carries a list and a string of length %i', (length) => {
  const value = listValue(STRING, [stringValue('x'.repeat(length)), ...Array<Value>(length).fill(stringValue(''))]);
  expect(spell(decodeMsgpack(encodeMsgpack(value, value.type), value.type))).toBe(spell(value));
});

it('shortens a prefix that providers would refuse, between characters', () => {
  const bytes = encodeMsgpack(unknownValue(STRING, { prefix: 'é'.repeat(1000) }), STRING);
  expect(decodeMsgpack(bytes, STRING)).toMatchObject({ refinement: { prefix: 'é'.repeat(127) } });
});

it('refuses to write an object that lacks an attribute', () => {
  expect(() => encodeMsgpack(objectValue([]), objectOf([['a', STRING]]))).toThrow('attribute "a" is required');
});

it.each<[string, Type, string]>([
  ['', STRING, 'ends too early'],
  ['c0c0', STRING, 'goes on'],
  ['cb7ff8000000000000', NUMBER, 'not a number'],
  ['ddffffffff', listOf(STRING), 'limit'],
  [`92c409${hex('"dynamic"')}`.repeat(10_000), DYNAMIC, 'limit'],
])('refuses bad data (%#)', (bytes, type, message) => {
  expect(() => decode(bytes, type)).toThrow(message);
});
