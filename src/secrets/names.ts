const TEMPLATE_SUFFIX = /[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i;
const SOURCE_SUFFIX = /\.(ts|tsx|js|jsx|mjs|cjs|mts|cts|py|rb|go|rs|md)$/i;
const ENV_FILE =
  /^(\.env([._~-].*)?|.+\.env~?|env\.(local|dev|development|prod|production|staging)|\.flaskenv|\.dev\.vars(\..*)?)$/i;
const SETTINGS_FILE =
  /^\.?[\w-]+$|\.(sh|bash|zsh|ini|cfg|conf|properties|tfvars|toml|ya?ml|jsonc?|txt|bak|backup|old)$/i;

const CREDENTIAL_FILES = [
  /(^|\/)(\.netrc|_netrc|\.pgpass|\.git-credentials|\.pypirc|\.htpasswd|\.vault-token|\.s3cfg|kubeconfig)$/i,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/i,
  /(^|\/)\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/i,
  /(^|\/)(client_secret[^/]*|service[-_]?account[^/]*)\.json$/i,
  /(^|\/)(\.aws\/credentials|\.docker\/config\.json|\.kube\/config|master\.key)$/i,
  /\.(p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfstate\.backup)$/i,
];

function baseName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** `.env.example` and the like, which show what a file should hold. */
export function isTemplate(path: string): boolean {
  return TEMPLATE_SUFFIX.test(baseName(path)) || /^(example|sample|template)\./i.test(baseName(path));
}

function isEnvFile(path: string): boolean {
  return ENV_FILE.test(baseName(path)) && !isTemplate(path) && !SOURCE_SUFFIX.test(path);
}

/** Whole names only: `tokenizer.ts` and `secrets.py` are source code. */
export function isCredentialFile(path: string): boolean {
  return isEnvFile(path) || (CREDENTIAL_FILES.some((pattern) => pattern.test(path)) && !isTemplate(path));
}

/** Files where `password = …` gives a value, and is not a line of code or of a manual. */
export function isSettingsFile(path: string): boolean {
  return SETTINGS_FILE.test(baseName(path)) && !isTemplate(path);
}

/** Files whose values are worth knowing. `.envrc` is often harmless, so it travels unless it holds one. */
export function holdsSettings(path: string): boolean {
  return isEnvFile(path) || baseName(path) === '.envrc';
}
