import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These replace a module or set a library's defaults, so each needs a process of its own. */
const ISOLATED = ['test/store/embedded.test.ts', 'test/apis/sdks.test.ts', 'test/gateway/random-blips.test.ts'];
const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 };

/** These take long, much of it waiting, so they would make a long tail. */
const SLOW =
  /\/test\/(docs\/install|faults\/\w+|canary\/rate-limit|cli\/(runs|resume|demo)|clients\/cases|queue\/burst)\.test\.ts$/;

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    globalSetup: ['test/support/setup.ts'],
    maxWorkers: 5,
    sequence: { sequencer: SlowestFirst },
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
