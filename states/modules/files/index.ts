import type { Module } from '../../declare.ts';

export const filesModules: readonly Module[] = [];
