import type { Module } from '../../declare.ts';

export const dataModules: readonly Module[] = [];
