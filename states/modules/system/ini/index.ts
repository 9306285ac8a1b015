import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { anything, defaulted, flag, listOf, mapping, required, text } from '../../../params.ts';
import { planLines, readLines } from '../../../system/lines.ts';
import { str } from '../../../values/print.ts';
import { type Dict, dict, isDict, type Value } from '../../../values/value.ts';
import { matching } from '../kinds.ts';
import { planAction, settle, withoutPrediction } from '../plan.ts';
import { IniDocument, TOP } from './document.ts';

/** Changes the document, and returns the changes. */
type Edit = (document: IniDocument) => Dict;

function read(path: string, separator: string): IniDocument {
  return new IniDocument(readLines(path), separator);
}

function planEdit(context: Context, path: string, separator: string, edit: Edit): Plan {
  const document = read(path, separator);
  const changes = edit(document);
  const change = changes.size > 0 ? planLines(context, path, () => document.lines()) : undefined;
  return withoutPrediction(planAction(path, 'up to date', changes, change?.write));
}

function editNow(context: Context, path: string, separator: string, edit: Edit): Dict {
  return settle(planEdit(context, path, separator, edit)).changes ?? dict();
}

function setOptions(document: IniDocument, section: string, options: Dict, strict: boolean): Dict {
  const changes: Dict = new Map();
  const current = document.options(section);
  const wanted = new Map([...options].map(([key, value]) => [str(key), optionText(str(key), value)]));
  for (const [key, before] of strict ? current : []) {
    if (wanted.has(key)) continue;
    document.remove(section, key);
    changes.set(key, dict({ before, after: null }));
  }
  for (const [key, after] of wanted) {
    if (current.get(key) === after.trimStart()) continue;
    document.set(section, key, after);
    changes.set(key, dict({ before: current.get(key) ?? null, after }));
  }
  return changes;
}

function optionText(key: string, value: Value): string {
  if (isDict(value)) throw new PinchError(`the option '${key}' is a mapping, but sections cannot be nested`);
  return str(value).replace(/\n+$/, '');
}

/** A mapping is a section, and anything else an option above the first section. */
function setSections(document: IniDocument, sections: Dict, strict = false): Dict {
  if (sections.size === 0) return dict();
  const changes = setOptions(document, TOP, new Map([...sections].filter(([, body]) => !isDict(body))), strict);
  for (const [key, body] of sections) {
    if (!isDict(body)) continue;
    const name = str(key);
    const isNew = !document.has(name);
    if (isNew) document.addSection(name);
    const changed = setOptions(document, name, body, strict);
    if (isNew) changes.set(name, dict({ before: null, after: document.options(name) }));
    else if (changed.size > 0) changes.set(name, changed);
  }
  return changes;
}

function removeOptions(document: IniDocument, section: string, keys: readonly string[]): Dict {
  const removed = new Map([...document.options(section)].filter(([key]) => keys.includes(key)));
  for (const key of removed.keys()) document.remove(section, key);
  return removed;
}

function removeListed(document: IniDocument, sections: Dict): Dict {
  const changes: Dict = new Map();
  for (const [key, listed] of sections) {
    const name = str(key);
    if (!document.has(name) && !Array.isArray(listed)) {
      for (const [option, value] of removeOptions(document, TOP, [name])) changes.set(option, value);
      continue;
    }
    const keys = isDict(listed) ? [...listed.keys()] : Array.isArray(listed) ? listed : [listed];
    const removed = removeOptions(document, name, keys.map(str));
    if (removed.size > 0) changes.set(name, removed);
  }
  return changes;
}

function removeSections(document: IniDocument, names: readonly string[]): Dict {
  const removed = new Map(names.filter((name) => document.has(name)).map((name) => [name, document.options(name)]));
  for (const name of removed.keys()) document.removeSection(name);
  return removed;
}

const path = required(text, 'The file.');
const separator = defaulted(matching('one or more characters', /^.+$/), '=', 'What stands between name and value.');
const sectionNames = defaulted(listOf(text), [], 'The names of the sections.');
const sectionBodies = defaulted(mapping, dict(), 'Options by section. A plain value is an option above the sections.');
const optionParams = {
  file_name: path,
  section: required(anything, 'The section, or None for an option above the sections.'),
  option: required(text, 'The option.'),
  separator,
};
const sectionParams = { file_name: path, section: required(text, 'The section.'), separator };

export const ini: Module = {
  states: [
    defineState({
      name: 'ini.options_present',
      doc: 'Sets options in an INI file, which is created if need be.',
      params: {
        name: path,
        sections: sectionBodies,
        separator,
        strict: defaulted(flag, false, 'Removes the other options of these sections, and those above the sections.'),
      },
      check: ({ name, sections, separator, strict }, context) =>
        planEdit(context, name, separator, (document) => setSections(document, sections, strict)),
    }),
    defineState({
      name: 'ini.options_absent',
      doc: 'Removes options from an INI file.',
      params: { name: path, sections: defaulted(mapping, dict(), 'A list of options for each section.'), separator },
      check: ({ name, sections, separator }, context) =>
        planEdit(context, name, separator, (document) => removeListed(document, sections)),
    }),
    defineState({
      name: 'ini.sections_present',
      doc: 'Adds empty sections to an INI file that lacks them.',
      params: { name: path, sections: sectionNames, separator },
      check: ({ name, sections, separator }, context) =>
        planEdit(context, name, separator, (document) =>
          setSections(document, new Map(sections.map((each) => [each, dict()]))),
        ),
    }),
    defineState({
      name: 'ini.sections_absent',
      doc: 'Removes sections from an INI file.',
      params: { name: path, sections: sectionNames, separator },
      check: ({ name, sections, separator }, context) =>
        planEdit(context, name, separator, (document) => removeSections(document, sections)),
    }),
  ],
  functions: [
    defineFunction({
      name: 'ini.get_ini',
      doc: 'A whole INI file as a mapping.',
      params: { file_name: path, separator },
      run({ file_name, separator }) {
        const document = read(file_name, separator);
        const sections = document.sectionNames().map((name) => [name, document.options(name)] as const);
        return new Map<string, Value>([...document.options(TOP), ...sections]);
      },
    }),
    defineFunction({
      name: 'ini.get_section',
      doc: 'The options of one section.',
      params: sectionParams,
      run: ({ file_name, section, separator }) => read(file_name, separator).options(section),
    }),
    defineFunction({
      name: 'ini.get_option',
      doc: 'The value of one option, or None.',
      params: optionParams,
      run: ({ file_name, section, option, separator }) =>
        read(file_name, separator)
          .options(str(section ?? TOP))
          .get(option) ?? null,
    }),
    defineFunction({
      name: 'ini.set_option',
      doc: 'Sets options, and returns the changes.',
      params: { file_name: path, sections: sectionBodies, separator },
      run: ({ file_name, sections, separator }, context) =>
        editNow(context, file_name, separator, (document) => setSections(document, sections)),
    }),
    defineFunction({
      name: 'ini.remove_option',
      doc: 'Removes an option, and returns its value.',
      params: optionParams,
      run({ file_name, section, option, separator }, context) {
        const edit: Edit = (document) => removeOptions(document, str(section ?? TOP), [option]);
        return editNow(context, file_name, separator, edit).get(option) ?? null;
      },
    }),
    defineFunction({
      name: 'ini.remove_section',
      doc: 'Removes a section, and returns its options.',
      params: sectionParams,
      run: ({ file_name, section, separator }, context) =>
        editNow(context, file_name, separator, (document) => removeSections(document, [section])).get(section) ?? null,
    }),
  ],
};
