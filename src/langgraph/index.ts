export { QuicksaveSaver, type SaverOptions } from './saver.js';
export { QuicksaveStore, type StoreOptions } from './store.js';
