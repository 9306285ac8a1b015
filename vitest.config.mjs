import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need root and a container; `npm run test:system` runs them.
    exclude: ['test/system/**'],
    // Most of the time goes to waiting on other processes.
    maxWorkers: '200%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
