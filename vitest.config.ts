import { defineConfig } from 'vitest/config';

/** These replace a module or set a library's defaults, so each needs a process of its own. */
const ISOLATED = ['test/store/embedded.test.ts', 'test/apis/sdks.test.ts'];
const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: ['test/support/setup.ts'],
    maxWorkers: 4,
    projects: [
      {
        test: {
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: ['test/models/**', 'test/real-clients/**', ...ISOLATED],
          // Loading the source again for each file would take much of the run.
          isolate: false,
          ...timeouts,
        },
      },
      { test: { name: 'isolated', include: ISOLATED, ...timeouts } },
    ],
  },
});
