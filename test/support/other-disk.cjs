// Preloaded, this makes a process take itself for PRETEND_PLATFORM, and find names under PRETEND_DISK as that system would.
// Git is a process of its own, and still sees the real disk.
const fs = require('node:fs');
const { join } = require('node:path');

const { PRETEND_PLATFORM: platform, PRETEND_DISK: disk } = process.env;
const { readdirSync, existsSync } = fs;
const fold = (name) => (platform === 'darwin' ? name.normalize() : name).toLowerCase();

function real(path) {
  if (typeof path !== 'string' || !path.startsWith(`${disk}/`)) return path;
  const step = (folder, name) => {
    const names = existsSync(`${folder}/.`) ? readdirSync(folder) : [];
    return join(folder, names.find((one) => fold(one) === fold(name)) ?? name);
  };
  return path
    .slice(disk.length + 1)
    .split('/')
    .reduce(step, disk);
}

for (const call of 'lstat stat exists open readlink readdir readFile unlink rm rmdir mkdir chmod rename'.split(' ')) {
  const original = fs[`${call}Sync`];
  fs[`${call}Sync`] = (path, ...rest) => original(real(path), ...(call === 'rename' ? rest.map(real) : rest));
}
// The native module is picked by the platform's name.
require('@photostructure/sqlite');
Object.defineProperty(process, 'platform', { value: platform });
