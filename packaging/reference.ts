// Prints docs/reference.md.
import { referencePage } from '../states/reference.ts';
import { createRegistry } from '../states/registry.ts';

process.stdout.write(referencePage(createRegistry()));
