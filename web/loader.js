// Holds the reply to the newest of a series of requests, and asks again after a failure.
import { Unreachable, request } from './api.js';

const REST = 10; // after a reply it rests this many times as long, to spare the daemon

/** @template T */
export class Loader {
  /** The reply to the wanted URL. @type {T | null} */
  value = null;
  /** The last reply that came, to show while the next is on its way. @type {T | null} */
  latest = null;
  /** @type {Error | null} */
  error = null;
  #url = '';
  /** @type {AbortController | null} */
  #loading = null;
  #restUntil = 0;
  #read;
  #onChange;

  /** @param {(response: Response) => Promise<T>} read @param {() => void} onChange */
  constructor(read, onChange) {
    this.#read = read;
    this.#onChange = onChange;
  }

  get isRested() {
    return !this.#loading && Date.now() >= this.#restUntil;
  }

  /** @param {string} url '' for nothing. */
  want(url) {
    if (url === this.#url) return;
    this.#loading?.abort();
    this.#url = url;
    this.#loading = this.value = this.error = null;
    this.reload();
  }

  forget() {
    this.want('');
    this.latest = null;
  }

  retry() {
    if (this.error && (this.error instanceof Unreachable || this.isRested)) this.reload();
  }

  async reload() {
    if (!this.#url || this.#loading) return;
    const { signal } = (this.#loading = new AbortController());
    const began = Date.now();
    const [reply] = await Promise.allSettled([
      request(this.#url, { signal, cache: 'no-cache' }).then(this.#read),
    ]);
    if (signal.aborted) return;
    this.error = reply.status === 'rejected' ? reply.reason : null;
    this.value = this.latest = reply.status === 'fulfilled' ? reply.value : null;
    this.#loading = null;
    this.#restUntil = Date.now() + REST * (Date.now() - began);
    this.#onChange();
  }
}
