import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readRenames } from '../../cli/keys/rename-csv.ts';

const read = (content: string | Buffer) => readRenames(Buffer.from(content), 'names.csv');
const pairs = (content: string | Buffer) => read(content).map((row) => [row.old, row.new]);

test.each([
  ['no header', 'pi-1,gate\n0012e456,cam'],
  ['a header', 'old,new\npi-1,gate\n0012e456,cam\n'],
  ['semicolons, a byte-order mark and CRLF', '\ufeffOld ID;New name\r\npi-1;gate\r\n0012e456;cam\r\n'],
  ['UTF-16 with tabs', Buffer.from('\ufeffserial\thostname\r\npi-1\tgate\r\n0012e456\tcam', 'utf16le')],
  ['titles and empty rows', 'Renames, spring\n,\nfrom,to\n\npi-1,gate\n,\n0012e456,cam\n,\n'],
  ['a title and no header', 'Renames for the barn,,\n,pi-1,gate\n,0012e456,cam'],
  ['other columns in another order', 'Note;Name;Serial number\nleft, high;gate;pi-1\n"two\nlines";cam;0012e456'],
  ['either an ID or a serial', 'id,serial,new\npi-1,,gate\n,0012e456,cam'],
  ["Excel's separator line and no header", 'sep=;\npi-1;gate\n0012e456;cam'],
  ['a header that was sorted among the rows', 'Date,2026-01-04\ngate,pi-1\nname,serial\ncam,0012e456'],
  ['blanks and text marks', 'sep=,\nold , new\n pi-1 ,"gate"\n="0012e456",\'cam'],
])('reads a file with %s', (_, content) => {
  expect(pairs(content)).toEqual([
    ['pi-1', 'gate'],
    ['0012e456', 'cam'],
  ]);
});

test.each([
  ['serial,name\n\n1.2E+10,gate', /names.csv:3: a spreadsheet has rounded '1.2E\+10'/],
  ['serial;name\n1,2E+10;gate', /names.csv:2: .*'1,2E\+10'/],
  ['pi-1,\npi-2,cam\n,gate', /names.csv:1: .*no new name for 'pi-1'\nnames.csv:3: the row names no device/],
  ['old,new\n', /no rows/],
  ['serial,location\n0012e456,barn', /names.csv:1: the header needs a column/],
  ['old,new\n"pi\x1b[2J",', /no new name for 'pi\\x1b\[2J'/],
  ['pi-1,,Barn', /no new name for 'pi-1'/],
  ['old,new\n"pi-1,gate', /names.csv: .*Quote/],
  ['PK\x03\x04', /save it as CSV/],
])('refuses %j', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test('any table comes back as it was written, with its lines', async () => {
  const name = fc.stringMatching(/^pi-[a-z0-9]{1,8}$/);
  const table = fc.array(fc.tuple(name, name), { minLength: 1 });
  const property = fc.property(
    table,
    fc.constantFrom(',', ';', '\t'),
    fc.constantFrom('\n', '\r\n'),
    (rows, comma, end) => {
      const text = [['old', 'new'], ...rows].map((row) => row.join(comma)).join(end);
      expect(read(text)).toEqual(rows.map(([old, to], index) => ({ old, new: to, line: index + 2 })));
    },
  );
  await fc.assert(property, { seed: 1 });
});
