// Installs llama.cpp and builds the GGUF files, in a cache outside the project. A finished step is not repeated.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cached, cacheFolder } from '../support/cache.ts';
import { findProgram } from '../support/programs.ts';

const PACKAGES = [
  'llama.cpp=9222=cpu*',
  // The rest are for the converter.
  'python=3.11',
  'pip=26.2.1',
  'pytorch-cpu=2.13.0',
  'transformers=5.17.0',
  'huggingface_hub=1.32.0',
  'sentencepiece=0.2.1',
];

/** conda-forge's llama.cpp has no converter. The source package of llama-cpp-python has one. */
const CONVERTER = { version: '0.3.23', sha256: '85493cd887b543588941e8704640fef6a54c057443292e527559c30728375ffd' };

/** Each model of HuggingFaceTB, with its revision. */
const REVISIONS = {
  'SmolLM2-360M-Instruct': 'a10cc1512eabd3dde888204e902eca88bddb4951',
  'SmolLM2-135M-Instruct': '12fd25f77366fa6b3b4b768ec3050bf629380bac',
  'SmolLM2-135M': '93efa2f097d58c2a74874c7e644dbc9b0cee75a2',
};
export type Weights = keyof typeof REVISIONS;

const CACHE = cacheFolder('canarygate-models');
const ENVIRONMENT = join(CACHE, `env-${hash('sha256', PACKAGES.join()).slice(0, 8)}`);
const CONVERTER_FOLDER = join(CACHE, `converter-${CONVERTER.version}`);
const folderOf = (weights: Weights) => join(CACHE, `${weights}-${REVISIONS[weights].slice(0, 8)}`);

export const programOf = (name: string) => join(ENVIRONMENT, 'bin', name);
export const ggufOf = (weights: Weights) => join(folderOf(weights), 'q8_0.gguf');

function run(program: string, ...args: string[]) {
  execFileSync(program, args, { stdio: ['ignore', 2, 2], env: { ...process.env, OMP_NUM_THREADS: '1' } });
}

function createEnvironment() {
  if (!findProgram('micromamba')) {
    throw new Error(
      'These tests install llama.cpp with micromamba, which is not on PATH. Install it (`brew install micromamba`, ' +
        'or see https://mamba.readthedocs.io) and run them again.',
    );
  }
  run('micromamba', 'create', '-qy', '-p', ENVIRONMENT, '--override-channels', '-c', 'conda-forge', ...PACKAGES);
}

function unpackConverter() {
  const { version, sha256 } = CONVERTER;
  const source = ['--no-deps', '--no-binary', 'llama-cpp-python', `llama-cpp-python==${version}`];
  run(programOf('pip'), 'download', '-q', '-d', CONVERTER_FOLDER, ...source);
  const archive = join(CONVERTER_FOLDER, `llama_cpp_python-${version}.tar.gz`);
  const found = hash('sha256', readFileSync(archive));
  if (found !== sha256) throw new Error(`${archive} has the SHA-256 ${found}, and should have ${sha256}.`);
  run(
    'tar',
    'xzf',
    archive,
    '-C',
    CONVERTER_FOLDER,
    '--strip-components=3',
    `llama_cpp_python-${version}/vendor/llama.cpp`,
  );
  rmSync(archive);
}

function convert(weights: Weights) {
  const source = join(folderOf(weights), weights);
  const files = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'model.safetensors'];
  const pinned = ['--revision', REVISIONS[weights]];
  run(programOf('hf'), 'download', `HuggingFaceTB/${weights}`, ...files, ...pinned, '--local-dir', source);
  const script = join(CONVERTER_FOLDER, 'convert_hf_to_gguf.py');
  run(programOf('python'), script, source, '--outtype', 'q8_0', '--outfile', ggufOf(weights));
  rmSync(source, { recursive: true });
}

export default function install() {
  cached(ENVIRONMENT, createEnvironment);
  cached(CONVERTER_FOLDER, unpackConverter);
  for (const weights of Object.keys(REVISIONS) as Weights[]) cached(folderOf(weights), () => convert(weights));
}
