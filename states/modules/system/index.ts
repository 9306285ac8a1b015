import type { Module } from '../../declare.ts';

export const systemModules: readonly Module[] = [];
