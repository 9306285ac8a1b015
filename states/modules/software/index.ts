import type { Module } from '../../declare.ts';

export const softwareModules: readonly Module[] = [];
