import type { Module } from '../../declare.ts';

export const languageModules: readonly Module[] = [];
