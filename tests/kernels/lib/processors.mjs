// All that depends on a guest's processor, and where its files are kept.
import { join } from 'node:path';

/**
 * By Debian's name for the architecture.
 * kernels: for each series, the package that depends on its newest build.
 * userEmulator: for a cross build, what runs its programs on this machine.
 * exact: options that tie the guest's clock to its instructions, so that shares are repeatable.
 */
export const PROCESSORS = {
  amd64: {
    kernels: { 6.1: 'linux-image-cloud-amd64', 6.12: 'linux-image-6.12-cloud-amd64' },
    emulator: 'qemu-system-x86_64',
    options: ['-cpu', 'qemu64'],
    exact: ['-icount', 'shift=1,sleep=off'],
    commandLine: ['console=ttyS0', 'tsc=reliable'],
  },
  arm64: {
    kernels: { 6.1: 'linux-image-cloud-arm64', 6.12: 'linux-image-6.12-arm64-16k' },
    emulator: 'qemu-system-aarch64',
    options: ['-M', 'virt', '-cpu', 'max,pauth-impdef=on'],
    exact: ['-icount', 'shift=3,sleep=off'],
    commandLine: ['console=ttyAMA0'],
    userEmulator: 'qemu-aarch64',
  },
};

/** The processor of the build under test. */
export const architecture = process.env.PROFD_GUEST ?? 'amd64';
export const processor = PROCESSORS[architecture];
/** Where a cross build's libraries and other programs are; else ''. */
export const sysroot = processor.userEmulator ? process.env.PROFD_SYSROOT : '';
export const SERIES = Object.keys(processor.kernels);

/** In the folder PROFD_KERNELS, which ./dev fills. */
const cached = (name) => join(process.env.PROFD_KERNELS ?? '', architecture, name);
export const kernelPath = (series) => cached(`vmlinuz-${series}`);
export const busyboxPath = cached('busybox');
