const TEMPLATE_SUFFIX = /[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i;
const SOURCE_SUFFIX = /\.(ts|tsx|js|jsx|mjs|cjs|mts|cts|py|rb|go|rs|md)$/i;
const ENV_FILE = /^(\.env([._-].*)?|.+\.env|\.dev\.vars(\..*)?)$/i;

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

/** `.env` and `prod.env`, but not `.env.example`. */
function isEnvFile(path: string): boolean {
  const name = baseName(path);
  return (
    ENV_FILE.test(name) &&
    !TEMPLATE_SUFFIX.test(name) &&
    !SOURCE_SUFFIX.test(name) &&
    !/^(example|sample|template)\./i.test(name)
  );
}

/** Whole names only: `tokenizer.ts` and `secrets.py` are source code. */
export function isCredentialFile(path: string): boolean {
  return (
    isEnvFile(path) || (CREDENTIAL_FILES.some((pattern) => pattern.test(path)) && !TEMPLATE_SUFFIX.test(baseName(path)))
  );
}

/** Files whose values are worth knowing. `.envrc` is often harmless, so it travels unless it holds one. */
export function holdsSettings(path: string): boolean {
  return isEnvFile(path) || baseName(path) === '.envrc';
}
